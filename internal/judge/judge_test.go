package judge

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// writeBySubject appends a version of the first node that the scenario did not write.
func (h *History) writeBySubject(at float64, change func(taints []Taint) []Taint) {
	node := &h.Nodes[0]
	taints := change(slices.Clone(node.Versions[len(node.Versions)-1].Taints))
	node.Versions = append(node.Versions, NodeVersion{At: instant(seconds(at)), Taints: taints})
}

func stamp(at float64) func([]Taint) []Taint {
	return func(taints []Taint) []Taint {
		taints[0].TimeAdded = new(seconds(at))
		return taints
	}
}

func TestTheSubjectCannotMoveItsGoalposts(t *testing.T) {
	for name, c := range map[string]struct {
		taint   string
		write   func([]Taint) []Taint
		evicted float64
		want    string
	}{
		"a true stamp":        {taint("1", "drain"), stamp(1), 11, ""},
		"a late stamp":        {taint("1", "drain"), stamp(9), 19, "toleration-seconds"},
		"over the scenario's": {taint("1", "drain", "timeAdded: 1s"), stamp(2), 11, "no-collateral"},
		"removing the taint":  {taint("1", "drain"), func([]Taint) []Taint { return nil }, kept, "no-collateral"},
		"adding a taint": {taint("1", "drain"), func(taints []Taint) []Taint {
			return append(taints, Taint{Key: "mine", Effect: corev1.TaintEffectNoExecute})
		}, 2, "no-collateral"},
	} {
		t.Run(name, func(t *testing.T) {
			h := onPaper(t, web("drain=10"), c.taint)
			h.writeBySubject(2, c.write)
			if c.evicted != kept {
				h.evict("web", instant(seconds(c.evicted)))
			}
			if got := blamed(Judge(h, Waivers{})); got != c.want {
				t.Errorf("blamed %q, want %q", got, c.want)
			}
		})
	}
	t.Run("but node lifecycle may, once, after its own restart", func(t *testing.T) {
		failedFirst := []string{"1 setNodeReady: {ready: false}", "10 restartController: {down: 1s}"}
		recovered := []string{"1 setNodeReady: {ready: false}", "4 restartController: {down: 1s}", "8 setNodeReady: {ready: true}", "14 setNodeReady: {ready: false}"}
		restartedFirst := []string{"1 restartController: {down: 1s}", "10 setNodeReady: {ready: false}"}
		for _, c := range []struct {
			steps     []string
			lifecycle bool
			stamps    []float64
			want      string
		}{
			{failedFirst, true, []float64{25}, ""},
			{failedFirst, false, []float64{25}, "toleration-seconds"},
			{failedFirst, true, []float64{25, 35}, "toleration-seconds"},
			{failedFirst, false, []float64{2, 3, 4, 5, 6, 7, 8}, "toleration-seconds"},
			{recovered, true, []float64{25}, "toleration-seconds"},
			{restartedFirst, true, []float64{25}, "toleration-seconds"},
		} {
			h := withLifecycle(onPaper(t, append([]string{web(corev1.TaintNodeNotReady + "=30")}, c.steps...)...))
			h.Outages[0].NodeLifecycle, h.End = c.lifecycle, seconds(100)
			for _, at := range c.stamps {
				h.writeBySubject(at, func(taints []Taint) []Taint {
					taints[slices.IndexFunc(taints, func(t Taint) bool { return t.Effect == corev1.TaintEffectNoExecute })].TimeAdded = new(seconds(at))
					return taints
				})
			}
			h.evict("web", instant(seconds(slices.Max(c.stamps)+30)))
			if got := blamed(Judge(h, Waivers{})); got != c.want {
				t.Errorf("%+v: blamed %q", c, got)
			}
		}
	})
	t.Run("marking the pod Failed", func(t *testing.T) {
		h := onPaper(t, web("drain=10"), taint("1", "drain"), "11 finishPod: {pod: web, phase: Failed}")
		h.Pods[0].Versions[0].Phase, h.Pods[0].Versions[1].ByStep = corev1.PodRunning, false
		if got, want := blamed(Judge(h, Waivers{})), "no-collateral"; got != want {
			t.Errorf("blamed %q, want %q", got, want)
		}
	})
	t.Run("editing a toleration", func(t *testing.T) {
		h := onPaper(t, web("drain=10"), taint("1", "drain"), edit("2", "drain"))
		h.Pods[0].Versions[1].ByStep = false
		if got, want := blamed(Judge(h, Waivers{})), "no-collateral"; got != want {
			t.Errorf("blamed %q, want %q", got, want)
		}
	})
}

