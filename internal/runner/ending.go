package runner

import (
	"context"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

const (
	// endMargin covers what a plan leaves out: how long the steps themselves take.
	endMargin = 300 * time.Millisecond
	// maxOvertime bounds the wait for a pod that only a waiver excuses.
	maxOvertime = 30 * time.Second
)

// Length is about how long a scenario takes to play.
func Length(s scenario.Scenario) time.Duration {
	return max(s.Until, judge.Settled(s, judge.MinSlack))
}

// watchToTheEnd waits for `until`, and beyond it for any eviction that was due by then to become overdue.
func (p *player) watchToTheEnd(ctx context.Context) {
	s := p.Scenario
	p.holdForNodes(ctx, judge.Never)
	slack, forecast := p.played.slack, p.played.forecast
	var overrun time.Duration
	for end := p.Start.Add(s.Until + p.Held); ; {
		if p.record.await(ctx, end, p.nothingLeftToSee) || ctx.Err() != nil {
			return
		}
		if measured := p.measure().Slack; measured != slack {
			slack, forecast = measured, judge.Schedule(s, measured)
		}
		due := p.Start.Add(max(s.Until+p.Held, forecast.Settled+p.lag+endMargin))
		overrun = 0
		for _, o := range p.restarter.settled() {
			if ready := o.At.To; ready.After(p.Start) && o.At.From.Before(due) {
				starting := ready.Sub(o.What.(history.Outage).Started)
				overrun += starting
				due = later(due.Add(starting), ready.Add(slack+endMargin))
			}
		}
		if !due.After(end) {
			break
		}
		end, p.ailing = due, false // from here on, only pods are waited for
	}

	// A pod that is still there may be going at a known deviation's time, or never.
	allDueHaveLeft := func() bool {
		return !slices.ContainsFunc(forecast.Pods, func(pod judge.Outcome) bool {
			uid, created := p.pods[pod.Pod]
			return pod.Required && created && !p.record.left[uid]
		})
	}
	if !p.record.await(ctx, time.Now(), allDueHaveLeft) {
		if last := judge.LastExcuse(s, slack); last <= s.Until+p.options.stretched(maxOvertime) {
			p.record.await(ctx, p.Start.Add(last+p.lag+overrun+endMargin), allDueHaveLeft)
		}
	}
	if p.lively || !p.record.await(ctx, time.Now(), allDueHaveLeft) {
		p.outlastQueue(ctx)
	}
}

// outlastQueue waits for as long as a pod that was due may be waiting for the subject's rate limit.
func (p *player) outlastQueue(ctx context.Context) {
	for ctx.Err() == nil {
		soFar := p.Setting
		soFar.End = time.Now()
		events := append(p.probes(), p.restarter.settled()...)
		p.record.update(func() { events = append(events, p.record.events...) })
		end, waiting := judge.QueueEnd(history.Build(soFar, events))
		left := end + endMargin - time.Since(p.Start)
		// The end comes nearer as pods go, so it is worked out again well before.
		if !waiting || p.record.await(ctx, time.Now().Add(max(left/10, min(left, time.Second))), p.nothingLeftToSee) {
			return
		}
	}
}

// nothingLeftToSee runs with the record locked.
func (p *player) nothingLeftToSee() bool {
	for _, uid := range p.pods {
		if !p.record.left[uid] {
			return false
		}
	}
	return !p.lively && !p.ailing && len(p.pods) > 0
}
