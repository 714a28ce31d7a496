package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

const (
	// survivalTime is two passes of a cloud's node controller, which deletes unready Nodes that it cannot find.
	survivalTime = 2*monitorPeriod + time.Second
	// usualGracePeriod stands in where no scenario lets a Node fall silent.
	usualGracePeriod = 50 * time.Second
	// maxGracePeriod is the longest that is waited for.
	maxGracePeriod = 6 * time.Minute
)

func silences(step scenario.Step) bool {
	a, ok := step.Action.(scenario.SetNodeReady)
	return ok && a.Health == scenario.Silent
}

func silentAllowance(gracePeriod time.Duration) time.Duration {
	return gracePeriod + monitorPeriod + notReadyAllowance
}

// tryNodeFailure sees whether a Node that is not Ready survives. If need be, it
// also lets the Node fall silent, and times how long node lifecycle takes to notice.
func (t *Target) tryNodeFailure(ctx context.Context, box *sandbox.Sandbox) error {
	t.say("Checking for %s that a Node which is not Ready survives here", survivalTime)
	node, began := box.Nodes()[0], time.Now()
	err := box.SetHealth(ctx, node, scenario.NotReady)
	measuring := err == nil && t.options.NodeGracePeriod == 0 && t.options.needs(silences)
	if measuring {
		t.say("Measuring how long a Node may be silent here, which is 50s by default; --node-grace-period saves the wait")
		err = box.SetHealth(ctx, node, scenario.Silent)
	}
	for err == nil && (time.Since(began) < survivalTime || measuring) {
		var noticed bool
		if err = sleep.For(ctx, time.Second); err == nil {
			noticed, err = t.unreachable(ctx, node)
		}
		switch waited := time.Since(began).Round(time.Second); {
		case measuring && noticed:
			measuring, t.info.SilentAllowance = false, silentAllowance(waited)
			t.say("Node lifecycle noticed the silence after %s", waited)
		case measuring && waited > maxGracePeriod:
			measuring = false
			t.limits.silence = fmt.Sprintf("node lifecycle did not notice a silent Node in %s; if it waits longer here, give --node-grace-period", maxGracePeriod)
		}
	}
	if apierrors.IsNotFound(err) {
		t.limits.nodeFailure = "something here, such as a cloud controller, deletes a simulated Node once it is not Ready"
		return nil
	}
	return err
}

func (t *Target) unreachable(ctx context.Context, name string) (unknown bool, err error) {
	err = persist(ctx, func(ctx context.Context) error {
		node, err := t.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		unknown = err == nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
		})
		return err
	})
	return unknown, err
}
