package audit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
)

// The reasons that Kubernetes gives in a pod's status.
const (
	reasonEvicted  = "DeletionByTaintManager"
	reasonTaint    = "TaintToleration"
	reasonShutdown = "NodeShutdown"
)

// mayBeStuck reports whether incident needs more of a pod than its short record.
func mayBeStuck(p *manifest.Pod) bool {
	return !p.Deleted.IsZero() || markedForEviction(p) || wasRejected(p) || p.Scheduled.Reason == corev1.PodReasonUnschedulable
}

func markedForEviction(p *manifest.Pod) bool {
	return p.Disrupted.Status == corev1.ConditionTrue && p.Disrupted.Reason == reasonEvicted
}

func wasRejected(p *manifest.Pod) bool {
	return p.Phase == corev1.PodFailed && (p.Reason == reasonTaint || p.Reason == reasonShutdown)
}

// incident says why a pod is stuck or was refused, if it is. node is nil if it was not read.
func (s *survey) incident(p *pod, node *manifest.Object, counting bool) (Finding, bool) {
	if p.unusual != nil {
		switch state := p.unusual.Pod; {
		case !state.Deleted.IsZero():
			return s.terminating(p, node), s.longAgo(state.Deleted)
		case wasRejected(state):
			return rejection(p), true
		case p.ended:
		case markedForEviction(state):
			return refusal(p), s.longAgo(state.Disrupted.Since)
		case p.node.Value() == "":
			return s.barred(p)
		}
	}
	if node == nil || !node.Node.Failed() || !p.placed() || counting || p.static || p.isDaemon() || !s.longAgo(node.Node.Ready.Since) {
		return Finding{}, false
	}
	return s.stranded(p, node)
}

func (s *survey) longAgo(at time.Time) bool { return s.now.Sub(at) > patience }

// down describes a failed node.
func (s *survey) down(node *manifest.Object) string {
	text := "its node " + node.Name + " has been not ready"
	if node.Node.Ready.Status == corev1.ConditionUnknown {
		text = "its node " + node.Name + " has been silent"
	}
	if since := node.Node.Ready.Since; !since.IsZero() {
		text += " for " + s.now.Sub(since).String()
	}
	return text
}

const onceItIsOff = "bring the node back; or, once you are sure that the machine is off, since a pod that still ran would then run twice, "

// release is the way off a dead node. The out-of-service taint also frees the
// pod's volumes, but evicts only those that do not tolerate it.
func (s *survey) release(c check, message string, p *pod, node *manifest.Object) Finding {
	outOfService := corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute}
	if !p.ended && stock.FirstMatch(s.tolerationsOf(p), outOfService) >= 0 || slices.ContainsFunc(node.Node.Taints, func(t corev1.Taint) bool { return t.Key == outOfService.Key }) {
		return c.warn(message, onceItIsOff+"delete the pod by force", kubectlPod("delete", p.ref(), "--force", "--grace-period=0"))
	}
	return c.warn(message, onceItIsOff+"mark the node out of service, which removes its other pods too, until you lift that taint",
		kubectl("taint", "node", node.Name, outOfService.ToString()))
}

func (s *survey) stranded(p *pod, node *manifest.Object) (Finding, bool) {
	tolerations, failure := s.tolerationsOf(p), failureOf(node.Node)
	if stock.GraceOf(tolerations, failure).Wait() == stock.Never {
		message := fmt.Sprintf("%s, and %s keeps it there for ever", s.down(node), format(tolerations[stock.FirstMatch(tolerations, failure)]))
		return s.release(staysOnDeadNode, message, p, node), true
	}
	if slices.ContainsFunc(node.Node.Taints, isFailureTaint) { // the other one, which is about to be swapped
		return Finding{}, false
	}
	const causes = "node lifecycle taints a zone's failed nodes one at a time, holds back while many are down, or is not running; --lose-node plays what it would do"
	return s.release(noCountdown, s.down(node)+" with no NoExecute taint, so no countdown has begun: "+causes, p, node), true
}

// failureOf is the taint that a failed node has, or should have.
func failureOf(node *manifest.Node) corev1.Taint {
	if node.Ready.Status == corev1.ConditionFalse {
		return stock.NoExecute(corev1.TaintNodeNotReady)
	}
	return stock.NoExecute(corev1.TaintNodeUnreachable)
}

// overdue does not offer the out-of-service taint, which needs the same evictor.
func (s *survey) overdue(p *pod, node *manifest.Object, by time.Duration, taint, evictor string) Finding {
	message := fmt.Sprintf("it was due %s ago, for %s, and is not evicted: the evictor is not working, or has only just restarted", by, taint)
	fix, commands := "see that kube-controller-manager runs its "+evictor+", and delete the pod yourself", []string{kubectlPod("delete", p.ref())}
	if node != nil && node.Node.Failed() {
		message += "; " + s.down(node)
		if p.ownerKind.Value() == "StatefulSet" {
			fix += "; once you are sure that the machine is off, do so by force, or its StatefulSet makes no replacement"
			commands = append(commands, kubectlPod("delete", p.ref(), "--force", "--grace-period=0"))
		}
	}
	return overdue.warn(message, fix+". For a saved list, give --now", commands...)
}

