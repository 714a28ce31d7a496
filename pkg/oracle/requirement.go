// Package oracle names the requirements by which evictcheck judges, and the profiles that waive some of them.
package oracle

import (
	"fmt"
	"slices"
	"strings"
)

// Requirement names one thing that must hold. Every finding names one.
type Requirement string

// The core requirements: what every correct evictor must do, and Kubernetes does from 1.20 on.
const (
	Untolerated          Requirement = "untolerated"
	TolerationSeconds    Requirement = "toleration-seconds"
	InfiniteToleration   Requirement = "infinite-toleration"
	Cancellation         Requirement = "cancellation"
	NoCollateral         Requirement = "no-collateral"
	DefaultTolerations   Requirement = "default-tolerations"
	DaemonSetTolerations Requirement = "daemonset-tolerations"
	NodeFailure          Requirement = "node-failure"
	DisruptionCondition  Requirement = "disruption-condition"
	Resync               Requirement = "resync"
	GracefulDeletion     Requirement = "graceful-deletion"
)

// The extended requirements: what the API's documentation and users' reports
// ask for. They are this project's reading, not Kubernetes conformance.
const (
	TolerationUpdate Requirement = "toleration-update"
	TaintChange      Requirement = "taint-change"
	TimeAdded        Requirement = "time-added"
	TolerationOrder  Requirement = "toleration-order"
	Overflow         Requirement = "overflow"
	Retry            Requirement = "retry"
	PodIdentity      Requirement = "pod-identity"
	StaleView        Requirement = "stale-view"
	DisruptionBudget Requirement = "disruption-budget"
	ShutdownLoop     Requirement = "shutdown-loop"
	RecoveredNode    Requirement = "recovered-node"
	EmptyEffect      Requirement = "empty-effect"
	RuleStatus       Requirement = "rule-status"
	DeviceResync     Requirement = "device-resync"
	ReplacedTimer    Requirement = "replaced-timer"
	FlappingNode     Requirement = "flapping-node"
)

// The profiles. Core waives every extended requirement, and strict none.
const (
	ProfileCore   = "core"
	ProfileStrict = "strict"
)

type definition struct {
	id       Requirement
	extended bool
	promise  string
}

var definitions = []definition{
	{Untolerated, false, "a pod that does not tolerate a NoExecute taint goes at once"},
	{TolerationSeconds, false, "a finite toleration keeps the pod that long, and no longer"},
	{InfiniteToleration, false, "a pod that tolerates every taint without limit stays"},
	{Cancellation, false, "the eviction is off once no countdown is left"},
	{NoCollateral, false, "other effects, other nodes, unbound pods and later pods of the same name are left alone"},
	{DefaultTolerations, false, "pods get finite not-ready and unreachable tolerations unless they have their own"},
	{DaemonSetTolerations, false, "DaemonSet pods get infinite not-ready and unreachable tolerations"},
	{NodeFailure, false, "a failed node gets its NoExecute taint with timeAdded, and loses it on recovery"},
	{DisruptionCondition, false, "an evicted pod carries DisruptionTarget"},
	{Resync, false, "after a watch is closed or expires, the subject catches up"},
	{GracefulDeletion, false, "a pod is deleted with its own grace period, and its finalizers are left alone"},
	{TolerationUpdate, true, "editing tolerationSeconds moves the deadline"},
	{TaintChange, true, "adding, removing or swapping one of several taints moves the deadline"},
	{TimeAdded, true, "the countdown runs from timeAdded, so a restart does not reset it"},
	{TolerationOrder, true, "an infinite toleration wins wherever it is listed"},
	{Overflow, true, "any int64 of seconds means what it says"},
	{Retry, true, "an eviction that was refused, or got no reply, is tried again until it succeeds"},
	{PodIdentity, true, "a pod does not inherit the countdown of the pod whose name it takes"},
	{StaleView, true, "a pod is not deleted on the strength of a cache that a fresh read would have corrected"},
	{DisruptionBudget, true, "a PodDisruptionBudget does not hold back a taint eviction"},
	{ShutdownLoop, true, "a shutting-down node is not fed replacement pods, and the workload comes back"},
	{RecoveredNode, true, "a failure taint does not evict from a node that is Ready again, or that reports soon after a restart"},
	{EmptyEffect, true, "a claim's toleration with no effect matches a device's NoExecute taint"},
	{RuleStatus, true, "a DeviceTaintRule's status says whether it has pods to evict"},
	{DeviceResync, true, "a slice that was deleted, or a claim that was allocated anew, while the watch was down is noticed"},
	{ReplacedTimer, true, "a countdown that begins while an earlier eviction is under way can still be cancelled"},
	{FlappingNode, true, "while a node is not Ready, a failure taint that takes the other's place goes on with its countdown"},
}

// Requirements lists every requirement, the core ones first.
func Requirements() []Requirement {
	all := make([]Requirement, len(definitions))
	for i, d := range definitions {
		all[i] = d.id
	}
	return all
}

// ParseRequirement returns the requirement with that id.
func ParseRequirement(id string) (Requirement, error) {
	if r := Requirement(id); r.index() >= 0 {
		return r, nil
	}
	ids := make([]string, len(definitions))
	for i, d := range definitions {
		ids[i] = string(d.id)
	}
	return "", fmt.Errorf("unknown requirement %q; the requirements are %s", id, strings.Join(ids, ", "))
}

// Extended reports whether the core profile waives r.
func (r Requirement) Extended() bool { return r.definition().extended }

// Promise says in one line what must hold.
func (r Requirement) Promise() string { return r.definition().promise }

func (r Requirement) index() int {
	return slices.IndexFunc(definitions, func(d definition) bool { return d.id == r })
}

func (r Requirement) definition() definition {
	if i := r.index(); i >= 0 {
		return definitions[i]
	}
	return definition{}
}
