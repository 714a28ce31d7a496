// Package ctrlruntime fits a controller-runtime manager to package fuzz. It is
// apart so that other controllers' tests need not build controller-runtime.
package ctrlruntime

import (
	"context"

	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// ManagerOptions returns options changed so that a manager can start thousands
// of times in one process, in virtual time: it opens no port, lets controller
// names be used again, and logs through ctx, which is the controller's context.
//
//	mgr, err := ctrl.NewManager(cfg, ctrlruntime.ManagerOptions(ctx, ctrl.Options{Scheme: scheme}))
func ManagerOptions(ctx context.Context, options manager.Options) manager.Options {
	options.Metrics.BindAddress = "0"
	options.HealthProbeBindAddress = "0"
	options.PprofBindAddress = "0"
	options.WebhookServer = silentWebhooks{webhook.NewServer(webhook.Options{})}
	options.Controller.SkipNameValidation = new(true)
	options.Logger = klog.FromContext(ctx)
	options.BaseContext = func() context.Context { return context.WithoutCancel(ctx) }
	if options.LeaderElectionNamespace == "" {
		options.LeaderElectionNamespace = "kube-system" // The default is read from a pod's service account.
	}
	return options
}

// silentWebhooks accepts webhooks and serves none: the simulated API server would not call them.
type silentWebhooks struct{ webhook.Server }

func (silentWebhooks) Start(ctx context.Context) error {
	<-ctx.Done()
	return nil
}
