package judge

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func storedHistory(t *testing.T, name string) History {
	t.Helper()
	data, err := os.ReadFile("testdata/faults/" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	var report struct{ Scenarios []struct{ History History } }
	if err := json.Unmarshal(data, &report); err != nil {
		t.Fatal(err)
	}
	return report.Scenarios[0].History
}

// writeToPod appends a version of the first pod that the scenario did not write.
func (h *History) writeToPod(at float64, change func(*PodVersion)) {
	pod := &h.Pods[0]
	version := pod.Versions[len(pod.Versions)-1]
	version.At, version.Actor = instant(seconds(at)), Actor{}
	change(&version)
	pod.Versions = append(pod.Versions, version)
}

func wantBlamed(t *testing.T, h History, want string) {
	t.Helper()
	result := Judge(h, Waivers{})
	if got, _, _ := strings.Cut(blamed(result), ":"); got != want {
		t.Errorf("blamed %q, want %q: %s %+v", got, want, result.Reason, result.Findings)
	}
}

func TestWhoIsBlamed(t *testing.T) {
	removedBy := func(actor Actor) func(*History) {
		return func(h *History) { h.Pods[0].Versions[2].Actor = actor }
	}
	for name, c := range map[string]struct {
		history string
		change  func(*History)
		want    string
	}{
		"the garbage collector may take a finished pod":  {"collected-on-a-shared-cluster", nil, ""},
		"but not where none runs":                        {"collected-on-a-shared-cluster", func(h *History) { h.Conditions.Shared = false }, "no-collateral"},
		"nor where the subject is known to have":         {"collected-on-a-shared-cluster", removedBy(Actor{BySubject: true}), "no-collateral"},
		"a DaemonSet may replace a pod that exited 0":    {"daemon-exits-cleanly", nil, ""},
		"a shutdown does not cover a later pod":          {"failed-long-after-the-boot", nil, "no-collateral"},
		"a mark on a pod that was never due":             {"marked-but-never-due", nil, "no-collateral"},
		"which on a shared cluster anyone may have made": {"marked-but-never-due", func(h *History) { h.Conditions.Shared = true }, ""},
		"and which Kubernetes may be known to have made": {"marked-but-never-due", func(h *History) { h.Pods[0].Versions[1].ByCluster = true }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			h := storedHistory(t, c.history)
			if c.change != nil {
				c.change(&h)
			}
			wantBlamed(t, h, c.want)
		})
	}
}

func TestAnEvictionThatIsNotTheSubjectsProvesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		at     float64
		change func(*History, *PodVersion)
		want   string
	}{
		"preempted early":               {5, func(_ *History, v *PodVersion) { v.ByCluster = true }, "inconclusive"},
		"preempted on time":             {11, func(_ *History, v *PodVersion) { v.ByCluster = true }, "inconclusive"},
		"preempted when overdue":        {20, func(_ *History, v *PodVersion) { v.ByCluster = true }, "toleration-seconds"},
		"a bare delete by anyone":       {5, func(h *History, v *PodVersion) { h.Conditions.Shared, v.DisruptionTarget = true, false }, "inconclusive"},
		"an evictor's, among strangers": {5, func(h *History, _ *PodVersion) { h.Conditions.Shared = true }, "toleration-seconds"},
	} {
		t.Run(name, func(t *testing.T) {
			h := onPaper(t, web("drain=10"), taint("1", "drain"))
			c.change(&h, h.evict("web", instant(seconds(c.at))))
			wantBlamed(t, h, c.want)
		})
	}
}

func TestAShutdownExplainsAFinishedPodForAWhile(t *testing.T) {
	for at, want := range map[float64]string{1: "no-collateral", 3: "", 9: "", 40: "no-collateral"} {
		h := onPaper(t, "0 createPod: {name: web}", "2 shutdownNode: {}", "8 bootNode: {}")
		h.Pods[0].Versions = h.Pods[0].Versions[:1]
		h.Pods[0].Versions[0].Phase = corev1.PodRunning
		h.writeToPod(at, func(v *PodVersion) { v.Phase = corev1.PodFailed })
		wantBlamed(t, h, want)
	}
}

func TestARejectionNeedsATaint(t *testing.T) {
	h := onPaper(t, web("drain=10"), taint("1", "drain"))
	h.writeToPod(2, func(v *PodVersion) { v.Phase, v.Reason = corev1.PodFailed, rejectedForTaint })
	wantBlamed(t, h, "toleration-seconds")
}

func TestOnlyARefusedDeleteEarnsABackOff(t *testing.T) {
	checkWeb(t, map[string]fateCase{
		"cancelled before the refusal": {
			[]string{web("drain=7"), taint("1", "drain"), untaint("3", "drain"), "10 apiFault: {refuseDeletes: 30s}", taint("45", "broken")},
			fates{45: "", 50: "untolerated"},
		},
		"due and cancelled before the refusal": {
			[]string{web(), taint("1", "drain"), untaint("2", "drain"), "10 apiFault: {refuseDeletes: 5s}", taint("18", "broken")},
			fates{18: "", 22: "untolerated"},
		},
		"an earlier run of failures is forgotten": {
			[]string{web(), "0 apiFault: {refuseDeletes: 5s}", taint("1", "drain"), untaint("3", "drain"), "30 apiFault: {refuseDeletes: 2s}", taint("31", "broken")},
			fates{43: "", 45: "retry"},
		},
	})
}

