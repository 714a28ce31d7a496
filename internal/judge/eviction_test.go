package judge

import (
	"fmt"
	"testing"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// kept stands for no eviction in the tables below.
const kept = -1

// fates maps a time of eviction to the requirements that it breaks.
type fates map[float64]string

func checkFates(t *testing.T, label string, steps []string, want fates) {
	t.Helper()
	for at, blame := range want {
		t.Run(fmt.Sprint(at), func(t *testing.T) {
			h := onPaper(t, steps...)
			if at != kept {
				h.evict(label, instant(seconds(at)))
			}
			result := Judge(h, Waivers{})
			if got := blamed(result); got != blame {
				t.Fatalf("blamed %q, want %q: %+v", got, blame, result.Findings)
			}
			want := Pass
			if blame != "" {
				want = Fail
				if result.Findings[0].Requirement.Extended() {
					want = Waived
				}
			}
			if got := Judge(h, mustWaive(t, oracle.ProfileCore)).Verdict; got != want {
				t.Errorf("under core the verdict is %s, want %s", got, want)
			}
		})
	}
}

type fateCase struct {
	steps []string
	want  fates
}

func checkWeb(t *testing.T, cases map[string]fateCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { checkFates(t, "web", c.steps, c.want) })
	}
}

func TestTheRule(t *testing.T) {
	checkWeb(t, map[string]fateCase{
		"untolerated": {
			[]string{web(), taint("5", "drain")},
			fates{4.9: "no-collateral", 5: "", 6.5: "", 6.6: "untolerated", kept: "untolerated"},
		},
		"finite: a second early, and the slack late": {
			[]string{web("drain=10"), taint("5", "drain")},
			fates{13.9: "toleration-seconds", 14: "", 16.5: "", 16.6: "toleration-seconds", kept: "toleration-seconds"},
		},
		"negative seconds": {
			[]string{web("drain=-5"), taint("5", "drain")},
			fates{4.5: "no-collateral", 5: "", 7: "toleration-seconds"},
		},
		"infinite": {
			[]string{web("drain"), taint("5", "drain")},
			fates{5: "infinite-toleration", kept: ""},
		},
		"another effect": {
			[]string{web(), "5 taint: {key: drain, effect: NoSchedule}"},
			fates{5: "no-collateral", kept: ""},
		},
		"an infinite toleration of one taint does not hide another": {
			[]string{web("a", "b=10"), taint("1", "a"), taint("5", "b")},
			fates{15: "", kept: "toleration-seconds"},
		},
		"from the binding": {
			[]string{"0 createPod: {name: web, unbound: true, tolerations: " + tolerate("drain=10") + "}", taint("1", "drain"), "8 bindPod: {pod: web}"},
			fates{5: "no-collateral", 11: "toleration-seconds", 18: ""},
		},
		"changes that move nothing do not put lateness off": {
			[]string{web("a", "b", "c"), taint("5", "drain"), taint("6", "a"), taint("7", "b"), taint("8", "c")},
			fates{6.4: "", 8: "untolerated"},
		},
		"cancelled": {
			[]string{web("drain=10", "pool"), taint("1", "pool"), taint("2", "drain"), untaint("5", "drain")},
			fates{kept: "", 12: "cancellation", 30: "infinite-toleration"},
		},
		"made infinite": {
			[]string{web("drain=10"), taint("1", "drain"), edit("5", "drain")},
			fates{kept: "", 11: "cancellation"},
		},
	})
}

func TestOpenPoints(t *testing.T) {
	checkWeb(t, map[string]fateCase{
		"several finite tolerations": {
			[]string{web("drain=20", "drain=10"), taint("1", "drain")},
			fates{9: "toleration-seconds", 11: "", 15: "", 21: "", 23: "toleration-seconds"},
		},
		"timeAdded in the future": {
			[]string{web("drain=5"), taint("1", "drain", "timeAdded: 20s")},
			fates{4: "toleration-seconds", 6: "", 25: "", 28: "toleration-seconds"},
		},
		"a new value": {
			[]string{web("drain=20"), taint("1", "drain", "value: a"), taint("10", "drain", "value: b")},
			fates{19: "toleration-seconds", 21: "", 30: "", 32: "toleration-seconds"},
		},
		"a restart, with no timeAdded": {
			[]string{web("drain=20"), taint("1", "drain"), "10 restartController: {down: 2s}"},
			fates{21: "", 32: "", 34: "toleration-seconds"},
		},
		"a deleted node": {
			[]string{web("drain=20"), taint("1", "drain"), "10 deleteNode: {}"},
			fates{9: "toleration-seconds", 10: "", 50: "", kept: ""},
		},
		"a finished pod": {
			[]string{web("drain=20"), taint("1", "drain"), "5 finishPod: {pod: web, phase: Succeeded}"},
			fates{10: "toleration-seconds", 21: "", 30: "toleration-seconds", kept: ""},
		},
	})
}

