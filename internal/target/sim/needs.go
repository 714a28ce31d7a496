package sim

import (
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
)

// needs returns the parts without which a step cannot be played.
func needs(action scenario.Action) kube.Parts {
	switch a := action.(type) {
	case scenario.SetNodeReady, scenario.ShutdownNode, scenario.BootNode, scenario.OnlyNodes:
		return kube.NodeLifecycle
	case scenario.CreateDeployment:
		return kube.Deployments | kube.Scheduler
	case scenario.CreateStatefulSet:
		return kube.StatefulSets | kube.Scheduler
	case scenario.CreateDaemonSet:
		return kube.DaemonSets | kube.Scheduler
	case scenario.CreateJob:
		return kube.Jobs | kube.Scheduler
	case scenario.AllocateClaim:
		if a.ByScheduler {
			return kube.Scheduler
		}
	case scenario.CreatePod, scenario.BindPod, scenario.DeletePod, scenario.FinishPod, scenario.SetTolerations,
		scenario.AddTaint, scenario.RemoveTaint, scenario.SetTaints, scenario.CreateNode, scenario.DeleteNode, scenario.SetNode, scenario.SetZone,
		scenario.TaintDevice, scenario.UntaintDevice, scenario.DeleteSlice, scenario.SetTaintRule, scenario.DeleteTaintRule,
		scenario.RestartController, scenario.APIFault, scenario.WatchFault, scenario.WriteFault:
	}
	return 0
}

// stirs returns the parts that would answer a step, though it can be played without them.
func stirs(step scenario.Step) (parts kube.Parts) {
	// Node lifecycle turns a node's state into taints, and takes off those of its own that do not suit.
	if scenario.Is[scenario.SetNode](step) {
		parts = kube.NodeLifecycle
	}
	if slices.ContainsFunc(scenario.PartsOf(step.Action).Taints, func(t scenario.Taint) bool { return strings.HasPrefix(t.Key, "node.kubernetes.io/") }) {
		parts |= kube.NodeLifecycle | kube.PodCollector
	}
	if scenario.Is[scenario.DeleteNode](step) {
		parts |= kube.PodCollector
	}
	if scenario.Is[scenario.AllocateClaim](step) {
		parts |= kube.Claims
	}
	return parts
}

// PartsFor returns the parts that would act in the scenarios. If lean, and they can be played without any, it returns none.
func PartsFor(scenarios []scenario.Scenario, lean bool) kube.Parts {
	var needed, stirred kube.Parts
	for _, s := range scenarios {
		for _, step := range s.Steps {
			needed, stirred = needed|needs(step.Action), stirred|stirs(step)
		}
	}
	if lean && needed == 0 {
		return 0
	}
	return needed | stirred
}
