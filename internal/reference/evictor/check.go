package evictor

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// checkLifetime is how long one read of a node serves the evictions from it.
	checkLifetime = time.Second
	// maxCheckAge is how old that read may grow while a slow request marks the pod.
	maxCheckAge = 5 * time.Second
	// maxSlowMarks is how often that may be so. The next try finds the pod marked, unless something takes marks off.
	maxSlowMarks = 3
	// proofPatience is how long an eviction waits to learn whether a taint with a new stamp or value is a new taint.
	// The cache has been listed anew by then, so only one that changes faster than it can be read is left.
	proofPatience = 2 * watchLifetime
	// maxConflicts is how often a pod may change under its eviction in ways that do not matter. Then only its UID is a precondition.
	maxConflicts = 3
)

// errStale means that the API holds something newer than what an eviction was decided on.
var errStale = errors.New("the cache is behind the API server")

// nodeCheck is a read of a node from the API. A delete can be made conditional
// on the pod but not on its node, so this is what shows that a taint still stands.
type nodeCheck struct {
	sent time.Time
	done chan struct{}
	// The rest is set under the lock, before done is closed.
	err error
	// standing holds the cached taints that are there, as they are now, and a failure taint that has taken a cached one's
	// place. Those with a key in renewed may have been removed and added again, in versions that the watch has yet to bring.
	standing []taint
	renewed  []string
	gone     bool
}

func (c *Controller) checkNode(ctx context.Context, n *node, check *nodeCheck) {
	defer close(check.done)
	live, err := read[*corev1.Node](ctx, c.api, "nodes", "", n.name)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		check.compare(live, n)
	} else if check.gone = apierrors.IsNotFound(err); !check.gone {
		check.err = err
		n.renewWaits()
	}
	// An API server whose storage is down keeps its watches open and tells the time.
	if c.clock.now().Sub(check.sent) >= heartbeatTimeout || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) {
		c.regained()
		c.serverBack = c.clock.now()
	}
}

func (check *nodeCheck) compare(live *corev1.Node, cached *node) {
	for _, t := range noExecuteTaints(live.Spec.Taints, check.sent) {
		if old := counterpart(t.key, cached.taints); live.UID == cached.uid && old != nil && (!marksFailure(t.key) || !isReady(live)) {
			if check.standing = append(check.standing, t); t.renews(old) {
				check.renewed = append(check.renewed, t.key)
			}
		}
	}
}

// counterpart returns the taint with that key, or else the one that shares its countdown, or nil.
func counterpart(key string, taints []taint) *taint {
	if same := taintOf(taints, key); same != nil || !marksFailure(key) {
		return same
	}
	return failureTaint(taints)
}

// vouch returns an error unless the read bears the eviction out, or has been waited for long enough.
func (c *Controller) vouch(ctx context.Context, check *nodeCheck, p *pod, d deadline) error {
	<-check.done
	err := c.outwait(ctx, p, check.err)
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.now()
	if check.err == nil && !check.bearsOut(p, d, now) {
		err, c.nodeLink.behind = errStale, true
		p.overdue.refuted = counterpart(d.key, check.standing) == nil
	}
	if err == nil {
		c.awaitReport(p.node, now)
	} else if p.node.check == check {
		p.node.check = nil // the next try may fare better
	}
	return err
}

func (check *nodeCheck) bearsOut(p *pod, d deadline, now time.Time) bool {
	live := counterpart(d.key, check.standing)
	if live == nil {
		return check.gone && p.orphaned != nil
	}
	if live.key == d.key && live.value == d.value && (d.seconds == 0 || !slices.Contains(check.renewed, d.key)) {
		return true
	}
	// A failure taint's new stamp or key is no sign that the node has been back.
	asNow, ends := nodeLimit(p.tolerations, live.form).from(d.start, live.form)
	return ends && !asNow.at.After(now) && (marksFailure(d.key) || now.Sub(p.overdue.due) >= proofPatience)
}

// outlived reports whether marking the pod took so long that the reads before it must be made again.
func (c *Controller) outlived(checked time.Time, p *pod) bool {
	if c.now().Sub(checked) <= maxCheckAge {
		return false
	}
	p.overdue.slowMarks++
	return p.overdue.slowMarks <= maxSlowMarks
}

// checkPod is for a try after a conflict. It moves the eviction on to the pod's present version, if the deadline holds for that too.
func (c *Controller) checkPod(ctx context.Context, p *pod, e *eviction) error {
	live, err := read[*corev1.Pod](ctx, c.api, "pods", e.namespace, e.name)
	if apierrors.IsNotFound(err) {
		return err
	} else if err != nil {
		c.report(ctx, Evicting, err, "pod", e.namespace+"/"+e.name)
		return nil // The cached version is safe to try, since the writes are conditional on it.
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if live.UID != p.uid || live.DeletionTimestamp != nil || !sameTolerations(live.Spec.Tolerations, p.tolerations) {
		p.overdue.conflicts, c.podLink.behind = 1, true
		return errStale
	}
	e.version, e.generation, e.marked = live.ResourceVersion, live.Generation, trueCondition(live, corev1.DisruptionTarget) != nil
	e.anyVersion = p.overdue.conflicts > maxConflicts
	return nil
}