func TestARejectedPodMustStillGo(t *testing.T) {
	for reason, want := range map[string]string{rejectedForTaint: "untolerated", "NodeShutdown": ""} {
		h := onPaper(t, taint("1", "drain"), "5 createPod: {name: web}", "5.1 finishPod: {pod: web, phase: Failed}")
		h.Pods[0].Versions[1].Reason = reason
		if got := blamed(Judge(h, Waivers{})); got != want {
			t.Errorf("kept after failing with %s: blamed %q, want %q", reason, got, want)
		}
	}
}

func TestInconclusive(t *testing.T) {
	for name, c := range map[string]struct {
		evicted float64
		spoil   func(*History)
		want    string
	}{
		"a doubt voids a failure": {3, func(h *History) { h.Doubts = []string{"the watch broke"} }, "the watch broke"},
		"a late step": {11, func(h *History) {
			h.Steps = []StepRecord{{Kind: "taint", Planned: time.Second, At: instant(3 * time.Second)}}
		}, "step 1 (taint) ran 2s late"},
		"a step that a stall held up": {11, func(h *History) {
			h.Steps, h.Conditions.StretchedSlack = []StepRecord{{Kind: "taint", Planned: time.Second, At: Interval{time.Second, 3 * time.Second}}}, SlackFor(2*time.Second)
		}, "a stall held step 1 (taint) up for 2s"},
		"a stall that explains the lateness": {14, func(h *History) { h.Conditions.StretchedSlack = 4 * time.Second }, "a slack of 4s"},
		"an end before the pod is overdue":   {kept, func(h *History) { h.Until, h.End = seconds(11), seconds(12) }, "before web had to be gone"},
		"an untested requirement":            {11, func(h *History) { h.About = []oracle.Requirement{oracle.Cancellation} }, "too thin to test cancellation"},
		"a stranger's write on a shared cluster": {kept, func(h *History) {
			h.Conditions.Shared = true
			h.writeBySubject(2, func([]Taint) []Taint { return nil })
		}, "something else changed"},
	} {
		t.Run(name, func(t *testing.T) {
			h := onPaper(t, web("drain=10"), taint("1", "drain"))
			if c.evicted != kept {
				h.evict("web", instant(seconds(c.evicted)))
			}
			c.spoil(&h)
			if result := Judge(h, Waivers{}); result.Verdict != Inconclusive || !strings.Contains(result.Reason, c.want) {
				t.Errorf("got %s (%s), want inconclusive with %q", result.Verdict, result.Reason, c.want)
			}
		})
	}
}

func TestAStallDoesNotHideWhatItCannotExplain(t *testing.T) {
	h := onPaper(t, web("drain=10"), "0 createPod: {name: db, tolerations: "+tolerate("drain")+"}", taint("1", "drain"))
	h.Conditions.StretchedSlack = 4 * time.Second
	h.evict("web", instant(seconds(14)))
	h.evict("db", instant(seconds(14)))
	if result := Judge(h, Waivers{}); result.Verdict != Fail || blamed(result) != "infinite-toleration" {
		t.Errorf("got %s for %s", result.Verdict, blamed(result))
	}
}

func TestASlackThatSwallowsTheMarginCannotPass(t *testing.T) {
	h := onPaper(t, web("drain=10"), taint("1", "drain"), untaint("5", "drain"))
	if got := Judge(h, Waivers{}).Verdict; got != Pass {
		t.Fatalf("with the usual slack: %s", got)
	}
	h.Conditions.Slack = 10 * time.Second
	if got := Judge(h, Waivers{}).Verdict; got != Inconclusive {
		t.Errorf("with a slack of 10s: %s", got)
	}
}

