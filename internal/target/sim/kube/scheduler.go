package kube

import (
	"cmp"
	"context"
	"net/http"
	"os/signal"
	"syscall"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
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
	informers := scheduler.NewInformerFactory(cmp.Or(p.shortcuts.Watcher, client), 0, nil)
	defer informers.Shutdown()
	var extenders []config.Extender
	if guard != nil {
		extenders = []config.Extender{{URLPrefix: "guard", FilterVerb: "filter", Ignorable: true}}
	}
	// A pod's PodScheduled condition says all that the scheduler's events would.
	noEvents := func(string) events.EventRecorderLogger { return &events.FakeRecorder{} }
	options := []scheduler.Option{scheduler.WithExtenders(extenders...)}
	if p.shortcuts.QuickChoice {
		profile, err := quickProfile()
		if err != nil {
			return err
		}
		options = append(options, scheduler.WithProfiles(profile))
	}
	// What New leaves running only gathers metrics, each second, which over virtual minutes would be most of the work.
	starting, started := context.WithCancel(ctx)
	defer started()
	s, err := scheduler.New(starting, client, informers, nil, noEvents, options...)
	// New never takes back its channel for this signal. That would keep the bubble in memory, and through its timers the whole cluster.
	signal.Reset(syscall.SIGUSR2)
	if err != nil {
		return err
	}
	if guard != nil {
		s.Extenders[0] = extender{s.Extenders[0], guard}
	}
	informers.StartWithContext(ctx)
	informers.WaitForCacheSync(ctx.Done())
	_ = s.WaitForHandlersSync(ctx) // It fails only once ctx is done, and Run must still clean up.
	started()
	s.Run(ctx)
	return nil
}

// quickProfile is the default one, changed as [Shortcuts.QuickChoice] says.
func quickProfile() (config.KubeSchedulerProfile, error) {
	stock, err := latest.Default()
	if err != nil {
		return config.KubeSchedulerProfile{}, err
	}
	profile := stock.Profiles[0]
	profile.PercentageOfNodesToScore = new(int32(1)) // It never takes fewer than 100.
	for _, plugin := range profile.PluginConfig {
		if spread, ok := plugin.Args.(*config.PodTopologySpreadArgs); ok {
			spread.DefaultingType = config.ListDefaulting
		}
	}
	return profile, nil
}
