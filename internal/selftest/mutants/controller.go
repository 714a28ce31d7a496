package mutants

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// controller keeps all its state on one goroutine.
type controller struct {
	seams
	client *typedcorev1.CoreV1Client
	nodes  map[string][]taint
	// versions has each node's resourceVersion.
	versions map[string]string
	// pods has each pod that exists or still has a deadline.
	pods map[types.UID]*pod
	// named has the latest pod of each name, even one that is gone.
	named map[cache.ObjectName]*pod
}

type taint struct {
	corev1.Taint
	node string
	seen time.Time
	// listed means that it was there when the controller started.
	listed bool
	// since is when the first of a node's failure taints began, if this one took its place.
	since time.Time
}

func (t taint) same(other taint) bool {
	return t.MatchTaint(&other.Taint) && t.Value == other.Value && t.TimeAdded.Equal(other.TimeAdded)
}

func (t taint) start() time.Time {
	if t.TimeAdded != nil && t.TimeAdded.Time.Before(t.seen) {
		return t.TimeAdded.Time
	}
	return t.seen
}

func (t taint) marksFailure() bool {
	return t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable
}

// startFor goes on with the countdown of the other failure taint, if the pod had one.
func (t taint) startFor(p *pod) time.Time {
	other := corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: t.Effect}
	if t.Key == other.Key {
		other.Key = corev1.TaintNodeUnreachable
	}
	if t.since.IsZero() || slices.ContainsFunc(p.Spec.Tolerations, func(own corev1.Toleration) bool { return own.TolerationSeconds == nil && matches(own, other) }) {
		return later(t.start(), p.bound)
	}
	return later(t.since, p.bound)
}

type pod struct {
	*corev1.Pod
	bound, deadline time.Time
	gone            time.Time
	// settled means that the controller has evicted it.
	settled bool
	// outdated means that the API holds something newer, so the controller waits to hear of it.
	outdated     bool
	failures     int
	failingSince time.Time
	nextTry      time.Time
	// overlooked and inherited are for faults that need a memory.
	overlooked     bool
	inherited      *time.Time
	hadOwnDeadline bool
}

func run(ctx context.Context, config *rest.Config, s seams) error {
	config = rest.CopyConfig(config)
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	client, err := typedcorev1.NewForConfig(config)
	if err != nil {
		return err
	}
	c := &controller{seams: s, client: client, nodes: map[string][]taint{}, versions: map[string]string{}, pods: map[types.UID]*pod{}, named: map[cache.ObjectName]*pod{}}

	var informers sync.WaitGroup
	defer informers.Wait()
	nodes, pods, bell := &inbox[*corev1.Node]{}, &inbox[*corev1.Pod]{}, make(chan struct{}, 1)
	settle()
	informers.Go(func() { nodes.fill(ctx, c, "nodes", &corev1.Node{}, bell) })
	informers.Go(func() { pods.fill(ctx, c, "pods", &corev1.Pod{}, bell) })

	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-bell:
		case <-alarm.C:
		}
		settle()
		for _, how := range nodes.take() {
			c.nodeChanged(how)
		}
		for _, how := range pods.take() {
			c.podChanged(how)
		}
		alarm.Reset(min(time.Until(c.evictDue(ctx)), 24*time.Hour))
	}
}

func (c *controller) nodeChanged(how sighting[*corev1.Node]) {
	node := how.object
	var current []taint
	for _, t := range node.Spec.Taints {
		if c.evicts(t) && !c.skips(node) {
			current = append(current, taint{Taint: t, node: node.Name, seen: time.Now(), listed: how.listed})
		}
	}
	c.nodes[node.Name] = c.remember(c.nodes[node.Name], current)
	if c.versions[node.Name] = node.ResourceVersion; how.deleted {
		delete(c.nodes, node.Name)
		delete(c.versions, node.Name)
	}
	for _, p := range c.pods {
		if p.Spec.NodeName == node.Name && p.gone.IsZero() {
			c.reconsider(p, nodeUpdated)
		}
	}
}

func (c *controller) podChanged(how sighting[*corev1.Pod]) {
	object := how.object
	p, what := c.pods[object.UID], podUpdated
	switch {
	case p == nil:
		p, what = &pod{Pod: object, deadline: never}, podAdded
		if how.listed {
			what, p.settled = podListed, c.skipsMarked && marked(object)
		}
		name := cache.MetaObjectToName(object)
		if predecessor := c.named[name]; predecessor != nil {
			if predecessor.gone.IsZero() { // A new list shows a replacement as an update.
				predecessor.gone = time.Now()
				c.reconsider(predecessor, podDeleted)
			}
			c.succeed(p, predecessor)
		}
		c.pods[object.UID], c.named[name] = p, p
	case how.deleted:
		what = podDeleted
	case p.Spec.NodeName != object.Spec.NodeName:
		what = podBound
	}
	if p.Pod = object; p.bound.IsZero() && object.Spec.NodeName != "" {
		p.bound = bindingTime(object)
	}
	if how.deleted {
		p.gone = time.Now()
	}
	c.reconsider(p, what)
}

func bindingTime(p *corev1.Pod) time.Time {
	for _, condition := range p.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionTrue {
			return condition.LastTransitionTime.Time
		}
	}
	return p.CreationTimestamp.Time
}

func (c *controller) reconsider(p *pod, what event) {
	r := revision{event: what, pod: p, held: p.deadline, fresh: never}
	if taints := c.taintsOn(c.nodes, p.Spec.NodeName); len(taints) > 0 && p.gone.IsZero() {
		deadlines := make([]time.Time, len(taints))
		for i, t := range taints {
			deadlines[i] = c.deadline(t, p)
		}
		r.fresh, r.tainted = c.combine(deadlines), true
	}
	p.deadline, p.outdated = c.revise(r), false
	if !p.gone.IsZero() && p.deadline.Equal(never) {
		// Its last deadline stays readable through c.named.
		p.deadline = r.held
		delete(c.pods, p.UID)
	}
}

func (c *controller) deadline(t taint, p *pod) time.Time {
	var matching []corev1.Toleration
	for _, toleration := range p.Spec.Tolerations {
		if c.matches(toleration, t.Taint) {
			matching = append(matching, toleration)
		}
	}
	if len(matching) == 0 {
		return atOnce
	}
	seconds := c.grace(matching)
	if seconds == nil {
		return never
	}
	return c.start(t, p).Add(c.duration(*seconds))
}
