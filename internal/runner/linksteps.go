package runner

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/infra/link"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// downAfterKill is long enough that a later kill is not taken for the same one.
const downAfterKill = time.Second

// A subject that a fault kept from starting would be taken for one that does not work.
const stillStarting = idle("the subject was still starting")

// linkFaults are the faults that the scenarios of one wave have put on the subject's link.
type linkFaults struct {
	mu      sync.Mutex
	watches []watchFault
	writes  []writeFault
	reads   []readFault
	// ending counts those that have yet to end.
	ending sync.WaitGroup
}

type watchFault struct {
	*link.WatchFault
	step    scenario.WatchFault
	of      scenario.Watched
	planned time.Time
}

// readFault goes with the fault on the watch of nodes that was planned for the same time.
type readFault struct {
	*link.ReadFault
	planned time.Time
	owner   *player
}

type writeFault struct {
	*link.WriteFault
	step  scenario.WriteFault
	owner *player
}

// disturbWatches begins a fault, unless another scenario of the wave has begun the same one.
func (p *player) disturbWatches(ctx context.Context, at time.Duration, a scenario.WatchFault) error {
	p.faulting.Wait() // the last fault may end at this very instant
	layer, faults, planned := p.target.Link(), &p.faults, p.Start.Add(at+p.Held)
	if !slices.ContainsFunc(a.Resources(), layer.Watches) {
		return unsupported(fmt.Sprintf("the subject does not watch %s, so there is no watch to disturb", a.Resources()[0]))
	}
	if p.restarter.busy() {
		return stillStarting
	}
	nodes, err := p.heldNodes(ctx, a)
	if err != nil {
		return err
	}
	faults.mu.Lock()
	defer faults.mu.Unlock()
	reads := readFault{layer.FreezeReads(nodes, a.ReadsFail), planned, p}
	faults.reads, a.ReadsFail = append(faults.reads, reads), false
	// The scenario must not end first: the canary that follows it would be held too.
	p.faulting.Go(func() {
		defer reads.End()
		_ = sleep.Until(ctx, planned.Add(a.Hold))
	})
	if slices.ContainsFunc(faults.watches, func(f watchFault) bool { return f.step == a && f.planned.Sub(planned).Abs() <= sameRestart }) {
		return nil
	}
	for _, of := range a.Resources() {
		if layer.Watches(of) {
			f := watchFault{layer.Hold(of), a, of, planned}
			faults.watches = append(faults.watches, f)
			faults.ending.Go(func() {
				_ = sleep.For(ctx, a.Hold) // If it is cut short, so is the run.
				f.End(a.Then, a.Paged)
			})
		}
	}
	return nil
}

// heldNodes reads those of the scenario's nodes whose news a fault will hold back.
func (p *player) heldNodes(ctx context.Context, a scenario.WatchFault) (nodes []*corev1.Node, err error) {
	if a.Hold == 0 || !slices.Contains(a.Resources(), scenario.WatchedNodes) {
		return nil, nil
	}
	for _, played := range p.nodes {
		node, err := p.target.Client().CoreV1().Nodes().Get(ctx, played.apiName, metav1.GetOptions{})
		if err == nil {
			nodes = append(nodes, node)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return nodes, nil
}

func (p *player) disturbWrites(ctx context.Context, a scenario.WriteFault) error {
	p.faulting.Wait()
	if a.Fault.Blocks() && p.restarter.busy() {
		return stillStarting
	}
	f := writeFault{p.target.Link().Disturb(p.sandbox.Namespace(), a), a, p}
	p.faults.mu.Lock()
	defer p.faults.mu.Unlock()
	p.faults.writes = append(p.faults.writes, f)
	p.faulting.Go(func() {
		defer f.End()
		select {
		case <-f.Struck():
			_ = p.restarter.restart(ctx, downAfterKill, false) // It fails only when the run has ended.
		case <-time.After(a.For):
		case <-ctx.Done():
		}
	})
	return nil
}

// busy reports whether an outage is under way.
func (r *restarter) busy() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case <-r.over:
		return false
	default:
		return true
	}
}

