package conformance

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/runner"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

// This file finds the request rate of a subject whose limit the harness did not set, by timing a drain.
// Only that evidence earns a late subject a second try, so luck cannot.

const (
	// lowestRate is client-go's default. A subject that is slower still is late.
	lowestRate = 5
	// quickGauge is the pods that are drained before the first wave. deepGauge,
	// once a pod has been late, are enough to use up a burst of 100 requests.
	quickGauge, deepGauge = 16, 64
	// fewPods can be evicted at once within the slack, even at the lowest rate.
	fewPods = 2
	// drainAt leaves the gauge's pods time to reach the subject before their taint.
	drainAt = 300 * time.Millisecond
	// drainCost is the requests that a drain surely shows for each pod: a mark and a delete.
	// Its pods may share a get, and their events may follow.
	drainCost = 2
	// tolerance is the part of the assumed rate that is enough, since pacing leaves room.
	tolerance = 0.75
	// restedBurst is client-go's default burst, in seconds of its rate.
	restedBurst = 2 * time.Second
)

// limitUnknown reports whether the target's rate is only an assumption. sim states none.
func limitUnknown(info target.Info) bool {
	evictor := info.Components.TaintEviction
	return info.RequestRate > 0 && (info.Shared || evictor != target.Kubernetes && evictor != "reference")
}

// Rate returns how many requests a second waves are paced for. The first call may have to measure it.
func (s *Session) Rate(ctx context.Context) (float64, error) {
	var err error
	if s.gauged < quickGauge {
		_, err = s.gauge(ctx, quickGauge)
	}
	return s.runner.Rate(), err
}

// gauge drains that many pods, and lowers the rate if the subject shows a lower one.
func (s *Session) gauge(ctx context.Context, pods int) (lowered bool, err error) {
	s.gauged = pods
	crowd, err := s.drain(ctx, pods)
	if err != nil || len(crowd) < pods {
		return false, err
	}
	rate := s.runner.Rate()
	tooSlow := func(shown float64) bool { return shown < tolerance*min(rate, target.UsualRate) }
	if tooSlow(shownRate(crowd, 0)) {
		// A subject that is late with one pod alone is not held back by a limit.
		_ = sleep.For(ctx, restFor(pods, shownRate(crowd, 0))) // drain reports the end of ctx
		lone, err := s.drain(ctx, 1)
		if err != nil || len(lone) == 0 || !tooSlow(shownRate(crowd, lone[0])) {
			return false, err
		}
		rate, pods, lowered = shownRate(crowd, lone[0]), 1, true
		s.runner.SetRate(rate)
		s.tell(Event{Note: fmt.Sprintf("the subject keeps to about %g requests a second; pacing for that", rate)})
	}
	return lowered, sleep.For(ctx, min(restFor(pods, rate), crowd[len(crowd)-1]))
}

// restFor is how long a subject may need to send a drain's events and regain its burst.
func restFor(pods int, rate float64) time.Duration {
	return restedBurst + time.Duration(float64(pods)/rate*float64(time.Second))
}

// shownRate reads a rate, up to the usual one, from how long each pod of a drain stayed, of which a lone pod would have stayed for latency.
func shownRate(stays []time.Duration, latency time.Duration) float64 {
	var gaps []time.Duration
	for i := len(stays) * 3 / 4; i < len(stays); i++ {
		gaps = append(gaps, stays[i]-stays[i-1])
	}
	slices.Sort(gaps)
	// A limit makes the last pods go in a steady trickle, each at least one request after the
	// one before. A stall, or a subject that is late now and then, makes none.
	trickle := 1 / gaps[(len(gaps)-1)/2].Seconds()
	took := max(stays[len(stays)-1]-latency, 0)
	evictions := min(float64(len(stays))/(took+restedBurst).Seconds(), trickle)
	if evictions*judge.EvictionCost >= tolerance*target.UsualRate {
		return target.UsualRate
	}
	return max(math.Round(max(evictions*drainCost, trickle)), lowestRate)
}

// drain taints a node with that many pods, and returns how long those that went had stayed, in order.
// It returns none if the harness was in trouble.
func (s *Session) drain(ctx context.Context, pods int) (stays []time.Duration, err error) {
	drain := runner.Played{Scenario: scenario.Scenario{Name: "gauge", Until: drainAt + time.Second}}
	add := func(at time.Duration, action scenario.Action) {
		drain.Scenario.Steps = append(drain.Scenario.Steps, scenario.Step{At: at, Action: action})
	}
	for i := range pods {
		add(0, scenario.CreatePod{Name: fmt.Sprint("gauge-", i), Node: scenario.DefaultNode})
	}
	add(drainAt, scenario.AddTaint{Node: scenario.DefaultNode, Taint: scenario.Taint{Key: "evictcheck.io/gauge", Effect: corev1.TaintEffectNoExecute}})

	// The drain is watched for as long as the lowest rate would need.
	defer s.runner.SetRate(s.runner.Rate())
	s.runner.SetRate(lowestRate)
	s.gauging = true
	err = s.runner.Play(ctx, []*runner.Played{&drain})
	s.gauging = false
	if err != nil || len(drain.History.Steps) <= pods || len(drain.History.Doubts) > 0 {
		return nil, err
	}
	for _, pod := range judge.Judge(drain.History, s.options.Waivers).Pods {
		if pod.EvictedAt != nil {
			stays = append(stays, *pod.EvictedAt-drain.History.Steps[pods].At.To)
		}
	}
	slices.Sort(stays)
	return stays, nil
}

// crowded reports whether the trials could ask more of a subject at once than the lowest rate allows.
func crowded(trials []*Trial) bool {
	pods := 0
	for _, t := range trials {
		for _, step := range t.Scenario.Steps {
			if scenario.CreatesWorkload(step) {
				return true
			}
			if scenario.Is[scenario.CreatePod](step) {
				pods++
			}
		}
	}
	return pods > fewPods
}

// mayBeQueued reports whether requests that waited their turn, however long, would explain what was found.
func (s *Session) mayBeQueued(t *Trial) bool {
	if len(t.Result.Findings) == 0 {
		return false
	}
	h := t.History
	h.Conditions.StretchedSlack = h.End
	return judge.Judge(h, s.options.Waivers).Verdict == judge.Inconclusive
}

// reconsider gauges the subject again if it failed a trial as a slower one would.
// If it proves slower, all such trials become inconclusive.
func (s *Session) reconsider(ctx context.Context, suspects []*Trial) error {
	if !slices.ContainsFunc(suspects, func(t *Trial) bool { return t.Result.Verdict == judge.Fail }) {
		return nil
	}
	s.tell(Event{Note: "checking whether a rate limit of the subject's explains what failed"})
	paced := s.runner.Rate()
	lowered, err := s.gauge(ctx, deepGauge)
	for _, t := range suspects {
		if lowered {
			t.History.Doubts = append(t.History.Doubts, fmt.Sprintf("it was paced for %g requests a second, and the subject keeps to about %g", paced, s.runner.Rate()))
			s.judge(t)
		}
	}
	return err
}
