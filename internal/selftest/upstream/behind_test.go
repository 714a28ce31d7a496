package upstream

import (
	"context"
	"time"

	coreinformers "k8s.io/client-go/informers/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
)

// runBehind is the evictor with workers that take a nanosecond to look up a pod. They
// thus always miss the instant at which a replaced pod's name is free, which
// is otherwise up to the order of goroutines.
func runBehind(ctx context.Context, cfg *rest.Config) error {
	return kube.TaintEvictionWith(ctx, cfg, func(pods coreinformers.PodInformer) coreinformers.PodInformer { return slowPods{pods} })
}

type slowPods struct{ coreinformers.PodInformer }

func (p slowPods) Lister() corelisters.PodLister {
	return corelisters.NewPodLister(slowIndexer{p.Informer().GetIndexer()})
}

type slowIndexer struct{ cache.Indexer }

func (i slowIndexer) GetByKey(key string) (any, bool, error) {
	time.Sleep(time.Nanosecond)
	return i.Indexer.GetByKey(key)
}
