package upstream

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// runBehind is the evictor with workers that take a nanosecond to look up a pod. They
// thus always miss the instant at which a replaced pod's name is free, which
// is otherwise up to the order of goroutines.
var runBehind = lookingUpThrough(func(pods cache.Indexer) cache.Indexer { return slowIndexer{pods} })

func lookingUpThrough(wrap func(cache.Indexer) cache.Indexer) sim.Controller {
	return func(ctx context.Context, cfg *rest.Config) error {
		return kube.TaintEvictionWith(ctx, cfg, func(pods coreinformers.PodInformer) coreinformers.PodInformer { return slowPods{pods, wrap} })
	}
}

type slowPods struct {
	coreinformers.PodInformer
	wrap func(cache.Indexer) cache.Indexer
}

func (p slowPods) Lister() corelisters.PodLister {
	return corelisters.NewPodLister(p.wrap(p.Informer().GetIndexer()))
}

type slowIndexer struct{ cache.Indexer }

func (i slowIndexer) GetByKey(key string) (any, bool, error) {
	time.Sleep(time.Nanosecond)
	return i.Indexer.GetByKey(key)
}

// slowToMiss makes a worker that finds no pod stop for a moment, as the scheduling of goroutines very rarely does.
type slowToMiss struct{ cache.Indexer }

func (i slowToMiss) GetByKey(key string) (any, bool, error) {
	item, found, err := i.Indexer.GetByKey(key)
	if !found {
		time.Sleep(time.Millisecond)
	}
	return item, found, err
}

func TestTheEndOfAPodMayCancelItsSuccessorsCountdown(t *testing.T) {
	pod := func(node string) scenario.Action {
		return scenario.CreatePod{Name: "web", Node: node, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(20))}}}
	}
	drain := scenario.Taint{Key: "drain", Effect: corev1.TaintEffectNoExecute}
	moved := []scenario.Scenario{{Name: "moved", Until: time.Minute, Steps: []scenario.Step{
		{Action: scenario.AddTaint{Node: "worker", Taint: drain}}, {Action: scenario.AddTaint{Node: "worker-2", Taint: drain}},
		{At: time.Second, Action: pod("worker")}, {At: 10 * time.Second, Action: pod("worker-2")},
	}}}
	trials, err := bubble.Play(t, lookingUpThrough(func(pods cache.Indexer) cache.Indexer { return slowToMiss{pods} }), moved, bubble.Options{For: moved})
	if err != nil {
		t.Fatal(err)
	}
	found := trials[0].Result.Findings
	if len(found) == 0 && !released {
		return
	}
	if len(found) != 1 || found[0].Requirement != oracle.PodIdentity || found[0].EvictedAt != nil {
		t.Errorf("want web#2 to be kept, for pod-identity; got %+v", found)
	}
}
