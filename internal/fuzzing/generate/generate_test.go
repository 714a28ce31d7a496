package generate

import (
	"reflect"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

var (
	virtualTime = Options{Shapes: true, Restarts: true}
	realTime    = Options{Shapes: true, RealTime: true, Restarts: true, Rough: true}
	field       = Options{Shapes: true, Restarts: true, Rough: true, Field: true}
	realField   = Options{Shapes: true, Restarts: true, Rough: true, Field: true, RealTime: true}
)

func yaml(t testing.TB, s scenario.Scenario) string {
	t.Helper()
	text, err := scenario.Marshal(s)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestScenariosAreValidAndLongEnough(t *testing.T) {
	for _, options := range []Options{virtualTime, realTime, field, realField, {Field: true, Devices: true, Comparisons: true}, {Comparisons: true}, {Failures: true, Rough: true, Restarts: true}, {Devices: true, Rough: true, Restarts: true, Shapes: true, Comparisons: true}} {
		for _, s := range Batch(options, 1, 0, 3000) {
			if err := s.Validate(); err != nil {
				t.Fatalf("%+v: %v\n%+v", options, err, s)
			}
			if settled := judge.Plan(s, judge.MaxSlack).Settled; settled > s.Until {
				t.Fatalf("it is not settled until %s:\n%s", settled, yaml(t, s))
			}
		}
	}
}

func TestThePartsOfAPlanAgreeWithIt(t *testing.T) {
	for _, s := range Batch(Options{Devices: true, Rough: true, Restarts: true, Field: true}, 1, 0, 500) {
		want := judge.Forecast{Settled: judge.Settled(s, judge.MinSlack)}
		plan := judge.Plan(s, judge.MinSlack)
		for _, pod := range plan.Pods {
			want.Pods = append(want.Pods, judge.Outcome{Pod: pod.Pod, Windows: pod.Windows, Required: pod.Required})
		}
		if got := judge.Schedule(s, judge.MinSlack); !reflect.DeepEqual(got, want) || got.Settled != plan.Settled {
			t.Fatalf("the schedule is %+v, want %+v, settled at %s:\n%s", got, want, plan.Settled, yaml(t, s))
		}
	}
}

func TestRealTimeScenariosAreShortAndLeaveNothingToARace(t *testing.T) {
	for _, s := range Batch(realTime, 2, 0, 3000) {
		if !Roomy(s.Steps) || s.Until > 35*time.Second {
			t.Fatalf("too tight or too long:\n%s", yaml(t, s))
		}
		// The oracle's own word for it: the widest slack costs no requirement.
		narrow, wide := judge.Plan(s, judge.MinSlack).Exercised, judge.Plan(s, judge.MaxSlack).Exercised
		if !slices.Equal(narrow, wide) {
			t.Fatalf("it exercises %v with a narrow slack, but %v with a wide one:\n%s", narrow, wide, yaml(t, s))
		}
	}
}

func TestEveryTimingRequirementIsExercisedOften(t *testing.T) {
	const scenarios = 2000
	for _, options := range []Options{virtualTime, realTime} {
		var tally Tally
		for _, s := range Batch(options, 3, 0, scenarios) {
			tally.Add(judge.Result{Verdict: judge.Pass, Exercised: judge.Plan(s, judge.MaxSlack).Exercised})
		}
		t.Logf("%+v\n%s", options, tally)
		for _, r := range []oracle.Requirement{
			oracle.Untolerated, oracle.TolerationSeconds, oracle.InfiniteToleration, oracle.Cancellation, oracle.NoCollateral,
			oracle.TolerationUpdate, oracle.TaintChange, oracle.TimeAdded, oracle.TolerationOrder, oracle.Overflow, oracle.Retry, oracle.PodIdentity,
		} {
			if n := tally.Exercised[r]; n < scenarios/100 {
				t.Errorf("%+v: only %d of %d scenarios exercise %s", options, n, scenarios, r)
			}
		}
	}
}

func TestOptionsGateWhatIsGenerated(t *testing.T) {
	compares := func(step scenario.Step) bool {
		return slices.ContainsFunc(scenario.PartsOf(step.Action).Tolerations, func(t corev1.Toleration) bool {
			return t.Operator == corev1.TolerationOpGt || t.Operator == corev1.TolerationOpLt
		})
	}
	for name, c := range map[string]struct {
		options Options
		gated   func(scenario.Step) bool
	}{
		"restarts":    {Options{Restarts: true}, scenario.Is[scenario.RestartController]},
		"link faults": {Options{Rough: true}, IsLinkFault},
		"shutdowns":   {Options{Field: true}, scenario.Is[scenario.ShutdownNode]},
		"failures":    {Options{Failures: true}, scenario.Is[scenario.SetNodeReady]},
		"shapes":      {Options{Shapes: true}, scenario.Is[scenario.SetNode]},
		"devices":     {Options{Devices: true}, scenario.OnDevices},
		"comparisons": {Options{Comparisons: true}, compares},
	} {
		appears := func(options Options) bool {
			return slices.ContainsFunc(Batch(options, 4, 0, 2000), func(s scenario.Scenario) bool { return slices.ContainsFunc(s.Steps, c.gated) })
		}
		if on, off := appears(c.options), appears(Options{}); !on || off {
			t.Errorf("%s appear with their option: %t; without it: %t", name, on, off)
		}
	}
}

func TestEveryStepIsGenerated(t *testing.T) {
	seen := map[string]bool{}
	for _, s := range slices.Concat(Batch(field, 4, 0, 2000), Batch(Options{Devices: true}, 4, 0, 200)) {
		for _, step := range s.Steps {
			seen[step.Action.Kind()] = true
		}
	}
	for _, action := range scenario.Actions() {
		if !seen[action.Kind()] {
			t.Errorf("no scenario has a %s step; add a move for it, in moves.go", action.Kind())
		}
	}
}

func TestVirtualTimeReachesHoursAndBothSidesOfADeadline(t *testing.T) {
	var hours, justBefore, justAfter bool
	for _, s := range Batch(virtualTime, 5, 0, 1000) {
		hours = hours || s.Until > 3*time.Hour
		for i, step := range s.Steps {
			for _, p := range replay(s.Steps[:i]).pods {
				justBefore = justBefore || p.due-step.At == time.Millisecond
				justAfter = justAfter || step.At-p.due == time.Millisecond
			}
		}
	}
	if !hours || !justBefore || !justAfter {
		t.Errorf("hours: %t; just before a deadline: %t; just after: %t", hours, justBefore, justAfter)
	}
}

func TestASeedStandsForOneSequence(t *testing.T) {
	whole := Batch(virtualTime, 7, 0, 20)
	if part := Batch(virtualTime, 7, 15, 5); !reflect.DeepEqual(part, whole[15:]) {
		t.Error("positions 15 to 19 depend on where the batch starts")
	}
	for _, other := range Batch(virtualTime, 8, 0, 20) {
		if slices.ContainsFunc(whole, func(s scenario.Scenario) bool { return reflect.DeepEqual(s.Steps, other.Steps) }) {
			t.Errorf("seeds 7 and 8 share a scenario:\n%s", yaml(t, other))
		}
	}
}

// FuzzScenarios holds the generator to its promise for any stream of draws, not only random ones.
func FuzzScenarios(f *testing.F) {
	for _, fill := range []byte{0, 1, 0x55, 0xff} {
		f.Add(slices.Repeat([]byte{fill}, 1<<15))
	}
	generator := Scenarios(virtualTime)
	f.Fuzz(rapid.MakeFuzz(func(t *rapid.T) {
		if err := generator.Draw(t, "scenario").Validate(); err != nil {
			t.Fatal(err)
		}
	}))
}

func BenchmarkBatch(b *testing.B) {
	for name, options := range map[string]Options{"virtual": virtualTime, "real": realTime} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			Batch(options, 1, 0, b.N)
		})
	}
}

