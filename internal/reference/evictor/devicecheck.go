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
				err = errStale
			}
			if err == nil {
				err = c.evict(ctx, t, p, e, now)
			}
			c.settle(ctx, p, e, err)
		}
	}}
}

// contradicted reports whether a read shows that the pod has lost the devices, or that their taints have changed.
func (c *Controller) contradicted(ctx context.Context, why cause, pod types.UID) (bool, error) {
	claimed, claimErr := read[*resourcev1.ResourceClaim](ctx, c.api, claimsResource, why.claim.name.Namespace, why.claim.name.Name)
	if apierrors.IsNotFound(claimErr) || claimErr == nil && !why.claim.stillHeld(claimOf(claimed), pod) {
		return true, nil
	}
	source, err := read[taintSource](ctx, c.api, why.resource, "", why.name)
	if apierrors.IsNotFound(err) || err == nil && (source.GetUID() != why.uid || source.GetGeneration() != why.generation) {
		return true, nil
	}
	return false, cmp.Or(claimErr, err)
}

func (held *claim) stillHeld(live *claim, pod types.UID) bool {
	return live != nil && live.uid == held.uid && slices.Contains(live.reserved, pod) && reflect.DeepEqual(live.devices, held.devices)
}
