package cluster

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// With default settings, node lifecycle looks at the Nodes every 5 s, and taints one in each zone every 10 s.
const (
	monitorPeriod = 5 * time.Second
	turnLength    = 10 * time.Second
	// turnsAllowed are a Node's own, and three for Nodes that get ahead of it.
	turnsAllowed      = 4
	notReadyAllowance = monitorPeriod + turnsAllowed*turnLength
	queuePoll         = 100 * time.Millisecond
)

// taintQueue follows the line of Nodes that wait for node lifecycle's taint.
//
// The run's Nodes join it one at a time, and only when it is empty. That keeps
// the allowance the same however many fail, and keeps them from piling up ahead of a real Node.
type taintQueue struct {
	stop context.CancelFunc
	// turn and silence are each held by one Node that is about to fail in that way.
	turn, silence chan struct{}

	mu      sync.Mutex
	nodes   map[string]nodeState
	census  census
	waits   map[string]*wait
	excuses map[string]string
}

// wait is one Node's time in the line.
type wait struct {
	since time.Time
	// passed counts the Nodes that were tainted meanwhile.
	passed int
	// excuse is why the wait may outlast the allowance through no fault of the cluster's.
	excuse string
}

func newTaintQueue() *taintQueue {
	return &taintQueue{
		turn: make(chan struct{}, 1), silence: make(chan struct{}, 1),
		nodes: map[string]nodeState{}, waits: map[string]*wait{}, excuses: map[string]string{},
	}
}

func watchTaintQueue(ctx context.Context, client kubernetes.Interface) (*taintQueue, error) {
	q := newTaintQueue()
	changed := func(object any) { q.see(object.(*corev1.Node).Name, new(stateOf(object.(*corev1.Node)))) }
	informer := coreinformers.NewNodeInformer(client, 0, nil)
	seen, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		UpdateFunc: func(_, object any) { changed(object) },
		DeleteFunc: func(object any) {
			if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
				q.see(name.Name, nil)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	var life context.Context
	life, q.stop = context.WithCancel(logr.NewContext(context.Background(), logr.Discard()))
	go informer.RunWithContext(life)

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if !cache.WaitForCacheSync(ctx.Done(), seen.HasSynced) {
		q.stop()
		return nil, fmt.Errorf("watching the cluster's Nodes: %w", context.Cause(ctx))
	}
	return q, nil
}

// see takes note of a Node's state, which is nil once it is deleted.
func (q *taintQueue) see(name string, now *nodeState) {
	q.mu.Lock()
	defer q.mu.Unlock()
	before, known := q.nodes[name]
	if known {
		q.census.add(before, -1)
		delete(q.nodes, name)
	}
	if now != nil {
		q.census.add(*now, 1)
		q.nodes[name] = *now
	}

	switch waiting := now != nil && now.waiting(); {
	case waiting && q.waits[name] == nil:
		q.waits[name] = &wait{since: time.Now()}
	case !waiting && q.waits[name] != nil:
		q.excuseIfOverdue(name)
		delete(q.waits, name)
	}
	tookTurn := known && now != nil && now.zoneless && now.tainted && !before.tainted
	for _, w := range q.waits {
		if tookTurn {
			w.passed++
		}
		switch {
		case w.passed >= turnsAllowed-1:
			w.excuse = "other Nodes were ahead of it"
		case q.census.forgetful():
			w.excuse = "node lifecycle may have spent its turns on Nodes that it had tainted already"
		}
		w.excuse = cmp.Or(q.census.halted(), w.excuse)
	}
}

func (q *taintQueue) excuseIfOverdue(name string) {
	// The watch shows a failure a little after the runner starts to count.
	if w := q.waits[name]; w != nil && w.excuse != "" && time.Since(w.since) > notReadyAllowance-monitorPeriod {
		q.excuses[name] = w.excuse
	}
}

// doubts says which of those Nodes waited too long for a reason that is no fault.
func (q *taintQueue) doubts(names []string) []string {
	q.mu.Lock()
	defer q.mu.Unlock()
	var doubts []string
	for _, name := range names {
		if q.excuseIfOverdue(name); q.excuses[name] != "" {
			doubts = append(doubts, fmt.Sprintf("node %s waited long for its taint: %s", name, q.excuses[name]))
		}
	}
	return doubts
}

// inTurn calls fail when the Node may go into that health.
func (q *taintQueue) inTurn(ctx context.Context, name string, health scenario.Health, fail func() error) error {
	if !q.ready(name) {
		return fail() // One failure taint is swapped for the other outside the line.
	}
	gate := q.turn
	if health == scenario.Silent {
		gate = q.silence
	}
	select {
	case gate <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if health == scenario.Silent {
		// It joins the line a grace period from now, so silences are spaced a turn apart.
		time.AfterFunc(turnLength, func() { <-gate })
		return fail()
	}
	for q.busy() {
		if err := sleep.For(ctx, queuePoll); err != nil {
			<-gate
			return err
		}
	}
	// The next Node must not find the line empty just because the watch lags.
	time.AfterFunc(monitorPeriod, func() { <-gate })
	return fail()
}

func (q *taintQueue) ready(name string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	state, known := q.nodes[name]
	return !known || state.ready
}

// busy ignores a Node that is overdue, since it may never be tainted.
func (q *taintQueue) busy() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, w := range q.waits {
		if time.Since(w.since) < notReadyAllowance {
			return true
		}
	}
	return false
}