// linkEvents returns the wave's faults that bear on this scenario. One that still holds ends as planned.
func (p *player) linkEvents() (events []history.Event) {
	p.faults.mu.Lock()
	defer p.faults.mu.Unlock()
	span := func(began, ended time.Time, length time.Duration) history.Span {
		if ended.IsZero() {
			ended = later(began.Add(length), time.Now())
		}
		return history.Span{From: began, To: ended}
	}
	for _, f := range p.faults.watches {
		r := f.Report()
		fact := history.WatchFault{Of: f.of, Then: f.step.Then, Resumed: r.Resumed, Watches: r.Watches, Pages: r.Pages}
		for _, reads := range p.faults.reads {
			if reads.owner == p && f.of == scenario.WatchedNodes && reads.planned.Sub(f.planned).Abs() <= sameRestart {
				fact.FailedReads += reads.Failed()
			}
		}
		events = append(events, history.Event{What: fact, At: span(r.Began, r.Ended, f.step.Hold)})
	}
	for _, f := range p.faults.writes {
		if f.owner != p && !f.step.Fault.Blocks() {
			continue
		}
		r := f.Report()
		fact := history.WriteFault{Kind: f.step.Fault, Foreign: f.owner != p}
		for _, hit := range r.Hits {
			fact.Hits = append(fact.Hits, history.Hit{Pod: hit.Pod, At: history.Span{From: hit.First, To: hit.Last}, Writes: hit.Count, NoDelete: !hit.Deletes})
		}
		events = append(events, history.Event{What: fact, At: span(r.Began, r.Ended, f.step.For)})
	}
	return events
}

// outlastSurprises watches on for the evictions that faults or node lifecycle have put off. No plan
// foresees them all: some faults are other scenarios', and a subject takes its own time to watch again.
func (p *player) outlastSurprises(ctx context.Context) {
	for ctx.Err() == nil {
		faults := p.linkEvents()
		if len(faults) == 0 && p.played.load.failed == 0 {
			return
		}
		var seen []history.Event
		var left int
		p.record.update(func() { seen, left = slices.Clone(p.record.events), len(p.record.left) })
		sofar := p.Setting
		sofar.End = time.Now()
		h := history.Build(sofar, slices.Concat(seen, faults, p.restarter.settled(), p.probes()))
		pending := judge.Pending(h, p.options.stretched(maxOvertime))
		if pending < h.End {
			return
		}
		if slices.ContainsFunc(h.WatchFaults, func(f judge.WatchFault) bool { return f.Resumed == nil }) {
			pending = min(pending, max(h.End, h.WatchFaults[len(h.WatchFaults)-1].At.To)+time.Second) // It comes sooner once the subject watches again.
		}
		p.record.await(ctx, p.Start.Add(pending+endMargin), func() bool { return len(p.record.left) > left })
	}
}

// renewSubject starts the subject afresh once a wave has broken its watches.
// Otherwise its back-off, or its never watching again, would be held against the next wave.
func (r *Runner) renewSubject(ctx context.Context) {
	if !r.watchesBroken {
		return
	}
	r.watchesBroken = false
	subject := r.target.Subject()
	err := subject.Stop(ctx)
	r.target.Link().Forget()
	r.canary.forget()
	if err == nil {
		err = subject.Start(ctx)
	}
	if err != nil {
		r.recorder.doubtAll("starting the subject afresh: " + err.Error())
	}
}

// endLinkFaults returns once the link is sound again.
func (w *wave) endLinkFaults() {
	w.faults.ending.Wait()
	w.watchesBroken = slices.ContainsFunc(w.faults.watches, func(f watchFault) bool { return f.step.Then != scenario.WatchResumes })
}
