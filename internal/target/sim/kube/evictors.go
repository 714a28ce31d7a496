package kube

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/controller/devicetainteviction"
	"k8s.io/kubernetes/pkg/controller/tainteviction"
)

// deviceWorkers is the default of --concurrent-device-taint-eviction-syncs.
const deviceWorkers = 8

// TaintEviction runs the evictor for nodes' taints until ctx is done.
func TaintEviction(ctx context.Context, cfg *rest.Config) error {
	return TaintEvictionWith(ctx, cfg, func(pods coreinformers.PodInformer) coreinformers.PodInformer { return pods })
}

// TaintEvictionWith lets wrap come between the evictor and its cache of pods.
func TaintEvictionWith(ctx context.Context, cfg *rest.Config, wrap func(coreinformers.PodInformer) coreinformers.PodInformer) error {
	p := newProcess(cfg)
	defer p.informers.Shutdown()
	pods, nodes := p.informers.Core().V1().Pods(), p.informers.Core().V1().Nodes()
	// It finds a node's pods by an index that its neighbours in
	// kube-controller-manager add. Without it, new taints are ignored.
	if err := pods.Informer().AddIndexers(cache.Indexers{"spec.nodeName": nodeNameOf}); err != nil {
		return err
	}
	controller, err := tainteviction.New(ctx, p.client(), wrap(pods), nodes, "taint-eviction-controller")
	if err != nil {
		return err
	}
	p.informers.StartWithContext(ctx)
	controller.Run(ctx)
	return nil
}

func nodeNameOf(obj any) ([]string, error) {
	if pod, ok := obj.(*corev1.Pod); ok && pod.Spec.NodeName != "" {
		return []string{pod.Spec.NodeName}, nil
	}
	return nil, nil
}

// Evictors is [TaintEviction], with the evictor for devices' taints beside it.
func Evictors(ctx context.Context, cfg *rest.Config) error {
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return TaintEviction(ctx, cfg) })
	both.Go(func() error {
		p := newProcess(cfg)
		defer p.informers.Shutdown()
		api := p.informers.Resource().V1()
		controller := devicetainteviction.New(p.client(), p.informers.Core().V1().Pods(),
			api.ResourceClaims(), api.ResourceSlices(), api.DeviceTaintRules(), api.DeviceClasses(), "device-taint-eviction-controller")
		p.informers.StartWithContext(ctx)
		return controller.Run(ctx, deviceWorkers)
	})
	return both.Wait()
}
