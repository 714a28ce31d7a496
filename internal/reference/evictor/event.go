package evictor

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Component names the controller in Events and to the API server.
const Component = "evictcheck-controller"

// maxQueuedEvents bounds the Events that wait behind evictions. Beyond it, only the log tells.
const maxQueuedEvents = 10_000

func (c *Controller) queueEvent(e eviction) {
	switch {
	case c.options.DryRun:
	case len(c.events) < maxQueuedEvents:
		c.events = append(c.events, e)
		c.nudge()
	default:
		c.options.Failed(Recording)
	}
}

// eventAlarm is until when the next Event may have to wait for evictions, or zero.
func (c *Controller) eventAlarm(now time.Time) time.Time {
	if len(c.events) == 0 || c.evicting == 0 || now.Sub(c.events[0].deleted).Abs() >= eventPatience {
		return time.Time{}
	}
	return c.events[0].deleted.Add(eventPatience)
}

// eventJob records an eviction. Events are best effort, so it is tried once.
func (c *Controller) eventJob(t term) job {
	return job{cost: 1, claim: func() func(context.Context) {
		e := c.events[0]
		if c.events = c.events[1:]; len(c.events) == 0 {
			c.events = nil
		}
		return func(ctx context.Context) {
			err := errNotLeading
			if t.leading() {
				err = c.api.createEvent(ctx, e.event())
			}
			if err != nil {
				c.report(ctx, Recording, err, "pod", e.namespace+"/"+e.name)
			}
		}
	}}
}

// event has the reason and the opening words of Kubernetes' own, which alerts match on.
func (e eviction) event() *corev1.Event {
	suffix := fmt.Sprintf(".%x", e.deleted.UnixNano())
	prefix := e.name[:min(len(e.name), validation.DNS1123SubdomainMaxLength-len(suffix))]
	at := metav1.NewTime(e.deleted)
	reason := "TaintManagerEviction"
	if e.deadline.byDevice() {
		reason = "DeviceTaintManagerEviction"
	}
	return &corev1.Event{
		ObjectMeta:          metav1.ObjectMeta{Namespace: e.namespace, Name: strings.TrimRight(prefix, ".-") + suffix},
		InvolvedObject:      corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: e.namespace, Name: e.name, UID: e.uid},
		Type:                corev1.EventTypeNormal,
		Reason:              reason,
		Message:             fmt.Sprintf("Marking for deletion Pod %s/%s: %s", e.namespace, e.name, e.deadline.reason()),
		Source:              corev1.EventSource{Component: Component},
		ReportingController: Component,
		FirstTimestamp:      at,
		LastTimestamp:       at,
		Count:               1,
	}
}
