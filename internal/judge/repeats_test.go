package judge

import (
	"slices"
	"testing"
)

func TestAnEarlyEvictionIsNamedAfterWhatSetItOff(t *testing.T) {
	checkFates(t, "web", []string{web("drain=20"), taint("1", "drain"), "5 taint: {key: pool, effect: NoSchedule}"},
		fates{5.2: "no-collateral", 9: "toleration-seconds"})
}

func TestOneFaultGivesOneFinding(t *testing.T) {
	threePods := []string{web(), "0 createPod: {name: db}", "0 createPod: {name: cache}", taint("1", "drain")}
	t.Run("for all the pods that met it", func(t *testing.T) {
		findings := Judge(onPaper(t, threePods...), Waivers{}).Findings
		if len(findings) != 1 || !slices.Equal(findings[0].Pods(), []string{"web", "db", "cache"}) {
			t.Errorf("got %+v", findings)
		}
	})
	t.Run("for a subject that does nothing", func(t *testing.T) {
		h := onPaper(t, threePods...)
		h.Outages = []Outage{{Killed: seconds(-30), Started: seconds(-30), CanaryIgnored: true}}
		wantBlamed(t, h, "untolerated")
	})
	t.Run("for a bare delete of the wrong pod", func(t *testing.T) {
		h := onPaper(t, web("drain"), taint("1", "drain"))
		h.evict("web", instant(seconds(1))).DisruptionTarget = false
		wantBlamed(t, h, "infinite-toleration")
	})
}

func TestAGapInTheEvidenceLetsAScenarioFailButNotPass(t *testing.T) {
	h := onPaper(t, web("drain"), taint("1", "drain"))
	h.Gaps = []string{"the scheduler was not seen to work"}
	wantBlamed(t, h, "inconclusive")
	h.evict("web", instant(seconds(9)))
	wantBlamed(t, h, "infinite-toleration")
}
