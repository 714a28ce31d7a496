package kind

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// loan is a sandbox whose nodes are real workers.
type loan struct {
	*sandbox.Sandbox
	pool  *pool
	nodes []string
	// shutDown is set once a verdict may rest on the guard.
	shutDown bool
	returned sync.Once
}

// Nodes implements [target.Sandbox].
func (l *loan) Nodes() []string { return l.nodes }

// SetHealth implements [target.Sandbox].
func (l *loan) SetHealth(ctx context.Context, node string, health scenario.Health) error {
	l.pool.disturbed.Store(node, true)
	if err := l.pool.machines.setHealth(ctx, node, health); err != nil {
		return err
	}
	switch health {
	case scenario.Ready:
		return l.awaitReport(ctx, node, corev1.ConditionTrue)
	case scenario.NotReady:
		return l.awaitReport(ctx, node, corev1.ConditionFalse)
	}
	return nil
}

// Shutdown implements [target.Sandbox].
func (l *loan) Shutdown(ctx context.Context, node string) error {
	l.shutDown = true
	l.pool.disturbed.Store(node, true)
	return l.pool.machines.setShuttingDown(ctx, node, true)
}

// Boot implements [target.Sandbox].
func (l *loan) Boot(ctx context.Context, node string, cancelled bool) (err error) {
	if cancelled {
		err = l.pool.machines.setShuttingDown(ctx, node, false)
	} else {
		err = l.pool.boot(ctx, node)
	}
	if err != nil {
		return err
	}
	return l.awaitReport(ctx, node, corev1.ConditionTrue)
}

// DeleteNode implements [target.Sandbox]. The kubelet is stopped first, or it might register again.
func (l *loan) DeleteNode(ctx context.Context, node string) error {
	if err := l.SetHealth(ctx, node, scenario.Silent); err != nil {
		return err
	}
	return apiretry.Delete(ctx, func() error { return l.pool.client.CoreV1().Nodes().Delete(ctx, node, metav1.DeleteOptions{}) })
}

func (l *loan) awaitReport(ctx context.Context, name string, ready corev1.ConditionStatus) error {
	return await(ctx, "node "+name+" to report Ready="+string(ready), func(ctx context.Context) (bool, error) {
		node, err := l.pool.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		return err == nil && readiness(node) == ready, err
	})
}

// Doubts implements [target.Sandbox].
func (l *loan) Doubts() []string {
	doubts := l.Sandbox.Doubts()
	if l.shutDown && l.pool.reachGuard != nil {
		ctx, cancel := context.WithTimeout(context.Background(), settleTimeout)
		defer cancel()
		if err := l.pool.reachGuard(ctx); err != nil {
			doubts = append(doubts, "the scheduler cannot reach the shutdown guard: "+err.Error())
		}
	}
	return doubts
}

// Close implements [target.Sandbox]. The workers are reset between waves, since a kubelet that starts would slow the scenarios that still play.
func (l *loan) Close(ctx context.Context) error {
	defer l.returned.Do(func() { l.pool.giveBack(l.nodes) })
	return l.Sandbox.Close(ctx)
}
