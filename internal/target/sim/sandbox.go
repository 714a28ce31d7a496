package sim

import (
	"context"

	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/sim/apiserver"
)

// box is a sandbox on a server that has no admission to configure.
type box struct {
	*sandbox.Sandbox
	server *apiserver.Server
}

// Open implements [target.Target].
func (t *Target) Open(ctx context.Context, nodes int) (target.Sandbox, error) {
	opened, err := t.sandboxes.Open(ctx, nodes)
	if err != nil {
		return nil, err
	}
	return box{opened, t.server}, nil
}

// AddPriorityClass has nothing to do, since this server takes a pod's priority as it comes.
func (box) AddPriorityClass(context.Context, *schedulingv1.PriorityClass) error { return nil }

func (b box) RefuseDeletes(_ context.Context, refuse bool) error {
	b.server.RefuseDeletes(b.Namespace(), refuse)
	return nil
}
