package evictor

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

const (
	// stopGrace lets a delete that has been sent end, so that it is logged.
	stopGrace = 2 * time.Second
	// patience is how long the cache may be behind before that counts as an error.
	patience = 10 * time.Second
)

// eviction is a decision to delete one version of one pod.
type eviction struct {
	namespace, name, node string
	uid                   types.UID
	version               string
	generation            int64
	// anyVersion leaves the version out of the preconditions.
	anyVersion bool
	// revision is that of the node's taints.
	revision int
	// conflicted means that an earlier try found the pod changed.
	marked, conflicted bool
	deadline           deadline
	deleted            time.Time
}

func (c *Controller) evictionJob(t term, p *pod, now time.Time) job {
	if c.causeOf(p, now).claim != nil && !c.options.DryRun {
		return c.deviceEvictionJob(t, p, now)
	}
	check := p.node.check
	readsNode := check == nil || now.Sub(check.sent).Abs() >= checkLifetime
	cost := p.requestsToEvict()
	if readsNode {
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
			err := c.vouch(ctx, check, p, e.deadline)
			if err == nil {
				err = c.evict(ctx, t, p, e, check.sent)
			}
			c.settle(ctx, p, e, err)
		}
	}}
}

// requestsToEvict counts those that go to the pod itself.
func (p *pod) requestsToEvict() int {
	requests := 1
	if !p.marked {
		requests++
	}
	if p.overdue != nil && p.overdue.conflicts > 0 {
		requests++
	}
	return requests
}

func (c *Controller) claimPod(p *pod, now time.Time) eviction {
	if p.overdue == nil {
		p.overdue = &overdue{due: p.at}
	}
	c.countdowns.remove(p)
	c.retries.remove(p)
	c.dropReprieve(p)
	p.evicting, c.evictedLast = true, true
	c.evicting++
	d, _ := c.deadline(p, now)
	return eviction{
		namespace: p.namespace, name: p.name, uid: p.uid, version: p.version, generation: p.generation, marked: p.marked,
		node: p.node.name, revision: p.node.revision, deadline: d, conflicted: p.overdue.conflicts > 0,
	}
}

// evict marks the pod and deletes it. Each write is conditional on the version
// before it, so a pod that was edited or replaced meanwhile is left alone.
func (c *Controller) evict(ctx context.Context, t term, p *pod, e eviction, checked time.Time) error {
	if e.conflicted {
		if err := c.checkPod(ctx, p, &e); err != nil {
			return err
		}
	}
	if !e.marked {
		if err := c.mayEvict(t, p, e); err != nil {
			return err
		}
		version, err := c.api.markPod(ctx, e, c.now())
		if err != nil {
			return err
		}
		if c.outlived(checked, p) {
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
	if d, ok := c.deadline(p, now); !ok || d.at.After(now) || d.key != e.deadline.key || d.cause.uid != e.deadline.cause.uid {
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
		if seconds, asked := apierrors.SuggestsClientDelay(err); asked && seconds > 0 {
			p.overdue.retryAt = now.Add(min(time.Duration(seconds)*time.Second, longestRetry))
		}
		p.overdue.stale = stale
		// The news that a stale try waits for may have come while it was under way.
		if stale && (p.version != e.version || p.node.revision != e.revision || c.causeOf(p, now) != e.deadline.cause) {
			p.overdue.retryAt = time.Time{}
		}
		// The first conflict is most often a change of status, which a read shows to be harmless.
		if apierrors.IsConflict(err) {
			if p.overdue.conflicts++; !e.conflicted {
				p.overdue.retryAt = time.Time{}
			}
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
