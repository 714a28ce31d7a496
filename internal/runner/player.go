package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

const (
	requestTimeout = 20 * time.Second
	// kubeletTimeout is for steps that a real node takes long over.
	kubeletTimeout = 5 * time.Minute
)

// player plays one scenario in its sandbox.
type player struct {
	*wave
	played  entrant
	sandbox target.Sandbox
	record  *record
	// nodes is keyed by the scenario's names.
	nodes map[string]*playedNode

	start time.Time
	// held is how long the steps have been held back for slow nodes, and lag
	// how much later than planned a deadline may therefore be.
	held, lag time.Duration

	steps     []oracle.StepRecord
	workloads []oracle.Workload
	// pods is the latest pod that the scenario made under each name, and created is all of them.
	pods    map[string]types.UID
	created map[types.UID]scenario.CreatePod
	// labelled holds the same pods by their labels, such as "db#2".
	labelled map[string]types.UID
	// podWrites and nodeWrites are the scenario's own, by resourceVersion; podDeletes by UID.
	podWrites, nodeWrites map[string]span
	podDeletes            map[types.UID]span
	// podFinishes holds the pods that a step had their kubelet finish.
	podFinishes map[types.UID]bool

	refusals []span
	refusing sync.WaitGroup
}

// idle is the outcome of a step that had nothing to do.
type idle string

func (i idle) Error() string { return string(i) }

// unsupported is the outcome of a step that this cluster turns out not to allow.
type unsupported string

func (u unsupported) Error() string { return string(u) }

func newPlayer(w *wave, played entrant, sandbox target.Sandbox) *player {
	p := &player{
		wave: w, played: played, sandbox: sandbox, record: w.recorder.open(sandbox),
		nodes: map[string]*playedNode{}, pods: map[string]types.UID{}, created: map[types.UID]scenario.CreatePod{},
		labelled:  map[string]types.UID{},
		podWrites: map[string]span{}, nodeWrites: map[string]span{}, podDeletes: map[types.UID]span{}, podFinishes: map[types.UID]bool{},
	}
	for i, name := range played.Scenario.Nodes() {
		p.nodes[name] = &playedNode{apiName: sandbox.Nodes()[i], health: scenario.Ready}
	}
	return p
}

func (p *player) play(ctx context.Context, start time.Time) {
	p.start = start
	if sleep.Until(ctx, start) == nil {
		p.start = time.Now() // read again, so that its wall time is the true one
	}
	if p.performSteps(ctx) {
		p.watchToTheEnd(ctx)
	}
	p.refusing.Wait()
	end := time.Now()
	outages := p.restarter.settled()
	if !p.recorder.catchUp(ctx, end) {
		p.record.doubt("the watch fell behind and did not catch up")
	}
	p.recorder.close(p.sandbox)
	if ctx.Err() == nil && p.played.Skipped == "" {
		p.played.History = p.history(end, outages)
	}
	closeSandbox(context.WithoutCancel(ctx), p.sandbox)
}

func (p *player) performSteps(ctx context.Context) bool {
	for i, step := range p.played.Scenario.Steps {
		p.holdForNodes(ctx, step.At)
		planned := step.At + p.held
		if sleep.Until(ctx, p.start.Add(planned)) != nil {
			return false
		}
		began := time.Now()
		err := p.perform(ctx, step)
		record := oracle.StepRecord{Kind: step.Action.Kind(), Planned: planned, At: p.interval(since(began))}
		if nothing, ok := errors.AsType[idle](err); ok {
			record.Idle, err = string(nothing), nil
		}
		p.steps, p.lag = append(p.steps, record), max(p.lag, record.At.To-step.At)
		if reason, ok := errors.AsType[unsupported](err); ok {
			p.played.Skipped = string(reason)
			return false
		}
		if err != nil {
			p.record.doubt(fmt.Sprintf("step %d (%s): %v", i+1, step.Action.Kind(), err))
			return false
		}
	}
	return true
}

func (p *player) perform(whole context.Context, step scenario.Step) error {
	ctx, cancel := context.WithTimeout(whole, requestTimeout)
	defer cancel()
	left := p.played.Scenario.Until - step.At // nothing outlasts the scenario
	switch a := step.Action.(type) {
	case scenario.CreatePod:
		return p.createPod(ctx, a)
	case scenario.BindPod:
		return p.bindPod(ctx, a)
	case scenario.DeletePod:
		return p.deletePod(ctx, a.Pod)
	case scenario.FinishPod:
		return p.finishPod(ctx, a)
	case scenario.SetTolerations:
		return p.setTolerations(ctx, a)
	case scenario.AddTaint:
		return p.addTaint(ctx, step.At, a)
	case scenario.RemoveTaint:
		return p.removeTaint(ctx, step.At, a)
	case scenario.SetTaints:
		return p.setTaints(ctx, step.At, a)
	case scenario.DeleteNode:
		return p.deleteNode(ctx, a)
	case scenario.SetNodeReady:
		return p.setNodeReady(whole, step.At, a)
	case scenario.ShutdownNode:
		return p.shutdownNode(whole, a)
	case scenario.BootNode:
		return p.bootNode(whole, a)
	case scenario.CreateDeployment:
		return p.createDeployment(ctx, a)
	case scenario.CreateDaemonSet:
		return p.createDaemonSet(ctx, a)
	case scenario.RestartController:
		return p.restarter.restart(whole, min(a.Down, left))
	case scenario.APIFault:
		return p.refuseDeletes(whole, min(a.RefuseDeletes, left))
	}
	return unsupported("the runner has no step " + step.Action.Kind())
}

func (p *player) interval(s span) oracle.Interval {
	return oracle.Interval{From: s.from.Sub(p.start), To: s.to.Sub(p.start)}
}
