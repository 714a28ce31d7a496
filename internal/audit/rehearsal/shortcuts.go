package rehearsal

import (
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
)

// StockSchedulerNodes is the most nodes for which the scheduler has its stock settings. With those, it reads every pod to place one.
const StockSchedulerNodes = 100

// partsFor leaves out two controllers where they would do nothing, since each goes through the whole cluster again and again to find that out.
func partsFor(c *Cluster, o Outage) kube.Parts {
	parts := kube.NodeLifecycle | kube.Deployments | kube.StatefulSets | kube.Jobs | kube.Scheduler
	outOfService := func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService }
	if slices.ContainsFunc(o.Taints, outOfService) {
		parts |= kube.PodCollector
	}
	for _, node := range c.Nodes {
		if slices.ContainsFunc(node.Node.Taints, outOfService) {
			parts |= kube.PodCollector
		}
	}
	mayGo := func(p Pod) bool {
		return p.Left != nil || stock.GraceOf(p.Tolerations, stock.NoExecute(corev1.TaintNodeUnreachable), stock.NoExecute(corev1.TaintNodeNotReady)) != stock.Forever
	}
	for _, w := range c.Workloads {
		for _, s := range w.Sets {
			if s.keeper() == daemonSet && (len(o.Tainted)+len(o.ShutDown) > 0 || len(s.Pods) == 0 || slices.ContainsFunc(s.Pods, mayGo)) {
				parts |= kube.DaemonSets
			}
		}
	}
	return parts
}

// pulse is what node lifecycle's shortcuts ask, from goroutines of its own.
type pulse struct {
	mu      sync.Mutex
	silent  map[string]bool
	stirred time.Time
}

func (p *pulse) set(node string, alive bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.silent == nil {
		p.silent = map[string]bool{}
	}
	p.silent[node] = !alive
}

func (p *pulse) alive(node string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.silent[node]
}

func (p *pulse) stirUntil(until time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until.After(p.stirred) {
		p.stirred = until
	}
}

func (p *pulse) stirredUntil() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stirred
}
