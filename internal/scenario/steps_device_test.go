package scenario

import (
	"strings"
	"testing"
)

func TestBadDeviceSteps(t *testing.T) {
	const claim, pod = "allocateClaim: {name: c}", "createPod: {name: p, claims: c}"
	for want, steps := range map[string][]string{
		`unknown claim "c"`:                {pod},
		`claim "c" is in use`:              {claim, pod, claim},
		"lets no claim change":             {claim, "allocateClaim: {name: c, tolerations: [{operator: Exists}]}"},
		"cannot be allocated anew":         {"allocateClaim: {name: c, byScheduler: true}", claim},
		`remove "unbound"`:                 {"allocateClaim: {name: c, byScheduler: true}", "createPod: {name: p, claims: c, unbound: true}"},
		"in the scenario's namespace":      {claim, "createPod: {name: p, claims: c, metadata: {namespace: kube-system}}"},
		`"a" is listed twice`:              {"allocateClaim: {name: c, devices: [a, a]}"},
		"at least one device":              {"allocateClaim: {name: c, devices: []}"},
		`name cannot have a "."`:           {"taintDevice: {device: a.b, key: k, effect: None}"},
		"has no operator Gt":               {"allocateClaim: {name: c, tolerations: [{key: k, operator: Gt, value: 1}]}"},
		`cannot be "PreferNoSchedule"`:     {"setTaintRule: {name: r, key: k, effect: PreferNoSchedule}"},
		"goes with deleteTaintRule":        {"setTaintRule: {name: r, key: k, effect: None}", "untaintDevice: {key: k}"},
		`there is no rule "r"`:             {"deleteTaintRule: {name: r}"},
		"there is no slice":                {claim, "deleteSlice: {}", "deleteSlice: {}"},
		"more tolerations than the API's ": {"allocateClaim: {name: c, tolerations: [" + strings.Repeat("{key: k},", 17) + "]}"},
	} {
		text := "apiVersion: evictcheck/v1\nname: bad\nuntil: 1s\nsteps:\n  - at: 0s\n    " + strings.Join(steps, "\n  - at: 0s\n    ")
		if _, err := Read("f.yaml", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "f.yaml:") {
			t.Errorf("%q: got %v, want %s", steps, err, want)
		}
	}
}
