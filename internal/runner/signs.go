package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/judge"
)

// pulse is the signs that one component has given of its work.
type pulse struct {
	last time.Time
	// owedSince is when it was given work of the harness's own, or last showed a sign since then. It is zero if it owes nothing.
	owedSince time.Time
	silences  []silence
}

// silence runs from one sign to the next. For some of that time, the component owed one.
type silence struct {
	history.Span
	owed time.Duration
}

// sign notes work that the component has done. Unless it answers the harness, what was owed stays so.
func (p *pulse) sign(now time.Time, answers bool) {
	owing := !p.owedSince.IsZero()
	p.forgive(now)
	if p.last = now; owing && !answers {
		p.owedSince = now
	}
}

// forgive ends a wait, answered or not.
func (p *pulse) forgive(now time.Time) {
	if s := p.silent(now); s.owed > judge.MaxSlack {
		p.silences = append(p.silences, s)
	}
	p.owedSince = time.Time{}
}

func (p *pulse) silent(now time.Time) silence {
	if p.owedSince.IsZero() {
		return silence{}
	}
	return silence{history.Span{From: p.last, To: now}, now.Sub(p.owedSince)}
}

// stalls returns the silences in which it owed a sign for longer than that.
func (p *pulse) stalls(of history.Component, patience time.Duration) (events []history.Event) {
	for _, s := range append(slices.Clip(p.silences), p.silent(time.Now())) {
		if s.owed >= patience {
			events = append(events, history.Event{What: history.Stall{Of: of}, At: s.Span})
		}
	}
	return events
}

// pulses are those of every component, and the lock on a [witness] too.
type pulses struct {
	mu                          sync.Mutex
	subject, manager, scheduler pulse
	changed                     chan struct{}
}

func (p *pulses) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

// await waits until done, or until the deadline that came with its last answer, unless that is zero.
// It reports whether done held. That runs under the lock.
func (p *pulses) await(ctx context.Context, done func() (held bool, deadline time.Time)) bool {
	for ctx.Err() == nil {
		p.mu.Lock()
		held, deadline := done()
		if held || (!deadline.IsZero() && !time.Now().Before(deadline)) {
			p.mu.Unlock()
			return held
		}
		if p.changed == nil {
			p.changed = make(chan struct{})
		}
		changed := p.changed
		p.mu.Unlock()
		var due <-chan time.Time
		if !deadline.IsZero() {
			due = time.After(time.Until(deadline))
		}
		select {
		case <-changed:
		case <-due:
		case <-ctx.Done():
		}
	}
	return false
}

// see finds the signs in a watch event. A component that is busy with the scenarios needs no other work to show itself.
func (p *pulses) see(pod *corev1.Pod, how watch.EventType, beganToLeave bool, now time.Time) {
	var owner string
	if ref := metav1.GetControllerOfNoCopy(pod); ref != nil {
		owner = ref.Kind
	}
	switch {
	case beganToLeave && evicted(pod, owner):
		p.update(func() { p.subject.sign(now, false) })
	case owner != "ReplicaSet" || how == watch.Deleted || pod.DeletionTimestamp != nil:
	case how == watch.Added:
		p.update(func() { p.manager.sign(now, true) })
	case len(pod.Status.Conditions) == 1 && pod.Status.Conditions[0].Type == corev1.PodScheduled:
		p.update(func() { p.scheduler.sign(now, true) })
	}
}

// evicted reports whether a pod's removal is surely an evictor's. The harness allows no grace, and a DaemonSet removes its own.
func evicted(pod *corev1.Pod, owner string) bool {
	markedAs := func(reason string) bool {
		return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget && c.Reason == reason })
	}
	if owner == "ReplicaSet" && markedAs("DeletionByTaintManager") {
		return true // It may have finished, and then gets no grace.
	}
	grace := pod.DeletionGracePeriodSeconds
	return grace != nil && *grace > 0 && owner != "DaemonSet" && !markedAs(corev1.PodReasonPreemptionByScheduler)
}
