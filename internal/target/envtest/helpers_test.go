package envtest

import (
	"context"
	"os"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/target"
)

// patience is only ever spent by a test that fails.
const patience = 90 * time.Second

func binaries(t testing.TB) assets.Set {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	set, err := assets.Resolve(t.Context(), assets.Options{Version: os.Getenv("K8S_VERSION")})
	check(t, err)
	return set
}

func start(t testing.TB, options Options) *Target {
	t.Helper()
	options.Assets = binaries(t)
	began := time.Now()
	started, err := Start(t.Context(), options)
	check(t, err)
	t.Logf("%s started in %s", started.Info().KubernetesVersion, time.Since(began))
	t.Cleanup(func() {
		began := time.Now()
		check(t, started.Close(context.Background()))
		t.Logf("stopped in %s", time.Since(began))
	})
	return started
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw that %s", what)
		}
	}
}

// box is a sandbox with shorthands for tests.
type box struct {
	target.Sandbox
	t  testing.TB
	on *Target
}

func open(t testing.TB, on *Target, nodes int) box {
	t.Helper()
	sandbox, err := on.Open(t.Context(), nodes)
	check(t, err)
	t.Cleanup(func() { check(t, sandbox.Close(context.Background())) })
	return box{sandbox, t, on}
}

func (b box) createPod(name string, tolerations ...corev1.Toleration) {
	b.t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{NodeName: b.Nodes()[0], Tolerations: tolerations}}
	b.Shape(&pod.ObjectMeta, &pod.Spec)
	_, err := b.on.Client().CoreV1().Pods(b.Namespace()).Create(b.t.Context(), pod, metav1.CreateOptions{})
	check(b.t, err)
}

// pod returns nil for one that is gone.
func (b box) pod(name string) *corev1.Pod {
	b.t.Helper()
	pod, err := b.on.Client().CoreV1().Pods(b.Namespace()).Get(b.t.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	check(b.t, err)
	return pod
}

func (b box) runPod(name string) {
	b.t.Helper()
	b.createPod(name)
	eventually(b.t, name+" runs", func() bool { return b.pod(name).Status.Phase == corev1.PodRunning })
}

func (b box) node() *corev1.Node {
	b.t.Helper()
	node, err := b.on.Client().CoreV1().Nodes().Get(b.t.Context(), b.Nodes()[0], metav1.GetOptions{})
	check(b.t, err)
	return node
}

func (b box) taint(key string) {
	b.t.Helper()
	check(b.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node := b.node()
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute})
		_, err := b.on.Client().CoreV1().Nodes().Update(b.t.Context(), node, metav1.UpdateOptions{})
		return err
	}))
}

func (b box) hasTaint(key string) bool {
	return slices.ContainsFunc(b.node().Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == key && t.Effect == corev1.TaintEffectNoExecute
	})
}
