package mutants

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// evictDue evicts the pods whose time has come, and returns when to look again.
func (c *controller) evictDue(ctx context.Context) time.Time {
	next := never
	for _, p := range c.pods {
		if terminating := p.DeletionTimestamp != nil && p.gone.IsZero(); p.settled || p.outdated || terminating {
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
		if at := later(p.deadline, p.nextTry); !p.settled && !p.outdated && at.Before(next) {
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
		switch err := c.evict(ctx, victim); {
		case err == nil, apierrors.IsNotFound(err):
		case errors.Is(err, errOutdated), apierrors.IsConflict(err), c.ignoresServerErrors && apierrors.IsInternalError(err):
			p.settled, p.outdated = false, true
		default:
			p.settled = false
		}
	}
	if p.settled || p.outdated {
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

var errOutdated = errors.New("the node has changed")

// evict reads the node afresh, and makes each write depend on the version of the pod before it.
func (c *controller) evict(ctx context.Context, p *pod) error {
	if name := p.Spec.NodeName; name != "" && !c.trustsNodes {
		node, err := c.client.Nodes().Get(ctx, name, metav1.GetOptions{})
		failed := err != nil && !apierrors.IsNotFound(err)
		if failed && !c.ignoresFailedReads {
			return err
		}
		if !failed && node.ResourceVersion != c.versions[name] {
			return errOutdated
		}
	}
	send := func(r *rest.Request) rest.Result {
		return r.Namespace(p.Namespace).Resource("pods").Name(p.Name).MaxRetries(c.resends).Do(ctx)
	}
	api, latest := c.client.RESTClient(), p.Pod
	if !c.skipCondition {
		lock := fmt.Sprintf(`,"resourceVersion":%q`, p.ResourceVersion)
		if c.trustsPods {
			lock = ""
		}
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q%s},"status":{"conditions":[{"type":"DisruptionTarget","status":"True","reason":"DeletionByTaintManager"}]}}`, p.UID, lock)
		latest = &corev1.Pod{}
		sent := time.Now()
		if err := send(api.Patch(types.StrategicMergePatchType).SubResource("status").Body(patch)).Into(latest); err != nil {
			return err
		}
		if time.Since(sent) > 0 && !c.trustsOldRead {
			return errOutdated // The mark comes back by the watch, and the node is then read again.
		}
	}
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &p.UID, ResourceVersion: &latest.ResourceVersion}}
	if c.unconditional {
		options.Preconditions = nil
	}
	if err := c.remove(ctx, c, p.Pod, *options); err != nil || !c.clearsTaints {
		return err
	}
	_, err := c.client.Nodes().Patch(ctx, p.Spec.NodeName, types.MergePatchType, []byte(`{"spec":{"taints":null}}`), metav1.PatchOptions{})
	return err
}

func plainDelete(ctx context.Context, c *controller, p *corev1.Pod, options metav1.DeleteOptions) error {
	return c.client.RESTClient().Delete().Namespace(p.Namespace).Resource("pods").Name(p.Name).Body(&options).MaxRetries(c.resends).Do(ctx).Error()
}

func marked(p *corev1.Pod) bool {
	return slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget })
}
