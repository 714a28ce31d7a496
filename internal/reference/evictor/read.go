package evictor

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// readPatience is how long an eviction waits for a read that keeps failing. With the back-off, that is within a node's grace period.
const readPatience = 30 * time.Second

// read returns one object as it is in the API server's storage. If it cannot be got it is listed,
// which is as fresh, and takes only the permission that the controller needed to start.
func read[T runtime.Object](ctx context.Context, c *client, resource, namespace, name string) (T, error) {
	object, err := send(ctx, c.get(resource).NamespaceIfScoped(namespace, namespace != "").Name(name)).Get()
	if err != nil && !apierrors.IsNotFound(err) && c.wait(ctx) == nil {
		object, err = c.listOne(ctx, resource, namespace, name)
	}
	typed, ok := object.(T)
	if err == nil && !ok {
		err = fmt.Errorf("got a %T among %s", object, resource)
	}
	return typed, err
}

func (c *client) listOne(ctx context.Context, resource, namespace, name string) (runtime.Object, error) {
	named := fields.OneTermEqualSelector("metadata.name", name).String()
	list, err := send(ctx, c.get(resource).NamespaceIfScoped(namespace, namespace != "").Param("fieldSelector", named)).Get()
	if err != nil {
		return nil, err
	}
	items, err := meta.ExtractList(list)
	if err != nil {
		return nil, err
	}
	if len(items) == 0 {
		return nil, apierrors.NewNotFound(schema.GroupResource{Resource: resource}, name)
	}
	return items[0], nil
}

// readWait is a pod's wait for the reads that would show its taint.
type readWait struct {
	since time.Time
	// renewals counts the outages that have ended one.
	renewals int
}

// outwait passes on the error of a read that was to show a taint, until such reads have failed for readPatience.
// The cache then decides, as it does for Kubernetes, unless an earlier read has refuted it. An outage must not use
// that time up, so it runs only while the pod can be read, without which Kubernetes evicts nothing either.
func (c *Controller) outwait(ctx context.Context, p *pod, err error) error {
	wait := &p.overdue.unread
	if err == nil {
		wait.since = time.Time{}
		return nil
	}
	if c.api.wait(ctx) != nil {
		return err
	}
	_, unread := read[*corev1.Pod](ctx, c.api, "pods", p.namespace, p.name)
	c.mu.Lock()
	now, interrupted, refuted := c.clock.now(), unread != nil || c.serverBack.After(wait.since), p.overdue.refuted
	c.mu.Unlock()
	if interrupted && !wait.since.IsZero() && wait.renewals+1 < maxWaits {
		*wait = readWait{renewals: wait.renewals + 1}
	}
	switch {
	case unread != nil || refuted:
	case wait.since.IsZero():
		wait.since = now
	case now.Sub(wait.since) >= readPatience:
		c.log.Warn("Going by the cache", "pod", p.namespace+"/"+p.name, "uid", p.uid, "error", err)
		return nil
	}
	return err
}
