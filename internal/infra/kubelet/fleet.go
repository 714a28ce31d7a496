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
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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
	// queue has no delays of its own, since a queue with them wakes every ten seconds, and scenarios last for virtual hours.
	queue *workqueue.Typed[*boundPod]

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	nodes map[string]*Node
	// pods are kept by the name of their node, whether or not the fleet serves it yet.
	pods map[string]map[types.UID]*boundPod
}

// Start returns a fleet with no nodes yet. It runs until Stop; ctx bounds only the start.
// It changes no object that it has written, nor the reply, so the client need not copy them.
func Start(ctx context.Context, client kubernetes.Interface, options Options) (*Fleet, error) {
	if options.RunID == "" {
		return nil, errors.New("the simulated kubelet needs a run id")
	}
	if options.GracePeriod == 0 {
		options.GracePeriod = DefaultGracePeriod
	}
	ofRun := mark.RunLabel + "=" + options.RunID
	podsWanted := ofRun
	if options.AnyPod {
		podsWanted = ""
	}
	f := &Fleet{
		client: client, options: options, queue: workqueue.NewTyped[*boundPod](),
		nodes: map[string]*Node{}, pods: map[string]map[types.UID]*boundPod{},
	}
	pods := &feed{changed: f.podChanged, gone: f.podGone, listed: f.podsListed}
	nodes := &feed{changed: f.nodeChanged, gone: func(any) {}, listed: func([]any) {}}
	// A reflector mends a broken watch by itself, and would only log about it.
	f.ctx, f.cancel = context.WithCancel(logr.NewContext(context.WithoutCancel(ctx), logr.Discard()))
	go follow(f.ctx, client.CoreV1().Pods(metav1.NamespaceAll), podsWanted, &corev1.Pod{}, pods)
	go follow(f.ctx, client.CoreV1().Nodes(), ofRun, &corev1.Node{}, nodes)
	for range podWorkers {
		f.running.Go(f.work)
	}

	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	if !cache.WaitForCacheSync(ctx.Done(), pods.synced.Load, nodes.synced.Load) {
		f.Stop()
		return nil, fmt.Errorf("the simulated kubelet cannot watch pods and nodes: %w", context.Cause(ctx))
	}
	return f, nil
}

// Stop ends all writing. It leaves the nodes in the API.
func (f *Fleet) Stop() {
	// Under the lock, so that Register starts nothing once the wait below has begun.
	f.mu.Lock()
	f.cancel()
	f.mu.Unlock()
	f.queue.ShutDown()
	f.running.Wait()
}

// node returns nil for a name that the fleet does not serve.
func (f *Fleet) node(name string) *Node {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.nodes[name]
}

// nodeOf returns nil for a pod that is not the fleet's to write.
func (f *Fleet) nodeOf(pod *corev1.Pod) *Node {
	if !f.options.AnyPod && pod.Labels[mark.RunLabel] != f.options.RunID {
		return nil
	}
	return f.node(pod.Spec.NodeName)
}

// latest returns a pod as it was last seen, and its node. That is nil if the pod is gone, or is not the fleet's to write.
func (f *Fleet) latest(p *boundPod) (*corev1.Pod, *Node) {
	f.mu.Lock()
	pod := p.latest
	f.mu.Unlock()
	if pod == nil {
		return nil, nil
	}
	return pod, f.nodeOf(pod)
}

func (f *Fleet) visit(p *boundPod) {
	if pod, n := f.latest(p); n != nil {
		n.notice(pod)
		if record, s, ok := n.recall(pod.UID); ok && record.owes(pod, s) {
			f.syncAfter(p, time.Until(record.due))
		}
	}
}

// revisit looks again at every pod on a node whose state has changed.
func (f *Fleet) revisit(node string) {
	f.mu.Lock()
	pods := slices.Collect(maps.Values(f.pods[node]))
	f.mu.Unlock()
	for _, p := range pods {
		f.visit(p)
	}
}

func (f *Fleet) syncAfter(p *boundPod, wait time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case wait <= 0:
		f.queue.Add(p)
	case p.alarm == nil:
		p.alarm = time.AfterFunc(wait, func() { f.queue.Add(p) })
	default:
		p.alarm.Reset(wait)
	}
}
