package envtest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

// blocklist is a scheduler extender that filters out the nodes put in it.
type blocklist struct{ sync.Map }

func (b *blocklist) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var args extenderv1.ExtenderArgs
	if err := json.NewDecoder(r.Body).Decode(&args); err != nil || args.Nodes == nil || r.URL.Path != "/filter" {
		http.Error(w, "want whole nodes at /filter", http.StatusBadRequest)
		return
	}
	args.Nodes.Items = slices.DeleteFunc(args.Nodes.Items, func(node corev1.Node) bool {
		_, blocked := b.Load(node.Name)
		return blocked
	})
	_ = json.NewEncoder(w).Encode(extenderv1.ExtenderFilterResult{Nodes: args.Nodes})
}

func TestKubernetesAsSubject(t *testing.T) {
	guard := &blocklist{}
	var guardDown atomic.Bool
	extender := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if guardDown.Load() {
			hangUp(w, r)
		}
		guard.ServeHTTP(w, r)
	}))
	t.Cleanup(extender.Close)
	on := start(t, Options{ExtenderURL: extender.URL, NodeGracePeriod: 4 * time.Second})

	t.Run("a restart kills the controller manager and brings it back", func(t *testing.T) {
		b := open(t, on, 1)
		b.runPod("web")
		check(t, on.Subject().Stop(t.Context()))
		b.taint("drain")
		b.createPod("late")
		// Whether it is rejected depends on which of its watches the kubelet hears from first.
		eventually(t, "the kubelet answers the late pod", func() bool { return b.pod("late").Status.Phase != corev1.PodPending })
		if b.pod("web").DeletionTimestamp != nil {
			t.Fatal("a dead controller manager evicted a pod")
		}
		check(t, on.Subject().Start(t.Context()))
		eventually(t, "both pods are gone", func() bool { return b.pod("web") == nil && b.pod("late") == nil })
		if len(on.Subject().Crashed()) > 0 {
			t.Errorf("Stop counted as a crash: %v", <-on.Subject().Crashed())
		}
	})

	t.Run("failed nodes are tainted, all at once, and recover", func(t *testing.T) {
		boxes := map[box]string{}
		for i := range 6 {
			b, health, taint := open(t, on, 1), scenario.NotReady, corev1.TaintNodeNotReady
			if i%2 == 0 {
				health, taint = scenario.Silent, corev1.TaintNodeUnreachable
			}
			if taints := b.node().Spec.Taints; len(taints) > 0 {
				t.Fatalf("a fresh node has taints: %v", taints)
			}
			b.runPod("web")
			check(t, b.SetHealth(t.Context(), b.Nodes()[0], health))
			boxes[b] = taint
		}
		for b, taint := range boxes {
			eventually(t, "the node gets "+taint, func() bool { return b.hasTaint(taint) })
		}
		for b := range boxes {
			check(t, b.SetHealth(t.Context(), b.Nodes()[0], scenario.Ready))
		}
		for b := range boxes {
			eventually(t, "the taints go", func() bool { return len(b.node().Spec.Taints) == 0 })
		}
	})

	t.Run("a shutdown burns pods until the guard steps in", func(t *testing.T) {
		b := open(t, on, 1)
		node := b.Nodes()[0]
		b.createDeployment()
		eventually(t, "the workload runs", func() bool { return b.count(hasPhase(corev1.PodRunning)) == 1 })
		check(t, b.Shutdown(t.Context(), node))
		eventually(t, "pods burn", func() bool {
			return b.count(func(p corev1.Pod) bool { return p.Status.Reason == "NodeShutdown" }) >= 5
		})
		guard.Store(node, true)
		eventually(t, "a pod is held back", func() bool {
			return b.count(func(p corev1.Pod) bool { return p.Spec.NodeName == "" && len(p.Status.Conditions) > 0 }) == 1
		})
		guard.Delete(node)
		check(t, b.Boot(t.Context(), node, false))
		eventually(t, "the workload runs again", func() bool { return b.count(hasPhase(corev1.PodRunning)) == 1 })
	})

	t.Run("a guard that is down stops no pod, and casts doubt on a shutdown", func(t *testing.T) {
		guardDown.Store(true)
		defer guardDown.Store(false)
		b := open(t, on, 1)
		doubted := func() bool {
			return strings.Contains(strings.Join(b.Doubts(), "\n"), "could not reach the shutdown guard")
		}
		b.createDeployment()
		eventually(t, "the workload runs", func() bool { return b.count(hasPhase(corev1.PodRunning)) == 1 })
		check(t, b.Shutdown(t.Context(), b.Nodes()[0]))
		eventually(t, "the sandbox has the doubt", doubted)
		check(t, b.Boot(t.Context(), b.Nodes()[0], false))
		eventually(t, "the loop is over", func() bool { return b.count(hasPhase(corev1.PodRunning)) == 1 })
	})

	t.Run("a wave leaves nothing", func(t *testing.T) {
		var wave errgroup.Group
		boxes := make([]target.Sandbox, 40)
		for i := range boxes {
			wave.Go(func() (err error) {
				boxes[i], err = on.Open(t.Context(), 2)
				return err
			})
		}
		check(t, wave.Wait())
		box{boxes[0], t, on}.runPod("web")
		box{boxes[1], t, on}.createDaemonSet()
		eventually(t, "the DaemonSet runs", func() bool { return box{boxes[1], t, on}.count(hasPhase(corev1.PodRunning)) == 2 })
		check(t, boxes[2].DeleteNode(t.Context(), boxes[2].Nodes()[0]))
		for _, b := range boxes {
			wave.Go(func() error { return b.Close(t.Context()) })
		}
		check(t, wave.Wait())
		for _, path := range []string{
			"/api/v1/namespaces", "/api/v1/nodes", "/api/v1/pods", "/apis/coordination.k8s.io/v1/leases",
			"/apis/apps/v1/deployments", "/apis/apps/v1/replicasets", "/apis/apps/v1/daemonsets", "/apis/apps/v1/controllerrevisions",
		} {
			list, err := on.Client().CoreV1().RESTClient().Get().AbsPath(path).DoRaw(t.Context())
			check(t, err)
			if i := bytes.Index(list, []byte("evictcheck-"+on.Info().RunID)); i >= 0 {
				t.Errorf("%s still holds %.40q", path, list[i:])
			}
		}
	})
}

