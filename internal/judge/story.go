package judge

import (
	"fmt"
	"slices"
	"strings"
)

// mistimed sets what became of the pod beside what the rule says in a view.
func (p *life) mistimed(requirements []Requirement, v *view, cause string) Finding {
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
	f.Message = happened + ", " + v.dueStory(p.timing) + ": " + cause
	return f
}

// withLatest adds to a late finding the latest time that was allowed, and why.
func (p *life) withLatest(f Finding, inForce requirementSet) Finding {
	if f.Kind != Late {
		return f
	}
	a, why := p.allowance(strict), "the slack is "+clock(p.timing.slack)
	if lenient := p.allowance(inForce); p.overstayed(inForce) && lenient.overdue > a.overdue {
		a, why = lenient, "waivers put it off; "+why
	}
	if cause := p.excuseEnding(a.overdue, a.trying); cause != "" {
		why = cause + "; " + why
	}
	f.AllowedUntil = new(InSeconds(a.overdue))
	f.Message += fmt.Sprintf(" (allowed until %s: %s)", clock(a.overdue), why)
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
	if !g.matched {
		return "it does not tolerate " + taint.name()
	}
	length := fmt.Sprintf("%ds", g.longest)
	if g.shortest != g.longest {
		length = fmt.Sprintf("%ds to %ds", g.shortest, g.longest)
	}
	from := clock(taint.start.To)
	switch {
	case v.pod.bound.To > taint.start.To && taint.grip == nil:
		from = "its binding at " + clock(v.pod.bound.To)
	case taint.start.To-taint.start.From > 2*timestampGrain:
		from = "no later than " + from
	case taint.TimeAdded != nil:
		from = "timeAdded at " + from
	}
	return fmt.Sprintf("it tolerates %s for %s from %s", taint.name(), length, from)
}

// cancellationStory tells the change that ended the pod's last countdown.
func (p *life) cancellationStory(now *view) string {
	for _, v := range slices.Backward(p.views) {
		switch {
		case !v.hasDeadline() || v.began.From > now.began.From:
		case v.pod.edits != now.pod.edits:
			return now.pod.story + ", so " + now.why()
		case v.node.changes != now.node.changes:
			return now.node.story + ", so " + now.why()
		}
	}
	return now.why()
}

func (p *life) causes(requirements []Requirement, v *view) string {
	causes := make([]string, len(requirements))
	for i, r := range requirements {
		causes[i] = p.cause(r, v)
	}
	return strings.Join(slices.Compact(causes), "; ")
}

// cause tells what in a view a subject with that deviation gets wrong.
func (p *life) cause(r Requirement, v *view) string {
	if cause := p.linkCause(r, v); cause != "" {
		return cause
	}
	switch {
	case r == TolerationUpdate && v.pod.story != "":
		return p.lastMove(v, func(a, b *view) bool { return a.pod.edits != b.pod.edits }).pod.story
	case r == TaintChange && v.node.story != "":
		return p.lastMove(v, func(a, b *view) bool { return a.node.changes != b.node.changes }).node.story
	case r == TimeAdded && v.decisive >= 0:
		if outage := v.node.taints[v.decisive].restarted; outage != nil {
			return v.why() + ", whatever the restart at " + clock(outage.Killed)
		}
	case r == Retry && len(p.timing.refusals) > 0:
		refusal := p.timing.refusals[0]
		for _, later := range p.timing.refusals {
			if later.From <= p.allowance(strict).overdue {
				refusal = later
			}
		}
		return "the API refused deletes only from " + clock(refusal.From) + " to " + clock(refusal.To)
	case r == DeviceResync && len(p.leftovers) > 0:
		return p.leftovers[0].story + "; " + v.why()
	case r == RecoveredNode:
		return p.recoveryStory()
	case r == DisruptionBudget:
		return v.why() + ", whatever its PodDisruptionBudget allows"
	case r == PodIdentity && p.namesake != nil:
		return fmt.Sprintf("it took over the countdown of %s with its name; %s", p.namesake.Label, v.why())
	}
	for i, g := range v.graces {
		if r == TolerationOrder && g.hidden() {
			return fmt.Sprintf("its infinite toleration of %s is listed after one of %ds", v.node.taints[i].name(), *g.first)
		}
		if r == EmptyEffect && g.withEffect != nil {
			return "its claim's toleration of " + v.node.taints[i].name() + " names no effect, and so matches them all"
		}
		for _, seconds := range []int64{g.longest, g.shortest} {
			if r == Overflow && overflows(seconds) {
				return fmt.Sprintf("tolerationSeconds is %d, more than 64 bits of nanoseconds hold", seconds)
			}
		}
	}
	return v.why()
}

// lastMove returns the last view, up to v, whose deadline a change of that kind moved; or v if none did.
func (p *life) lastMove(v *view, changed func(a, b *view) bool) *view {
	for i := range slices.Backward(p.views) {
		now := &p.views[i]
		if now.podIndex > v.podIndex || now.nodeIndex > v.nodeIndex || now.held.empty() {
			continue
		}
		for _, j := range now.previous {
			if before := &p.views[j]; changed(before, now) && before.rule != now.rule {
				return now
			}
		}
	}
	return v
}
