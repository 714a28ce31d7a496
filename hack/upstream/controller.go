// Package upstream runs Kubernetes' own taint eviction controller, unmodified,
// under package fuzz.
package upstream

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/controller/tainteviction"
)

// Run starts the controller as kube-controller-manager does, and returns once ctx is done.
func Run(ctx context.Context, cfg *rest.Config) error {
	return run(ctx, cfg, func(pods coreinformers.PodInformer) coreinformers.PodInformer { return pods })
}

// run lets a test come between the controller and its cache of pods.
func run(ctx context.Context, cfg *rest.Config, wrap func(coreinformers.PodInformer) coreinformers.PodInformer) error {
	cfg.ContentType = "application/vnd.kubernetes.protobuf"
	client, err := kubernetes.NewForConfig(cfg)
	if err != nil {
		return err
	}
	factory := informers.NewSharedInformerFactory(client, 0)
	defer factory.Shutdown()
	pods, nodes := factory.Core().V1().Pods(), factory.Core().V1().Nodes()

	// The controller finds a node's pods by an index that its neighbours in
	// kube-controller-manager add. Without it, new taints are ignored.
	if err := pods.Informer().AddIndexers(cache.Indexers{"spec.nodeName": nodeNameOf}); err != nil {
		return err
	}
	controller, err := tainteviction.New(ctx, client, wrap(pods), nodes, "taint-eviction-controller")
	if err != nil {
		return err
	}
	factory.StartWithContext(ctx)
	controller.Run(ctx)
	return nil
}

func nodeNameOf(obj any) ([]string, error) {
	if pod, ok := obj.(*corev1.Pod); ok && pod.Spec.NodeName != "" {
		return []string{pod.Spec.NodeName}, nil
	}
	return nil, nil
}
