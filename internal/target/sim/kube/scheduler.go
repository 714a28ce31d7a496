package kube

import (
	"context"
	"net/http"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
)

// The defaults of kube-scheduler's client.
const schedulerRate, schedulerBurst = 50, 100

// Schedule runs the scheduler, with guard as its extender unless that is nil.
//
// The scheduler listens for a signal, so something outside any bubble must have called signal.Notify first.
func Schedule(ctx context.Context, cfg *rest.Config, guard http.Handler) error {
	p := newProcess(cfg)
	p.config.QPS, p.config.Burst = schedulerRate, schedulerBurst
	client := p.client()
	informers := scheduler.NewInformerFactory(client, 0, nil)
	defer informers.Shutdown()
	var extenders []config.Extender
	if guard != nil {
		extenders = []config.Extender{{URLPrefix: "guard", FilterVerb: "filter", Ignorable: true}}
	}
	// A pod's PodScheduled condition says all that the scheduler's events would.
	noEvents := func(string) events.EventRecorderLogger { return &events.FakeRecorder{} }
	s, err := scheduler.New(ctx, client, informers, nil, noEvents, scheduler.WithExtenders(extenders...))
	if err != nil {
		return err
	}
	if guard != nil {
		s.Extenders[0] = extender{s.Extenders[0], guard}
	}
	informers.StartWithContext(ctx)
	informers.WaitForCacheSync(ctx.Done())
	_ = s.WaitForHandlersSync(ctx) // It fails only once ctx is done, and Run must still clean up.
	s.Run(ctx)
	return nil
}
