package mutants

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// deadlineMutants match the right tolerations, and work out the wrong time.
var deadlineMutants = []Mutant{
	{
		Name: "early-by-three-seconds", Blame: blame{oracle.TolerationSeconds},
		fault: func(s *seams) { s.duration = func(n int64) time.Duration { return saturated(n) - 3*time.Second } },
	},
	{
		Name: "seconds-as-milliseconds", Blame: blame{oracle.TolerationSeconds},
		fault: func(s *seams) { s.duration = func(n int64) time.Duration { return saturated(n) / 1000 } },
	},
	{
		Name: "seconds-as-int32", Blame: blame{oracle.TolerationSeconds},
		fault: func(s *seams) { s.duration = func(n int64) time.Duration { return saturated(int64(int32(n))) } },
	},
	{
		Name: "duration-wraps", Blame: blame{oracle.Overflow},
		fault: func(s *seams) {
			s.duration = func(n int64) time.Duration { return max(time.Duration(n)*time.Second, 0) }
		},
	},
	{
		Name: "zero-means-forever", Blame: blame{oracle.TolerationSeconds},
		fault: foreverIf(func(n int64) bool { return n == 0 }),
	},
	{
		Name: "negative-means-forever", Blame: blame{oracle.TolerationSeconds},
		fault: foreverIf(func(n int64) bool { return n < 0 }),
	},
	{
		Name: "no-seconds-means-zero", Blame: blame{oracle.InfiniteToleration}, Also: tooSoon, Ambiguous: true,
		fault: func(s *seams) {
			s.grace = func(matching []corev1.Toleration) *int64 {
				if seconds := shortestUnlessInfinite(matching); seconds != nil {
					return seconds
				}
				return new(int64(0))
			}
		},
	},
	{
		Name: "first-toleration-wins", Blame: blame{oracle.TolerationOrder},
		fault: func(s *seams) {
			s.grace = func(matching []corev1.Toleration) *int64 { return matching[0].TolerationSeconds }
		},
	},
	{
		Name: "adds-up-tolerations", Blame: blame{oracle.TolerationSeconds},
		fault: func(s *seams) {
			s.grace = func(matching []corev1.Toleration) *int64 {
				var sum int64
				for _, t := range matching {
					if t.TolerationSeconds == nil {
						return nil
					}
					sum += int64(saturated(*t.TolerationSeconds) / time.Second)
				}
				return &sum
			}
		},
	},
	{
		Name: "longest-taint-wins", Blame: blame{oracle.TolerationSeconds},
		fault: func(s *seams) {
			s.combine = func(deadlines []time.Time) time.Time {
				if first := earliest(deadlines); !counting(first) {
					return first
				}
				return slices.MaxFunc(slices.DeleteFunc(deadlines, never.Equal), time.Time.Compare)
			}
		},
	},
	{
		// https://github.com/kubernetes/kubernetes/issues/42962
		Name: "infinite-toleration-hides-finite", Blame: blame{oracle.TolerationSeconds},
		fault: func(s *seams) {
			s.combine = func(deadlines []time.Time) time.Time {
				if slices.ContainsFunc(deadlines, never.Equal) && counting(earliest(deadlines)) {
					return never
				}
				return earliest(deadlines)
			}
		},
	},
	{
		Name: "reads-only-the-first-taint", Blame: tooLate,
		fault: func(s *seams) { s.combine = func(deadlines []time.Time) time.Time { return deadlines[0] } },
	},
	{
		Name: "counts-from-before-the-binding", Blame: blame{oracle.TolerationSeconds},
		fault: func(s *seams) { s.start = func(t taint, _ *pod) time.Time { return t.start() } },
	},
	{
		Name: "counts-from-before-the-taint", Blame: blame{oracle.TolerationSeconds},
		fault: func(s *seams) { s.start = func(_ taint, p *pod) time.Time { return p.bound } },
	},
	{
		Name: "takes-creation-for-binding", Blame: blame{oracle.TolerationSeconds},
		fault: func(s *seams) {
			s.start = func(t taint, p *pod) time.Time { return later(t.start(), p.CreationTimestamp.Time) }
		},
	},
	{
		Name: "ignores-time-added", Blame: blame{oracle.TimeAdded},
		fault: func(s *seams) { s.start = func(t taint, p *pod) time.Time { return later(t.seen, p.bound) } },
	},
	{
		// https://github.com/kubernetes/kubernetes/issues/108268
		Name: "restart-resets-countdowns", Blame: blame{oracle.TimeAdded},
		fault: func(s *seams) {
			sound := s.start
			s.start = func(t taint, p *pod) time.Time {
				if t.listed {
					return later(t.seen, p.bound)
				}
				return sound(t, p)
			}
		},
	},
}

func foreverIf(special func(seconds int64) bool) func(*seams) {
	return func(s *seams) {
		s.grace = func(matching []corev1.Toleration) *int64 {
			if seconds := shortestUnlessInfinite(matching); seconds != nil && !special(*seconds) {
				return seconds
			}
			return nil
		}
	}
}
