package judge

import (
	"cmp"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// Explain is [Plan] for a reader, who may mean any target.
func Explain(s scenario.Scenario) Forecast {
	forecast := Plan(s, MinSlack)
	if lifted, key := withoutHandTaints(s); key != "" {
		s = lifted
		forecast = Plan(s, MinSlack).orWithoutLifecycle(forecast, key)
	}
	idealHistory(s).markWorkloads(forecast.Pods)
	return forecast
}

// ExplainAsPlayed is [Explain], with each failed node tainted when it was in a run of the scenario, and not at once.
func ExplainAsPlayed(s scenario.Scenario, played History) Forecast {
	if !s.FailsNodes() {
		return Explain(s)
	}
	s.Steps = slices.Clone(s.Steps)
	for _, node := range played.Nodes {
		s.Steps = append(s.Steps, node.lifecycleSteps()...)
	}
	slices.SortStableFunc(s.Steps, func(a, b scenario.Step) int { return cmp.Compare(a.At, b.At) })
	h := rehearse(s, true)
	forecast := plan(s, h, MinSlack)
	h.markWorkloads(forecast.Pods)
	return forecast
}

// lifecycleSteps retells what node lifecycle did to the node's failure taints, as steps.
func (n Node) lifecycleSteps() (steps []scenario.Step) {
	var shown []Taint
	for _, v := range n.Versions {
		at, before, now := v.At.To.Round(time.Millisecond), taintSetOf(shown), taintSetOf(v.Taints)
		for _, taint := range slices.Concat(v.Taints, shown) {
			switch {
			case v.ByStep || !slices.Contains(failureKeys[:], taint.Key):
			case !before.has(taint):
				steps = append(steps, scenario.Step{At: at, Action: scenario.AddTaint{Node: n.Name, Taint: scenario.Taint{Key: taint.Key, Effect: taint.Effect, TimeAdded: &at}}})
			case !now.has(taint):
				steps = append(steps, scenario.Step{At: at, Action: scenario.RemoveTaint{Node: n.Name, Key: taint.Key, Effect: taint.Effect}})
			}
		}
		shown = v.Taints
	}
	return steps
}

// withoutHandTaints leaves out the failure taints that steps put on a node that has never failed, and names one if there were any.
func withoutHandTaints(s scenario.Scenario) (lifted scenario.Scenario, key string) {
	var state scenario.State
	lifted, lifted.Steps = s, nil
	for _, step := range s.Steps {
		if node := state.Apply(step).Node; node != nil && node.Health == "" {
			step.Action = scenario.Edit(step.Action, func(parts *scenario.Parts) {
				parts.Taints = slices.DeleteFunc(slices.Clone(parts.Taints), func(t scenario.Taint) bool {
					failure := len(failureTaints([]Taint{Taint(t)})) > 0
					if failure {
						key = t.Key
					}
					return failure
				})
			})
		}
		if step.Action != nil {
			lifted.Steps = append(lifted.Steps, step)
		}
	}
	return lifted, key
}

// orWithoutLifecycle also allows what happens before node lifecycle takes a taint off, or where none runs.
func (f Forecast) orWithoutLifecycle(without Forecast, key string) Forecast {
	f.Exercised = setOf(slices.Concat(f.Exercised, without.Exercised)...).list()
	others := make(map[string]Outcome, len(without.Pods))
	for _, pod := range without.Pods {
		others[pod.Pod] = pod
	}
	for i := range f.Pods {
		pod := &f.Pods[i]
		if other, made := others[pod.Pod]; made && !slices.Equal(pod.Windows, other.Windows) {
			pod.Windows, pod.Required = merged(slices.Concat(pod.Windows, other.Windows)), pod.Required && other.Required
			pod.Why = "node lifecycle takes " + key + " off a healthy node within seconds, and then " + pod.Why + "; until then, and where it does not run, " + other.Why
		}
	}
	return f
}

// markWorkloads says which of the outcomes, one for each pod, are those of a workload that had to wait for a node.
func (h History) markWorkloads(outcomes []Outcome) {
	for i, pod := range h.Pods {
		if workload, owned := h.workload(pod.Workload); owned {
			outcomes[i] = outcomes[i].asScheduled(pod)
			outcomes[i].Waited = pod.Versions[0].Node == "" || pod.Versions[0].At.From > workload.Created.To
		}
	}
}

// asScheduled drops the race with a taint that went as the pod was bound: the scheduler saw it go first.
func (o Outcome) asScheduled(pod Pod) Outcome {
	i := slices.IndexFunc(pod.Versions, func(v PodVersion) bool { return v.Node != "" })
	if i >= 0 && len(o.Windows) > 0 && o.Windows[0] == pod.Versions[i].At && (len(o.Windows) > 1 || !o.Required) {
		o.Windows = o.Windows[1:]
	}
	return o
}

// killedAt is when a shutdown of its node ended the pod, if one did.
func (p *life) killedAt() *time.Duration {
	if i := p.finish(); i >= 0 && p.host != nil && merged(p.shutdownsMet()).overlaps(p.Versions[i].At) {
		return &p.Versions[i].At.To
	}
	return nil
}
