package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	typedv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

const (
	renewPeriod = 2 * time.Second
	// silenceOfDeath is how long a run's Lease must be seen to stand still. No clock but the observer's has a say.
	silenceOfDeath = 15 * time.Second
	// restartsAnnotation is on the Lease of a run that will stop the cluster's evictor.
	restartsAnnotation = "evictcheck.io/restarts-evictor"
)

// presence is the Lease by which a run shows that it is alive. It is the run's first write.
type presence struct {
	leases typedv1.LeaseInterface
	lease  *coordinationv1.Lease
	stop   func()
}

func (t *Target) runLease(restarts bool) *coordinationv1.Lease {
	lease := &coordinationv1.Lease{ObjectMeta: t.meta(prefix(t.info.RunID))}
	if restarts {
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, restartsAnnotation, "true")
	}
	return lease
}

// announce returns a presence even with an error, since the Lease may exist.
func announce(ctx context.Context, client kubernetes.Interface, lease *coordinationv1.Lease) (*presence, error) {
	p := &presence{leases: client.CoordinationV1().Leases(corev1.NamespaceNodeLease), lease: lease, stop: func() {}}
	// A create that is cut off may still land, after the clean-up has looked for it.
	ctx = context.WithoutCancel(ctx)
	err := persist(ctx, func(ctx context.Context) error {
		_, err := p.leases.Create(ctx, lease, metav1.CreateOptions{})
		return err
	})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return p, fmt.Errorf("creating the run's Lease: %w", err)
	}

	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for sleep.For(ctx, renewPeriod) == nil {
			p.renew(ctx)
		}
	})
	p.stop = func() {
		cancel()
		renewing.Wait()
	}
	return p, nil
}

func (p *presence) renew(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, silenceOfDeath/3)
	defer cancel()
	patch := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, time.Now().UTC().Format(metav1.RFC3339Micro))
	_, _ = p.leases.Patch(ctx, p.lease.Name, types.MergePatchType, patch, metav1.PatchOptions{}) // The next one is the retry.
}

// company counts the other runs. It refuses to share the cluster if either would restart the evictor under the other.
func (p *presence) company(ctx context.Context) (int, error) {
	others, err := runLeases(ctx, p.leases)
	if err != nil {
		return 0, err
	}
	delete(others, p.lease.Labels[mark.RunLabel])
	restarts := func(lease *coordinationv1.Lease) bool { return lease.Annotations[restartsAnnotation] != "" }
	count := len(others)
	maps.DeleteFunc(others, func(_ string, other *coordinationv1.Lease) bool { return !restarts(p.lease) && !restarts(other) })
	clashing, err := alive(ctx, p.leases, others)
	if err == nil && len(clashing) > 0 {
		err = fmt.Errorf("run %s is using this cluster, and a run with --stop-cmd must have it alone; wait for it to end", clashing[0])
	}
	return count, err
}

// runLeases returns each run's own Lease, by the run's id.
func runLeases(ctx context.Context, leases typedv1.LeaseInterface) (map[string]*coordinationv1.Lease, error) {
	all, err := list(ctx, leases.List, mark.RunLabel+",!"+mark.NodeLabel)
	if err != nil {
		return nil, fmt.Errorf("listing the runs on this cluster: %w", err)
	}
	byRun := map[string]*coordinationv1.Lease{}
	for _, lease := range all.Items {
		if id := lease.Labels[mark.RunLabel]; lease.Name == prefix(id) {
			byRun[id] = &lease
		}
	}
	return byRun, nil
}

// alive returns the runs that go on to renew those Leases.
func alive(ctx context.Context, leases typedv1.LeaseInterface, before map[string]*coordinationv1.Lease) ([]string, error) {
	var living []string
	undecided := maps.Clone(before)
	// Counting looks, not time, gives a run its chance after an outage of the API server.
	for looks := 0; len(undecided) > 0 && looks < int(silenceOfDeath/time.Second); looks++ {
		if err := sleep.For(ctx, time.Second); err != nil {
			return nil, err
		}
		now, err := runLeases(ctx, leases)
		if err != nil {
			return nil, err
		}
		for id, lease := range undecided {
			if now[id] == nil {
				delete(undecided, id)
			} else if !now[id].Spec.RenewTime.Equal(lease.Spec.RenewTime) {
				living = append(living, id)
				delete(undecided, id)
			}
		}
	}
	slices.Sort(living)
	return living, nil
}
