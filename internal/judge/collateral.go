package judge

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// stray is a change to a scenario's node or pod that the scenario did not make, and that no excuse covers.
// A stamp on an undated taint is not one.
type stray struct {
	Actor
	node, pod string
	at        Interval
	story     string
}

func (s stray) finding() Finding {
	story := s.story + ", and not by the scenario"
	if s.node != "" {
		story = "node " + s.node + ": " + story
	}
	return finding(NoCollateral, s.pod, story)
}

// straysOf finds the first on each node and pod.
func straysOf(h History, t timing, lives []*life) []stray {
	var strays []stray
	for _, node := range h.Nodes {
		var shown []Taint
		var dated taintSet
		for _, version := range node.Versions {
			if version.ByStep {
				dated = datedByScenario(shown, dated, version.Taints)
			} else if change := t.strayChange(shown, dated, version); change != "" {
				strays = append(strays, stray{version.Actor, node.Name, "", version.At, change + " at " + clock(version.At.To)})
				break
			}
			if shown = version.Taints; version.Deleted {
				shown = nil // A node that is made again starts afresh.
			}
		}
	}
	for _, p := range lives {
		for i := 1; i < len(p.Versions) && !p.Versions[i].leaving(); i++ {
			if story := p.strayChange(p.Versions[i-1], p.Versions[i]); story != "" {
				strays = append(strays, stray{p.Versions[i].Actor, "", p.Label, p.Versions[i].At, story})
				break
			}
		}
	}
	return strays
}

func (p *life) strayChange(before, now PodVersion) string {
	switch {
	case now.ByStep:
	case !sameTolerations(before.Tolerations, now.Tolerations):
		return editStory(before.Tolerations, now)
	case before.Phase == corev1.PodRunning && finished(now.Phase) && !p.retired:
		// A real kubelet may turn a new pod away for reasons of its own, but none stops a running one.
		return fmt.Sprintf("it was marked %s at %s", now.Phase, clock(now.At.To))
	case now.DisruptionTarget && !before.DisruptionTarget && p.markedInVain(now.At):
		return "it was given DisruptionTarget at " + clock(now.At.To) + ", when it was not due"
	}
	return ""
}

// datedByScenario picks the taints whose timeAdded a step gave, rather than passed on from the subject.
func datedByScenario(shown []Taint, dated taintSet, written []Taint) taintSet {
	picked, before := taintSet{}, taintSetOf(shown)
	for _, taint := range written {
		if taint.TimeAdded != nil && (dated.has(taint) || !sameTime(before[taint.slot()].TimeAdded, taint.TimeAdded)) {
			picked[taint.slot()] = taint
		}
	}
	return picked
}

func (t timing) strayChange(shown []Taint, dated taintSet, version NodeVersion) string {
	if version.Deleted {
		return "it was deleted"
	}
	known, written := taintSetOf(shown), taintSetOf(version.Taints)
	for _, before := range shown {
		now, present := written[before.slot()]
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
