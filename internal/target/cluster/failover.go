package cluster

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const managerLease = "kube-controller-manager"

// term is one controller manager's time as the leader.
type term struct {
	holder   string
	acquired int64
	// restarts counts the harness's own until then.
	restarts int64
}

// findLeader decides whether failovers can be seen here.
func (t *Target) findLeader(ctx context.Context) error {
	t.seesLeader = true
	_, err := t.currentTerm(ctx)
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		t.seesLeader = false
		t.say("A failover of the controller manager will not be seen: %v", err)
		return nil
	}
	return err
}

func (t *Target) currentTerm(ctx context.Context) (now term, err error) {
	if !t.seesLeader {
		return term{}, nil
	}
	if t.subject != nil {
		now.restarts = t.subject.stops.Load()
	}
	err = persist(ctx, func(ctx context.Context) error {
		lease, err := t.client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(ctx, managerLease, metav1.GetOptions{})
		if err != nil {
			return fmt.Errorf("reading the controller manager's Lease: %w", err)
		}
		if holder := lease.Spec.HolderIdentity; holder != nil {
			now.holder = *holder
		}
		if acquired := lease.Spec.AcquireTime; acquired != nil {
			now.acquired = acquired.UnixMicro()
		}
		return nil
	})
	return now, err
}

// leaderRenews reports whether the controller manager renewed its Lease within the usual lease duration, by the cluster's clock.
func (t *Target) leaderRenews(ctx context.Context) bool {
	const usualDuration = 15 * time.Second
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	lease, err := t.client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(ctx, managerLease, metav1.GetOptions{})
	return err == nil && lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time)+t.info.ClockOffset < usualDuration
}

// failoverSince tells of a change of leader that the harness did not cause. A new leader starts every countdown anew.
func (t *Target) failoverSince(before term) []string {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	switch now, err := t.currentTerm(ctx); {
	case err != nil:
		return []string{err.Error()}
	case now != before && now.restarts == before.restarts:
		return []string{"the controller manager failed over: its Lease changed hands"}
	}
	return nil
}