func TestDisruptionTargetMustBeThereAtTheEviction(t *testing.T) {
	mark := func(on bool) func(*PodVersion) { return func(v *PodVersion) { v.DisruptionTarget = on } }
	remove := func(v *PodVersion) { v.Deleting = true }
	for name, c := range map[string]struct {
		writes []func(*PodVersion)
		want   string
	}{
		"set before":      {[]func(*PodVersion){mark(true), remove}, ""},
		"set after":       {[]func(*PodVersion){remove, mark(true)}, "disruption-condition"},
		"taken off again": {[]func(*PodVersion){mark(true), mark(false), remove}, "disruption-condition"},
	} {
		t.Run(name, func(t *testing.T) {
			h := onPaper(t, web(), taint("5", "drain"))
			for _, write := range c.writes {
				h.writeToPod(5.1, write)
			}
			wantBlamed(t, h, c.want)
		})
	}
}

func TestAMarkNeedsAPodThatIsDue(t *testing.T) {
	for at, want := range map[float64]string{5: "", 30: "no-collateral"} {
		h := onPaper(t, web(), "4 apiFault: {refuseDeletes: 4s}", taint("5", "drain"), untaint("7", "drain"))
		h.writeToPod(at, func(v *PodVersion) { v.DisruptionTarget = true })
		wantBlamed(t, h, want)
	}
}

func TestFailureTaintsAreTheSubjectsWhereNoNodeLifecycleRuns(t *testing.T) {
	t.Run("removed", func(t *testing.T) {
		h := onPaper(t, web(corev1.TaintNodeNotReady+"=10"), taint("1", corev1.TaintNodeNotReady))
		h.writeBySubject(2, func([]Taint) []Taint { return nil })
		wantBlamed(t, h, "no-collateral")
	})
	t.Run("added", func(t *testing.T) {
		h := onPaper(t, web("drain"), taint("1", "drain"))
		h.writeBySubject(2, func(taints []Taint) []Taint {
			return append(taints, Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
		})
		wantBlamed(t, h, "no-collateral")
	})
}

func TestADaemonSetsBackOffEndsAfterItsShutdown(t *testing.T) {
	h := storedHistory(t, "daemon-exits-cleanly")
	h.Until, h.End = seconds(70), seconds(70)
	h.Nodes[0].Versions = append(h.Nodes[0].Versions,
		NodeVersion{At: instant(seconds(50)), Actor: Actor{ByStep: true}, Taints: []Taint{{Key: "drain", Effect: corev1.TaintEffectNoExecute}}},
		NodeVersion{At: instant(seconds(60)), Actor: Actor{ByStep: true}})
	h.evict("agent#2", instant(seconds(50)))
	wantBlamed(t, h, "shutdown-loop")
}

func TestALateFindingSaysWhatWasAllowed(t *testing.T) {
	for want, steps := range map[string][]string{
		"(allowed until 12.5s: the slack is 1.5s)":                                   {web("drain=10"), taint("1", "drain")},
		"(allowed until 19.5s: the API had refused to delete it; the slack is 1.5s)": {web("drain=4"), taint("1", "drain"), "2 apiFault: {refuseDeletes: 6s}"},
		"(allowed until 22.5s: the subject was restarting; the slack is 1.5s)":       {web(), "1 restartController: {down: 20s}", taint("5", "drain")},
	} {
		f := Judge(onPaper(t, steps...), Waivers{}).Findings[0]
		if !strings.HasSuffix(f.Message, want) || !strings.Contains(want, f.AllowedUntil.String()) {
			t.Errorf("got %q and %s, want it to end in %q", f.Message, f.AllowedUntil, want)
		}
	}
}

func TestACoreRequirementCanBeWaived(t *testing.T) {
	h := onPaper(t, web("drain=10"), taint("1", "drain"))
	h.evict("web", instant(seconds(11))).DisruptionTarget = false
	waivers := mustWaive(t, oracle.ProfileCore, oracle.DisruptionCondition)
	if result := Judge(h, waivers); result.Verdict != Waived || blamed(result) != "disruption-condition" {
		t.Errorf("got %s for %s", result.Verdict, blamed(result))
	}
	h.evict("web", instant(seconds(5))).DisruptionTarget = false
	if result := Judge(h, waivers); result.Verdict != Fail {
		t.Errorf("the waiver hid an early eviction: %s", result.Verdict)
	}

	h = onPaper(t, web("drain"), taint("1", "drain"))
	h.Outages = []Outage{{Killed: seconds(-30), Started: seconds(-30), CanaryIgnored: true}}
	if result := Judge(h, mustWaive(t, oracle.ProfileCore, oracle.Untolerated)); result.Verdict != Inconclusive {
		t.Errorf("a subject that does nothing got %s", result.Verdict)
	}
}
