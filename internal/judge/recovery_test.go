package judge

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func TestRecoveredNode(t *testing.T) {
	const (
		kept     = -1
		notReady = corev1.TaintNodeNotReady
		fails    = "1 setNodeReady: {ready: false}"
		outage   = "5 restartController: {down: 10s, nodeLifecycle: true}"
	)
	back := func(at string) string { return at + " setNodeReady: {ready: true}" }
	// The pod is due at 11 s, and the subject is back at 15 s. It must wait 8 s, and may wait 20 s.
	down := []string{web(notReady+"=10", "drain=20"), fails, outage}
	for _, test := range []struct {
		name    string
		steps   []string
		evicted float64
		want    string
	}{
		{"back before the start, kept", append(down, back("13")), kept, ""},
		{"back before the start, evicted", append(down, back("13")), 15.1, "recovered-node"},
		{"back just after, kept", append(down, back("21")), kept, ""},
		{"back just after, evicted", append(down, back("21")), 15.1, "recovered-node"},
		{"back too late to count on", append(down, back("25")), 23, ""},
		{"never back, evicted at once", down, 15.1, ""},
		{"never back, evicted after the wait", down, 36, ""},
		{"never back, evicted later", down, 37, "toleration-seconds"},
		{"never back, kept", down, kept, "toleration-seconds"},
		{"another taint evicts on time", append(down, taint("6", "drain", "timeAdded: 6s"), back("21")), 26, ""},
		{"another taint evicts during the wait", append(down, taint("6", "other"), back("21")), 15.1, ""},
		{"another taint gets no wait", append(down, taint("6", "other")), 20, "untolerated"},
		{"no wait without a restart", down[:2], 14, "toleration-seconds"},
		{"evicted long after it recovered", append(down[:2:2], back("5")), 11, "recovered-node"},
		{"a taint by hand on a Ready node, evicted", []string{web(notReady + "=10"), taint("1", notReady)}, 11, ""},
		{"a taint by hand on a Ready node, kept", []string{web(notReady + "=10"), taint("1", notReady)}, kept, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			h := onPaper(t, test.steps...)
			h.Conditions.RecoveryWait = Interval{8 * time.Second, 20 * time.Second}
			// Node lifecycle is slow to take the taint off.
			node := &h.Nodes[0]
			if len(node.Health) > 1 {
				node.Versions = slices.DeleteFunc(node.Versions, func(v NodeVersion) bool { return v.At.From >= node.Health[1].At.From })
			}
			if test.evicted != kept {
				h.evict("web", instant(seconds(test.evicted)))
			}
			if result := Judge(h, Waivers{}); blamed(result) != test.want {
				t.Errorf("blamed %q, want %q: %+v", blamed(result), test.want, result.Findings)
			}
			if test.want != string(oracle.RecoveredNode) {
				return
			}
			if got := Judge(h, mustWaive(t, oracle.ProfileStrict, oracle.RecoveredNode, oracle.TimeAdded)).Verdict; got != Waived {
				t.Errorf("with the waiver: %s", got)
			}
			// Only a subject that reads timeAdded evicts as it starts.
			if got := Judge(h, mustWaive(t, oracle.ProfileStrict, oracle.RecoveredNode)).Verdict; (got == Fail) != (test.evicted == 15.1) {
				t.Errorf("with the waiver, and time-added required: %s", got)
			}
			h.Conditions.RecoveryWait = Interval{}
			if got := Judge(h, Waivers{}).Verdict; got != Pass {
				t.Errorf("in a history that records no wait: %s", got)
			}
		})
	}
}

func TestAFirstStartIsAStart(t *testing.T) {
	for evicted, want := range map[float64]string{11: "", 40: "", 50: "toleration-seconds"} {
		h := onPaper(t, web(corev1.TaintNodeNotReady+"=10"), "1 setNodeReady: {ready: false}")
		h.Conditions.RecoveryWait, h.UpSince = RecoveryWaitFor(0), new(-5*time.Second)
		h.evict("web", instant(seconds(evicted)))
		wantBlamed(t, h, want)
	}
}

func TestAWindowThatAllowsEverythingTestsNothing(t *testing.T) {
	h := onPaper(t, web(corev1.TaintNodeUnreachable+"=10"), taint("1", corev1.TaintNodeUnreachable))
	h.Conditions.RecoveryWait = RecoveryWaitFor(0)
	if result := Judge(h, Waivers{}); slices.Contains(result.Exercised, oracle.TolerationSeconds) {
		t.Errorf("a pod that was kept past its deadline tested %v", result.Exercised)
	}
	h.About = []oracle.Requirement{oracle.TolerationSeconds}
	if result := Judge(h, Waivers{}); result.Verdict != Inconclusive || !strings.Contains(result.Reason, "its node was Ready") {
		t.Errorf("got %s: %s", result.Verdict, result.Reason)
	}
}

func TestANodeThatReportsOnceAndFallsSilentIsStillReady(t *testing.T) {
	for lifted, want := range map[float64]string{14: "", 70: "toleration-seconds"} {
		h := onPaper(t, web(corev1.TaintNodeNotReady+"=10"), "1 setNodeReady: {ready: false}", "10 setNodeReady: {ready: true}", "10.1 setNodeReady: {ready: silent}")
		node := &h.Nodes[0]
		node.Versions = slices.DeleteFunc(node.Versions, func(v NodeVersion) bool { return v.At.From >= seconds(10) })
		node.Versions = append(node.Versions, NodeVersion{At: instant(seconds(lifted)), Actor: Actor{ByStep: true}})
		h.Conditions.RecoveryWait, h.Until, h.End = Interval{8 * time.Second, 20 * time.Second}, seconds(80), seconds(80)
		if got := blamed(Judge(h, Waivers{})); got != want {
			t.Errorf("lifted at %gs: blamed %q, want %q", lifted, got, want)
		}
	}
}

func TestAFailureTaintThatOnlyAStaleCacheShowedIsJudged(t *testing.T) {
	h := onPaper(t, "1 setNodeReady: {ready: false}", "5 watchFault: {of: nodes, hold: 30s}", "10 setNodeReady: {ready: true}",
		webAt("20", corev1.TaintNodeNotReady+"=0"))
	h.evict("web", instant(seconds(20)))
	if got := Judge(h, mustWaive(t, oracle.ProfileStrict, oracle.StaleView, oracle.RecoveredNode)); got.Verdict != Waived {
		t.Errorf("%s: %+v", got.Verdict, got.Findings)
	}
}

func TestASilentNodeIsAwaitedOnlyIfItWasTaintedAtTheStart(t *testing.T) {
	// The subject starts at 20 s, and the node is back within its wait.
	for tainted, want := range map[float64]string{19: "recovered-node", 21: ""} {
		h := onPaper(t, web(corev1.TaintNodeUnreachable+"=5"), "1 setNodeReady: {ready: silent}", "20 restartController: {down: 0s}", "60 setNodeReady: {ready: true}")
		h.Conditions.RecoveryWait = RecoveryWaitFor(usualGracePeriod)
		for i := range h.Nodes[0].Versions {
			if v := &h.Nodes[0].Versions[i]; len(v.Taints) > 0 {
				v.At, v.Taints[0].TimeAdded = instant(seconds(tainted)), new(seconds(tainted))
			}
		}
		h.evict("web", instant(seconds(tainted+5)))
		wantBlamed(t, h, want)
	}
}
