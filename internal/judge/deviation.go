package judge

// deviation is one known way of being wrong about a pod's time: an extended requirement, and what its waiver
// allows. Each has a file of its own, and sets only the hooks that it needs.
type deviation struct {
	waiver requirementSet
	// prepares sets its own fields of a life that has its views, and surveys those that depend on other pods' fates.
	prepares func(*life, *History, holders)
	surveys  func([]*life)
	// applies reports whether it can change when the pod may go. Only then is it tried.
	applies func(*life) bool
	// brings are the other waivers that may matter once it is in force.
	brings func(*life) requirementSet

	// misreads gives the wrong reading that a subject may make of the tolerations, if there is one.
	misreads func(*activeTaint, grace) (grace, bool)
	// starts are the wrong times from which it may count a taint.
	starts func(*view, *activeTaint, timing) spans
	// holds returns a function that adds to the deadlines which it has in mind at each view in turn.
	holds func(*weighing) func(view int)
	// adds widens the finished allowance that the other waivers give.
	adds func(p *life, others requirementSet) allowance
	// forbids takes times out of the rule's, for as long as it is not waived.
	forbids func(p *life, may spans) spans

	// tested reports whether the run put it to the test in some way besides what its waiver allows.
	tested func(*life) bool
	// leftOpen reports whether the pod meets a case in which the rule allows either answer. A scenario may then
	// list the requirement without testing it, as those do that were stored when the rule asked for one.
	leftOpen func(*life) bool
	// lapses says why the waiver does not cover the pod under those waivers, or returns "".
	lapses func(p *life, inForce requirementSet) string
	// story tells what the subject got wrong, in the view in which the pod was at fault. It is asked only where it applies.
	story func(*life, *view) string
}

// Each deviation builds on those before it. Where two explain a finding equally well, the later gives it
// its name: it takes more to apply, so it is less likely to fit by chance.
var deviations = []*deviation{
	&overflow, &tolerationOrder, &emptyEffect, &flappingNode, &timeAdded, &taintChange, &tolerationUpdate,
	&podIdentity, &deviceResync, &retry, &disruptionBudget, &recoveredNode, &staleView, &replacedTimer,
}

// bearing returns the waivers that can change when the pod may go.
func (p *life) bearing() (possible requirementSet) {
	for _, d := range p.known {
		if d.applies(p) {
			if possible |= d.waiver; d.brings != nil {
				possible |= d.brings(p)
			}
		}
	}
	return possible
}

// among returns the deviations in a set, in their order.
func (p *life) among(set requirementSet) []*deviation {
	some := make([]*deviation, 0, set.size())
	for _, d := range p.known {
		if set.has(d.waiver) {
			some = append(some, d)
		}
	}
	return some
}

// graceTest asks something of one taint and the tolerations that answer it.
type graceTest func(*activeTaint, grace) bool

// in indexes the first taint of a view that passes, or is -1.
func (test graceTest) in(v *view) int {
	for i, g := range v.graces {
		if test(&v.node.taints[i], g) {
			return i
		}
	}
	return -1
}

func (test graceTest) ever(p *life) bool {
	return p.everSeen(func(v *view) bool { return test.in(v) >= 0 })
}

// tell makes a story about the taint that passes.
func (test graceTest) tell(story func(*activeTaint, grace) string) func(*life, *view) string {
	return func(_ *life, v *view) string {
		if i := test.in(v); i >= 0 {
			return story(&v.node.taints[i], v.graces[i])
		}
		return v.why()
	}
}
