// Package kubelet simulates kubelets as the API server sees them: heartbeats,
// node and pod status, admission, finishing deletions and graceful shutdown.
//
// One [Fleet] serves all the nodes of a run with two watches. It writes only to
// nodes that it registered, and to pods on them that carry the run's label.
//
// It differs from the real kubelet, against which internal/selftest/kubelet holds it, in a few known ways. It takes
// 100 ms to start, reject or remove a pod, so a loop spins more slowly. It reports a cancelled shutdown at once, and
// not with its next status. It leaves finished pods as they were after a reboot, and gives a deleted pod no final
// phase. It writes no Events or addresses.
package kubelet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
)

const (
	// DefaultGracePeriod is the shortest that Kubernetes has shipped with.
	DefaultGracePeriod = 40 * time.Second

	podWorkers  = 16
	syncTimeout = time.Minute
	byNode      = "node"
)

// Heartbeats says how many of them a fleet sends.
type Heartbeats int

const (
	// RealHeartbeats come at least as often as a real kubelet's.
	RealHeartbeats Heartbeats = iota
	// FewHeartbeats are four in a grace period, however long that is.
	FewHeartbeats
	// NoHeartbeats is for a cluster in which nothing reads them.
	NoHeartbeats
)

// Options configure a Fleet.
type Options struct {
	// RunID is the value of mark.RunLabel on the run's nodes and pods.
	RunID string
	// AnyPod makes it run the pods on its nodes that lack that label too.
	AnyPod bool
	// GracePeriod is how long node lifecycle waits for a heartbeat; at least four are sent in that time.
	// Zero means DefaultGracePeriod.
	GracePeriod time.Duration
	Heartbeats  Heartbeats
	// Terse leaves out of each status what only the scheduler, node lifecycle or a person would read. Fuzzing is faster for it.
	Terse bool
	// Minor is the cluster's release, such as 34, on which it depends how a shutdown leaves pods.
	Minor uint
	// Stretch multiplies how late a write may be.
	Stretch int
	// LifecycleUnderTest means that node lifecycle is the subject's job. If it then
	// takes a punctual node for unreachable, that is its fault and not a doubt.
	LifecycleUnderTest bool
}

// Fleet is the kubelets of one run.
type Fleet struct {
	client  kubernetes.Interface
	options Options
	pods    cache.SharedIndexInformer
	queue   workqueue.TypedRateLimitingInterface[cache.ObjectName]

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	nodes map[string]*Node
}

// Start returns a fleet with no nodes yet. It runs until Stop; ctx bounds only the start.
func Start(ctx context.Context, client kubernetes.Interface, options Options) (*Fleet, error) {
	if options.RunID == "" {
		return nil, errors.New("the simulated kubelet needs a run id")
	}
	if options.GracePeriod == 0 {
		options.GracePeriod = DefaultGracePeriod
	}
	ofRun := func(o *metav1.ListOptions) { o.LabelSelector = mark.RunLabel + "=" + options.RunID }
	nodes := coreinformers.NewFilteredNodeInformer(listing{client}, 0, nil, ofRun)
	podsWanted := ofRun
	if options.AnyPod {
		podsWanted = nil
	}
	f := &Fleet{
		client:  client,
		options: options,
		pods:    coreinformers.NewFilteredPodInformer(listing{client}, metav1.NamespaceAll, 0, cache.Indexers{byNode: nodeOfPod}, podsWanted),
		nodes:   map[string]*Node{},
	}
	podsSeen, podErr := f.pods.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(pod any) { f.podChanged(pod.(*corev1.Pod)) },
		UpdateFunc: func(_, pod any) { f.podChanged(pod.(*corev1.Pod)) },
		DeleteFunc: f.podGone,
	})
	nodesSeen, nodeErr := nodes.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(node any) { f.nodeChanged(node.(*corev1.Node)) },
		UpdateFunc: func(_, node any) { f.nodeChanged(node.(*corev1.Node)) },
	})
	if err := errors.Join(podErr, nodeErr); err != nil {
		return nil, err
	}

	f.queue = workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](20*time.Millisecond, time.Second))
	// The informers mend a broken watch by themselves, and would only log about it.
	f.ctx, f.cancel = context.WithCancel(logr.NewContext(context.WithoutCancel(ctx), logr.Discard()))
	go f.pods.RunWithContext(f.ctx)
	go nodes.RunWithContext(f.ctx)
	for range podWorkers {
		f.running.Go(f.work)
	}

	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	if !cache.WaitForCacheSync(ctx.Done(), podsSeen.HasSynced, nodesSeen.HasSynced) {
		f.Stop()
		return nil, fmt.Errorf("the simulated kubelet cannot watch pods and nodes: %w", context.Cause(ctx))
	}
	return f, nil
}

// listing makes informers begin with a list. By default they ask a watch for the
// initial state and wait for its closing bookmark, which 1.18 neither sends nor refuses.
type listing struct{ kubernetes.Interface }

func (listing) IsWatchListSemanticsUnSupported() bool { return true }

// Stop ends all writing. It leaves the nodes in the API.
func (f *Fleet) Stop() {
	// Under the lock, so that Register starts nothing once the wait below has begun.
	f.mu.Lock()
	f.cancel()
	f.mu.Unlock()
	f.queue.ShutDown()
	f.running.Wait()
}

func nodeOfPod(pod any) ([]string, error) { return []string{pod.(*corev1.Pod).Spec.NodeName}, nil }

// node returns nil for a name that the fleet does not serve.
func (f *Fleet) node(name string) *Node {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.nodes[name]
}

func (f *Fleet) nodeChanged(object *corev1.Node) {
	if n := f.node(object.Name); n != nil && n.uid == object.UID {
		n.observe(object)
	}
}

// nodeOf returns nil for a pod that is not the fleet's to write.
func (f *Fleet) nodeOf(pod *corev1.Pod) *Node {
	if !f.options.AnyPod && pod.Labels[mark.RunLabel] != f.options.RunID {
		return nil
	}
	return f.node(pod.Spec.NodeName)
}

func (f *Fleet) podChanged(pod *corev1.Pod) {
	if n := f.nodeOf(pod); n != nil {
		n.notice(pod)
		if record, s, ok := n.recall(pod.UID); ok && record.owes(pod, s) {
			f.queue.AddAfter(cache.MetaObjectToName(pod), time.Until(record.due))
		}
	}
}

func (f *Fleet) podGone(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	if pod, ok := object.(*corev1.Pod); ok {
		if n := f.node(pod.Spec.NodeName); n != nil {
			n.forget(pod.UID)
		}
	}
}

// revisit looks again at every pod on a node whose state has changed.
func (f *Fleet) revisit(node string) {
	pods, _ := f.pods.GetIndexer().ByIndex(byNode, node) // It fails only for an unknown index.
	for _, pod := range pods {
		f.podChanged(pod.(*corev1.Pod))
	}
}
