package rehearsal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
)

// observer follows every pod and node. Its times count from the outage.
type observer struct {
	play                *play
	start               time.Time
	podWatch, nodeWatch watch.Interface
	// begun is set once it has the state before the outage.
	begun bool

	nodes    map[string]*nodeState
	pods     map[types.UID]*replica
	services []*service
	// serviceOf is indexed as the loader's sets are.
	serviceOf []*service
	// struck are the pods that the outage found on its nodes.
	struck []*replica
	// lastAct is when the last planned event came, and the others when a node's conditions and its taints last changed.
	lastAct, lastNotice, lastTaint time.Duration
}

type nodeState struct {
	*corev1.Node
	// read is nil for a node that was not read.
	read *manifest.Object
	// struck nodes are those of the outage. A dark one is silent or off.
	struck, dark bool
	// noticed is when node lifecycle took it for unreachable, or 0.
	noticed time.Duration
	history []Tainting
	pods    map[types.UID]*replica
}

// replica is one pod.
type replica struct {
	*corev1.Pod
	set     loadedSet
	service *service
	// fresh pods were made after the outage. Of the others, counted are those that were serving.
	fresh, counted bool
	serving        bool
	// ended is when it was deleted or finished, or stock.Never.
	ended time.Duration
}

// service is a workload's state.
type service struct {
	*Workload
	keeper keeper
	pods   map[types.UID]*replica

	ready, before, least int
	timeline             []Point
	lastChange           time.Duration
	// relapses counts the fresh pods that ended, and lateRelapses those since the last planned event.
	relapses, lateRelapses int
	lastRelapse            *replica
	// lastOriginal is the last to end of the pods that were serving.
	lastOriginal *replica
	// waits are why it was not whole when the nodes returned.
	waits []Cause
}

// observe takes in the cluster as it stands. The outage is due once the evictor has had time to start.
func observe(ctx context.Context, p *play) (o *observer, err error) {
	o = &observer{play: p, nodes: map[string]*nodeState{}, pods: map[types.UID]*replica{}}
	for name := range p.kubelets {
		o.nodes[name] = &nodeState{pods: map[types.UID]*replica{}}
	}
	for _, node := range p.Nodes {
		o.nodes[node.Name].read, o.nodes[node.Name].dark = node, node.Node.Ready.Status == corev1.ConditionUnknown
	}
	for _, name := range p.nodes() {
		o.nodes[name].struck = true
	}
	for _, set := range p.sets {
		if len(o.services) == 0 || o.services[len(o.services)-1].Workload != set.workload {
			o.services = append(o.services, &service{Workload: set.workload, keeper: set.keeper(), pods: map[types.UID]*replica{}})
		}
		o.serviceOf = append(o.serviceOf, o.services[len(o.services)-1])
	}
	core := p.target.Client().CoreV1()
	if o.nodeWatch, err = core.Nodes().Watch(ctx, metav1.ListOptions{}); err != nil {
		return nil, err
	}
	if o.podWatch, err = core.Pods(metav1.NamespaceAll).Watch(ctx, metav1.ListOptions{}); err != nil {
		return nil, err
	}
	const instant = time.Microsecond
	o.start = time.Now().Add(instant + evictorStart)
	err = o.follow(ctx, -evictorStart)
	for _, s := range o.services {
		s.before, s.least = s.ready, s.ready
	}
	for _, r := range o.pods {
		if node := o.nodeOf(r); node != nil && node.struck && r.ended == stock.Never {
			o.struck = append(o.struck, r)
		}
		r.counted = r.serving
	}
	o.begun = true
	return o, err
}

func (o *observer) stop() {
	o.podWatch.Stop()
	o.nodeWatch.Stop()
}

func (o *observer) now() time.Duration { return max(time.Since(o.start), 0) }

// nodeOf returns nil for a pod that has no node, or names one that does not exist.
func (o *observer) nodeOf(r *replica) *nodeState { return o.nodes[r.Spec.NodeName] }

// follow lets time pass until then.
func (o *observer) follow(ctx context.Context, until time.Duration) error {
	timer := time.NewTimer(time.Until(o.start.Add(until)))
	defer timer.Stop()
	progress := time.NewTicker(checkPeriod / 2)
	defer progress.Stop()
	for {
		var event watch.Event
		select {
		case event = <-o.nodeWatch.ResultChan():
		case event = <-o.podWatch.ResultChan():
		case <-progress.C:
			o.play.doing.Store(new(fmt.Sprintf("played %s of the outage; workloads short of replicas: %d", o.now().Round(time.Second), o.short())))
			continue
		case <-timer.C:
			return nil
		}
		switch object := event.Object.(type) {
		case *corev1.Node:
			o.nodeChanged(object)
		case *corev1.Pod:
			o.podChanged(ctx, object, event.Type == watch.Deleted)
		default:
			return errors.Join(errors.New("the rehearsal was cut short"), ctx.Err())
		}
	}
}

