package evictor

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

const (
	// checkLifetime is how long one read of a node serves the evictions from it.
	checkLifetime = time.Second
	// maxCheckAge is how old that read may grow while a slow request marks the pod.
	maxCheckAge = 5 * time.Second
	// stopGrace lets a delete that has been sent end, so that it is logged.
	stopGrace = 2 * time.Second
	// patience is how long the cache may be behind before that counts as an error.
	patience = 10 * time.Second
)

// errStale means that the API holds something newer than what an eviction was decided on.
var errStale = errors.New("the cache is behind the API server")

// eviction is a decision to delete one version of one pod.
type eviction struct {
	namespace, name, node string
	uid                   types.UID
	version               string
	// revision is that of the node's taints.
	revision int
	marked   bool
	deadline deadline
	deleted  time.Time
}

// nodeCheck is a read of a node from the API. A delete can be made conditional
// on the pod but not on its node, so this is what shows that the taints still stand.
type nodeCheck struct {
	sent time.Time
	done chan struct{}
	// err and unproven are set under the lock, before done is closed.
	err error
	// unproven holds the keys of taints that may have been removed and added again
	// in versions that the watch has yet to bring. Without a stamp, they look the same.
	unproven []string
}

func (c *Controller) evictionJob(t term, p *pod, now time.Time) job {
	if c.causeOf(p, now).claim != nil && !c.options.DryRun {
		return c.deviceEvictionJob(t, p, now)
	}
	check := p.node.check
	readsNode := check == nil || now.Sub(check.sent).Abs() >= checkLifetime
	cost := 1
	if readsNode {
		cost++
	}
	if !p.marked {
		cost++
	}
	if c.options.DryRun {
		cost = 0
	}
	return job{cost: cost, claim: func() func(context.Context) {
		e := c.claimPod(p, now)
		if c.options.DryRun {
			return func(ctx context.Context) { c.settle(ctx, p, e, c.mayEvict(t, p, e)) }
		}
		if readsNode {
			check = &nodeCheck{sent: now, done: make(chan struct{})}
			p.node.check = check
		}
		return func(ctx context.Context) {
			if readsNode {
				c.checkNode(ctx, p.node, check)
			}
			<-check.done
			err := check.err
			if e.deadline.seconds > 0 && slices.Contains(check.unproven, e.deadline.key) {
				err = errStale
			}
			if err == nil {
				err = c.evict(ctx, t, p, e, check.sent)
			}
			c.settle(ctx, p, e, err)
		}
	}}
}

func (c *Controller) claimPod(p *pod, now time.Time) eviction {
	if p.overdue == nil {
		p.overdue = &overdue{due: p.at}
	}
	c.countdowns.remove(p)
	c.retries.remove(p)
	c.dropReprieve(p)
	p.evicting = true
	c.evicting++
	d, _ := c.deadline(p, now)
	return eviction{
		namespace: p.namespace, name: p.name, uid: p.uid, version: p.version, marked: p.marked,
		node: p.node.name, revision: p.node.revision, deadline: d,
	}
}

func (c *Controller) checkNode(ctx context.Context, n *node, check *nodeCheck) {
	defer close(check.done)
	live, err := c.api.getNode(ctx, n.name)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case apierrors.IsNotFound(err):
		check.err = errStale
	case err != nil:
		check.err = err
	default:
		check.compare(live, n, &c.clock)
	}
	// An API server whose storage is down keeps its watches open and tells the time.
	if c.clock.now().Sub(check.sent) >= LostAfter || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) {
		c.awaitAllNodes()
	}
	if check.err != nil && n.check == check {
		n.check = nil
	}
}

func (check *nodeCheck) compare(live *corev1.Node, cached *node, clock *clock) {
	taints := noExecuteTaints(live.Spec.Taints, check.sent, clock)
	if live.UID != cached.uid || !confirms(taints, cached.taints) || cached.hasFailureTaint() && isReady(live) != cached.ready {
		check.err = errStale
	} else if cached.mayHaveChanged(live.ResourceVersion, applierOf(live)) {
		for _, t := range taints {
			if t.stamp.IsZero() {
				check.unproven = append(check.unproven, t.key)
			}
		}
	}
}

// evict marks the pod and deletes it. Each write is conditional on the version
// before it, so a pod that was edited or replaced meanwhile is left alone.
func (c *Controller) evict(ctx context.Context, t term, p *pod, e eviction, checked time.Time) error {
	if !e.marked {
		if err := c.mayEvict(t, p, e); err != nil {
			return err
		}
		version, err := c.api.markPod(ctx, e, c.now())
		if err != nil {
			return err
		}
		if c.now().Sub(checked) > maxCheckAge {
			return errStale
		}
		e.version = version
	}
	if err := errors.Join(ctx.Err(), c.mayEvict(t, p, e)); err != nil {
		return err
	}
	deleting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		_ = sleep.For(deleting, stopGrace)
		cancel()
	})()
	return c.api.deletePod(deleting, e)
}

// mayEvict takes a last look, because the request before may have been slow.
func (c *Controller) mayEvict(t term, p *pod, e eviction) error {
	if !t.leading() {
		return errNotLeading
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.now()
	// If another taint decides by now, the read of the node may not vouch for that one.
	if d, ok := c.deadline(p, now); !ok || d.at.After(now) || d.key != e.deadline.key || d.cause.origin != e.deadline.cause.origin {
		return errStale
	}
	return nil
}

// settle records how a try ended, and hands the pod back to the queues.
func (c *Controller) settle(ctx context.Context, p *pod, e eviction, err error) {
	// A pod that is not found is one whose removal the watch is about to bring.
	stale := errors.Is(err, errStale) || apierrors.IsConflict(err) || apierrors.IsNotFound(err)

	c.mu.Lock()
	now := c.clock.now()
	late := now.Sub(p.overdue.due)
	p.evicting = false
	c.evicting--
	if err == nil {
		p.reported, p.finished = c.options.DryRun, p.finished || !c.options.DryRun
		e.deleted = now
		c.queueEvent(e)
	} else {
		p.overdue.again(now)
		p.overdue.stale = stale
		if check := p.node.check; stale && check != nil && slices.Contains(check.unproven, e.deadline.key) {
			p.node.check = nil // the watch may have caught up by the next try
		}
		// The news that a stale try waits for may have come while it was under way.
		if stale && (p.version != e.version || p.node.revision != e.revision || c.causeOf(p, now) != e.deadline.cause) {
			p.overdue.retryAt = time.Time{}
		}
		p.overdue.tried = new(e.deadline.cause)
	}
	ordinary := stale && now.Sub(p.overdue.since) < patience
	c.schedule(p, now)
	c.mu.Unlock()

	about := []any{"pod", e.namespace + "/" + e.name, "uid", e.uid, "node", e.node, "reason", e.deadline.reason()}
	switch {
	case ordinary:
		c.log.Debug("Eviction put off", append(about, "error", err)...)
	case err != nil:
		c.report(ctx, Evicting, err, about...)
	case c.options.DryRun:
		c.log.Info("Would evict pod", append(about, "deadline", e.deadline.at.UTC())...)
	default:
		c.options.Evicted(late)
		c.log.Info("Evicted pod", append(about, "deadline", e.deadline.at.UTC(), "lateSeconds", late.Seconds())...)
	}
}