func TestNewWaivers(t *testing.T) {
	w, err := NewWaivers(oracle.ProfileCore, nil, []oracle.Requirement{oracle.Retry})
	if err != nil || w.Has(oracle.Retry) || !w.Has(oracle.Overflow) || w.Has(oracle.Untolerated) {
		t.Errorf("core with retry required waives %v, %v", w.List(), err)
	}
	for want, try := range map[string]func() (Waivers, error){
		"unknown profile":     func() (Waivers, error) { return NewWaivers("lax", nil, nil) },
		"unknown requirement": func() (Waivers, error) { return NewWaivers(oracle.ProfileCore, nil, []oracle.Requirement{"retries"}) },
		"both waived": func() (Waivers, error) {
			return NewWaivers(oracle.ProfileCore, []oracle.Requirement{oracle.Retry}, []oracle.Requirement{oracle.Retry})
		},
	} {
		if _, err := try(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestMatching(t *testing.T) {
	gpu := Taint{Key: "gpu", Value: "10", Effect: corev1.TaintEffectNoExecute}
	for toleration, want := range map[corev1.Toleration]bool{
		{Operator: "Exists"}:            true,
		{Key: "gpu", Value: "10"}:       true,
		{Key: "gpu"}:                    false,
		{Key: "gp", Operator: "Exists"}: false,
		{Key: "gpu", Operator: "Exists", Effect: "NoSchedule"}: false,
		{Key: "gpu", Operator: "Gt", Value: "9"}:               true,
		{Key: "gpu", Operator: "Gt", Value: "10"}:              false,
		{Key: "gpu", Operator: "Lt", Value: "11"}:              true,
		{Key: "gpu", Operator: "Lt", Value: "011"}:             false,
	} {
		if got := graceFor(gpu, []corev1.Toleration{toleration}).Matched; got != want {
			t.Errorf("%+v tolerates gpu=10: got %t", toleration, got)
		}
	}
}

// Ten times the steps should cost about ten times the time, or a hundred where the taints add up.
func BenchmarkPlan(b *testing.B) {
	for name, step := range map[string]func(i int) string{
		"edits":    func(i int) string { return edit("1", fmt.Sprint("drain=", 100000+10*i)) },
		"flips":    func(i int) string { return []string{untaint("1", "drain"), taint("1", "drain")}[i%2] },
		"taints":   func(i int) string { return taint("1", fmt.Sprint("key", i)) },
		"restarts": func(int) string { return "1 restartController: {}" },
	} {
		for _, size := range []int{90, 900} {
			steps := []string{web("drain=100000"), taint("0", "drain")}
			for i := range size {
				steps = append(steps, fmt.Sprint("0.", 1000+i)+step(i)[1:])
			}
			s := readSteps(b, steps...)
			for i := range s.Steps {
				s.Steps[i].At = time.Duration(i) * 5 * time.Second
			}
			s.Until = time.Duration(len(s.Steps)) * 5 * time.Second
			b.Run(fmt.Sprint(size, "-", name), func(b *testing.B) {
				for b.Loop() {
					Plan(s, MinSlack)
				}
			})
		}
	}
}

func TestAPodThatBeatsAChangeDoesNotTestIt(t *testing.T) {
	for edited, want := range map[string]Verdict{"5": Fail, "10": Inconclusive} {
		h := onPaper(t, web("drain=10"), taint("1", "drain"), edit(edited, "drain=30"))
		h.About = []oracle.Requirement{oracle.TolerationUpdate}
		h.evict("web", instant(seconds(11)))
		if result := Judge(h, Waivers{}); result.Verdict != want {
			t.Errorf("edited at %ss: got %s, want %s", edited, result.Verdict, want)
		}
	}
}

func TestAnEditedPodMayCountATaintThatCameInAnOutageFromItsEnd(t *testing.T) {
	outage := []string{"5 restartController: {down: 15s}", taint("10", "drain", "timeAdded: 10s")}
	for want, steps := range map[string][]string{
		"":           slices.Concat([]string{web("drain=30"), edit("1", "drain=20")}, outage),
		"time-added": slices.Concat([]string{web("drain=20")}, outage),
	} {
		h := onPaper(t, steps...)
		h.evict("web", instant(seconds(40)))
		wantBlamed(t, h, want)
	}
	swapped := withLifecycle(onPaper(t, web("=30"), edit("1", "=20"), outage[0], "10 setNodeReady: {ready: false}", "25 setNodeReady: {ready: silent}"))
	swapped.evict("web", instant(seconds(40)))
	wantBlamed(t, swapped, "")
}