func TestNoMirrorPodGetsAClaim(t *testing.T) {
	mirrors := 0
	for _, s := range Batch(Options{Shapes: true, Devices: true}, 1, 0, 1500) {
		for _, step := range s.Steps {
			if pod, ok := step.Action.(scenario.CreatePod); ok && pod.Shape != nil && pod.Shape.Annotations["kubernetes.io/config.mirror"] != "" {
				if mirrors++; len(pod.Claims) > 0 {
					t.Errorf("%s gives one to %s, which the API server forbids", s.Name, pod.Name)
				}
			}
		}
	}
	if mirrors == 0 {
		t.Error("no mirror pod was generated")
	}
}

// A default fuzz.Check has 2,000 scenarios.
func TestADefaultRunMeetsWhatHappensInTheField(t *testing.T) {
	has := func(fits func(scenario.Step) bool) func(scenario.Scenario) bool {
		return func(s scenario.Scenario) bool { return slices.ContainsFunc(s.Steps, fits) }
	}
	scenarios := Batch(field, 6, 0, 2000)
	for name, meets := range map[string]func(scenario.Scenario) bool{
		"a full node":         func(s scenario.Scenario) bool { return len(s.Steps) > fullNode },
		"days of uptime":      func(s scenario.Scenario) bool { return s.Until > 2*day },
		"zones":               scenario.Scenario.CountsNodes,
		"a shutdown":          has(scenario.Is[scenario.ShutdownNode]),
		"a node that is back": has(scenario.Is[scenario.CreateNode]),
		"the default 300 s": func(s scenario.Scenario) bool {
			bare := func(step scenario.Step) bool {
				pod, ok := step.Action.(scenario.CreatePod)
				return ok && len(pod.Tolerations) == 0
			}
			return s.FailsNodes() && has(bare)(s) && s.Until > 300*time.Second
		},
	} {
		if met := len(slices.DeleteFunc(slices.Clone(scenarios), func(s scenario.Scenario) bool { return !meets(s) })); met < 3 {
			t.Errorf("only %d scenarios have %s", met, name)
		}
	}
}
