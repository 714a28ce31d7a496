package oracle

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// MaxAgain is how many evictions of a workload's later pods [Explain] lists.
const MaxAgain = 5

// Explain is [Plan] for a reader, who may mean any target. It adds what
// node lifecycle and the workload controllers would do of their own accord.
func Explain(s scenario.Scenario) Forecast {
	forecast := Plan(s, MinSlack)
	if lifted, key := withoutHandTaints(s); key != "" {
		s = lifted
		forecast = Plan(s, MinSlack).orWithoutLifecycle(forecast, key)
	}
	idealHistory(s).followWorkloads(forecast.Pods)
	return forecast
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
			pod.Why = "node lifecycle takes " + key + " off a healthy node within seconds, and then " + pod.Why + "; until then, and on sim, " + other.Why
		}
	}
	return f
}

// followWorkloads fills in when the replacements of each workload's first pod are evicted. It has an outcome for each pod.
func (h History) followWorkloads(first []Outcome) {
	pods, latest := h.Pods, first
	owners := map[string]*Outcome{}
	for i, pod := range pods {
		if workload, owned := h.workload(pod.Workload); owned {
			first[i] = first[i].asScheduled(pod)
			owners[pod.Workload], first[i].Waited = &first[i], pod.Versions[0].Node == "" || pod.Versions[0].At.From > workload.Created.To
		}
	}
	for range MaxAgain {
		h.Pods = nil
		for i, pod := range pods {
			if next, made := h.replacement(pod, latest[i]); made {
				h.Pods = append(h.Pods, next)
			}
		}
		if len(h.Pods) == 0 {
			return
		}
		exact := timingOf(h)
		exact.grain, pods, latest = 0, h.Pods, nil
		for _, p := range livesOf(h, exact) {
			outcome := p.outcome().asScheduled(p.Pod)
			if latest = append(latest, outcome); outcome.evictedBy(h.Until) {
				owners[p.Workload].Again = append(owners[p.Workload].Again, outcome.lastChance())
			}
		}
	}
}

// replacement is the pod that follows one of a workload, from when it is bound.
func (h History) replacement(pod Pod, fate Outcome) (Pod, bool) {
	workload, owned := h.workload(pod.Workload)
	gone, last := Never, pod.Versions[len(pod.Versions)-1]
	if fate.evictedBy(h.Until) {
		gone = fate.lastChance()
	}
	if fate.KilledAt != nil {
		gone = min(gone, *fate.KilledAt)
	}
	if !owned || gone == Never {
		return Pod{}, false
	}
	if workload.DaemonSet {
		workload.Nodes = []string{last.Node}
	}
	bound, host := Never, Node{}
	for _, node := range h.nodesOf(workload) {
		fits := gone
		if !workload.SetNodeName {
			fits = node.unfit(last.Tolerations).endFrom(gone)
		}
		if workload.StatefulSet {
			// Its name is free only once the kubelet has seen the old pod off.
			fits = node.while(func(c HealthChange) bool { return c.Health == scenario.Silent }).endFrom(fits)
		}
		if fits < bound {
			bound, host = fits, node
		}
	}
	if bound > h.Until {
		return Pod{}, false
	}
	version := PodVersion{At: instant(bound), Actor: Actor{ByStep: true}, Node: host.Name, Tolerations: last.Tolerations}
	next := Pod{Name: pod.Name, Workload: pod.Workload, Versions: []PodVersion{version}}
	if i := slices.IndexFunc(host.Health, func(c HealthChange) bool { return c.Shutdown && c.At.From > bound }); i >= 0 {
		version.At, version.Phase = host.Health[i].At, corev1.PodFailed
		next.Versions = append(next.Versions, version)
	}
	return next, true
}

func (o Outcome) evictedBy(t time.Duration) bool {
	return o.Required && len(o.Windows) > 0 && o.lastChance() <= t
}

func (o Outcome) lastChance() time.Duration { return o.Windows[len(o.Windows)-1].To }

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
	if i := p.finish(); i >= 0 && p.host != nil && merged(p.shutdownsMet(nil)).overlaps(p.Versions[i].At) {
		return &p.Versions[i].At.To
	}
	return nil
}
