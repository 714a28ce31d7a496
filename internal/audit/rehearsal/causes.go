package rehearsal

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/evictcheck/evictcheck/internal/audit/stock"
)

// Cause is a reason why a workload is not whole, or was not for so long, and the change that would help.
type Cause struct {
	Cause   string `json:"cause"`
	Message string `json:"message"`
	Fix     string `json:"fix"`

	// final means that no more time would remove it.
	final bool
}

const (
	causeTolerates    = "tolerates"
	causeTerminating  = "stuck-terminating"
	causeNoRoom       = "no-node-fits"
	causeLoops        = "loops"
	causeNotTainted   = "not-tainted"
	causeCountdown    = "countdown"
	causeQueue        = "taint-queue"
	causeNoController = "no-controller"
	causeOperator     = "operator"
	causeJobFailed    = "job-failed"
	causeNotReplaced  = "not-replaced"
	causeDaemon       = "daemon"
	causeOnePlace     = "all-in-one-place"
)

const outOfService = "once a machine is known to be off, taint its node " + corev1.TaintNodeOutOfService + "=nodeshutdown:NoExecute"

// obstacles reads off a workload's pods, as they stand, what keeps it from being whole. It gives each cause once.
func (o *observer) obstacles(s *service, settled bool) (causes []Cause) {
	if short := s.ready < s.before; short && s.keeper == nobody {
		return []Cause{{causeNoController, "it has no controller, so nothing makes it again", "run it from a Deployment, a StatefulSet or a Job", true}}
	} else if short && s.keeper == operator {
		return []Cause{{causeOperator, "its pods are replaced by the operator of " + s.Sets[0].Controller.Kind + ", which is not played", "see what that operator does with a pod on a failed node", false}}
	} else if failure, failed := o.jobFailure(s); failed {
		return []Cause{failure}
	}
	var more []int
	for _, r := range slices.SortedFunc(maps.Values(s.pods), func(a, b *replica) int { return cmp.Compare(a.Name, b.Name) }) {
		c, found := o.obstacle(r, settled)
		if i := slices.IndexFunc(causes, func(known Cause) bool { return known.Cause == c.Cause }); found && i >= 0 {
			more[i]++
		} else if found {
			causes, more = append(causes, c), append(more, 0)
		}
	}
	for i, count := range more {
		if count > 0 {
			causes[i].Message += fmt.Sprintf(" (and %d more like it)", count)
		}
	}
	switch {
	case len(causes) > 0 || s.ready >= s.before:
	case settled:
		causes = []Cause{{causeNotReplaced, "its controller makes no replacement that becomes ready; a StatefulSet waits for each earlier pod to be ready",
			"mend the pods that were not ready before, or use podManagementPolicy: Parallel", true}}
	default:
		causes = []Cause{{causeNotReplaced, "its controller has yet to replace a pod", "play for longer, with --for", false}}
	}
	return causes
}

func (o *observer) obstacle(r *replica, settled bool) (Cause, bool) {
	node, name := o.nodeOf(r), podName(r)
	switch {
	case !r.fresh && !r.counted, podutil.IsPodTerminal(r.Pod):
	case o.wait(r) != stock.Never:
		return countdown(name+" is still under a countdown", r, node.Spec.Taints), true
	case node == nil:
		if _, scheduled := podutil.GetPodCondition(&r.Status, corev1.PodScheduled); scheduled != nil && scheduled.Reason == corev1.PodReasonUnschedulable {
			return Cause{causeNoRoom, "no node fits " + name + ": " + scheduled.Message,
				"keep room for it on nodes that it may use, or loosen what the scheduler names", settled}, true
		}
	case !node.dark:
	case r.DeletionTimestamp != nil:
		if waitsForEnd(r.set.Set) {
			return Cause{causeTerminating, fmt.Sprintf("%s is evicted, and stays Terminating on %s; a %s makes no replacement until it has gone", name, node.Name, r.set.Controller.Kind),
				outOfService + ", or delete the Node", true}, true
		}
	case slices.ContainsFunc(node.Spec.Taints, isFailure):
		taint := node.Spec.Taints[slices.IndexFunc(node.Spec.Taints, isFailure)]
		return Cause{causeTolerates, fmt.Sprintf("%s tolerates %s for ever, so it stays on %s", name, taint.Key, node.Name),
			"give it tolerations that name the keys it needs, with tolerationSeconds for that one", true}, true
	case settled:
		return Cause{causeNotTainted, fmt.Sprintf("%s stays on %s, which node lifecycle does not taint with so many nodes down; by chance it may taint the first that it notices", name, node.Name),
			outOfService + "; or spread the nodes over more zones", true}, true
	default:
		return Cause{causeQueue, fmt.Sprintf("%s is on %s, which node lifecycle has yet to taint", name, node.Name), fasterQueue, false}, true
	}
	return Cause{}, false
}

