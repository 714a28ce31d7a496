package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// span is an interval on the harness's monotonic clock.
type span struct{ from, to time.Time }

func since(from time.Time) span { return span{from, time.Now()} }

type podSighting struct {
	pod  *corev1.Pod
	at   span
	gone bool
}

func (s podSighting) leaving() bool { return s.gone || s.pod.DeletionTimestamp != nil }

type nodeSighting struct {
	node *corev1.Node
	at   span
	gone bool
}

// record is what the watches have shown of one sandbox.
type record struct {
	mu     sync.Mutex
	pods   []podSighting
	nodes  []nodeSighting
	doubts []string
	// left holds the pods that have begun to go.
	left map[types.UID]bool
	// departuresOnly keeps nothing but that.
	departuresOnly bool
	changed        chan struct{}
}

func newRecord() *record {
	return &record{left: map[types.UID]bool{}, changed: make(chan struct{}, 1)}
}

func (r *record) addPod(s podSighting) {
	r.update(func() {
		if !r.departuresOnly {
			r.pods = append(r.pods, s)
		}
		if s.leaving() {
			r.left[s.pod.UID] = true
		}
	})
}

func (r *record) addNode(s nodeSighting) {
	r.update(func() {
		if !r.departuresOnly {
			r.nodes = append(r.nodes, s)
		}
	})
}

func (r *record) doubt(doubt string) {
	r.update(func() {
		if !slices.Contains(r.doubts, doubt) {
			r.doubts = append(r.doubts, doubt)
		}
	})
}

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
