package kubelet

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
)

const (
	testRun   = "run"
	testNode  = "worker"
	testGrace = 8 * time.Second
)

// world is one simulated node and an API in memory, in virtual time.
type world struct {
	*testing.T
	client *fake.Clientset
	fleet  *Fleet
	node   *Node
}

func inWorld(t *testing.T, test func(w world)) {
	synctest.Test(t, func(t *testing.T) {
		w := world{T: t, client: fake.NewSimpleClientset()}
		w.client.PrependReactor("create", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
			object := action.(clienttesting.CreateAction).GetObject()
			object.(metav1.Object).SetUID(uuid.NewUUID())
			if node, ok := object.(*corev1.Node); ok {
				node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
			}
			return false, nil, nil
		})
		var err error
		w.fleet, err = Start(t.Context(), w.client, Options{RunID: testRun, GracePeriod: testGrace})
		w.check(err)
		defer w.fleet.Stop()
		w.pass(0)
		w.node, err = w.fleet.Register(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: testNode}})
		w.check(err)
		w.pass(0)
		test(w)
	})
}

func (w world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w world) createPod(name string, edits ...func(*corev1.Pod)) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{mark.RunLabel: testRun}},
		Spec:       corev1.PodSpec{NodeName: testNode, Containers: []corev1.Container{{Name: "pause"}}},
		Status:     corev1.PodStatus{Phase: corev1.PodPending},
	}
	for _, edit := range edits {
		edit(pod)
	}
	_, err := w.client.CoreV1().Pods("ns").Create(w.Context(), pod, metav1.CreateOptions{})
	w.check(err)
	w.pass(0)
}

func (w world) pod(name string) *corev1.Pod {
	pod, err := w.client.CoreV1().Pods("ns").Get(w.Context(), name, metav1.GetOptions{})
	w.check(err)
	return pod
}

func (w world) editPod(name string, edit func(*corev1.Pod)) {
	pod := w.pod(name)
	edit(pod)
	_, err := w.client.CoreV1().Pods("ns").Update(w.Context(), pod, metav1.UpdateOptions{})
	w.check(err)
	w.pass(0)
}

// wantPod compares a pod's phase and reason, or "gone".
func (w world) wantPod(name, want string) {
	w.Helper()
	got := "gone"
	if pod, err := w.client.CoreV1().Pods("ns").Get(w.Context(), name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		got = strings.TrimSpace(string(pod.Status.Phase) + " " + pod.Status.Reason)
	}
	if got != want {
		w.Errorf("pod %s is %s, want %s", name, got, want)
	}
}

func (w world) object() *corev1.Node {
	node, err := w.client.CoreV1().Nodes().Get(w.Context(), testNode, metav1.GetOptions{})
	w.check(err)
	return node
}

func (w world) editNode(edit func(*corev1.Node)) {
	node := w.object()
	edit(node)
	_, err := w.client.CoreV1().Nodes().Update(w.Context(), node, metav1.UpdateOptions{})
	w.check(err)
	w.pass(0)
}

func (w world) setTaints(taints ...corev1.Taint) {
	w.editNode(func(node *corev1.Node) { node.Spec.Taints = taints })
}

func readyOf(node *corev1.Node) *corev1.NodeCondition {
	return &node.Status.Conditions[slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })]
}

func (w world) wantReady(status corev1.ConditionStatus, message string) {
	w.Helper()
	if got := readyOf(w.object()); got.Status != status || !strings.Contains(got.Message, message) {
		w.Errorf("Ready is %s (%s), want %s (%s)", got.Status, got.Message, status, message)
	}
}

// requests lists what was sent while during ran, such as "update leases".
func (w world) requests(during func()) []string {
	w.client.ClearActions()
	during()
	var sent []string
	for _, action := range w.client.Actions() {
		sent = append(sent, action.GetVerb()+" "+action.GetResource().Resource)
	}
	return sent
}

func (w world) wantDoubt(text string) {
	w.Helper()
	if got := strings.Join(w.node.Doubts(), "\n"); !strings.Contains(got, text) || (text == "") != (got == "") {
		w.Errorf("the doubts are %q, want %q", got, text)
	}
}

// react adds a reactor while the kubelet runs. The fake does not lock for that itself.
func (w world) react(verb, resource string, reaction clienttesting.ReactionFunc) {
	w.client.Lock()
	defer w.client.Unlock()
	w.client.PrependReactor(verb, resource, reaction)
}
