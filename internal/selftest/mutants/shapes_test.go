package mutants

import (
	"slices"
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

func TestAStepTakesTheNameOfAPodThatLingers(t *testing.T) {
	scenarios, err := scenario.Read("f", strings.NewReader(`
apiVersion: evictcheck/v1
name: lingering
steps:
  - {at: 0s, createPod: {name: held, metadata: {finalizers: [example.com/a]}}}
  - {at: 0s, createPod: {name: slow, spec: {terminationGracePeriodSeconds: 600}}}
  - {at: 0s, createPod: {name: live, node: other, metadata: {finalizers: [example.com/a]}}}
  - {at: 0s, createPod: {name: done, node: other, status: {phase: Succeeded}}}
  - {at: 1s, taint: drain:NoExecute}
  - {at: 9s, createPod: {name: held, node: other}}
  - {at: 9s, createPod: {name: slow, node: other}}
  - {at: 9s, createPod: {name: live, node: other}}
until: 20s`))
	if err != nil {
		t.Fatal(err)
	}
	tr := play(t, Correct, scenarios, judge.Waivers{})[0]
	if tr.Verdict != judge.Pass || len(tr.history.Pods) != 7 {
		t.Fatal(tr)
	}
	for _, pod := range tr.history.Pods[:3] {
		if gone := slices.IndexFunc(pod.Versions, func(v judge.PodVersion) bool { return v.Gone }); gone < 0 || pod.Versions[gone].At.To != scenarios[0].Steps[5].At {
			t.Errorf("%s did not stay until its name was taken: %+v", pod.Label, pod.Versions)
		}
	}
}
