package judge

import (
	"cmp"
	"slices"
	"time"
)

// This file has the excuse for a subject that its own rate limit holds back. It assumes no order:
// Kubernetes sends every pod's get, then every patch, then every delete, so any pod may be the last.

const (
	// EvictionCost is Kubernetes' requests for one eviction: get, patch, delete and event.
	EvictionCost = 4
	// burstSeconds of its rate is what a rested subject may send at once, as in Kubernetes' 20 and 30.
	burstSeconds = 1.5
)

// QueueEnd reports whether, at the end of a history so far, a pod that was due may
// still be waiting for the subject's rate limit, and until when. That time comes nearer as pods go.
func QueueEnd(h History) (end time.Duration, waiting bool) {
	made := map[string]int{}
	for _, p := range livesOf(&h, timingOf(h)) {
		// To wait for a workload's replacements would only let its loop lengthen the queue.
		if workload, ok := h.workload(p.Workload); ok {
			if made[p.Workload]++; made[p.Workload] > max(workload.Replicas, len(workload.Nodes)) {
				continue
			}
		}
		if _, removed := p.removal(); !removed && p.dueBy(h.Until) && p.queue.overlaps(instant(h.End)) {
			return p.queue.endFrom(h.End), true
		}
	}
	return 0, false
}

// shareQueue tells each pod when the subject may have had more requests to send than its rate allows.
func shareQueue(lives []*life, rate float64, t timing) {
	if rate <= 0 || float64(EvictionCost*len(lives)) <= burstSeconds*rate {
		return
	}
	var changes []queueChange
	for _, p := range lives {
		changes = append(changes, p.queueChanges()...)
	}
	for _, outage := range t.outages {
		changes = append(changes, queueChange{at: outage.Ready, restarted: true})
	}
	if queue := queueOf(changes, rate, t.slack); len(queue) > 0 {
		for _, p := range lives {
			p.join(queue)
		}
	}
}

func (p *life) join(queue spans) {
	p.queue, p.cache = queue, allowances{}
	for _, twin := range p.twins {
		twin.join(queue)
	}
}

// queueChange is a pod that falls due or goes, or a restart, which loses the work that was half done.
type queueChange struct {
	at             time.Duration
	requests, pods int
	restarted      bool
}

// queueChanges counts a pod at each time at which a subject, right or wrong, may set about evicting it.
func (p *life) queueChanges() (changes []queueChange) {
	if p.Versions[0].At.From > p.timing.until {
		return nil // a rescheduling loop would keep the queue going for ever
	}
	gone := instant(far)
	removal, removed := p.removal()
	if removed {
		gone = removal.At
	}
	for _, may := range p.allowance(waiveAll).may.within(Interval{longAgo, gone.To}) {
		first, last := max(may.From, 0), may.To
		if last < gone.To {
			last = max(last-p.timing.slack, first)
		}
		if last-first > p.timing.grain+p.timing.slack {
			changes = append(changes, queueChange{at: first, requests: EvictionCost})
		}
		if last < far {
			changes = append(changes, queueChange{at: last, requests: EvictionCost})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	if changes[0].pods = 1; removed {
		changes = append(changes, queueChange{at: gone.To, pods: -1})
	}
	return changes
}

// queueOf plays the changes through a token bucket. It returns when requests were waiting, with the slack after.
func queueOf(changes []queueChange, rate float64, slack time.Duration) (queue spans) {
	slices.SortStableFunc(changes, func(a, b queueChange) int { return cmp.Compare(a.at, b.at) })
	burst := burstSeconds * rate
	var owed float64
	pods := 0
	for i, change := range changes {
		pods, owed = pods+change.pods, owed+float64(change.requests)
		left := float64(EvictionCost * pods)
		if change.restarted {
			owed = left
		}
		// Pods that have gone hold up no other, however soon they went.
		owed = min(owed, burst+left)
		next := far
		if i+1 < len(changes) {
			next = changes[i+1].at
		}
		if owed > burst {
			wait := time.Duration(min((owed-burst)/rate, longestQueue.Seconds()) * float64(time.Second))
			queue = append(queue, Interval{change.at, after(min(after(change.at, wait), next), slack)})
		}
		owed = max(owed-rate*(next.Seconds()-change.at.Seconds()), 0)
	}
	return merged(queue)
}

// longestQueue keeps a damaged history's rate from overflowing a time.
const longestQueue = 24 * time.Hour

// withQueued lets an eviction that was waiting its turn go through, even if it has been called off since.
func (p *life) withQueued(may spans) spans {
	if len(p.queue) == 0 {
		return may
	}
	for i := range may {
		may[i].To = p.queue.endFrom(may[i].To)
	}
	return merged(may)
}
