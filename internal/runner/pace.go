package runner

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/target"
)

const (
	slot = 500 * time.Millisecond
	// evictionCost is Kubernetes' requests for one eviction: get, patch, delete and event.
	evictionCost = 4
	// rateShare is the part of its rate that a wave plans to ask of the subject. The rest is for what it does unasked.
	rateShare = 0.7
	// A wave's steps are spread over about spreadSlots, so that they run on time,
	// but never packed tighter than two cores can serve.
	spreadSlots      = 24
	fewestStepsASlot = 10
	mostStepsASlot   = 40
	// virtualStagger is the slots between starts where waiting costs nothing, and searching for room does.
	virtualStagger = 8
)

// timetable says when each scenario of a wave starts.
type timetable struct {
	starts []time.Duration
	length time.Duration
	// backlog is how long the subject may be held up by a burst that pacing could not spread.
	backlog time.Duration
}

// demand is what one slot of time asks of the subject and of the harness.
type demand struct {
	requests float64
	steps    int
}

// pace staggers scenarios so that a subject at its rate limit is not blamed for the harness's burst.
// Those that restart the subject are lined up on their first restart instead, so that they share it.
func pace(members []entrant, info target.Info) timetable {
	table := timetable{starts: make([]time.Duration, len(members))}
	var restartAt time.Duration
	steps := 0
	for _, member := range members {
		first, _ := restartsOf(member.Scenario)
		restartAt, steps = max(restartAt, first), steps+len(member.Scenario.Steps)
	}
	rate := cmp.Or(info.RequestRate, target.UsualRate)
	limit := demand{rate * rateShare * slot.Seconds(), min(max(steps/spreadSlots, fewestStepsASlot), mostStepsASlot)}
	booked := map[int]demand{}
	for i, member := range members {
		first, pattern := restartsOf(member.Scenario)
		table.starts[i] = restartAt - first
		wanted, offset := demandsOf(member, limit), int(table.starts[i]/slot)
		if pattern == "" {
			if info.Virtual {
				offset = i * virtualStagger
			}
			for !hasRoom(booked, wanted, offset, limit) {
				offset++
			}
			// Scenarios act on whole seconds; this spreads those of one slot across it.
			table.starts[i] = time.Duration(offset)*slot + time.Duration(i)*137*time.Millisecond%slot
		}
		for at, d := range wanted {
			booked[at+offset] = demand{booked[at+offset].requests + d.requests, booked[at+offset].steps + d.steps}
		}
		table.length = max(table.length, table.starts[i]+member.Scenario.Until)
	}
	table.backlog = worstBacklog(booked, rate)
	return table
}

func demandsOf(member entrant, limit demand) map[int]demand {
	s, wanted := member.Scenario, map[int]demand{}
	add := func(at time.Duration, requests float64, steps int) {
		d := wanted[int(at/slot)]
		wanted[int(at/slot)] = demand{d.requests + requests, d.steps + steps}
	}
	for _, step := range s.Steps {
		need := needsOf(step.Action)
		add(step.At, need.requests, 1)
		for at := step.At; need.loops && at < s.Until; at += slot {
			add(at, limit.requests/4, 0)
		}
	}
	for _, pod := range member.forecast.Pods {
		if len(pod.Windows) > 0 && pod.Windows[0].From <= s.Until {
			add(pod.Windows[0].From, evictionCost, 0)
		}
	}
	return wanted
}

// hasRoom lets a scenario that is too much for any slot have one that is nearly empty.
func hasRoom(booked, wanted map[int]demand, offset int, limit demand) bool {
	for at, d := range wanted {
		taken := booked[at+offset]
		if d.requests > 0 && taken.requests > limit.requests/4 && taken.requests+d.requests > limit.requests {
			return false
		}
		if taken.steps > 0 && taken.steps+d.steps > limit.steps {
			return false
		}
	}
	return true
}

func worstBacklog(booked map[int]demand, rate float64) time.Duration {
	var queued, worst float64
	previous := 0
	for _, at := range slices.Sorted(maps.Keys(booked)) {
		queued = max(queued-float64(at-previous)*rate*slot.Seconds(), 0) + booked[at].requests
		worst, previous = max(worst, queued-max(target.UsualBurst, rate)), at
	}
	return time.Duration(worst / rate * float64(time.Second))
}
