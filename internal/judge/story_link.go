package judge

import (
	"fmt"
	"slices"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// mostFaultsTried bounds the faults whose part in a finding is tried, since each try judges the pod again.
const mostFaultsTried = 16

// linkFaultsBehind tells the faults on the link that played a part in a finding. Where waivers explain it, those
// are the faults without which it would be another. Where nothing does, they are all that met the pod before it went.
func (j *judgement) linkFaultsBehind(p *life, f Finding) (told []string) {
	h := j.history
	faults := len(h.WatchFaults) + len(h.WriteFaults)
	if faults == 0 {
		return nil
	}
	h.Pods = slices.DeleteFunc(slices.Clone(h.Pods), func(other Pod) bool { return other.Name != p.Name })
	matters := func(without History, met bool) bool {
		if !f.Requirement.Extended() || faults > mostFaultsTried {
			return met
		}
		lives := livesOf(&without, timingOf(without))
		again := lives[slices.IndexFunc(lives, func(l *life) bool { return l.Label == p.Label })]
		if again.join(p.queue); again.allowedBy(strict) {
			return true
		}
		if other := again.timingFinding(j.inForce); other.Cause != f.Cause || !slices.Equal(other.Requirements, f.Requirements) {
			return true
		}
		h = without
		return false
	}
	for i, fault := range slices.Backward(h.WriteFaults) {
		without := h
		without.WriteFaults = slices.Delete(slices.Clone(h.WriteFaults), i, i+1)
		if _, met := fault.hit(p.Name); len(fault.Hits) > 0 && matters(without, met) {
			told = append(told, fault.story(p.Name))
		}
	}
	at, evicted := p.eviction()
	for i, fault := range slices.Backward(h.WatchFaults) {
		without := h
		without.WatchFaults = slices.Delete(slices.Clone(h.WatchFaults), i, i+1)
		met := slices.ContainsFunc(p.timing.link.gaps, func(g gap) bool {
			return g.WatchFault == fault && (!evicted || g.At.From <= at.To) && (p.changedIn(g) || (g.broken() && p.missed(g)))
		})
		if fault.Watches > 0 && matters(without, met) {
			told = append(told, fault.story(!evicted || fault.At.To <= at.To))
		}
	}
	slices.Reverse(told)
	return told
}

// story leaves out how the fault ended, unless it had by the time that matters.
func (f WatchFault) story(ended bool) string {
	story := fmt.Sprintf("the subject's watch of %s ", f.Of)
	switch {
	case !ended:
		return story + "was held up from " + clock(f.At.From)
	case f.Then == scenario.WatchResumes:
		return story + "was held up from " + clock(f.At.From) + " to " + clock(f.At.To)
	case f.Then == scenario.WatchExpires:
		story += "expired at " + clock(f.At.To)
	default:
		story += "was closed at " + clock(f.At.To)
	}
	if f.Pages > 0 {
		story += " and the new list came in pages"
	}
	return story
}

func (f WriteFault) story(pod string) string {
	whom := "it"
	hit, met := f.hit(pod)
	if !met {
		whom, hit = "other pods", f.Hits[0]
	}
	if f.Kind == scenario.Kill {
		return fmt.Sprintf("the subject was killed in a write to %s at %s", whom, clock(hit.At.From))
	}
	return fmt.Sprintf("writes to %s %s from %s to %s", whom, mishapWords[f.Kind], clock(hit.At.From), clock(f.At.To))
}

var mishapWords = map[scenario.Mishap]string{
	scenario.Throttle: "got 429", scenario.ServerError: "got 500", scenario.Delay: "were delayed", scenario.Drop: "were dropped", scenario.LoseReply: "lost their replies",
}
