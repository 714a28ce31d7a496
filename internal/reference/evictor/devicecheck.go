package evictor

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// taintSource is a ResourceSlice or a DeviceTaintRule.
type taintSource interface {
	runtime.Object
	metav1.Object
}

// deviceEvictionJob reads afresh what the deadline rests on. A delete can be made conditional on neither object.
func (c *Controller) deviceEvictionJob(t term, p *pod, now time.Time) job {
	const reads = 2
	return job{cost: reads + p.requestsToEvict(), claim: func() func(context.Context) {
		e := c.claimPod(p, now)
		return func(ctx context.Context) {
			stale, unread := c.contradicted(ctx, e.deadline.cause, e.uid)
			err := c.outwait(ctx, p, unread)
			if stale {
				c.mu.Lock()
				err, p.overdue.refuted = errStale, true
				c.mu.Unlock()
			}
			if err == nil {
				err = c.evict(ctx, t, p, e, now)
			}
			c.settle(ctx, p, e, err)
		}
	}}
}

// contradicted reports whether a read shows that the pod has lost the devices, or is no longer due for their taints.
func (c *Controller) contradicted(ctx context.Context, why cause, pod types.UID) (bool, error) {
	claimed, claimErr := read[*resourcev1.ResourceClaim](ctx, c.api, claimsResource, why.claim.name.Namespace, why.claim.name.Name)
	if apierrors.IsNotFound(claimErr) || claimErr == nil && !why.claim.stillHeld(claimOf(claimed), pod) {
		return true, nil
	}
	source, err := read[taintSource](ctx, c.api, why.resource, "", why.name)
	if apierrors.IsNotFound(err) || err == nil && !c.stillDue(source, why) {
		return true, nil
	}
	return false, cmp.Or(claimErr, err)
}

// stillDue applies the rule to a source that has changed, since the watch may never catch up with one that changes often.
func (c *Controller) stillDue(source taintSource, why cause) bool {
	if source.GetUID() == why.uid && source.GetGeneration() == why.generation {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.now()
	return slices.ContainsFunc(why.claim.devices, func(device heldDevice) bool {
		d, found := device.deadlineOf(evicting(device.taintsFrom(source), now, &c.clock))
		return found && !d.at.After(now)
	})
}

func (device heldDevice) taintsFrom(source taintSource) []resourcev1.DeviceTaint {
	switch s := source.(type) {
	case *resourcev1.DeviceTaintRule:
		if (&rule{selector: s.Spec.DeviceSelector}).selects(device) {
			return []resourcev1.DeviceTaint{s.Spec.Taint}
		}
	case *resourcev1.ResourceSlice:
		for _, published := range s.Spec.Devices {
			if published.Name == device.name && (poolID{s.Spec.Driver, s.Spec.Pool.Name}) == device.pool {
				return published.Taints
			}
		}
	}
	return nil
}

func (held *claim) stillHeld(live *claim, pod types.UID) bool {
	return live != nil && live.uid == held.uid && slices.Contains(live.reserved, pod) && reflect.DeepEqual(live.devices, held.devices)
}
