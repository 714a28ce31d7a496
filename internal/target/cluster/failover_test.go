package cluster_test

import (
	"slices"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/cluster"
)

// testFailover writes the Lease itself, since this control plane's one controller manager holds none.
func (l *live) testFailover(t *testing.T) {
	ctx, leases := t.Context(), l.admin.CoordinationV1().Leases(metav1.NamespaceSystem)
	lease, err := leases.Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: "kube-controller-manager"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("first"), AcquireTime: new(metav1.NowMicro())},
	}, metav1.CreateOptions{})
	must(t, err)
	run, err := cluster.Start(ctx, cluster.Options{Config: l.config, Scenarios: []scenario.Scenario{}})
	must(t, err)
	defer func() { must(t, run.Close(ctx)) }()
	doubted := func(box target.Sandbox) bool {
		return slices.ContainsFunc(box.Doubts(), func(doubt string) bool { return strings.Contains(doubt, "failed over") })
	}
	renew := func(holder string) {
		lease.Spec.HolderIdentity, lease.Spec.RenewTime = &holder, new(metav1.NowMicro())
		lease, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
		must(t, err)
	}

	during, err := run.Open(ctx, 0)
	must(t, err)
	if renew("first"); doubted(during) {
		t.Error("a renewal was taken for a failover")
	}
	renew("second")
	after, err := run.Open(ctx, 0)
	must(t, err)
	if !doubted(during) || doubted(after) {
		t.Errorf("the failover's scenario has doubts %q, and the next one %q", during.Doubts(), after.Doubts())
	}
}
