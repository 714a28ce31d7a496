package shrink

import (
	"time"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
)

// retimings returns up to limit roomy drafts with d's steps and all new
// numbers, the smallest first. Changing one number at a time cannot turn a
// race into a wide margin, nor hours into seconds, without losing the finding
// on the way.
func (d draft) retimings(limit int) []draft {
	numbers, gaps := d.numbers(), generate.LeastGaps(d.steps)
	ladders := make([][]int64, len(numbers))
	rungs := 0
	for i, n := range numbers {
		ladders[i] = n.ladder(gaps)
		rungs += len(ladders[i]) - 1
	}

	var drafts []draft
	// In a long scenario nearly every choice has a step on some deadline.
	attempts := 5 * limit
	values := make([]int64, len(numbers))
	var climb func(i, left int)
	climb = func(i, left int) {
		if i == len(numbers) {
			if left == 0 {
				attempts--
				if next := d.renumbered(numbers, values); generate.Roomy(next.steps) {
					drafts = append(drafts, next)
				}
			}
			return
		}
		for rung, value := range ladders[i] {
			if rung > left || attempts <= 0 || len(drafts) == limit {
				return
			}
			values[i] = value
			climb(i+1, left-rung)
		}
	}
	for height := 0; height <= rungs; height++ {
		climb(0, height)
	}
	return drafts
}

// ladder lists the values that retiming gives n, lowest first.
func (n number) ladder(leastGaps []time.Duration) []int64 {
	var times []time.Duration
	switch {
	case n.edge():
		return []int64{n.value}
	case n.kind == secondsNumber:
		times = []time.Duration{generate.Margin, 2 * generate.Margin, 3 * generate.Margin, 4 * generate.Margin, 6 * generate.Margin}
	case n.kind == stampNumber:
		times = []time.Duration{0, -generate.Margin, -2 * generate.Margin, 2 * generate.Margin}
	case n.kind == spanNumber:
		times = []time.Duration{generate.Margin, 2 * generate.Margin, 3 * generate.Margin}
	case n.kind == tailNumber:
		times = []time.Duration{min(n.duration(), generate.Margin)}
	case n.step == 0:
		times = []time.Duration{0}
	case leastGaps[n.step] < generate.Margin:
		times = []time.Duration{leastGaps[n.step], generate.Margin, 2 * generate.Margin}
	default:
		times = []time.Duration{generate.Margin, 2 * generate.Margin, 3 * generate.Margin}
	}
	values := make([]int64, len(times))
	for i, t := range times {
		values[i] = n.valueOf(t)
	}
	return values
}
