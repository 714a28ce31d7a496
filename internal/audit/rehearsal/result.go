package rehearsal

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/node/topology"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
)

// Result is what came of an outage. Its times count from the outage's start.
type Result struct {
	// Version is the release of Kubernetes that played it.
	Version string
	// Played is for how long. Unless Settled, there was more to come.
	Played  time.Duration
	Settled bool
	// Recoveries are those of the workloads that lost a replica, the worst first. Unharmed counts the others.
	Recoveries []Recovery
	Unharmed   int
	Pods       []PodFate
	// Queue is the most time between the first and the last taint of a zone's lost nodes.
	Queue time.Duration
}

// Outcome is how a workload ends up.
type Outcome string

// The outcomes, from the worst.
const (
	Never Outcome = "never"
	// Unknown depends on something that is not played, or comes after the play's end.
	Unknown  Outcome = "unknown"
	Recovers Outcome = "recovers"
	// WithNode is a DaemonSet's, whose pods are missed only by their own nodes.
	WithNode Outcome = "with-node"
)

var outcomes = []Outcome{Never, Unknown, Recovers, WithNode}

// Recovery is one workload's story.
type Recovery struct {
	Workload manifest.Ref `json:"workload"`
	Outcome  Outcome      `json:"outcome"`
	// Replicas is how many were ready before. It is whole once as many are ready again, and stay so.
	Replicas          int      `json:"replicas"`
	LeastReady        int      `json:"leastReady"`
	WholeAfterSeconds *float64 `json:"wholeAfterSeconds"`
	// Ready has a point for each change.
	Ready   []Point  `json:"ready"`
	Causes  []Cause  `json:"causes"`
	Caveats []string `json:"caveats,omitempty"`
}

// Point is how many replicas are ready from a time on.
type Point struct {
	Seconds float64 `json:"seconds"`
	Ready   int     `json:"ready"`
}

// PodFate is that of a pod that was on one of the outage's nodes.
type PodFate struct {
	Ref  manifest.Ref
	Node string
	// Read is nil for a pod that its controller made before the outage.
	Read        *Pod
	Tolerations []corev1.Toleration
	// Ended is when it was deleted or Killed in this play, or stock.Never. Window is when that could be in another.
	Ended  time.Duration
	Window stock.Span
	// Killed pods were ended by a kubelet that shut down.
	Killed bool
	// Taints are the NoExecute taints that its node had at any time.
	Taints []Tainting
}

// Tainting is a taint's time on a node.
type Tainting struct {
	corev1.Taint
	// Old taints were there before the outage. For the others, From is when they could come.
	Old   bool
	From  stock.Span
	Until time.Duration
}

func (o *observer) result() *Result {
	r := &Result{Version: o.play.target.Info().KubernetesVersion, Played: o.now(), Settled: o.settled(stock.Never), Recoveries: []Recovery{}}
	atRest := o.settled(o.lastAct + o.play.Longest)
	for _, s := range o.services {
		if recovery, harmed := o.recovery(s, atRest); harmed {
			r.Recoveries = append(r.Recoveries, recovery)
		} else if s.keeper != kubeletItself && s.before > 0 {
			r.Unharmed++
		}
	}
	slices.SortFunc(r.Recoveries, Recovery.compare)
	var windows map[string]stock.Span
	windows, r.Queue = o.taintWindows()
	for _, pod := range o.struck {
		r.Pods = append(r.Pods, o.fateOf(pod, windows))
	}
	return r
}

// compare puts the worst first: by outcome, then one that has no replica left, then the longest wait, then the deepest dip.
func (r Recovery) compare(other Recovery) int {
	wait := func(r Recovery) int { return int(*cmp.Or(r.WholeAfterSeconds, new(0.0))) }
	return cmp.Or(
		slices.Index(outcomes, r.Outcome)-slices.Index(outcomes, other.Outcome), min(r.LeastReady, 1)-min(other.LeastReady, 1),
		wait(other)-wait(r), r.LeastReady*other.Replicas-other.LeastReady*r.Replicas, r.Workload.Compare(other.Workload))
}