// orphan is a note on a pod that runs with no controller.
func (s *survey) orphan(p *pod, counting bool) (Finding, bool) {
	if !p.running || p.ended || p.static || p.ownerName != "" {
		return Finding{}, false
	}
	message := "it has no controller, so Kubernetes will not make it again once a taint evicts it"
	if counting {
		message = "it is under a countdown and has no controller, so Kubernetes will not make it again"
	}
	return noController.note(message, "unless that is meant, run it from a Deployment, a StatefulSet or a Job"), true
}

func (s *survey) terminating(p *pod, node *manifest.Object) Finding {
	state := p.unusual.Pod
	message := "its grace period ended " + s.now.Sub(state.Deleted).String() + " ago, and it is still terminating"
	if markedForEviction(state) {
		message = "a taint evicted it; " + message
	}
	if p.ownerKind.Value() == "StatefulSet" {
		message += ", so its StatefulSet makes no replacement"
	}
	held := "it has the finalizers " + strings.Join(state.Finalizers, ", ")
	switch {
	case node != nil && node.Node.Failed():
		f := s.release(stuckTerminating, message+": "+s.down(node)+", and only its kubelet can say that the pod has stopped", p, node)
		if len(state.Finalizers) > 0 {
			f.Message += "; " + held + " too"
		}
		return f
	case len(state.Finalizers) > 0:
		return stuckTerminating.warn(message+": "+held,
			"get the controller that owns each to finish; or remove them, which skips their clean-up",
			kubectlPod("patch", p.ref(), "--type=merge", "-p", `{"metadata":{"finalizers":null}}`))
	}
	return stuckTerminating.warn(message+": its kubelet has not said that it has stopped",
		"look at the kubelet of "+p.node.Value()+"; or delete the pod by force, though its containers may then run on",
		kubectlPod("delete", p.ref(), "--force", "--grace-period=0"))
}

func refusal(p *pod) Finding {
	return evictionRefused.warn(
		"Kubernetes marked it for eviction and did not delete it: the API refused, as an admission webhook may, and it gives up after five quick tries",
		"delete it yourself, which either finishes the eviction or shows who refuses", kubectlPod("delete", p.ref()))
}

func rejection(p *pod) Finding {
	message := "the kubelet of " + p.node.Value() + " refused it, for a NoExecute taint that it does not tolerate"
	fix := "if it keeps happening, let the scheduler place the pod, with a nodeSelector in place of nodeName"
	if p.unusual.Pod.Reason == reasonShutdown {
		message = "the kubelet of " + p.node.Value() + " refused it, since the node was shutting down"
		fix = "if it keeps happening, stop its workload from setting nodeName, or from tolerating " + corev1.TaintNodeNotReady + ":NoSchedule"
	}
	return rejected.warn(message, fix+". A refused pod will never run; deleting it loses only its record", kubectlPod("delete", p.ref()))
}

// taintsAlone matches the scheduler's message if it gives no other reason for any node.
var taintsAlone = regexp.MustCompile(`^0/\d+ nodes are available: (\d+ node\(s\) had (untolerated )?taint(\(s\)| \{[^}]*\})(, that the pod didn't tolerate)?(, )?)+\.`)

// barred does not take the scheduler's word that some node has a taint: it says so of nearly every pod that waits.
func (s *survey) barred(p *pod) (Finding, bool) {
	const fix = "mend or add a node that it may use, or lift the taint; or tolerate the taint, if the pod can run with what that stands for"
	scheduled := p.unusual.Pod.Scheduled
	if scheduled.Reason != corev1.PodReasonUnschedulable {
		return Finding{}, false
	}
	tolerations := s.tolerationsOf(p)
	var example string
	for _, node := range s.nodes {
		if !p.unusual.Templates[0].Placement.Allows(node.Name, node.Node) {
			continue
		}
		taint, found := stock.Obstacle(tolerations, node.Node.Taints)
		if !found {
			return Finding{}, false
		}
		if example == "" {
			example = fmt.Sprintf(", such as %s on %s", taint.ToString(), node.Name)
		}
	}
	blamed := scheduled.Message == "" || strings.Contains(scheduled.Message, "taint") || strings.Contains(scheduled.Message, "unschedulable")
	return unschedulable.warn("it is pending: every node that it may use has a taint that it does not tolerate"+example, fix),
		example != "" && blamed || len(s.nodes) == 0 && taintsAlone.MatchString(scheduled.Message)
}