func (o *observer) short() (count int) {
	for _, s := range o.services {
		if s.ready < s.before {
			count++
		}
	}
	return count
}

func (o *observer) nodeChanged(node *corev1.Node) {
	n, now := o.nodes[node.Name], o.now()
	if n.Node != nil && !slices.EqualFunc(n.Status.Conditions, node.Status.Conditions, func(a, b corev1.NodeCondition) bool { return a.Status == b.Status }) {
		o.lastNotice = now
		o.play.pulse.stirUntil(time.Now())
	}
	// Passes bear on the queue of taints. They ask for each dead node's Lease, which can take so long that they queue a node again
	// that has been tainted since. It then uses up a turn, and all that shows of that is a new timeAdded.
	if n.Node != nil && !equality.Semantic.DeepEqual(n.Spec.Taints, node.Spec.Taints) {
		o.lastTaint = now
		o.play.pulse.stirUntil(time.Now().Add(o.play.slowestPace() + shortRest))
	}
	if n.Node = node; !n.struck {
		return
	}
	if n.noticed == 0 && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
	}) {
		n.noticed = now
	}
	same := func(a, b corev1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value }
	for i, seen := range n.history {
		if seen.Until == stock.Never && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return same(t, seen.Taint) }) {
			n.history[i].Until = now
		}
	}
	for _, taint := range node.Spec.Taints {
		if isNoExecute(taint) && !slices.ContainsFunc(n.history, func(seen Tainting) bool { return seen.Until == stock.Never && same(taint, seen.Taint) }) {
			n.history = append(n.history, Tainting{Taint: taint, Old: !o.begun, From: stock.At(now), Until: stock.Never})
		}
	}
}

func (o *observer) podChanged(ctx context.Context, pod *corev1.Pod, gone bool) {
	r := o.pods[pod.UID]
	if r == nil {
		set, _ := strconv.Atoi(pod.Labels[setLabel]) // Every pod is made from a template that has it.
		r = &replica{set: o.play.sets[set], service: o.serviceOf[set], fresh: o.begun, ended: stock.Never}
		o.pods[pod.UID], r.service.pods[pod.UID] = r, r
	}
	s, now := r.service, o.now()
	r.Pod, s.lastChange = pod, now
	node, finished := o.nodeOf(r), podutil.IsPodTerminal(pod)
	if node != nil {
		node.pods[pod.UID] = r
	}
	if r.ended == stock.Never && (gone || finished || pod.DeletionTimestamp != nil) {
		// A controller also deletes a replacement that it no longer needs, wherever that is. At the very instant of the outage or the return, the scheduler or the evictor may not have heard of it.
		if r.ended = now; r.fresh && now >= o.lastAct+time.Second/2 && node != nil && (finished || slices.ContainsFunc(node.Spec.Taints, isNoExecute)) {
			s.relapses, s.lateRelapses, s.lastRelapse = s.relapses+1, s.lateRelapses+1, r
		} else if r.counted {
			s.lastOriginal = r
		}
		// A loop would pile these up, and each makes the next sync slower. Nothing reads them.
		if finished && !gone && s.keeper == replicaSet {
			_ = o.play.target.Client().CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{})
		}
	}
	o.recount(r)
	if gone {
		delete(o.pods, pod.UID)
		if delete(s.pods, pod.UID); node != nil {
			delete(node.pods, pod.UID)
		}
	}
}

func (o *observer) setDark(nodes []string, dark bool) {
	o.play.stir()
	for _, name := range nodes {
		o.nodes[name].dark = dark
		o.play.pulse.set(name, !dark)
		for _, r := range o.nodes[name].pods {
			o.recount(r)
		}
	}
}

// recount takes a pod on a dark node for down at once, though the API calls it Ready until Kubernetes notices.
func (o *observer) recount(r *replica) {
	node, s := o.nodeOf(r), r.service
	serving := r.ended == stock.Never && node != nil && !node.dark && podutil.IsPodReady(r.Pod)
	if serving == r.serving {
		return
	}
	if r.serving = serving; serving {
		s.ready++
	} else {
		s.ready--
	}
	if !o.begun {
		return
	}
	point := Point{Seconds: o.now().Round(time.Millisecond).Seconds(), Ready: s.ready}
	if last := len(s.timeline) - 1; last >= 0 && s.timeline[last].Seconds == point.Seconds {
		s.timeline = s.timeline[:last]
	}
	s.timeline, s.least = append(s.timeline, point), min(s.least, s.ready)
}
