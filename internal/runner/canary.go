package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

const (
	canaryKey = "evictcheck.io/canary-"
	// canaryLead is how long a canary pod exists before its taint. A subject that
	// reacts only to pod events must not be taken for one that works.
	canaryLead   = 250 * time.Millisecond
	canaryPeriod = time.Second
)

// canary finds out when the subject has begun to work, by giving it pods to evict.
//
// It keeps offering new ones, each with a taint of its own, so that a subject
// which misses what was there before it started is caught by a scenario that
// says so, and not here.
type canary struct {
	runner *Runner
	record *record
	serial int
	taints []corev1.Taint
	pods   []*corev1.Pod
	// stale counts the pods that an earlier start of the subject may have evicted.
	stale int
	// proven is true once the subject has evicted one. ignored holds the wait that it let pass instead.
	proven  bool
	ignored []history.Event
	// upSince is when it first did so after its last start.
	upSince time.Time
	// unfair means that the harness was in trouble during that wait.
	unfair bool
	// answers counts those that a witness saw evicted. fastest is their least delay, and lastAnswer the latest eviction.
	answers    int
	fastest    time.Duration
	lastAnswer time.Time
}

func newCanary(r *Runner) *canary {
	record := r.recorder.open(r.own)
	record.update(func() { record.departuresOnly = true }) // it would fill with probes
	return &canary{runner: r, record: record}
}

func (c *canary) forget() { c.proven, c.ignored, c.unfair = false, nil, false }

// check makes sure that the subject is at work before a wave.
func (c *canary) check(ctx context.Context) {
	if c.unfair {
		c.forget()
	}
	if c.ignored != nil || (c.proven && (c.runner.info.Virtual || time.Since(c.lastAnswer) < c.runner.options.stretched(subjectQuiet))) {
		return
	}
	started := time.Now()
	c.offer(ctx)
	if !c.proven {
		defer func() { c.upSince = time.Now() }()
	}
	var wasUp bool
	if c.proven, wasUp = c.awaitStart(ctx, started); !wasUp {
		c.ignored, c.unfair = []history.Event{{What: history.Doubt(notKnownUp)}}, true
	} else if !c.proven && ctx.Err() == nil {
		c.ignored = []history.Event{outageSince(started, history.Outage{Started: started, CanaryIgnored: true})}
		c.unfair = c.runner.measure().Doubt != ""
	}
	c.tidy(ctx)
}

// await reports whether the subject evicted a canary in the time that it has from its start.
func (c *canary) await(ctx context.Context, started time.Time) bool {
	deadline, period := started.Add(c.runner.options.StartupTimeout), c.runner.options.stretched(canaryPeriod)
	for ctx.Err() == nil {
		wait := min(period, time.Until(deadline))
		if c.record.await(ctx, time.Now().Add(wait), c.evicted) {
			return true
		}
		if wait < period {
			break
		}
		c.offer(ctx)
	}
	return false
}

// evicted runs with the record locked.
func (c *canary) evicted() bool {
	return slices.ContainsFunc(c.pods[c.stale:], func(pod *corev1.Pod) bool { return c.record.left[pod.UID] })
}

func (c *canary) answered(offered time.Time) {
	c.lastAnswer = time.Now()
	if delay := c.lastAnswer.Sub(offered); c.answers == 0 || delay < c.fastest {
		c.fastest = delay
	}
	c.answers++
}

// usualDelay tells a subject that is always late from one that has stalled. A single answer may have been a stall.
func (c *canary) usualDelay() time.Duration {
	if c.answers < 2 {
		return 0
	}
	return c.fastest
}

// offer adds a pod and then its taint. If a write fails, the probes raise the doubt and the next offer tries again.
func (c *canary) offer(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	c.serial++
	var earlier []corev1.Toleration
	for _, taint := range c.taints {
		earlier = append(earlier, corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists})
	}
	own := c.runner.own
	pod, err := c.runner.target.Client().CoreV1().Pods(own.Namespace()).Create(ctx,
		c.runner.newPod(own, fmt.Sprint("canary-", c.serial), own.Nodes()[0], earlier), metav1.CreateOptions{})
	if err == nil {
		c.pods = append(c.pods, pod)
		_ = sleep.For(ctx, canaryLead) // If it is cut short, so is the write.
		c.taints = append(c.taints, corev1.Taint{Key: fmt.Sprint(canaryKey, c.serial), Effect: corev1.TaintEffectNoExecute})
		err = c.writeTaints(ctx)
	}
	if err != nil && ctx.Err() == nil {
		c.runner.recorder.pods.fail(err)
	}
}

// tidy leaves the subject nothing to work on but the scenarios.
func (c *canary) tidy(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	pods := c.runner.target.Client().CoreV1().Pods(c.runner.own.Namespace())
	// What cannot be removed now goes with the sandbox.
	for _, pod := range c.pods {
		_ = pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
	}
	c.pods, c.taints, c.stale = nil, nil, 0
	_ = c.writeTaints(ctx)
	c.record.update(func() { clear(c.record.left) })
}

// writeTaints takes no lock on the node, which the probes would keep breaking on a slow link.
func (c *canary) writeTaints(ctx context.Context) error {
	nodes := c.runner.target.Client().CoreV1().Nodes()
	node, err := nodes.Get(ctx, c.runner.own.Nodes()[0], metav1.GetOptions{})
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return strings.HasPrefix(t.Key, canaryKey) })
	taints, err := json.Marshal(append(others, c.taints...))
	if err != nil {
		return err
	}
	_, err = nodes.Patch(ctx, node.Name, types.MergePatchType, fmt.Appendf(nil, `{"spec":{"taints":%s}}`, taints), metav1.PatchOptions{})
	return err
}
