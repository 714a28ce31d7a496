package history

import (
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
)

// Component is something that a verdict may rest on.
type Component string

// The components, as reasons name them.
const (
	Subject Component = "the subject"
	// Manager runs node lifecycle and the workload controllers.
	Manager   Component = "the controller manager"
	Scheduler Component = "the scheduler"
)

// Stall lasts from one sign of a component's work to the next, when it left work of the harness's own waiting between them.
type Stall struct{ Of Component }

func (Stall) fact() {}

// weighEvidence notes what keeps the history from proving anything. It needs the rest of the history.
func (b *builder) weighEvidence(events []Event) {
	for _, e := range events {
		if stall, ok := e.What.(Stall); ok {
			b.weighStall(stall.Of, b.interval(e.At))
		}
		if refusal, ok := e.What.(Refusal); ok && !refusal.Confirmed.To.IsZero() {
			b.checkRefusal(b.interval(refusal.Confirmed))
		}
	}
}

func (b *builder) weighStall(of Component, at judge.Interval) {
	if of != Subject {
		at.To += at.To - at.From // It may need as long again for the work that piled up.
	}
	if at.From >= b.h.End || at.To <= b.neededFrom(of) {
		return
	}
	if of != Subject {
		b.doubt(string(of) + " stalled: it left a pod of evictcheck's own waiting")
		return
	}
	// What a subject does wrong for its own stall is still its fault, but it may have slept through a wrong deadline.
	const gap = "the subject stalled: it left a canary pod waiting, and evicted nothing else meanwhile"
	if !slices.Contains(b.h.Gaps, gap) {
		b.h.Gaps = append(b.h.Gaps, gap)
	}
}

// neededFrom is when the scenario began to rest on a component.
func (b *builder) neededFrom(of Component) time.Duration {
	if of == Subject {
		return 0
	}
	from := judge.Never
	for _, workload := range b.h.Workloads {
		if of == Manager || !workload.SetNodeName {
			from = min(from, workload.Created.From)
		}
	}
	for _, node := range b.h.Nodes {
		if of == Manager && len(node.Health) > 0 {
			from = min(from, node.Health[0].At.From)
		}
	}
	return from
}

// checkRefusal doubts a refusal that let a delete through.
func (b *builder) checkRefusal(confirmed judge.Interval) {
	for _, pod := range b.h.Pods {
		i := slices.IndexFunc(pod.Versions, func(v judge.PodVersion) bool { return v.Deleting || v.Gone })
		if i < 0 {
			continue
		}
		if removal := pod.Versions[i]; !removal.ByStep && removal.At.From > confirmed.From && removal.At.To < confirmed.To {
			b.doubt("the refusal of deletes did not take effect: " + pod.Label + " was deleted while it was in force")
		}
	}
}