func TestRaces(t *testing.T) {
	checkWeb(t, map[string]fateCase{
		"a change just before the deadline may lose": {
			[]string{web("drain=10"), taint("1", "drain"), untaint("10", "drain")},
			fates{11: "", kept: "", 12: "cancellation"},
		},
		"a change just after the deadline may win": {
			[]string{web("drain=10"), taint("1", "drain"), untaint("12", "drain")},
			fates{11: "", kept: ""},
		},
		"a change after the slack is too late": {
			[]string{web("drain=10"), taint("1", "drain"), untaint("13", "drain")},
			fates{kept: "toleration-seconds"},
		},
		"a short taint may go unseen": {
			[]string{web(), taint("5", "drain"), untaint("6", "drain")},
			fates{5: "", kept: ""},
		},
		"a short gap may go unseen": {
			[]string{web("drain=20"), taint("1", "drain"), untaint("10", "drain"), taint("11", "drain")},
			fates{21: "", 31: ""},
		},
		"a long gap may not": {
			[]string{web("drain=20"), taint("1", "drain"), untaint("10", "drain"), taint("15", "drain")},
			fates{21: "toleration-seconds", 35: ""},
		},
		"a pod may be seen beside a taint that has just gone": {
			[]string{taint("1", "drain"), untaint("5", "drain"), "6 createPod: {name: web}"},
			fates{6.2: "", 7: "cancellation", kept: ""},
		},
		"but not beside one that went long before": {
			[]string{taint("1", "drain"), untaint("5", "drain"), "9 createPod: {name: web}"},
			fates{9: "no-collateral"},
		},
		"a taint wholly inside an outage": {
			[]string{web(), "1 restartController: {down: 20s}", taint("5", "drain"), untaint("15", "drain")},
			fates{kept: ""},
		},
		"lateness counts from the end of an outage": {
			[]string{web(), "1 restartController: {down: 20s}", taint("5", "drain")},
			fates{22: "", 23: "untolerated"},
		},
	})
}

func TestAWaiverAllowsOnlyWhatItExplains(t *testing.T) {
	checkWeb(t, map[string]fateCase{
		"shortened": {
			[]string{web("drain=30"), taint("1", "drain"), edit("6", "drain=10")},
			fates{11: "", 16: "toleration-update", 31: "toleration-update", 24: "toleration-seconds", kept: "toleration-seconds"},
		},
		"made finite": {
			[]string{web("drain"), taint("1", "drain"), edit("6", "drain=10")},
			fates{11: "", 16: "", 19: "toleration-seconds", kept: "toleration-seconds"},
		},
		"edited in an outage": {
			[]string{web("drain=50"), taint("1", "drain", "timeAdded: 1s"), "5 restartController: {down: 10s}", edit("8", "drain=20")},
			fates{21: "", 35: "", 40: "toleration-seconds"},
		},
		"a second, shorter taint": {
			[]string{web("a=30", "b=4"), taint("1", "a"), taint("5", "b")},
			fates{9: "", 31: "taint-change", 20: "toleration-seconds"},
		},
		"a second, untolerated taint": {
			[]string{web("a=30"), taint("1", "a"), taint("5", "b")},
			fates{5: "", 31: "untolerated"},
		},
		"an old deadline lapses with its countdown": {
			[]string{web("drain=30"), taint("1", "drain"), edit("5", "drain"), edit("10", "drain=50")},
			fates{51: "", 31: "toleration-seconds"},
		},
		"two deviations": {
			[]string{web("a=40", "b=3"), taint("1", "a"), edit("5", "a=20", "b=3"), taint("10", "b")},
			fates{13: "", 21: "taint-change", 41: "toleration-update+taint-change"},
		},
		"timeAdded in the past": {
			[]string{web("drain=20"), taint("10", "drain", "timeAdded: 1s")},
			fates{21: "", 30: "", 18: "toleration-seconds", 33: "toleration-seconds"},
		},
		"a taint that came in an outage": {
			[]string{web("drain=20"), "5 restartController: {down: 10s}", taint("6", "drain", "timeAdded: 6s")},
			fates{26: "", 35: "time-added", 30: "toleration-seconds"},
		},
		"and with a false timeAdded": {
			[]string{web("drain=20"), "5 restartController: {down: 10s}", taint("6", "drain", "timeAdded: 1s")},
			fates{21: "", 35: "", 38: "toleration-seconds"},
		},
		"a restart": {
			[]string{web("drain=18"), taint("1", "drain", "timeAdded: 1s"), "9 restartController: {down: 1s}"},
			fates{19: "", 28: "time-added", 24: "toleration-seconds"},
		},
		"infinite listed last": {
			[]string{web("drain=6", "drain"), taint("1", "drain")},
			fates{kept: "", 7: "toleration-order", 20: "infinite-toleration"},
		},
		"infinite listed first": {
			[]string{web("drain", "drain=6"), taint("1", "drain")},
			fates{7: "infinite-toleration"},
		},
		"seconds that overflow": {
			[]string{web("drain=9223372037"), taint("1", "drain")},
			fates{kept: "", 1.3: "overflow", 40: "overflow"},
		},
		"the most seconds that fit": {
			[]string{web("drain=9223372036"), taint("1", "drain")},
			fates{kept: "", 1.3: "toleration-seconds"},
		},
		"the least int64": {
			[]string{web("drain=-9223372036854775808"), taint("1", "drain")},
			fates{1: "", kept: "overflow"},
		},
		"overflow does not excuse another taint": {
			[]string{web("a=9223372037", "b=10"), taint("1", "b"), taint("1", "a")},
			fates{11: "", kept: "toleration-seconds"},
		},
		"refused": {
			[]string{web("drain=4"), taint("1", "drain"), "2 apiFault: {refuseDeletes: 6s}"},
			fates{8: "", 19.5: "", 20: "retry", kept: "retry", 1.5: "toleration-seconds"},
		},
		"a long refusal allows a long back-off": {
			[]string{web(), "1 apiFault: {refuseDeletes: 20s}", taint("2", "drain")},
			fates{41: "", 42: "retry"},
		},
		"a refusal does not excuse going before a later deadline": {
			[]string{web("drain=4"), taint("1", "drain"), "2 apiFault: {refuseDeletes: 8s}", edit("15", "drain=3600")},
			fates{kept: "", 40: "toleration-update+retry"},
		},
		"an old deadline outlives a gap too short to see": {
			[]string{web("a=30", "b=5"), taint("1", "a"), untaint("10", "a"), taint("11", "b")},
			fates{16: "", 31: "taint-change"},
		},
		"a refusal that is over by the deadline": {
			[]string{web("drain=10"), taint("1", "drain"), "2 apiFault: {refuseDeletes: 3s}"},
			fates{11: "", 14: "toleration-seconds", kept: "toleration-seconds"},
		},
	})
}

