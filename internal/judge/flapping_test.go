package judge

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func TestFailureTaints(t *testing.T) {
	const (
		notReady, unreachable = corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable
		fails, fallsSilent    = "1 setNodeReady: {ready: false}", "11 setNodeReady: {ready: silent}"
	)
	both := web(notReady+"=30", unreachable+"=30")
	for name, c := range map[string]struct {
		steps []string
		want  fates
	}{
		"a swap": {[]string{both, fails, fallsSilent}, fates{31: "", 41: "flapping-node", 36: "toleration-seconds", 20: "toleration-seconds"}},
		"a swap back": {
			[]string{both, fails, fallsSilent, "21 setNodeReady: {ready: false}"}, fates{31: "", 51: "flapping-node"},
		},
		"Ready in between": {
			[]string{both, fails, "6 setNodeReady: {ready: true}", fallsSilent}, fates{41: "", 31: "toleration-seconds"},
		},
		"to a shorter limit": {
			[]string{web(notReady+"=30", unreachable+"=25"), fails, fallsSilent}, fates{26: "", 31: "", 36: "flapping-node"},
		},
		"to a far shorter limit": {
			[]string{web(notReady+"=50", unreachable+"=5"), fails, fallsSilent}, fates{11: "", 16: "", 51: "taint-change"},
		},
		"to a longer limit": {
			[]string{web(notReady+"=20", unreachable+"=30"), fails, fallsSilent}, fates{31: "", 21: "taint-change", 41: "flapping-node"},
		},
		"from no limit": {[]string{web(notReady, unreachable+"=30"), fails, fallsSilent}, fates{41: "", 31: "toleration-seconds"}},
		"a restart after it": {
			[]string{both, fails, fallsSilent, "20 restartController: {down: 1s}"}, fates{31: "", 41: "", 51: "time-added"},
		},
		"by hand, on a Ready node": {
			[]string{both, taint("1", notReady), taint("11", unreachable), untaint("11", notReady)}, fates{41: "", 31: "taint-change"},
		},
		"a limit before a catch-all": {[]string{web(notReady+"=10", ""), fails}, fates{11: "", kept: "", 30: "infinite-toleration"}},
		"and one that is named":      {[]string{web(notReady+"=10", "", notReady), fails}, fates{11: "toleration-order", kept: ""}},
		"a limit for another taint":  {[]string{web("drain=10", ""), taint("1", "drain")}, fates{11: "toleration-order", kept: ""}},
	} {
		t.Run(name, func(t *testing.T) { checkFates(t, "web", c.steps, c.want) })
	}

	h := onPaper(t, both, fails, fallsSilent)
	h.evict("web", instant(seconds(41)))
	allOthers, _ := NewWaivers(oracle.ProfileCore, nil, []oracle.Requirement{oracle.FlappingNode})
	if got := Judge(h, allOthers).Verdict; got != Fail {
		t.Errorf("a new countdown, with every other requirement waived: %s", got)
	}
}

func TestAStoredScenarioMayListWhatIsNowLeftOpen(t *testing.T) {
	for listed, steps := range map[oracle.Requirement][]string{
		oracle.TimeAdded:        {web("drain=11"), taint("8", "drain", "timeAdded: 1s")},
		oracle.TolerationUpdate: {web("drain"), taint("1", "drain"), edit("7", "drain=11")},
		oracle.TolerationOrder:  {web(corev1.TaintNodeNotReady+"=11", ""), "1 setNodeReady: {ready: false}"},
	} {
		if plan := Plan(readSteps(t, steps...), MinSlack); !slices.Contains(plan.LeftOpen, listed) {
			t.Errorf("%s is not among %s", listed, plan.LeftOpen)
		}
		h := onPaper(t, steps...)
		h.About = []oracle.Requirement{listed}
		h.evict("web", instant(seconds(12)))
		if result := Judge(h, Waivers{}); result.Verdict != Pass || slices.Contains(result.Exercised, listed) {
			t.Errorf("about %s: %s, exercising %s: %s", listed, result.Verdict, result.Exercised, result.Reason)
		}
	}
}

func TestASwapIsJudgedOnceTheFirstWaitIsSeenToBeOver(t *testing.T) {
	const notReady, unreachable = corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable
	for _, c := range []struct {
		hasty, web float64
		want       string
		tested     bool
	}{{2, 31, "", true}, {2, 41, "flapping-node", true}, {45, 45, "", false}} {
		h := onPaper(t, web(notReady+"=30", unreachable+"=30"), "0 createPod: {name: hasty, tolerations: "+tolerate(notReady+"=1", unreachable+"=1")+"}",
			"1 setNodeReady: {ready: false}", "11 setNodeReady: {ready: silent}")
		h.Conditions.RecoveryWait, h.UpSince, h.About = RecoveryWaitFor(0), new(seconds(-1)), []oracle.Requirement{oracle.FlappingNode}
		h.evict("hasty", instant(seconds(c.hasty)))
		h.evict("web", instant(seconds(c.web)))
		if result := Judge(h, Waivers{}); blamed(result) != c.want || slices.Contains(result.Exercised, oracle.FlappingNode) != c.tested {
			t.Errorf("%+v: blamed %q, exercising %s", c, blamed(result), result.Exercised)
		}
	}
}
