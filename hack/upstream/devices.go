package upstream

import (
	"context"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/kubernetes/pkg/controller/devicetainteviction"
)

// deviceWorkers is the default of --concurrent-device-taint-eviction-syncs.
const deviceWorkers = 8

// RunWithDevices is [Run], with Kubernetes' device taint eviction controller beside it.
func RunWithDevices(ctx context.Context, cfg *rest.Config) error {
	own := rest.CopyConfig(cfg)
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return Run(ctx, cfg) })
	both.Go(func() error { return runDevices(ctx, own) })
	return both.Wait()
}

func runDevices(ctx context.Context, cfg *rest.Config) error {
	cfg.ContentType = "application/vnd.kubernetes.protobuf"
	client, err := kubernetes.NewForConfig(cfg)
	if err != nil {
		return err
	}
	factory := informers.NewSharedInformerFactory(client, 0)
	defer factory.Shutdown()
	api := factory.Resource().V1()
	controller := devicetainteviction.New(client, factory.Core().V1().Pods(),
		api.ResourceClaims(), api.ResourceSlices(), api.DeviceTaintRules(), api.DeviceClasses(), "device-taint-eviction-controller")
	factory.StartWithContext(ctx)
	return controller.Run(ctx, deviceWorkers)
}
