package evictor

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// reprieve is the taking of our DisruptionTarget off a pod that is no longer due.
// Left on, it would make Jobs and autoscalers treat the pod as going.
type reprieve struct {
	ticket
	failure
	pod     *pod
	sending bool
	// settled is a version of the pod that needs no further try.
	settled string
}

func (c *Controller) scheduleReprieve(p *pod, due bool, now time.Time) {
	wanted := p.markIsOurs && !due && !p.finished && !c.options.DryRun
	if p.reprieve == nil {
		if !wanted {
			return
		}
		p.reprieve = &reprieve{pod: p}
	}
	switch r := p.reprieve; {
	case !wanted || r.sending || r.settled == p.version:
		c.reprieves.remove(r)
	case !c.reprieves.holds(r):
		c.reprieves.put(r, later(r.retryAt, now))
		c.nudge()
	}
}

func (c *Controller) dropReprieve(p *pod) {
	if p.reprieve != nil {
		c.reprieves.remove(p.reprieve)
	}
}

func (c *Controller) reprieveJob(t term, r *reprieve) job {
	return job{cost: 1, claim: func() func(context.Context) {
		c.reprieves.remove(r)
		r.sending = true
		p, version := r.pod, r.pod.version
		return func(ctx context.Context) {
			err := errNotLeading
			if t.leading() {
				err = c.api.unmarkPod(ctx, p.namespace, p.name, p.uid, version)
			}
			outdated := apierrors.IsConflict(err) || apierrors.IsNotFound(err)

			c.mu.Lock()
			now := c.clock.now()
			if r.sending = false; err == nil || outdated {
				r.settled, r.failure = version, failure{}
			} else {
				r.again(now)
			}
			c.schedule(p, now)
			c.mu.Unlock()

			if about := []any{"pod", p.namespace + "/" + p.name, "uid", p.uid}; err == nil {
				c.log.Info("Reprieved pod", about...)
			} else if !outdated {
				c.report(ctx, Reprieving, err, about...)
			}
		}
	}}
}
