package runner

import (
	"context"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// This file has every switch on a step's kind, so a new step needs no other in this package.

// perform plays one step. It notes each write that it makes with [player.did], so that the subject is not blamed for it.
func (p *player) perform(whole context.Context, step scenario.Step) error {
	ctx, cancel := context.WithTimeout(whole, requestTimeout)
	defer cancel()
	left := p.Scenario.Until - step.At // nothing outlasts the scenario
	if err := p.remakeNodes(ctx, step.Action); err != nil {
		return err
	}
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
	case scenario.CreateNode:
		return nil // Naming it was enough.
	case scenario.SetZone:
		return p.setZone(ctx, a)
	case scenario.CreateJob:
		return p.createJob(ctx, a)
	case scenario.DeleteNode:
		return p.deleteNode(ctx, a)
	case scenario.SetNode:
		return p.setNode(ctx, a)
	case scenario.SetNodeReady:
		return p.setNodeReady(whole, step.At, a)
	case scenario.ShutdownNode:
		return p.shutdownNode(whole, a)
	case scenario.BootNode:
		return p.bootNode(whole, a)
	case scenario.CreateDeployment:
		return p.createDeployment(ctx, a)
	case scenario.CreateStatefulSet:
		return p.createStatefulSet(ctx, a)
	case scenario.OnlyNodes:
		return p.onlyNodes(ctx)
	case scenario.CreateDaemonSet:
		return p.createDaemonSet(ctx, a)
	case scenario.AllocateClaim:
		return p.allocateClaim(ctx, a)
	case scenario.TaintDevice:
		return p.taintDevice(ctx, a)
	case scenario.UntaintDevice:
		return p.untaintDevice(ctx, a)
	case scenario.DeleteSlice:
		return p.deleteSlice(ctx)
	case scenario.SetTaintRule:
		return p.setTaintRule(ctx, a)
	case scenario.DeleteTaintRule:
		return p.deleteTaintRule(ctx, a)
	case scenario.RestartController:
		return p.restarter.restart(whole, min(a.Down, left), a.NodeLifecycle)
	case scenario.APIFault:
		return p.refuseDeletes(whole, min(a.RefuseDeletes, left))
	case scenario.WatchFault:
		a.Hold = min(a.Hold, left)
		return p.disturbWatches(whole, step.At, a)
	case scenario.WriteFault:
		a.For = min(a.For, left)
		return p.disturbWrites(whole, a)
	}
	return unsupported("the runner has no step " + step.Action.Kind())
}

// needs is what a step asks of the subject and the target, beyond the evictions that it brings.
type needs struct {
	// requests is how many the subject may send in answer; loops means that it may go on doing so.
	requests float64
	loops    bool
	// fails names the node that the step takes down.
	fails string
}

func needsOf(action scenario.Action) needs {
	switch a := action.(type) {
	case scenario.AddTaint, scenario.SetTaints, scenario.RemoveTaint:
		return needs{requests: 1} // a stamp, or the event of a cancellation
	case scenario.SetTaintRule, scenario.DeleteTaintRule, scenario.UntaintDevice, scenario.DeleteSlice:
		return needs{requests: 1} // a status, or the event of a cancellation
	case scenario.CreateDeployment:
		return needs{loops: a.SetNodeName}
	case scenario.SetNodeReady:
		return needs{fails: a.Node}
	case scenario.ShutdownNode:
		return needs{fails: a.Node}
	case scenario.CreatePod, scenario.BindPod, scenario.DeletePod, scenario.FinishPod, scenario.SetTolerations,
		scenario.DeleteNode, scenario.BootNode, scenario.CreateDaemonSet, scenario.RestartController, scenario.APIFault,
		scenario.WatchFault, scenario.WriteFault, scenario.SetNode, scenario.OnlyNodes, scenario.CreateStatefulSet,
		scenario.AllocateClaim, scenario.TaintDevice, scenario.CreateNode, scenario.SetZone, scenario.CreateJob:
	}
	return needs{}
}
