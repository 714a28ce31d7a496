package mutants

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// evictDue evicts the pods whose time has come, and returns when to look again.
func (c *controller) evictDue(ctx context.Context) time.Time {
	next := never
	for _, p := range c.pods {
		if terminating := p.DeletionTimestamp != nil && p.gone.IsZero(); p.settled || terminating {
			continue
		}
		if !p.deadline.After(time.Now()) && !p.nextTry.After(time.Now()) {
			if c.try(ctx, p); c.freezes && p.settled {
				<-ctx.Done()
				return never
			}
		}
		if p.deadline.After(time.Now()) {
			p.failures, p.nextTry = 0, time.Time{}
		}
		if at := later(p.deadline, p.nextTry); !p.settled && at.Before(next) {
			next = at
		}
	}
	return next
}

func (c *controller) try(ctx context.Context, p *pod) {
	now := time.Now()
	if c.lag > 0 && p.nextTry.IsZero() {
		p.nextTry = now.Add(c.lag)
		return
	}
	p.settled = true
	for _, victim := range c.victims(c, p) {
		if err := c.evict(ctx, victim); err != nil && !apierrors.IsNotFound(err) {
			p.settled = false
		}
	}
	if p.settled {
		return
	}
	if p.failures++; p.failures == 1 {
		p.failingSince = now
	}
	p.nextTry = now.Add(max(100*time.Millisecond, now.Sub(p.failingSince)/2))
	if p.failures == c.attempts {
		p.nextTry = never
	}
}

func (c *controller) evict(ctx context.Context, p *pod) error {
	pods := c.client.Pods(p.Namespace)
	if !c.skipCondition {
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"conditions":[{"type":"DisruptionTarget","status":"True","reason":"DeletionByTaintManager"}]}}`, p.UID)
		if _, err := pods.Patch(ctx, p.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status"); err != nil {
			return err
		}
	}
	if err := pods.Delete(ctx, p.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &p.UID}}); err != nil || !c.clearsTaints {
		return err
	}
	_, err := c.client.Nodes().Patch(ctx, p.Spec.NodeName, types.MergePatchType, []byte(`{"spec":{"taints":null}}`), metav1.PatchOptions{})
	return err
}
