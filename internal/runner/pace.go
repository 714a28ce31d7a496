package runner

import (
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

const (
	slot = 500 * time.Millisecond
	// rateShare is the part of its rate that a wave plans to ask of the subject. The rest is for canaries, and what it does unasked.
	rateShare = 0.7
	// Requests that come at once are booked over the next slots: at most as many as a
	// rested subject's burst pays for, and where starts can be moved, as few as the slack does.
	burstSlots, slackSlots = 4, 2
	// A wave's steps are spread over about spreadSlots, so that they run on time,
	// but never packed tighter than two cores can serve.
	spreadSlots      = 24
	fewestStepsASlot = 10
	mostStepsASlot   = 40
	// virtualStagger is the slots between starts where waiting costs nothing, and searching for room does.
	virtualStagger = 8
	// loopRate is the requests a second that a rescheduling loop brings even if the subject
	// falls behind: a kubelet turns each pod away, and the next is made at once.
	loopRate = 40
	// longBurst is how long a scenario may keep the subject busy and still share a wave.
	longBurst = 10 * time.Second
)

// Rate is how many requests a second the subject is taken to be able to send.
func (r *Runner) Rate() float64 { return r.info.Rate() }

// SetRate changes that, between calls of Play. Waves are paced for it, and their histories record it.
func (r *Runner) SetRate(rate float64) { r.info.RequestRate = rate }

// timetable says when each scenario of a wave starts.
type timetable struct {
	starts []time.Duration
	length time.Duration
}

// demand is requests that a scenario brings in one slot, and the last slot that may serve them.
type demand struct {
	first, last int
	requests    float64
}

// budget books the subject's requests, slot by slot. What fits in it never waits for the subject's rate limit.
type budget struct {
	perSlot float64
	// reach is how many slots may serve a demand.
	reach  int
	booked map[int]float64
}

func newBudget(info target.Info, linedUp bool) *budget {
	b := &budget{perSlot: info.Rate() * rateShare * slot.Seconds(), reach: slackSlots, booked: map[int]float64{}}
	if linedUp || slackSlots*b.perSlot < judge.EvictionCost {
		b.reach = burstSlots
	}
	return b
}

// book takes the earliest room for each demand, and reports whether all had some. If not, it takes none.
func (b *budget) book(demands []demand, offset int) bool {
	type booking struct {
		at     int
		before float64
	}
	var made []booking
	for _, d := range demands {
		for at := d.first + offset; d.requests > 1e-6; at++ {
			if at > d.last+offset {
				for _, undone := range slices.Backward(made) {
					b.booked[undone.at] = undone.before
				}
				return false
			}
			made = append(made, booking{at, b.booked[at]})
			d.requests -= b.take(at, d.requests)
		}
	}
	return true
}

func (b *budget) take(at int, wanted float64) float64 {
	taken := min(wanted, b.perSlot-b.booked[at])
	b.booked[at] += taken
	return taken
}

// demandsOf lists what a scenario asks of the subject. A burst of its own may take as long as it would alone.
func (b *budget) demandsOf(member entrant) []demand {
	s := member.Scenario
	first, pattern := restartsOf(s)
	var standing, demands []demand
	for _, step := range s.Steps {
		need := needsOf(step.Action)
		if need.requests > 0 {
			demands = append(demands, demand{first: int(step.At / slot), requests: need.requests})
		}
		for at := step.At; need.loops && at < s.Until; at += slot {
			standing = append(standing, demand{first: int(at / slot), requests: b.perSlot / 4})
		}
	}
	for _, pod := range member.forecast.Pods {
		if len(pod.Windows) == 0 || pod.Windows[0].From > s.Until {
			continue
		}
		due := pod.Windows[0]
		if pattern != "" && due.To >= first && due.To <= s.Until {
			due.From = due.To // what falls due during a fault comes all at once at its end
		}
		demands = append(demands, demand{first: int(due.From / slot), requests: judge.EvictionCost})
	}
	slices.SortFunc(demands, func(a, b demand) int { return a.first - b.first })

	alone, all := budget{perSlot: b.perSlot, booked: map[int]float64{}}, append(standing, demands...)
	for i := range all {
		d := &all[i]
		if d.last = d.first; i > len(standing) {
			d.last = max(d.first, all[i-1].last-b.reach) // all before that is full
		}
		for left := d.requests - alone.take(d.last, d.requests); left > 1e-6; left -= alone.take(d.last, left) {
			d.last++
		}
		if i >= len(standing) {
			d.last = max(d.last, d.first+b.reach-1)
		}
	}
	return all
}

// bursts reports whether the demands would keep the subject busy for long.
func bursts(demands []demand) bool {
	return slices.ContainsFunc(demands, func(d demand) bool { return d.last-d.first > int(longBurst/slot) })
}

func (e entrant) loops() bool {
	return slices.ContainsFunc(e.Scenario.Steps, func(step scenario.Step) bool { return needsOf(step.Action).loops })
}

// flood is how long the subject may need for what the scenario's loop brings, if it cannot keep up with that.
func (e entrant) flood(info target.Info) time.Duration {
	if info.Rate() >= loopRate || !e.loops() {
		return 0
	}
	return time.Duration(float64(e.Scenario.Until) * loopRate / info.Rate())
}

// pace staggers scenarios so that a subject at its rate limit is not blamed for the harness's crowding.
// Those that restart the subject are lined up on their first restart instead, so that they share it.
// It leaves over those for which the wave has no room, but never the first.
func pace(members []entrant, info target.Info) (wave lineup, left []entrant) {
	var faultAt time.Duration
	steps := 0
	for _, member := range members {
		first, _ := restartsOf(member.Scenario)
		faultAt, steps = max(faultAt, first), steps+len(member.Scenario.Steps)
	}
	_, pattern := restartsOf(members[0].Scenario)
	requests := newBudget(info, pattern != "")
	harness := stepLoad{min(max(steps/spreadSlots, fewestStepsASlot), mostStepsASlot), map[int]int{}}
	for i, member := range members {
		demands := requests.demandsOf(member)
		first, _ := restartsOf(member.Scenario)
		start := faultAt - first
		switch alone := bursts(demands) || member.flood(info) > 0; {
		case alone && i == 0:
			return lineup{members[:1], timetable{[]time.Duration{0}, member.Scenario.Until}}, members[1:]
		case alone, pattern != "" && !requests.book(demands, int(start/slot)):
			left = append(left, member)
			continue
		case pattern == "":
			offset := 0
			if info.Virtual {
				offset = i * virtualStagger
			}
			own := stepsOf(member)
			for !harness.hasRoom(own, offset) || !requests.book(demands, offset) {
				offset++
			}
			for at, count := range own {
				harness.booked[at+offset] += count
			}
			// Scenarios act on whole seconds; this spreads those of one slot across it.
			start = time.Duration(offset)*slot + time.Duration(i)*137*time.Millisecond%slot
		}
		wave.members, wave.starts = append(wave.members, member), append(wave.starts, start)
	}
	// The scenario with the latest fault may be among those left over.
	earliest := slices.Min(wave.starts)
	for i, member := range wave.members {
		wave.starts[i] -= earliest
		wave.length = max(wave.length, wave.starts[i]+member.Scenario.Until)
	}
	return wave, left
}

// stepLoad is the steps that the harness has to play in each slot.
type stepLoad struct {
	limit  int
	booked map[int]int
}

func stepsOf(member entrant) map[int]int {
	steps := map[int]int{}
	for _, step := range member.Scenario.Steps {
		steps[int(step.At/slot)] += weightOf(step.Action)
	}
	return steps
}

// weightOf counts a step that takes the harness several requests as that many.
func weightOf(action scenario.Action) int {
	if _, claim := action.(scenario.AllocateClaim); claim {
		return 4 // the slice and the claim are made, and the claim is read and allocated
	}
	pod, _ := action.(scenario.CreatePod)
	return 1 + 2*len(pod.Claims)
}

// hasRoom lets steps that are too many for any slot have an empty one.
func (l stepLoad) hasRoom(steps map[int]int, offset int) bool {
	for at, count := range steps {
		if taken := l.booked[at+offset]; taken > 0 && taken+count > l.limit {
			return false
		}
	}
	return true
}

// holdForCrowd holds the timetable back while a crowd of steps is played, such
// as 500 pods created at one instant. They go one by one, and cannot all be on time.
func (p *player) holdForCrowd(played int) {
	if steps := p.Scenario.Steps; played >= fewestStepsASlot && steps[played].At-steps[played-fewestStepsASlot].At < slot {
		p.Held = max(p.Held, time.Since(p.Start)-steps[played].At)
	}
}

// hasRateFor reports whether the subject can serve a lined-up group too, if that starts offset later.
func (l lineup) hasRateFor(group lineup, offset time.Duration, info target.Info) bool {
	requests := newBudget(info, true)
	for i, member := range l.members {
		demands := requests.demandsOf(member)
		if requests.book(demands, int(l.starts[i]/slot)); bursts(demands) {
			return false
		}
	}
	for i, member := range group.members {
		if demands := requests.demandsOf(member); bursts(demands) || !requests.book(demands, int((group.starts[i]+offset)/slot)) {
			return false
		}
	}
	return true
}
