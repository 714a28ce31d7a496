package main

import (
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evictcheck/evictcheck/internal/infra/process"
	"github.com/evictcheck/evictcheck/internal/reference/daemon"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The controller does all its kinds of request with the shipped RBAC, and none is refused.
func TestShippedManifests(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	t.Chdir("../..")
	ctx := t.Context()
	c, err := startCluster(ctx, "")
	must(t, err)
	defer c.close()
	for _, file := range []string{"rbac.yaml", "daemonset.yaml"} {
		must(t, apply(ctx, c.Config(), filepath.Join(deployDir, file), client.DryRunAll))
	}
	must(t, c.populate(ctx, 2, 3, func(pod int) int64 { return []int64{1, 2, 1000}[pod%3] }))

	config, err := clientcmd.BuildConfigFromFlags("", c.kubeconfig)
	must(t, err)
	var log process.Log
	running, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error, 1)
	go func() {
		ended <- daemon.Run(running, daemon.Options{
			Config: config, Logger: slog.New(slog.NewJSONHandler(&log, nil)), StatusAddress: "127.0.0.1:0",
			Lease: &daemon.Lease{Namespace: accountNamespace, Name: accountName, Duration: 15 * time.Second},
		})
	}()
	await := func(what string, holds func() bool) {
		t.Helper()
		err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return holds(), nil })
		if err != nil {
			t.Fatalf("waiting for %s: %v\n%s", what, err, log.String())
		}
	}

	await("readiness", func() bool { return statusPage(ctx, log.String(), "/readyz") == "ok\n" })
	must(t, c.setTaints(ctx, nodeRange(0, 1), noExecute(drainKey)))
	await("two Events", func() bool {
		events, err := c.Client().CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: "reason=TaintManagerEviction"})
		return err == nil && len(events.Items) == 2
	})
	await("two evictions and a stamp", func() bool {
		taints := c.record.node(nodeName(0)).Spec.Taints
		return c.record.remaining(nodeRange(0, 2)) == 4 && len(taints) == 1 && taints[0].TimeAdded != nil
	})
	for _, line := range []string{
		"evictcheck_evictions_total 2", "evictcheck_eviction_lateness_seconds_count 2", "evictcheck_pending_countdowns 1", "evictcheck_leader 1",
	} {
		await(line, func() bool { return strings.Contains(statusPage(ctx, log.String(), "/metrics"), "\n"+line+"\n") })
	}

	// A tool that applies a taint must be able to lift it, without force, after the controller has acted on it.
	applyTaints := func(force bool, taints ...*applyv1.TaintApplyConfiguration) {
		t.Helper()
		node := applyv1.Node(nodeName(1)).WithSpec(applyv1.NodeSpec().WithTaints(taints...))
		_, err := c.Client().CoreV1().Nodes().Apply(ctx, node, metav1.ApplyOptions{FieldManager: "tool", Force: force})
		must(t, err)
	}
	soft := applyv1.Taint().WithKey(drainKey).WithEffect(corev1.TaintEffectNoSchedule)
	applyTaints(true, soft, applyv1.Taint().WithKey(drainKey).WithEffect(corev1.TaintEffectNoExecute))
	await("two more evictions", func() bool { return c.record.remaining(nodeRange(0, 2)) == 2 })
	applyTaints(false, soft)

	// A process that was killed between marking a pod and deleting it leaves this behind.
	const left = "checkout-7d9f8c6b5d-00005"
	mark := `{"status":{"conditions":[{"type":"DisruptionTarget","status":"True","reason":"DeletionByTaintManager",` +
		`"message":"Taint manager: deleting due to NoExecute taint (evictcheck-controller)"}]}}`
	pods := c.Client().CoreV1().Pods(namespace)
	marked, err := pods.Patch(ctx, left, types.StrategicMergePatchType, []byte(mark), metav1.PatchOptions{}, "status")
	must(t, err)
	await("the mark to come off", func() bool {
		pod, err := pods.Get(ctx, left, metav1.GetOptions{})
		return err == nil && len(pod.Status.Conditions) == len(marked.Status.Conditions)-1
	})

	stop()
	must(t, <-ended)
	lease, err := c.Client().CoordinationV1().Leases(accountNamespace).Get(ctx, accountName, metav1.GetOptions{})
	must(t, err)
	if holder := lease.Spec.HolderIdentity; holder != nil && *holder != "" {
		t.Errorf("after a clean stop, %s still holds the lease", *holder)
	}
	if text := log.String(); strings.Contains(text, "forbidden") || !strings.Contains(text, "was tolerated for 2s") {
		t.Errorf("log:\n%s", text)
	}
}

// The benchmark's verdicts mean something only if its histories can be found at fault.
func TestWrongEvictionsAreNoticed(t *testing.T) {
	const kept = -1
	for name, test := range map[string]struct {
		evictedAt time.Duration
		faults    int
	}{
		"on time": {20 * time.Second, 0}, "early": {18 * time.Second, 1}, "late": {25 * time.Second, 1}, "lost": {kept, 1},
	} {
		templates, err := readTemplates()
		must(t, err)
		tainted := time.Now().Add(-time.Minute)
		n, p := templates.newNode("node"), templates.newPod("pod", "node", 20)
		n.CreationTimestamp = metav1.NewTime(tainted.Add(-time.Minute))
		p.CreationTimestamp = n.CreationTimestamp
		for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
			p.Spec.Tolerations = append(p.Spec.Tolerations, corev1.Toleration{Key: key, Operator: "Exists", Effect: "NoExecute", TolerationSeconds: new(int64(300))})
		}
		r := &record{nodes: map[string]*nodeRecord{}, writes: map[string]span{}}
		r.observe(n.DeepCopy(), false)
		r.observe(p, false)
		n.ResourceVersion, n.Spec.Taints = "2", []corev1.Taint{noExecute(drainKey)}
		r.observe(n, false)
		r.wrote(n, span{From: tainted, To: tainted})
		if test.evictedAt != kept {
			p = p.DeepCopy()
			p.DeletionGracePeriodSeconds = new(int64(30))
			p.DeletionTimestamp = new(metav1.NewTime(tainted.Add(test.evictedAt + 30*time.Second - time.Second/2)))
			p.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}}
			r.observe(p, false)
		}

		var j judgement
		r.judge(&j, trial{nodes: []string{"node"}, slack: baseSlack})
		if len(j.faults) != test.faults {
			t.Errorf("%s: the oracle's objections are %q, want %d", name, j.faults, test.faults)
		}
		if test.evictedAt != kept {
			goals := slipGoals(r.evictions([]string{"node"}), nil)
			if met := goals[1].met && goals[2].met; met != (test.faults == 0) {
				t.Errorf("%s: %v", name, goals[1:])
			}
		}
	}
}