func TestNamesakes(t *testing.T) {
	old := []string{web("drain=10"), taint("1", "drain"), "5 deletePod: {pod: web}"}
	t.Run("at once", func(t *testing.T) {
		checkFates(t, "web#2", append(old, "5 createPod: {name: web, node: clean}"), fates{kept: "", 11: "pod-identity", 20: "no-collateral"})
	})
	t.Run("after the slack", func(t *testing.T) {
		checkFates(t, "web#2", append(old, "8 createPod: {name: web, node: clean}"), fates{kept: "", 11: "no-collateral"})
	})
	t.Run("cancelled", func(t *testing.T) {
		steps := []string{web("drain=20"), taint("1", "drain"), "3 createPod: {name: web, tolerations: " + tolerate("drain=20") + "}", untaint("8", "drain")}
		checkFates(t, "web#2", steps, fates{kept: "", 21: "cancellation"})
	})
	t.Run("untolerated", func(t *testing.T) {
		checkFates(t, "web#2", append(old, "5 createPod: {name: web}"), fates{5: "", 11: "untolerated"})
	})
}

func TestOnlyWhatIsWrongForEveryInstantIsFlagged(t *testing.T) {
	for _, c := range []struct {
		from, to float64
		want     string
	}{{5, 9.9, "toleration-seconds"}, {5, 10, ""}, {12.5, 20, ""}, {12.6, 20, "toleration-seconds"}} {
		h := onPaper(t, web("drain=10"), taint("1", "drain"))
		h.evict("web", Interval{seconds(c.from), seconds(c.to)})
		if got := blamed(Judge(h, Waivers{})); got != c.want {
			t.Errorf("evicted between %vs and %vs: blamed %q, want %q", c.from, c.to, got, c.want)
		}
	}
}

func TestAFailureIsNamedAfterARequirementInForce(t *testing.T) {
	h := onPaper(t, web("a=40", "b=3"), taint("1", "a"), edit("5", "a=20", "b=3"), taint("10", "b"))
	h.evict("web", instant(seconds(41)))
	result := Judge(h, mustWaive(t, oracle.ProfileStrict, oracle.TolerationUpdate))
	if got := blamed(result); result.Verdict != Fail || got != "taint-change+toleration-update" {
		t.Errorf("got %s for %s", result.Verdict, got)
	}
}

func TestAFindingTellsItsCause(t *testing.T) {
	h := onPaper(t, web("drain=20"), taint("1", "drain"), edit("4", "drain=10"), edit("9", "drain=10", "unrelated"))
	h.evict("web", instant(seconds(21.2)))
	const want = "evicted at 21.2s, due at 11s: tolerationSeconds went from 20 to 10 at 4s (allowed until 12.5s: the slack is 1.5s)"
	f := Judge(h, Waivers{}).Findings[0]
	if f.Message != want {
		t.Errorf("got  %s\nwant %s", f.Message, want)
	}
	if f.Kind != Late || *f.EvictedAt != 21.2 || *f.DueAt != 11 || f.Cause != "tolerationSeconds went from 20 to 10 at 4s" {
		t.Errorf("got %s at %s, due at %s, because %s", f.Kind, f.EvictedAt, f.DueAt, f.Cause)
	}
}
