package kubelet

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
)

// pair does everything twice: to a real kubelet and to a simulated one.
type pair struct {
	*testing.T
	client    kubernetes.Interface
	real      *realSandbox
	simulated target.Sandbox
	// outcomeOnly names the pods of which only the phase, the reason and DisruptionTarget are compared.
	outcomeOnly []string
}

func TestBothKubeletsWriteTheSame(t *testing.T) {
	// With these controllers off, only the kubelets write to the nodes and pods.
	plane := startControlPlane(t, envtest.Options{
		Replaces: []envtest.Job{envtest.TaintEviction, envtest.NodeLifecycle},
		Subject: target.Evictor{Name: "nobody", Run: func(ctx context.Context, _ *rest.Config) error {
			<-ctx.Done()
			return nil
		}},
	})
	p := pair{T: t, client: plane.Client()}
	var err error
	p.simulated, err = plane.Open(t.Context(), 1)
	check(t, err)
	p.real, err = openReal(t.Context(), plane)
	check(t, err)
	defer func() { check(t, p.real.Close(context.Background())) }()

	p.createPod("running")
	p.createPod("evicted")
	p.agree("pods start", "running: Running", "evicted: Running")

	p.each(func(s target.Sandbox) error {
		_, err := p.client.CoreV1().Pods(s.Namespace()).Patch(t.Context(), "running", types.StrategicMergePatchType,
			[]byte(`{"status":{"conditions":[{"type":"example.com/other","status":"True"},{"type":"Ready","status":"False"}]}}`), metav1.PatchOptions{}, "status")
		return err
	})
	p.agree("another writer adds a condition and marks a pod unready", "running: example.com/other=True", "running: Ready=True")

	p.setTaints(`[{"key":"drain","effect":"NoExecute"},{"key":"other","effect":"NoSchedule"}]`)
	p.each(func(s target.Sandbox) error {
		return p.client.CoreV1().Pods(s.Namespace()).Delete(t.Context(), "evicted", metav1.DeleteOptions{})
	})
	p.agree("a pod is evicted", "pods: running\n")
	p.createPod("untolerated")
	p.createPod("tolerated", corev1.Toleration{Key: "drain", Operator: corev1.TolerationOpExists})
	p.agree("pods arrive on a tainted node", "untolerated: Failed TaintToleration", "tolerated: Running")

	everything := corev1.Toleration{Operator: corev1.TolerationOpExists}
	p.each(func(s target.Sandbox) error { return s.Shutdown(t.Context(), s.Nodes()[0]) })
	p.agree("a shutdown begins", "node: Ready=False KubeletNotReady node is shutting down", "running: Failed Terminated")
	p.createPod("arriving", everything)
	p.createPod("doubly-unwelcome")
	p.agree("pods arrive during the shutdown", "arriving: Failed NodeShutdown", "doubly-unwelcome: Failed")

	p.each(func(s target.Sandbox) error { return s.Boot(t.Context(), s.Nodes()[0], true) })
	p.createPod("reprieved", everything)
	p.agree("the shutdown is cancelled", "node: Ready=True", "reprieved: Running", "running: Failed")

	p.each(func(s target.Sandbox) error { return s.Shutdown(t.Context(), s.Nodes()[0]) })
	p.agree("a second shutdown begins", "node: Ready=False", "reprieved: Failed Terminated")
	p.each(func(s target.Sandbox) error { return s.Boot(t.Context(), s.Nodes()[0], false) })
	// A known difference: after a boot, the real kubelet notes in the conditions and
	// container statuses of finished pods that it cannot find their containers.
	p.outcomeOnly = []string{"running", "tolerated", "untolerated", "arriving", "doubly-unwelcome", "reprieved"}
	p.createPod("rebooted", everything)
	p.agree("the node boots", "node: Ready=True", "rebooted: Running", "reprieved: Failed")

	t.Run("the real kubelet has no privileges, and keeps its state in its own folder", func(t *testing.T) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.real.machine.Pid()))
		check(t, err)
		if strings.Contains(string(status), "Uid:\t0\t") || !strings.Contains(string(status), "CapEff:\t0000000000000000") {
			t.Errorf("its status is:\n%s", status)
		}
		if state, _ := filepath.Glob(filepath.Join(p.real.spec.Dir, "*", "graceful_node_shutdown_state")); len(state) == 0 {
			t.Error("its record of the shutdown is somewhere else")
		}
	})

	// The simulated kubelet ends every other pause container so.
	t.Run("a container that exits with 0 leaves its pod Succeeded, with no reason", func(t *testing.T) {
		p := p
		p.T = t
		pod := newPod(p.real, "clean", everything)
		pod.Spec.Containers[0].Name = exitsCleanly
		_, err := p.client.CoreV1().Pods(p.real.Namespace()).Create(t.Context(), pod, metav1.CreateOptions{})
		check(t, err)
		p.await(func() string { return missing(p.describe(p.real), "clean: Running") })
		check(t, p.real.Shutdown(t.Context(), ""))
		p.await(func() string {
			return missing(p.describe(p.real), "clean: Succeeded\n", "clean: DisruptionTarget=True TerminationByKubelet")
		})
	})
}

