package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// mistimed sets what became of the pod beside what the rule says in a view. The message does not have the cause yet.
func (p *life) mistimed(requirements []oracle.Requirement, v *view, cause string) Finding {
	f := Finding{Requirement: requirements[0], Requirements: requirements, Pod: p.Label, Kind: Early, Cause: cause}
	if p.overstayed(strict) {
		f.Kind = Late
	}
	happened := "not evicted by " + clock(p.stayedUntil())
	if at, evicted := p.eviction(); evicted {
		happened, f.EvictedAt = "evicted at "+clock(at.To), new(InSeconds(at.To))
	}
	if v.due() < far {
		f.DueAt = new(InSeconds(v.due()))
	}
	f.Message = happened + ", " + v.dueStory(p.timing)
	return f
}

func (v *view) dueStory(t timing) string {
	opens, due := max(v.rule.From+t.grain, v.began.To), v.due()
	switch {
	case !v.hasDeadline():
		return "never due"
	case v.rule.From >= far-t.grain:
		return "not due for centuries"
	case due == far:
		return "due from " + clock(opens)
	case due-opens > timestampGrain:
		return fmt.Sprintf("due between %s and %s", clock(opens), clock(due))
	}
	return "due at " + clock(due)
}

// why gives the cause of a view's deadline, or of its having none.
func (v *view) why() string {
	switch {
	case v.pod.node == "":
		return "it is not bound to a node"
	case v.node.deleted:
		return "its node was deleted"
	case len(v.node.taints) == 0 && v.pod.hasDevices:
		return "neither its node nor its devices have a NoExecute taint"
	case len(v.node.taints) == 0:
		return "its node has no NoExecute taint"
	case !v.hasDeadline():
		keys := make([]string, len(v.node.taints))
		for i, taint := range v.node.taints {
			keys[i] = taint.name()
		}
		return "it tolerates " + strings.Join(keys, " and ") + " forever"
	}
	taint, g := v.node.taints[v.decisive], v.graces[v.decisive]
	if !g.Matched {
		return "it does not tolerate " + taint.name()
	}
	length := fmt.Sprintf("%ds", g.Longest)
	if g.Shortest != g.Longest {
		length = fmt.Sprintf("%ds to %ds", g.Shortest, g.Longest)
	}
	from, latest := clock(taint.start.To), max(taint.noticed, v.pod.limitedBy(taint.Taint))
	switch {
	case taint.grip == nil && latest > after(max(v.pod.bound.To, taint.start.To), timestampGrain):
		from = "no later than " + clock(latest)
	case v.pod.bound.To > taint.start.To && taint.grip == nil:
		from = "its binding at " + clock(v.pod.bound.To)
	case taint.start.To-taint.start.From > 2*timestampGrain:
		from = "no later than " + from
	case taint.TimeAdded != nil:
		from = "timeAdded at " + from
	}
	return fmt.Sprintf("it tolerates %s for %s from %s", taint.name(), length, from)
}

// cancellationStory is why, after the change that ended the pod's last countdown if one did.
func (p *life) cancellationStory(now *view) string {
	for _, v := range slices.Backward(p.views) {
		switch {
		case now.hasDeadline() || !v.hasDeadline() || v.began.From > now.began.From:
		case edited(&v, now):
			return now.pod.story + ", so " + now.why()
		case retainted(&v, now):
			return now.node.story + ", so " + now.why()
		}
	}
	return now.why()
}

// lastAllowed is the latest time at which a late pod could have gone, and why.
func (p *life) lastAllowed(inForce requirementSet) (time.Duration, string) {
	a, why := p.allowance(strict), "the slack is "+clock(p.timing.slack)
	if lenient := p.allowance(inForce); p.overstayed(inForce) && lenient.overdue > a.overdue {
		a, why = lenient, "waivers put it off; "+why
	}
	if cause := excuseEnding(p.duty(a.trying), mayBeLate, a.overdue); cause != "" {
		why = cause + "; " + why
	}
	return a.overdue, why
}
