package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

const (
	probePeriod     = 200 * time.Millisecond
	probeAnnotation = "evictcheck.io/probe"
	probePod        = "probe"
)

// probeLog follows the numbered writes that the harness makes to one object of
// its own. They time the path from a write to a watch, date the events around
// them, and show how far the watch has come.
type probeLog struct {
	mu       sync.Mutex
	serial   int
	unseen   []probe
	complete time.Time
	// worst has the longest delay since the wave began, and the first probe that the API did not take.
	worst history.Probe
}

type probe struct {
	serial    int
	due, sent time.Time
}

func (l *probeLog) next(due time.Time) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.serial++
	l.unseen = append(l.unseen, probe{l.serial, due, time.Now()})
	return l.serial
}

// see takes note of a watch event, and returns a time before which it cannot have happened.
func (l *probeLog) see(object metav1.Object, now time.Time) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.complete
	serial, _ := strconv.Atoi(object.GetAnnotations()[probeAnnotation])
	if i := slices.IndexFunc(l.unseen, func(p probe) bool { return p.serial == serial }); i >= 0 {
		// Counting from when the oldest was due takes in lost probes, and stalls of the harness itself.
		l.worst.Delay = max(l.worst.Delay, now.Sub(l.unseen[0].due))
		l.complete, l.unseen = l.unseen[i].sent, l.unseen[i+1:]
	}
	return before
}

func (l *probeLog) completeUntil() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.complete
}

func (l *probeLog) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.worst.Err = cmp.Or(l.worst.Err, err)
}

func (l *probeLog) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.worst = history.Probe{}
}

func (l *probeLog) event() history.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	return history.Event{What: l.worst}
}

func (r *Runner) startProbes(ctx context.Context) {
	core, node := r.target.Client().CoreV1(), r.own.Nodes()[0]
	r.background.Go(func() {
		r.keepProbing(ctx, &r.recorder.nodes, func(ctx context.Context, serial string) error {
			_, err := core.Nodes().Patch(ctx, node, types.MergePatchType, probePatch(serial), metav1.PatchOptions{})
			return err
		})
	})
	r.background.Go(func() {
		pods := core.Pods(r.own.Namespace())
		r.keepProbing(ctx, &r.recorder.pods, func(ctx context.Context, serial string) error {
			_, err := pods.Patch(ctx, probePod, types.MergePatchType, probePatch(serial), metav1.PatchOptions{})
			if apierrors.IsNotFound(err) { // the first probe, or a wild subject has deleted the pod
				pod := r.newPod(r.own, probePod, node, []corev1.Toleration{{Operator: corev1.TolerationOpExists}})
				metav1.SetMetaDataAnnotation(&pod.ObjectMeta, probeAnnotation, serial)
				_, err = pods.Create(ctx, pod, metav1.CreateOptions{})
			}
			return err
		})
	})
}

func probePatch(serial string) []byte {
	return fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, probeAnnotation, serial)
}

func (r *Runner) keepProbing(ctx context.Context, log *probeLog, write func(ctx context.Context, serial string) error) {
	for due := time.Now(); sleep.Until(ctx, due) == nil; due = later(due.Add(r.options.stretched(probePeriod)), time.Now()) {
		request, cancel := context.WithTimeout(ctx, requestTimeout)
		if err := write(request, strconv.Itoa(log.next(due))); err != nil && !apierrors.IsTooManyRequests(err) {
			log.fail(err)
		}
		cancel()
	}
}

// probes looks back to the start of the wave, not of one scenario: after
// trouble at the API server, a subject's watches stay backed off for a while.
func (r *Runner) probes() []history.Event {
	if r.info.Virtual {
		return nil
	}
	return []history.Event{r.recorder.pods.event(), r.recorder.nodes.event()}
}

func (r *Runner) measure() history.Measurement {
	return history.Measure(r.probes(), r.options.Slack, r.options.Stretch)
}