func (p pair) each(act func(target.Sandbox) error) {
	p.Helper()
	check(p.T, act(p.real))
	check(p.T, act(p.simulated))
}

func newPod(s target.Sandbox, name string, tolerations ...corev1.Toleration) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{NodeName: s.Nodes()[0], Tolerations: tolerations}}
	s.Shape(&pod.ObjectMeta, &pod.Spec)
	pod.Spec.Containers[0].Name = "app" // Under both kubelets, the signal kills it.
	return pod
}

func (p pair) createPod(name string, tolerations ...corev1.Toleration) {
	p.each(func(s target.Sandbox) error {
		_, err := p.client.CoreV1().Pods(s.Namespace()).Create(p.Context(), newPod(s, name, tolerations...), metav1.CreateOptions{})
		return err
	})
}

func (p pair) setTaints(taints string) {
	p.each(func(s target.Sandbox) error {
		_, err := p.client.CoreV1().Nodes().Patch(p.Context(), s.Nodes()[0], types.MergePatchType, []byte(`{"spec":{"taints":`+taints+`}}`), metav1.PatchOptions{})
		return err
	})
}

// agree waits until the real kubelet has written each fact, and the simulated one just what the real one has.
func (p pair) agree(after string, facts ...string) {
	p.Helper()
	p.await(func() string {
		written := p.describe(p.real)
		if lack := missing(written, facts...); lack != "" {
			return "after " + after + ", " + lack
		}
		if diff := cmp.Diff(strings.Split(written, "\n"), strings.Split(p.describe(p.simulated), "\n")); diff != "" {
			return "after " + after + ", the kubelets differ (-real +simulated):\n" + diff
		}
		return ""
	})
}

func (p pair) await(complaint func() string) {
	p.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		text := complaint()
		if text == "" {
			return
		}
		if time.Now().After(deadline) {
			p.Fatal(p.real.machine.Log().Explain(fmt.Errorf("%s\ngave up on the real kubelet", text)))
		}
	}
}

func missing(description string, facts ...string) string {
	for _, fact := range facts {
		if !strings.Contains(description, "\n"+fact) {
			return fmt.Sprintf("the real kubelet has not written %q:%s", fact, description)
		}
	}
	return ""
}

// describe prints all that bears on eviction and scheduling, a fact a line. It
// leaves out times, addresses, ids and the machine's particulars.
func (p pair) describe(s target.Sandbox) string {
	var facts []string
	note := func(subject, format string, args ...any) {
		facts = append(facts, subject+": "+strings.TrimSpace(fmt.Sprintf(format, args...)))
	}
	node, err := p.client.CoreV1().Nodes().Get(p.Context(), s.Nodes()[0], metav1.GetOptions{})
	check(p.T, err)
	note("node", "unschedulable=%t taints=%v", node.Spec.Unschedulable, node.Spec.Taints)
	for _, c := range node.Status.Conditions {
		note("node", "%s=%s %s %s", c.Type, c.Status, c.Reason, c.Message)
	}
	pods, err := p.client.CoreV1().Pods(s.Namespace()).List(p.Context(), metav1.ListOptions{})
	check(p.T, err)
	var names []string
	for _, pod := range pods.Items {
		names = append(names, pod.Name)
		note(pod.Name, "%s %s %s", pod.Status.Phase, pod.Status.Reason, pod.Status.Message)
		note(pod.Name, "started=%t deleting=%t", pod.Status.StartTime != nil, pod.DeletionTimestamp != nil)
		detailed := !slices.Contains(p.outcomeOnly, pod.Name)
		for _, c := range pod.Status.Conditions {
			if detailed || c.Type == corev1.DisruptionTarget {
				note(pod.Name, "%s=%s %s %s", c.Type, c.Status, c.Reason, c.Message)
			}
		}
		if !detailed {
			continue
		}
		for _, c := range pod.Status.ContainerStatuses {
			note(pod.Name, "container %s ready=%t running=%t restarts=%d", c.Name, c.Ready, c.State.Running != nil, c.RestartCount)
			if end := c.State.Terminated; end != nil {
				note(pod.Name, "container %s ended with %d %s", c.Name, end.ExitCode, end.Reason)
			}
		}
	}
	note("pods", "%s", strings.Join(names, " "))
	slices.Sort(facts)
	return "\n" + strings.Join(facts, "\n") + "\n"
}
