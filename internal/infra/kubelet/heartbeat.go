package kubelet

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// realInterval is a real kubelet's, on which it depends how soon a silent node is noticed.
const realInterval = 10 * time.Second

// run sends heartbeats, and the node's status when it is stale.
func (n *Node) run(ctx context.Context) {
	interval := n.fleet.options.GracePeriod / 4
	if n.fleet.options.Heartbeats == RealHeartbeats {
		interval = min(interval, realInterval)
	}
	// Registering counts as a heartbeat, so a node that lives briefly needs no
	// Lease. The first one's offset spreads a wave's heartbeats evenly.
	beat := time.NewTimer(interval / 1000 * time.Duration(250+crc32.ChecksumIEEE([]byte(n.name))%1000))
	defer beat.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-n.stale:
			if err := n.exclusively(ctx, func() error { return n.writeStatus(ctx) }); err != nil && ctx.Err() == nil {
				n.mu.Lock()
				n.doubt("could not report its status: " + err.Error())
				n.mu.Unlock()
			}
		case <-beat.C:
			if err := n.exclusively(ctx, func() error { return n.heartbeat(ctx) }); err != nil {
				beat.Reset(min(interval/4, time.Second))
			} else {
				beat.Reset(interval)
			}
		}
	}
}

// heartbeat needs n.writing.
func (n *Node) heartbeat(ctx context.Context) error {
	if n.current().health == scenario.Silent {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, n.fleet.options.GracePeriod/2)
	defer cancel()
	sent := metav1.NowMicro()
	lease, err := n.renewLease(ctx, sent)
	if err != nil {
		n.lease = nil
		return err
	}
	n.lease = lease
	n.mu.Lock()
	defer n.mu.Unlock()
	n.checkPunctual()
	n.lastBeat = sent.Time
	return nil
}

func (n *Node) renewLease(ctx context.Context, now metav1.MicroTime) (*coordinationv1.Lease, error) {
	leases := n.fleet.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	lease := n.lease
	if lease == nil {
		n.mayLease = true
		created, err := leases.Create(ctx, &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{
				Name:            n.name,
				Labels:          n.leaseLabels,
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: n.name, UID: n.uid}},
			},
			Spec: coordinationv1.LeaseSpec{
				HolderIdentity:       &n.name,
				LeaseDurationSeconds: new(int32(max(1, n.fleet.options.GracePeriod/time.Second))),
				RenewTime:            &now,
			},
		}, metav1.CreateOptions{})
		if !apierrors.IsAlreadyExists(err) {
			return created, err
		}
		if lease, err = leases.Get(ctx, n.name, metav1.GetOptions{}); err != nil {
			return nil, err
		}
		if lease.Labels[mark.RunLabel] != n.fleet.options.RunID {
			return nil, fmt.Errorf("the Lease of node %s is not this run's", n.name)
		}
	}
	renewed := *lease
	renewed.Spec.RenewTime = &now
	return leases.Update(ctx, &renewed, metav1.UpdateOptions{})
}

// checkPunctual doubts a gap between heartbeats that comes near the grace period. It needs n.mu.
func (n *Node) checkPunctual() {
	if limit := n.fleet.options.GracePeriod * 7 / 8; n.fleet.options.Heartbeats != NoHeartbeats && n.state.health != scenario.Silent && time.Since(n.lastBeat) > limit {
		n.doubt(fmt.Sprintf("sent no heartbeat for over %s", limit))
	}
}

// doubt needs n.mu.
func (n *Node) doubt(what string) {
	if text := "simulated node " + n.name + " " + what; !slices.Contains(n.doubts, text) {
		n.doubts = append(n.doubts, text)
	}
}

// Doubts lists the kubelet's own lapses so far.
func (n *Node) Doubts() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.checkPunctual()
	return slices.Clone(n.doubts)
}
