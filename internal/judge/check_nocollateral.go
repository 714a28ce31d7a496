package judge

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// no-collateral: the subject leaves alone all that is not due. It applies to every pod and node, and forbids:
//   - to evict a pod that no NoExecute taint reaches, or for a taint with another effect;
//   - to delete a node or change its taints, except to stamp one that has no timeAdded;
//   - to edit a pod's tolerations, to mark a running pod as finished, or to give DisruptionTarget to one that is not due.
//
// It is core: no profile waives it, and --waive allows all that it finds.
var noCollateral = check{
	requirement: oracle.NoCollateral,
	prepares:    (*judgement).findStrays,
	blames: func(p *life, v *view) string {
		cause := p.harmlessArrival()
		if cause == "" && len(v.node.taints) == 0 {
			cause = v.why()
		}
		if cause == "" || p.metCancelledDeadline() {
			return ""
		}
		return cause
	},
	echoes: func(j *judgement, p *life, _ Finding) bool { return j.actedOnOwnChange(p) },
	examines: func(j *judgement) (findings []Finding, _ bool) {
		for _, s := range j.strays {
			findings = append(findings, finding(oracle.NoCollateral, s.pod, s.story+", and not by the scenario"))
		}
		return findings, false
	},
	// The pod had to stay, untainted, while there was a taint somewhere to be mistaken for its own.
	tested: func(j *judgement, p *life) bool {
		tainted := Interval{j.history.firstTaint(), Never}
		return p.everSeen(func(v *view) bool { return len(v.node.taints) == 0 && p.protected(v.held.intersect(tainted)) })
	},
}

// firstTaint is when any node, device or rule first had a taint.
func (h History) firstTaint() time.Duration {
	first := Never
	for _, rule := range h.TaintRules {
		for _, v := range rule.Versions {
			first = min(first, v.At.To)
		}
	}
	for _, node := range slices.Concat(h.Nodes, h.Devices) {
		if i := slices.IndexFunc(node.Versions, func(v NodeVersion) bool { return len(v.Taints) > 0 }); i >= 0 {
			first = min(first, node.Versions[i].At.To)
		}
	}
	return first
}

// harmlessArrival tells of a taint that evicts nothing, if the pod went early just as it came; or returns "".
func (p *life) harmlessArrival() string {
	at, evicted := p.eviction()
	if !evicted || p.overstayed(waiveAll) || p.host == nil {
		return ""
	}
	var story string
	var shown taintSet
	for _, version := range p.host.Versions {
		for _, taint := range version.Taints {
			switch {
			case shown.has(taint) || !version.At.overlaps(Interval{at.From - p.timing.slack, at.To}):
			case taint.Effect == corev1.TaintEffectNoExecute:
				return ""
			case story == "" && !graceFor(taint, viewAt(p.views, at.To).pod.tolerations).Matched:
				story = "taint " + taint.Key + " had just been added, but " + string(taint.Effect) + " evicts nothing"
			}
		}
		shown = taintSetOf(version.Taints)
	}
	return story
}

// stray is a change that the subject made to a node or a pod, and should not have.
type stray struct {
	node, pod, story string
	at               Interval
}

// findStrays takes the first on each node and pod.
func (j *judgement) findStrays() {
	subjects := func(by Actor, s stray) bool {
		switch {
		case s.story == "":
		case j.timing.outsider(by):
			j.overlook(s.story)
		default:
			j.strays = append(j.strays, s)
			return true
		}
		return false
	}
	for _, node := range j.history.Nodes {
		var shown, dated []Taint
		for _, v := range node.Versions {
			if v.ByStep {
				dated = datedByScenario(shown, dated, v.Taints)
			} else if change := j.timing.strayChange(shown, taintSetOf(dated), v); change != "" &&
				subjects(v.Actor, stray{node: node.Name, story: "node " + node.Name + ": " + change + " at " + clock(v.At.To), at: v.At}) {
				break
			}
			if shown = v.Taints; v.Deleted {
				shown = nil // A node that is made again starts afresh.
			}
		}
	}
	for _, p := range j.lives {
		for i := 1; i < len(p.Versions) && !p.Versions[i].leaving(); i++ {
			if v := p.Versions[i]; subjects(v.Actor, stray{pod: p.Label, story: p.strayChange(p.Versions[i-1], v), at: v.At}) {
				break
			}
		}
	}
}

// actedOnOwnChange reports whether the subject rewrote the pod's taints or tolerations before its fate was settled.
func (j *judgement) actedOnOwnChange(p *life) bool {
	return !j.inForce.has(setOf(oracle.NoCollateral)) && slices.ContainsFunc(j.strays, func(s stray) bool {
		return (s.pod == p.Label || (p.host != nil && s.node == p.host.Name)) && s.at.From <= min(p.stayedUntil(), p.allowance(strict).overdue)
	})
}

// strayChange tells what a write did to the pod that an evictor must not, or returns "".
func (p *life) strayChange(before, now PodVersion) string {
	switch {
	case now.ByStep:
	case !sameTolerations(before.Tolerations, now.Tolerations):
		return editStory(before.Tolerations, now)
	case before.Phase == corev1.PodRunning && finished(now.Phase) && !p.excused(mayFinish, nil).overlaps(now.At):
		// A real kubelet may turn a new pod away for reasons of its own, but none stops a running one.
		return fmt.Sprintf("it was marked %s at %s", now.Phase, clock(now.At.To))
	case now.DisruptionTarget && !before.DisruptionTarget && p.markedInVain(now.At):
		return "it was given DisruptionTarget at " + clock(now.At.To) + ", when it was not due"
	}
	return ""
}

// markedInVain reports whether DisruptionTarget, set at that time, announced nothing that could happen then or later in the run.
func (p *life) markedInVain(at Interval) bool {
	if _, evicted := p.eviction(); evicted || p.excused(mayFinish, nil).overlaps(at) {
		return false // an eviction is judged by its own time, and a kubelet marks the pods that it ends
	}
	return !p.allowance(waiveAll).may.overlaps(Interval{at.From, max(p.timing.until, p.timing.end, at.To)})
}

// datedByScenario picks the taints whose timeAdded a step gave, rather than passed on from the subject.
func datedByScenario(shown, dated, written []Taint) (picked []Taint) {
	before, wasDated := taintSetOf(shown), taintSetOf(dated)
	for _, taint := range written {
		if old, _ := before.find(taint); taint.TimeAdded != nil && (wasDated.has(taint) || !sameTime(old.TimeAdded, taint.TimeAdded)) {
			picked = append(picked, taint)
		}
	}
	return picked
}

// strayChange tells what a write did to a node that an evictor must not, or returns "". The dated taints must keep their timeAdded.
func (t timing) strayChange(shown []Taint, dated taintSet, version NodeVersion) string {
	if version.Deleted {
		return "it was deleted"
	}
	known, written := taintSetOf(shown), taintSetOf(version.Taints)
	for _, before := range shown {
		now, present := written.find(before)
		switch {
		case t.managedByKubernetes(before):
		case !present:
			return "taint " + before.Key + " was removed"
		case now.Value != before.Value:
			return "the value of taint " + before.Key + " was changed"
		case dated.has(before) && !sameTime(now.TimeAdded, before.TimeAdded):
			return "the timeAdded of taint " + before.Key + " was changed"
		}
	}
	for _, now := range version.Taints {
		if !known.has(now) && !t.managedByKubernetes(now) {
			return "taint " + now.Key + " was added"
		}
	}
	return ""
}
