package audit

import (
	"cmp"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
)

// Finding is a warning about an object, or a note on what may well be meant.
type Finding struct {
	Check  string       `json:"check"`
	Object manifest.Ref `json:"object"`
	// Source is the file and the line. It is empty for a live cluster.
	Source  string `json:"source,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
	// Commands each carry out a way that Fix names.
	Commands []string `json:"commands,omitempty"`
	// Pods are set if the finding stands for many of a workload's pods. Commands are then for the first.
	Pods []manifest.Ref `json:"pods,omitempty"`
	// Scenario is the catalog's scenario that shows it, if one does.
	Scenario string `json:"scenario"`

	place manifest.Place
	note  bool
}

// check is a kind of finding.
type check struct{ id, scenario, summary string }

var (
	shutdownLoop       = check{"shutdown-loop", "shutdown-loop", "Pods are bound to a node that is shutting down, and replaced without end"}
	nodeNameLoop       = check{"node-name-loop", "loop-node-name", "A template that sets nodeName has its pods rejected without end"}
	evictionLoop       = check{"eviction-loop", "loop-finite-toleration", "Evicted pods are replaced on the same tainted node"}
	hiddenInfinite     = check{"toleration-order", "infinite-toleration-listed-last", "A limited toleration hides an infinite one"}
	hiddenInDaemon     = check{hiddenInfinite.id, "daemonset-toleration-shadowed", hiddenInfinite.summary}
	limitIgnored       = check{"limit-ignored", "", "An earlier toleration hides a limited one"}
	overflow           = check{"overflow", "huge-toleration-seconds", "tolerationSeconds overflows Kubernetes' timer"}
	negativeSeconds    = check{"negative-seconds", "int64-limits", "A negative tolerationSeconds evicts at once"}
	daemonOverwrites   = check{"daemonset-overwrite", "daemonset-survives-not-ready", "A DaemonSet's controller drops a limit"}
	neverFailsOver     = check{"never-fails-over", "", "Pods stay on a failed node for ever"}
	oneFailureOnly     = check{"one-failure-only", "default-tolerations", "Only one of the two failure taints has its limit set"}
	unprotected        = check{"unprotected", "", "Pods have no toleration of a node's failure"}
	matchesNothing     = check{"matches-nothing", "matching-values", "A toleration misses the taint that it is meant for"}
	obsoleteKey        = check{"obsolete-key", "", "A toleration has a key that Kubernetes no longer sets"}
	misplaced          = check{"misplaced-tolerations", "", "Tolerations stand where no pod gets them"}
	noCountdown        = check{"no-countdown", "", "A pod is on a failed node that has no NoExecute taint"}
	staysOnDeadNode    = check{"stays-on-failed-node", "", "A pod is on a failed node, and tolerates that for ever"}
	stuckTerminating   = check{"stuck-terminating", "", "A pod is terminating long past its grace period"}
	evictionRefused    = check{"eviction-refused", "delete-refused", "A pod was marked for eviction, and not deleted"}
	rejected           = check{"rejected", "", "A kubelet refused a pod for a taint or a shutdown"}
	unschedulable      = check{"unschedulable", "", "Taints keep a pod off every node that it may use"}
	emptyEffect        = check{"empty-effect", "device-empty-effect", "A claim's toleration names no effect, so Kubernetes' evictor passes over it"}
	overflowOnDevice   = check{overflow.id, "device-huge-toleration-seconds", overflow.summary}
	negativeOnDevice   = check{negativeSeconds.id, "", negativeSeconds.summary}
	tolerationsDropped = check{"tolerations-dropped", "device-allocated-by-scheduler", "A claim's tolerations are not in its allocation"}
	overdue            = check{"overdue", "", "A pod is long past its eviction"}
	noController       = check{"no-controller", "", "Nothing makes a pod again once it is evicted"}
	staleTaint         = check{"stale-taint", "", "A Ready node still has a start-up or out-of-service taint"}
	agentBarred        = check{"agent-barred", "", "A start-up taint keeps off the agent that would lift it"}
	everyDevice        = check{"selects-every-device", "", "A rule evicts from every device of every driver"}
	gatedOperator      = check{"gated-operator", "", "A default API server refuses the operators Gt and Lt"}
	neverRecovers      = check{"never-recovers", "", "A workload is not known to be whole again after an outage"}
	unusedIgnore       = check{"unused-ignore", "", "An entry of the ignore list matches nothing"}
)

// checks has each id once.
var checks = []check{
	shutdownLoop, nodeNameLoop, evictionLoop, hiddenInfinite, limitIgnored, overflow, negativeSeconds, daemonOverwrites,
	neverFailsOver, oneFailureOnly, unprotected, matchesNothing, obsoleteKey, misplaced,
	noCountdown, staysOnDeadNode, stuckTerminating, evictionRefused, rejected, unschedulable, emptyEffect, tolerationsDropped,
	overdue, noController, staleTaint, agentBarred, everyDevice, gatedOperator, neverRecovers, unusedIgnore,
}

func (c check) warn(message, fix string, commands ...string) Finding {
	return Finding{Check: c.id, Scenario: c.scenario, Message: message, Fix: fix, Commands: commands}
}

func (c check) note(message, fix string) Finding { return c.warn(message, fix).noteIf(true) }

func (f Finding) noteIf(harmless bool) Finding {
	f.note = harmless
	return f
}

func (f Finding) about(object manifest.Ref, place manifest.Place) Finding {
	f.Object, f.place, f.Source = object, place, place.String()
	return f
}

func (f Finding) compare(other Finding) int {
	return cmp.Or(f.Object.Compare(other.Object), cmp.Compare(f.place.File, other.place.File), cmp.Compare(f.place.Line, other.place.Line),
		cmp.Compare(f.Check, other.Check), cmp.Compare(f.Message, other.Message))
}