func (o *observer) recovery(s *service, settled bool) (r Recovery, harmed bool) {
	if s.keeper == kubeletItself || s.before == 0 {
		return r, false
	}
	r = Recovery{Workload: s.Ref, Replicas: s.before, LeastReady: s.least, Ready: s.timeline, Causes: []Cause{}}
	if len(r.Ready) == 0 || r.Ready[0].Seconds > 0 {
		r.Ready = slices.Insert(r.Ready, 0, Point{0, s.before})
	}
	whole, obstacles := s.ready >= s.before, o.obstacles(s, settled)
	final := func(c Cause) bool { return c.final }
	switch counting := slices.IndexFunc(obstacles, func(c Cause) bool { return c.Cause == causeCountdown }); {
	case o.loops(s):
		r.Outcome, r.Causes = Never, []Cause{o.loop(s)}
	case whole && counting >= 0:
		r.Outcome, r.Causes = Unknown, obstacles[counting:counting+1]
	case whole && s.least == s.before:
		return r, false
	case whole:
		last := len(r.Ready) - 1
		for last > 0 && r.Ready[last-1].Ready >= s.before {
			last--
		}
		r.Outcome, r.WholeAfterSeconds = Recovers, &r.Ready[last].Seconds
		if r.Causes = append(r.Causes, o.delays(s)...); s.keeper == daemonSet {
			r.Outcome = WithNode
		}
	case s.keeper == daemonSet:
		r.Outcome, r.Causes = WithNode, o.daemonCauses(s)
	case slices.ContainsFunc(obstacles, final):
		r.Outcome, r.Causes = Never, obstacles
	default:
		r.Outcome, r.Causes = Unknown, obstacles
	}
	if s.least == 0 && s.keeper >= replicaSet && s.keeper != daemonSet {
		r.Causes = append(r.Causes, allInOnePlace(s.before))
	}
	r.Caveats = o.caveatsOf(s, r.Causes)
	return r, true
}

// heartbeatPeriod is a real kubelet's.
const heartbeatPeriod = 10 * time.Second

// taintWindows says when each lost node could be tainted. A play shows one time, but that depends on where the outage falls
// among the heartbeats and node lifecycle's passes, and on the order in which it takes a zone's nodes, which is a Go map's.
func (o *observer) taintWindows() (windows map[string]stock.Span, queue time.Duration) {
	settings, zones := o.play.settings, map[string][]*nodeState{}
	for _, name := range o.play.Lost {
		if node := o.nodes[name]; node.read.Node.Ready.Status != corev1.ConditionUnknown {
			zones[topology.GetZoneKey(node.Node)] = append(zones[topology.GetZoneKey(node.Node)], node)
		}
	}
	windows = map[string]stock.Span{}
	for _, nodes := range zones {
		first, last, noticed, all := stock.Never, time.Duration(0), stock.Never, true
		for _, node := range nodes {
			if at := node.failedAt(); at != stock.Never {
				first, last, noticed = min(first, at), max(last, at), min(noticed, node.noticed)
			} else {
				all = false
			}
		}
		if first == stock.Never {
			continue
		}
		window := stock.Span{From: max(settings.GracePeriod-heartbeatPeriod, 0), To: stock.Never}
		if all {
			window.To = max(last, settings.GracePeriod+settings.MonitorPeriod+(last-noticed).Truncate(time.Second))
		}
		for _, node := range nodes {
			windows[node.Name] = window
		}
		queue = max(queue, last-first)
	}
	return windows, queue
}

// failedAt is when the outage first earned the node a failure taint, or stock.Never.
func (n *nodeState) failedAt() time.Duration {
	for _, seen := range n.history {
		if !seen.Old && isFailure(seen.Taint) {
			return seen.From.From
		}
	}
	return stock.Never
}

func (o *observer) fateOf(r *replica, windows map[string]stock.Span) PodFate {
	node := o.nodeOf(r)
	fate := PodFate{
		Ref: refOf(r.Pod), Node: node.Name, Read: o.play.originals[r.UID], Tolerations: r.Spec.Tolerations,
		Ended: r.ended, Window: stock.At(r.ended), Taints: slices.Clone(node.history),
	}
	if fate.Read != nil {
		fate.Ref, fate.Tolerations = fate.Read.Ref, fate.Read.Tolerations
	}
	if _, disrupted := podutil.GetPodCondition(&r.Status, corev1.DisruptionTarget); disrupted != nil {
		fate.Killed = disrupted.Reason == corev1.PodReasonTerminationByKubelet
	}
	window, lost := windows[node.Name]
	failedAt, earlier := node.failedAt(), []corev1.Taint(nil)
	if !lost || failedAt == stock.Never {
		return fate
	}
	for i, seen := range fate.Taints {
		if seen.Old || !isFailure(seen.Taint) {
			earlier = append(earlier, seen.Taint)
		} else {
			fate.Taints[i].From = window
		}
	}
	if r.ended != stock.Never && r.ended >= failedAt && stock.GraceOf(fate.Tolerations, earlier...).Wait() == stock.Never {
		if fate.Window = window.Plus(r.ended - failedAt); o.play.ReturnAfter > 0 && fate.Window.To > o.play.ReturnAfter {
			fate.Window.To = stock.Never
		}
	}
	return fate
}
