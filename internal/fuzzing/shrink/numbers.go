package shrink

import (
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// number is one of the numbers in a draft, in a form that can change without
// upsetting the others: a step's time is the gap since the step before.
type number struct {
	kind numberKind
	// step is where it first appears.
	step int
	// value is in seconds for a secondsNumber, and in nanoseconds otherwise.
	value int64
}

type numberKind int

const (
	gapNumber numberKind = iota
	// secondsNumber stands for every tolerationSeconds of that value.
	secondsNumber
	// stampNumber stands for every timeAdded of one value, as an offset from its first step.
	stampNumber
	// spanNumber is the length of an outage or a refusal.
	spanNumber
	tailNumber
)

func (d draft) numbers() []number {
	numbers := []number{{kind: tailNumber, value: int64(d.tail)}}
	var seconds []int64
	var stamps []time.Duration
	var last time.Duration
	for i, step := range d.steps {
		numbers = append(numbers, number{gapNumber, i, int64(step.At - last)})
		last = step.At
		parts := scenario.PartsOf(step.Action)
		for _, t := range parts.Tolerations {
			if s := t.TolerationSeconds; s != nil && !slices.Contains(seconds, *s) {
				seconds = append(seconds, *s)
				numbers = append(numbers, number{secondsNumber, i, *s})
			}
		}
		for _, t := range parts.Taints {
			if s := t.TimeAdded; s != nil && !slices.Contains(stamps, *s) {
				stamps = append(stamps, *s)
				numbers = append(numbers, number{stampNumber, i, int64(*s - step.At)})
			}
		}
		if parts.Span != nil {
			numbers = append(numbers, number{spanNumber, i, int64(*parts.Span)})
		}
	}
	return numbers
}

// renumbered returns d with its numbers given new values.
func (d draft) renumbered(numbers []number, values []int64) draft {
	next := draft{steps: slices.Clone(d.steps), settings: d.settings}
	seconds := map[int64]int64{}
	stamps := map[time.Duration]time.Duration{}
	var now time.Duration
	for i, n := range numbers {
		value := time.Duration(values[i])
		switch n.kind {
		case tailNumber:
			next.tail = value
		case gapNumber:
			now += value
			next.steps[n.step].At = now
		case secondsNumber:
			seconds[n.value] = values[i]
		case stampNumber:
			stamps[d.steps[n.step].At+time.Duration(n.value)] = now + value
		case spanNumber:
			next.steps[n.step].Action = scenario.Edit(d.steps[n.step].Action, func(p *scenario.Parts) { p.Span = new(time.Duration(values[i])) })
		}
	}
	return next.eachToleration(func(t *corev1.Toleration) bool {
		if t.TolerationSeconds != nil {
			t.TolerationSeconds = new(seconds[*t.TolerationSeconds])
		}
		return true
	}).eachTaint(func(t *scenario.Taint) bool {
		if t.TimeAdded != nil {
			t.TimeAdded = new(stamps[*t.TimeAdded])
		}
		return true
	})
}

// edge reports whether n is a tolerationSeconds that no scenario could wait out, or need wait for.
func (n number) edge() bool {
	return n.kind == secondsNumber && (n.value <= 0 || n.value > math.MaxInt32)
}

func (n number) duration() time.Duration {
	if n.kind == secondsNumber {
		return time.Duration(n.value) * time.Second
	}
	return time.Duration(n.value)
}

func (n number) roughness() int {
	if n.edge() {
		if i := slices.Index(generate.EdgeSeconds, n.value); i >= 0 {
			return 3 + i
		}
		return 3 + len(generate.EdgeSeconds)
	}
	d := n.duration()
	if n.kind == gapNumber && d == generate.SetupGap {
		return 0
	}
	return count(d%generate.Margin != 0, d%time.Second != 0)
}

// magnitude is n in seconds, with the past a little plainer than the future,
// and an early gap a little dearer than a late one, so that no two tie.
func (n number) magnitude() float64 {
	if n.edge() {
		return 0
	}
	weight := 1 + 1/float64(100+n.step)
	if n.value < 0 {
		weight = -1
	}
	return weight * n.duration().Seconds()
}

// roundTimes are the values that a number is tried at.
var roundTimes = []time.Duration{
	0, time.Second, 2 * time.Second, generate.Margin, 2 * generate.Margin, 3 * generate.Margin, 4 * generate.Margin, 6 * generate.Margin,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute, time.Hour,
}

// plainerNumbers returns d with one number changed, or with all of them scaled down.
func (d draft) plainerNumbers() []draft {
	numbers := d.numbers()
	values := make([]int64, len(numbers))
	for i, n := range numbers {
		values[i] = n.value
	}
	var drafts []draft
	for i, n := range numbers {
		for _, value := range n.plainerValues() {
			changed := slices.Clone(values)
			changed[i] = value
			drafts = append(drafts, d.renumbered(numbers, changed))
		}
	}
	for _, divisor := range []int64{360, 12, 2} {
		scaled := slices.Clone(values)
		for i, n := range numbers {
			if !n.edge() && n.duration().Abs() >= time.Duration(divisor)*time.Second {
				scaled[i] = n.valueOf((n.duration() / time.Duration(divisor)).Round(time.Second))
			}
		}
		drafts = append(drafts, d.renumbered(numbers, scaled))
	}
	return drafts
}

func (n number) plainerValues() []int64 {
	if n.edge() {
		return append([]int64{5, 10, 15, 3600}, generate.EdgeSeconds[:n.roughness()-3]...)
	}
	now := n.duration().Abs()
	times := []time.Duration{now.Truncate(time.Second), now.Truncate(generate.Margin), now.Truncate(generate.Margin) + generate.Margin}
	for _, round := range roundTimes {
		if round < now {
			times = append(times, round)
		}
	}
	var values []int64
	for _, t := range times {
		if n.value < 0 {
			t = -t
		}
		if value := n.valueOf(t); value != n.value && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}

func (n number) valueOf(d time.Duration) int64 {
	if n.kind == secondsNumber {
		return int64(d / time.Second)
	}
	return int64(d)
}