// podName leaves out a generated one, which the real replacement would not have.
func podName(r *replica) string {
	switch {
	case r.GenerateName == "" || r.set.keeper() == statefulSet:
		return r.Name
	case r.fresh:
		return "a new pod"
	}
	return "one of its pods"
}

func waitsForEnd(s *Set) bool {
	policy := s.scale().PodReplacementPolicy
	return s.keeper() == statefulSet || s.keeper() == job && (s.scale().PodFailurePolicy != nil || policy != nil && *policy == batchv1.Failed)
}

const fasterQueue = "raise --node-eviction-rate, or mark the nodes out of service once they are known to be off"

func countdown(what string, r *replica, taints []corev1.Taint) Cause {
	grace := stock.GraceOf(r.Spec.Tolerations, taints...)
	taint := taints[slices.IndexFunc(taints, func(t corev1.Taint) bool { return stock.GraceOf(r.Spec.Tolerations, t) == grace })]
	return Cause{causeCountdown, fmt.Sprintf("%s: it tolerates %s for %ds", what, taint.Key, max(grace, 0)),
		"give it a shorter tolerationSeconds for that key; it then leaves at a shorter hiccup too", false}
}

func (o *observer) jobFailure(s *service) (Cause, bool) {
	for _, set := range o.play.sets {
		if s.keeper != job || s.ready >= s.before {
			break
		}
		if set.workload != s.Workload || set.keeper() != job {
			continue
		}
		stored, err := o.play.target.Client().BatchV1().Jobs(namespaceOf(set.Controller)).Get(context.Background(), set.name, metav1.GetOptions{})
		if err != nil {
			continue
		}
		for _, c := range stored.Status.Conditions {
			if (c.Type == batchv1.JobFailureTarget || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue {
				return Cause{causeJobFailed, "the Job fails, since each lost pod counts as a try: " + c.Message,
					"raise backoffLimit, or add a podFailurePolicy that ignores the condition DisruptionTarget", true}, true
			}
		}
	}
	return Cause{}, false
}

func (o *observer) loop(s *service) Cause {
	last, how := s.lastRelapse, "evicted"
	fix := "stop it from tolerating that node's NoSchedule taints, or give the node a NoSchedule taint that it does not tolerate"
	if podutil.IsPodTerminal(last.Pod) {
		how = "refused by the kubelet"
	}
	if last.set.Read != nil && last.set.Read.Templates[0].NodeName != "" {
		fix = "replace nodeName in its template with a nodeSelector"
	}
	return Cause{causeLoops, fmt.Sprintf("its replacements are lost in their turn, %d in this play; the last went to %s and was %s", s.relapses, last.Spec.NodeName, how), fix, true}
}

// explainWaits keeps what the return of the nodes is about to hide.
func (o *observer) explainWaits() {
	for _, s := range o.services {
		if s.ready >= s.before {
			continue
		}
		if s.keeper == daemonSet {
			s.waits = o.daemonCauses(s)
		} else {
			s.waits = o.obstacles(s, o.taintsAreDone())
		}
		for i := range s.waits {
			s.waits[i].Message = "until the return, " + s.waits[i].Message
		}
	}
}

// delays says where the time went, for a workload that is whole again.
func (o *observer) delays(s *service) []Cause {
	causes := s.waits
	if s.relapses > 0 {
		causes = append(causes, o.loop(s))
	}
	last := s.lastOriginal
	if len(s.waits) > 0 || last == nil {
		return causes
	}
	node := o.nodeOf(last)
	failedAt := node.failedAt()
	if failedAt > last.ended {
		return causes
	}
	var taints []corev1.Taint
	for _, seen := range node.history {
		if seen.From.From <= last.ended && last.ended <= seen.Until {
			taints = append(taints, seen.Taint)
		}
	}
	if stock.GraceOf(last.Spec.Tolerations, taints...).Wait() != stock.Never && last.ended-failedAt > time.Second {
		causes = append(causes, countdown(fmt.Sprintf("%s is tainted after %s, and %s then waits", node.Name, failedAt.Round(time.Second), podName(last)), last, taints))
	}
	if queued := failedAt - node.noticed; queued > shortRest {
		causes = append(causes, Cause{causeQueue, fmt.Sprintf("%s waits %s for its taint, behind the zone's other nodes", node.Name, queued.Round(time.Second)), fasterQueue, false})
	}
	return causes
}

func (o *observer) daemonCauses(s *service) []Cause {
	if last := s.lastOriginal; last != nil && !o.nodeOf(last).dark && !podutil.IsPodTerminal(last.Pod) {
		return []Cause{{causeDaemon, "its pod leaves " + last.Spec.NodeName + ", which runs on without it", "if that node still needs it, tolerate the taint with no limit", true}}
	}
	return []Cause{}
}

func allInOnePlace(replicas int) Cause {
	if replicas == 1 {
		return Cause{causeOnePlace, "it has only one replica ready", "run a second, elsewhere", false}
	}
	return Cause{causeOnePlace, "all of its replicas are down at once", "spread them over nodes and zones, with topologySpreadConstraints", false}
}
