package oracle

import "time"

// leniency is a set of the waivers that bear on when a pod may be evicted, in table order.
type leniency uint8

const (
	waiveTolerationUpdate leniency = 1 << iota
	waiveTaintChange
	waiveTimeAdded
	waiveTolerationOrder
	waiveOverflow
	waiveRetry
	waivePodIdentity
	waiveAll leniency = 1<<iota - 1
	strict   leniency = 0
)

var timingWaivers = [...]Requirement{TolerationUpdate, TaintChange, TimeAdded, TolerationOrder, Overflow, Retry, PodIdentity}

func leniencyOf(w Waivers) leniency {
	var l leniency
	for i, r := range timingWaivers {
		if w.Has(r) {
			l |= 1 << i
		}
	}
	return l
}

func (l leniency) has(waiver leniency) bool { return l&waiver != 0 }

func (l leniency) requirements() []Requirement {
	var listed []Requirement
	for i, r := range timingWaivers {
		if l.has(1 << i) {
			listed = append(listed, r)
		}
	}
	return listed
}

// choices are the deadlines that a subject may hold.
type choices struct {
	// windows are the finite ones.
	windows spans
	// last is the latest of them all, which may be Never.
	last time.Duration
}

func (c *choices) allow(window Interval) {
	if window.From != Never {
		c.windows = append(c.windows, Interval{window.From, min(window.To, far)})
	}
	c.last = max(c.last, window.To)
}

var anyTimeOrNever = Interval{longAgo, Never}

// ownChoices are the deadlines that a subject may work out from this view alone.
// With a restart given, it counts every taint from then instead.
func (v *view) ownChoices(l leniency, t timing, restart *Interval) choices {
	pod := choices{last: Never}
	for i, taint := range v.node.taints {
		one := choices{last: longAgo}
		count := func(start Interval) { v.graces[i].offer(&one, v.startAt(start, t), l) }
		if restart != nil {
			count(*restart)
		} else {
			count(taint.start)
			if l.has(waiveTimeAdded) {
				count(taint.appeared)
				if outage := taint.restarted; outage != nil {
					count(Interval{outage.Started - t.grain, outage.Ready})
				}
			}
		}
		pod.windows = append(pod.windows, one.windows...)
		pod.last = min(pod.last, one.last)
	}
	// The earliest taint decides, so none can keep the pod past another's last choice.
	for i := range pod.windows {
		pod.windows[i].To = min(pod.windows[i].To, pod.last)
	}
	pod.windows = merged(pod.windows)
	return pod
}

// offer adds the deadlines that one taint may be given.
func (g grace) offer(c *choices, start Interval, l leniency) {
	c.allow(g.deadline(start))
	if l.has(waiveOverflow) && g.matched && !g.forever && (overflows(g.shortest) || overflows(g.longest)) {
		c.allow(anyTimeOrNever)
	}
	if l.has(waiveTolerationOrder) && g.forever && g.first != nil {
		grace{matched: true, shortest: *g.first, longest: *g.first}.offer(c, start, l)
	}
}

func overflows(seconds int64) bool { return seconds > maxSeconds || seconds < -maxSeconds }
