package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

const (
	requestTimeout = 20 * time.Second
	// kubeletTimeout is for steps that a real node takes long over.
	kubeletTimeout = 5 * time.Minute
)

// player plays one scenario in its sandbox.
type player struct {
	*wave
	history.Setting
	played  entrant
	sandbox target.Sandbox
	record  *record
	// devices is nil unless the scenario uses any.
	devices *devices
	// nodes is keyed by the scenario's names.
	nodes map[string]*playedNode

	// lag is how much later than planned a deadline may be, for slow steps and nodes.
	lag time.Duration
	// pods are those that the scenario made, by their labels, such as "db#2".
	pods map[string]types.UID
	// The cluster may act by itself: lively means that there is a workload or a pod that lingers, and ailing that a node's health has changed.
	lively, ailing     bool
	refusing, faulting sync.WaitGroup
}

// idle is the outcome of a step that had nothing to do.
type idle string

func (i idle) Error() string { return string(i) }

// unsupported is the outcome of a step that this cluster turns out not to allow.
type unsupported string

func (u unsupported) Error() string { return string(u) }

func newPlayer(w *wave, played entrant, sandbox target.Sandbox) *player {
	p := &player{
		Setting: history.Setting{
			Scenario: played.Scenario.Stretched(w.options.Stretch), Info: w.info, Slack: w.options.Slack,
			APINodes: sandbox.Nodes()[:played.load.nodes], SpareNodes: played.spareNodes(w.info),
		},
		wave: w, played: played.stretched(w.options), sandbox: sandbox, record: w.recorder.open(sandbox),
		nodes: map[string]*playedNode{}, pods: map[string]types.UID{},
	}
	for i, name := range played.Scenario.Nodes() {
		p.nodes[name] = &playedNode{apiName: sandbox.Nodes()[i], health: scenario.Ready}
	}
	if played.Scenario.UsesDevices() {
		p.installDriver()
	}
	return p
}

func (p *player) play(ctx context.Context, start time.Time) {
	p.Start = start
	if sleep.Until(ctx, start) == nil {
		p.Start = time.Now() // read again, so that its wall time is the true one
	}
	if p.performSteps(ctx) {
		p.watchToTheEnd(ctx)
		p.outlastSurprises(ctx)
	}
	p.faulting.Wait()
	p.refusing.Wait()
	p.End = time.Now()
	p.played.Stage = Stage{p.Start, p.End, p.sandbox.Namespace(), p.sandbox.Nodes()}
	if p.devices != nil {
		close(p.devices.over)
		p.devices.checking.Wait()
	}
	outages := p.restarter.settled()
	if !p.recorder.catchUp(ctx, p.End) {
		p.record.doubt("the watch fell behind and did not catch up")
	}
	p.recorder.close(p.sandbox)
	tidy := sync.OnceFunc(func() {
		for _, doubt := range p.sandbox.Doubts() {
			p.record.doubt(doubt)
		}
		closeSandbox(context.WithoutCancel(ctx), p.sandbox)
	})
	defer tidy()
	if p.played.loops() {
		tidy() // or its loop would keep a slow subject from any other work
	}
	probes := p.probes()
	lacking := p.witness.vouch(ctx, p)
	if len(lacking) > 0 {
		probes = p.probes() // the harness's own trouble may be the cause
	}
	if ctx.Err() == nil && p.played.Skipped == "" {
		tidy()
		p.played.History = history.Build(p.Setting, slices.Concat(p.record.events, p.canary.ignored, outages, p.linkEvents(), lacking, probes))
	}
}

func (p *player) performSteps(ctx context.Context) bool {
	for i, step := range p.Scenario.Steps {
		p.holdForNodes(ctx, step.At)
		planned := step.At + p.Held
		if sleep.Until(ctx, p.Start.Add(planned)) != nil {
			return false
		}
		began := time.Now()
		err := p.perform(ctx, step)
		nothing, wasIdle := errors.AsType[idle](err)
		p.did(history.Step{Kind: step.Action.Kind(), Planned: planned, Idle: string(nothing)}, began)
		p.lag = max(p.lag, time.Since(p.Start)-step.At)
		p.holdForCrowd(i)
		if reason, ok := errors.AsType[unsupported](err); ok {
			p.played.Skipped = string(reason)
			return false
		}
		if err != nil && !wasIdle {
			p.record.doubt(fmt.Sprintf("step %d (%s): %v", i+1, step.Action.Kind(), err))
			return false
		}
	}
	return true
}

// did notes a request of the scenario's own that has just been answered.
func (p *player) did(what history.Fact, sent time.Time) {
	p.record.add(history.Event{What: what, At: history.Span{From: sent, To: time.Now()}, By: judge.Actor{ByStep: true}})
}
