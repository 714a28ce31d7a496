package judge

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// claimed gives "web" the device "gpu" at 0 s, by a claim with those tolerations.
func claimed(tolerations string, rest ...string) []string {
	return append([]string{"0 allocateClaim: {name: c, tolerations: " + tolerations + "}", "0 createPod: {name: web, claims: c}"}, rest...)
}

const (
	hotDevice = "1 taintDevice: {key: hot, effect: NoExecute}"
	hotRule   = "1 setTaintRule: {name: r, key: hot, effect: NoExecute}"
	noEffect  = "[{operator: Exists}]"
	expiry    = "4 watchFault: {hold: 6s, then: expire}"
)

func TestTheRuleForDevices(t *testing.T) {
	const kept = -1
	late := []string{"0 allocateClaim: {name: c, tolerations: " + tolerate("hot=20") + "}", hotDevice, "10 createPod: {name: web, claims: c}"}
	ownToleration := []string{"0 allocateClaim: {name: c}", "0 createPod: {name: web, claims: c, tolerations: " + tolerate("hot") + "}", hotDevice}
	ahead := claimed("[]", "1 taintDevice: {key: hot, effect: NoExecute, timeAdded: 20s}")
	sliceGone := claimed(tolerate("hot=20"), hotDevice, "6 deleteSlice: {}")
	sliceGoneUnseen := claimed(tolerate("hot=20"), hotDevice, expiry, "6 deleteSlice: {}")
	untaintedUnseen := claimed(tolerate("hot=20"), hotDevice, expiry, "6 untaintDevice: {key: hot}")
	heldTwice := claimed(tolerate("hot=20"), hotDevice, "2 watchFault: {hold: 6s}", "4 untaintDevice: {key: hot}", "8 watchFault: {hold: 4s, then: expire}", "10 deleteSlice: {}")
	// A node's evictor may keep its first deadline, whatever a device's did meanwhile.
	both := []string{
		"0 allocateClaim: {name: c, tolerations: " + tolerate("hot=20") + "}", "0 createPod: {name: web, claims: c, tolerations: " + tolerate("drain=30") + "}",
		hotDevice, taint("1", "drain"), edit("5", "drain=50"), "10 untaintDevice: {key: hot}",
	}
	for name, c := range map[string]struct {
		steps   []string
		evicted float64
		want    string
	}{
		"the pod's own toleration does not count": {ownToleration, kept, "untolerated"},
		"the claim's does not count for the node": {claimed(tolerate("hot"), taint("1", "hot")), kept, "untolerated"},
		"on time":                                          {claimed(tolerate("hot=20"), hotDevice), 21, ""},
		"early":                                            {claimed(tolerate("hot=20"), hotDevice), 15, "toleration-seconds"},
		"another device":                                   {claimed("[]", "1 taintDevice: {device: nic, key: hot, effect: NoExecute}"), 1, "no-collateral"},
		"a late pod shares the deadline":                   {late, 21, ""},
		"and gets no countdown of its own":                 {late, 30, "time-added"},
		"timeAdded ahead, at once":                         {ahead, 1, ""},
		"timeAdded ahead, then":                            {ahead, 20, ""},
		"timeAdded ahead, never":                           {ahead, kept, "toleration-seconds"},
		"no effect matches":                                {claimed(noEffect, hotDevice), kept, ""},
		"no effect is overlooked":                          {claimed(noEffect, hotDevice), 1, "empty-effect"},
		"which explains no later eviction":                 {claimed(noEffect, hotDevice), 30, "infinite-toleration"},
		"nor one from a node":                              {[]string{"0 createPod: {name: web, tolerations: [{key: hot, operator: Exists}]}", taint("1", "hot")}, 1, "infinite-toleration"},
		"overflow":                                         {claimed(tolerate("hot=9223372037"), hotDevice), 1, "overflow"},
		"a deleted slice cancels":                          {sliceGone, 21, "cancellation"},
		"unless that was missed":                           {sliceGoneUnseen, 21, "device-resync"},
		"which explains no other time":                     {sliceGoneUnseen, 40, "resync"},
		"but may hide the next slice":                      {claimed("[]", expiry, "6 deleteSlice: {}", "20 taintDevice: {key: hot, effect: NoExecute}"), kept, "device-resync"},
		"and no taint that came before it":                 {claimed("[]", hotDevice, expiry, "6 deleteSlice: {}", "20 taintDevice: {key: x, effect: NoSchedule}"), kept, "untolerated"},
		"nor does it allow an eviction ahead of its taint": {claimed("[]", expiry, "5 taintDevice: {key: hot, effect: NoExecute}", "6 deleteSlice: {}"), 0.5, "no-collateral"},
		"or an edit that an earlier hold let go of":        {heldTwice, 21, "device-resync"},
		"a missed edit is another fault":                   {untaintedUnseen, 21, "resync"},
		"two evictors keep their own deadline":             {both, 31, "toleration-update"},
		"and the right one":                                {both, 51, ""},
	} {
		h := onPaper(t, c.steps...)
		if c.evicted != kept {
			h.evict("web", instant(seconds(c.evicted)))
		}
		if result := Judge(h, Waivers{}); blamed(result) != c.want {
			t.Errorf("%s: blamed %q, want %q: %+v", name, blamed(result), c.want, result.Findings)
		}
	}
}

func TestRuleStatus(t *testing.T) {
	type report struct {
		at  float64
		say metav1.ConditionStatus
	}
	deleted := claimed(tolerate("hot=3600"), hotRule, "20 deletePod: {pod: web}")
	refused := claimed("[]", "0 apiFault: {refuseDeletes: 60s}", hotRule, "50 deletePod: {pod: web}")
	for name, c := range map[string]struct {
		steps   []string
		reports []report
		right   bool
	}{
		"it follows within the allowance": {deleted, []report{{11, "True"}, {31, "False"}}, true},
		"it follows too late":             {deleted, []report{{1, "True"}, {33, "False"}}, false},
		"it sticks":                       {deleted, []report{{1, "True"}}, false},
		"a countdown need not count":      {deleted, []report{{1, "False"}}, true},
		"a pod that is due must":          {refused, []report{{1, "False"}}, false},
		"and does":                        {refused, []report{{1, "True"}}, true},
		"it is never written":             {deleted, nil, false},
		"it is unknown":                   {deleted, []report{{1, "Unknown"}}, false},
		"the rule went first":             {append(slices.Clone(deleted), "25 deleteTaintRule: {name: r}"), []report{{1, "True"}}, true},
		"the subject was down":            {append(slices.Clone(deleted), "25 restartController: {down: 20s}"), []report{{1, "True"}, {50, "False"}}, true},
	} {
		h := onPaper(t, c.steps...)
		for _, r := range c.reports {
			h.TaintRules[0].Reports = append(h.TaintRules[0].Reports, RuleReport{instant(seconds(r.at)), r.say})
		}
		want := map[bool]string{false: "rule-status"}[c.right]
		if result := Judge(h, Waivers{}); blamed(result) != want {
			t.Errorf("%s: blamed %q, want %q: %+v", name, blamed(result), want, result.Findings)
		}
	}
}
