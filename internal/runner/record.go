package runner

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/history"
)

// record is what has been done and seen in one sandbox.
type record struct {
	mu     sync.Mutex
	events []history.Event
	// left holds the pods that have begun to go.
	left map[types.UID]bool
	// departuresOnly keeps nothing but that.
	departuresOnly bool
	changed        chan struct{}
}

// add reports whether the event is the first to show a pod leaving.
func (r *record) add(e history.Event) (beganToLeave bool) {
	r.update(func() {
		if !r.departuresOnly {
			r.events = append(r.events, e)
		}
		if seen, ok := e.What.(history.PodSeen); ok && seen.Leaving() {
			beganToLeave, r.left[seen.UID] = !r.left[seen.UID], true
		}
	})
	return beganToLeave
}

func (r *record) doubt(doubt string) { r.add(history.Event{What: history.Doubt(doubt)}) }

func (r *record) update(change func()) {
	r.mu.Lock()
	change()
	r.mu.Unlock()
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// await waits until done, which runs with the record locked, or until the
// deadline. It reports whether done held. Only one goroutine may wait at a time.
func (r *record) await(ctx context.Context, deadline time.Time, done func() bool) bool {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	for {
		r.mu.Lock()
		held := done()
		r.mu.Unlock()
		if held {
			return true
		}
		select {
		case <-r.changed:
		case <-timer.C:
			return false
		case <-ctx.Done():
			return false
		}
	}
}
