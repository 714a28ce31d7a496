package runner

import (
	"context"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

const (
	// endMargin covers what a plan leaves out: how long the steps themselves take.
	endMargin = 300 * time.Millisecond
	// maxOvertime bounds the wait for a pod that only a waiver excuses.
	maxOvertime = 30 * time.Second
)

// Length is about how long a scenario takes to play.
func Length(s scenario.Scenario) time.Duration {
	return max(s.Until, oracle.Plan(s, SlackFloor).Settled)
}

// watchToTheEnd waits for `until`, and beyond it for any eviction that was due by then to become overdue.
func (p *player) watchToTheEnd(ctx context.Context) {
	s := p.played.Scenario
	p.holdForNodes(ctx, oracle.Never)
	slack, forecast := p.played.slack, p.played.forecast
	var overrun time.Duration
	for end := p.start.Add(s.Until + p.held); ; {
		if p.record.await(ctx, end, p.nothingLeftToSee) || ctx.Err() != nil {
			return
		}
		if measured := p.measure().slack; measured != slack {
			slack, forecast = measured, oracle.Plan(s, measured)
		}
		due := p.start.Add(max(s.Until+p.held, forecast.Settled+p.lag+endMargin))
		overrun = 0
		for _, o := range p.restarter.settled() {
			if o.ready.After(p.start) && o.killed.Before(due) {
				overrun += o.ready.Sub(o.started)
				due = later(due.Add(o.ready.Sub(o.started)), o.ready.Add(slack+endMargin))
			}
		}
		if !due.After(end) {
			break
		}
		end = due
	}

	// A pod that is still there may be going at a known deviation's time, or never.
	allDueHaveLeft := func() bool {
		return !slices.ContainsFunc(forecast.Pods, func(pod oracle.Outcome) bool {
			uid, created := p.labelled[pod.Pod]
			return pod.Required && created && !p.record.left[uid]
		})
	}
	if !p.record.await(ctx, time.Now(), allDueHaveLeft) {
		if last := oracle.LastExcuse(s, slack); last <= s.Until+maxOvertime {
			p.record.await(ctx, p.start.Add(last+p.lag+overrun+endMargin), allDueHaveLeft)
		}
	}
}

// nothingLeftToSee runs with the record locked.
func (p *player) nothingLeftToSee() bool {
	for _, node := range p.nodes {
		if len(node.changes) > 0 {
			return false
		}
	}
	for uid := range p.created {
		if !p.record.left[uid] {
			return false
		}
	}
	return len(p.workloads) == 0 && len(p.created) > 0
}