func (b box) template() (metav1.ObjectMeta, *metav1.LabelSelector, corev1.PodTemplateSpec) {
	meta, labels := metav1.ObjectMeta{Name: "web"}, map[string]string{"app": "web"}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
		Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}},
		Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: mark.NodeLabel, Operator: corev1.NodeSelectorOpIn, Values: b.Nodes()},
			}}},
		}}},
	}}
	b.Shape(&meta, nil)
	b.Shape(&template.ObjectMeta, &template.Spec)
	return meta, &metav1.LabelSelector{MatchLabels: labels}, template
}

func (b box) createDeployment() {
	meta, selector, template := b.template()
	_, err := b.on.Client().AppsV1().Deployments(b.Namespace()).Create(b.t.Context(),
		&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}}, metav1.CreateOptions{})
	check(b.t, err)
}

func (b box) createDaemonSet() {
	meta, selector, template := b.template()
	_, err := b.on.Client().AppsV1().DaemonSets(b.Namespace()).Create(b.t.Context(),
		&appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}}, metav1.CreateOptions{})
	check(b.t, err)
}

func (b box) count(match func(corev1.Pod) bool) int {
	pods, err := b.on.Client().CoreV1().Pods(b.Namespace()).List(b.t.Context(), metav1.ListOptions{})
	check(b.t, err)
	return len(slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return !match(p) }))
}

func hasPhase(phase corev1.PodPhase) func(corev1.Pod) bool {
	return func(p corev1.Pod) bool { return p.Status.Phase == phase }
}
