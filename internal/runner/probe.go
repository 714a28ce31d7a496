package runner

import (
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

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

const (
	// SlackFloor and SlackCap bound the slack that comes from probes. The cap
	// keeps a subject that is always 5 s late from ever passing. Virtual time has the floor.
	SlackFloor = 1500 * time.Millisecond
	SlackCap   = 3 * time.Second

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
	// delays has an entry for each probe seen since the wave began.
	delays []time.Duration
	// failure is the first probe since then that the API did not take.
	failure error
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
		l.delays = append(l.delays, now.Sub(l.unseen[0].due))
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
	if l.failure == nil {
		l.failure = err
	}
}

func (l *probeLog) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.delays, l.failure = nil, nil
}

func (l *probeLog) worst() (time.Duration, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.delays) == 0 {
		return 0, l.failure
	}
	return slices.Max(l.delays), l.failure
}

func (r *Runner) startProbes(ctx context.Context) {
	core, node := r.target.Client().CoreV1(), r.own.Nodes()[0]
	r.background.Go(func() {
		keepProbing(ctx, &r.recorder.nodes, func(ctx context.Context, serial string) error {
			_, err := core.Nodes().Patch(ctx, node, types.MergePatchType, probePatch(serial), metav1.PatchOptions{})
			return err
		})
	})
	r.background.Go(func() {
		pods := core.Pods(r.own.Namespace())
		keepProbing(ctx, &r.recorder.pods, func(ctx context.Context, serial string) error {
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

func keepProbing(ctx context.Context, log *probeLog, write func(ctx context.Context, serial string) error) {
	for due := time.Now(); sleep.Until(ctx, due) == nil; due = later(due.Add(probePeriod), time.Now()) {
		request, cancel := context.WithTimeout(ctx, requestTimeout)
		if err := write(request, strconv.Itoa(log.next(due))); err != nil && !apierrors.IsTooManyRequests(err) {
			log.fail(err)
		}
		cancel()
	}
}

// measurement is what the probes say of the wave so far.
type measurement struct {
	slack time.Duration
	// needed is the slack before the cap, or --slack, is applied.
	needed time.Duration
	doubt  string
}

// measure looks back to the start of the wave, not of one scenario: after
// trouble at the API server, a subject's watches stay backed off for a while.
func (r *Runner) measure() measurement {
	m := measurement{slack: SlackFloor}
	if !r.info.Virtual {
		podDelay, podErr := r.recorder.pods.worst()
		nodeDelay, nodeErr := r.recorder.nodes.worst()
		m = measurementOf(max(podDelay, nodeDelay), max(SlackCap, r.options.Slack))
		for _, err := range []error{podErr, nodeErr} {
			if err != nil {
				m.doubt = "the API server failed a probe: " + err.Error()
			}
		}
	}
	if r.options.Slack > 0 {
		m.slack = r.options.Slack
	}
	return m
}

func measurementOf(worst, tolerable time.Duration) measurement {
	// An eviction takes a watch event and up to three requests.
	needed := (500*time.Millisecond + 4*worst).Round(100 * time.Millisecond)
	m := measurement{slack: min(max(needed, SlackFloor), SlackCap), needed: needed}
	if worst > tolerable {
		m.doubt = fmt.Sprintf("the machine was too slow: a write took %s to reach the watch", worst.Round(100*time.Millisecond))
	}
	return m
}
