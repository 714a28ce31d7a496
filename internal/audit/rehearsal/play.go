package rehearsal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
)

const (
	// patiencePerPod allows for filling the caches, which takes no virtual time, before the play is taken to hang.
	patiencePerPod = 3 * time.Millisecond
	progressPeriod = 5 * time.Second
	// checkPeriod is how often the play asks whether it is over.
	checkPeriod = 10 * time.Second
	// evictorStart is ample for the evictor to notice that its caches are full.
	evictorStart = 200 * time.Millisecond
)

// Play rehearses the outage. If that takes long, it tells progress, which may be nil, how far it is.
func Play(ctx context.Context, c *Cluster, o Outage, progress func(string)) (*Result, error) {
	o.Longest = cmp.Or(o.Longest, UsualLongest)
	p := &play{Outage: o, settings: scenario.Stock().With(c.Settings)}
	p.doing.Store(new(fmt.Sprintf("loading %d nodes and %d pods", len(c.Nodes), c.Pods())))
	if progress != nil {
		defer p.tell(progress)()
	}
	options := bubble.Options{Limited: true, HangTimeout: bubble.DefaultHangTimeout + time.Duration(c.Pods())*patiencePerPod, Stop: ctx.Done(), Adjust: func(cluster *sim.Options) {
		cluster.Parts, cluster.Settings = partsFor(c, o), c.Settings
		cluster.Loaded = &kube.Shortcuts{Alive: p.pulse.alive, StirredUntil: p.pulse.stirredUntil, QuickChoice: len(c.Nodes) > StockSchedulerNodes}
	}}
	return bubble.Get(nil, kube.TaintEviction, options, func(ctx context.Context, target *sim.Target) (result *Result, err error) {
		if p.loader, err = load(ctx, target, c); err != nil {
			return nil, err
		}
		if err := p.warmUp(ctx); err != nil {
			return nil, err
		}
		if result, err = p.run(ctx); err != nil {
			return nil, err
		}
		select {
		case crash := <-target.Subject().Crashed():
			return nil, fmt.Errorf("the rehearsal broke off: %w", crash)
		default:
			return result, nil
		}
	})
}

type play struct {
	*loader
	Outage
	settings scenario.Settings
	pulse    pulse
	// doing is read from outside the bubble, where the clock is real.
	doing atomic.Pointer[string]
}

func (p *play) tell(progress func(string)) (stop func()) {
	ticker, stopped := time.NewTicker(progressPeriod), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				progress(*p.doing.Load())
			case <-stopped:
				return
			}
		}
	}()
	return func() { stopped <- struct{}{} }
}

// pace is the time between two taints at that rate, or 0 if there are none.
func pace(rate float64) time.Duration {
	if rate == 0 {
		return 0
	}
	return time.Duration(min(1/rate, 1e6) * float64(time.Second))
}

func (p *play) slowestPace() time.Duration {
	return max(pace(p.settings.EvictionRate), pace(p.settings.SecondaryRate))
}

// warmUp lets the controllers take over, and place the pods that are missing.
func (p *play) warmUp(ctx context.Context) error {
	for _, node := range p.Nodes {
		if healthOf(node.Node) == scenario.Silent {
			p.pulse.set(node.Name, false)
		}
	}
	p.stir()
	if err := p.target.StartControlPlane(ctx); err != nil {
		return err
	}
	// At its start, node lifecycle takes its taints off the failed nodes, and queues them to be tainted again.
	least := min(time.Duration(len(p.failed))*pace(p.settings.EvictionRate), time.Hour)
	// A workload that loops already never comes to rest.
	requests := 5 * (len(p.sets) + p.Pods() - len(p.originals))
	most := least + time.Minute + time.Duration(requests)*pace(p.settings.RequestRate)
	// The outage then comes just after one of node lifecycle's passes, which began a second ago, and so is noticed latest.
	period := p.settings.MonitorPeriod
	time.Sleep(max(period-900*time.Millisecond, 0))
	for began, writes := time.Now(), uint64(0); ctx.Err() == nil && time.Since(began) < most && (time.Since(began) <= least || writes != p.target.Writes()); {
		writes = p.target.Writes()
		time.Sleep(period * max(checkPeriod/period, 1))
	}
	for _, node := range p.Nodes {
		if p.failed[node.Name] {
			if err := p.restoreTaints(ctx, node); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (p *play) run(ctx context.Context) (*Result, error) {
	o, err := observe(ctx, p)
	if err != nil {
		return nil, err
	}
	defer o.stop()
	if err := cmp.Or(p.target.Subject().Start(ctx), o.follow(ctx, 0), p.strike(ctx, o)); err != nil {
		return nil, err
	}
	if len(p.ShutDown) > 0 && (p.ReturnAfter == 0 || p.ShutdownGrace < p.ReturnAfter) {
		if err := cmp.Or(o.follow(ctx, p.ShutdownGrace), p.silence(ctx, o, p.ShutDown)); err != nil {
			return nil, err
		}
	}
	if p.ReturnAfter > 0 {
		if err := cmp.Or(o.follow(ctx, p.ReturnAfter), p.undo(ctx, o)); err != nil {
			return nil, err
		}
	}
	o.beginLastAct()
	for end := o.now() + p.Longest; o.now() < end && !o.settled(end); {
		if err := o.follow(ctx, min(o.now()+checkPeriod, end)); err != nil {
			return nil, err
		}
	}
	return o.result(), nil
}

// stir keeps node lifecycle looking for as long as it may take to notice what happens now.
func (p *play) stir() {
	p.pulse.stirUntil(time.Now().Add(p.settings.GracePeriod + 2*p.settings.MonitorPeriod))
}

func (p *play) strike(ctx context.Context, o *observer) error {
	for _, name := range p.Tainted {
		if err := p.retaint(ctx, name, nil, p.Taints); err != nil {
			return err
		}
	}
	for _, name := range p.ShutDown {
		if !o.nodes[name].dark {
			p.kubelets[name].Shutdown()
			// With no heartbeats, a kubelet reports only when it is told to.
			if err := p.kubelets[name].SetHealth(ctx, healthOf(o.nodes[name].read.Node)); err != nil {
				return err
			}
		}
	}
	return p.silence(ctx, o, p.Lost)
}

// silence follows a last heartbeat, which is the case in which Kubernetes notices latest.
func (p *play) silence(ctx context.Context, o *observer, nodes []string) error {
	for _, name := range nodes {
		if node, kubelet := o.nodes[name], p.kubelets[name]; !node.dark {
			if err := cmp.Or(kubelet.SetHealth(ctx, healthOf(node.read.Node)), kubelet.SetHealth(ctx, scenario.Silent)); err != nil {
				return err
			}
		}
	}
	o.setDark(nodes, true)
	return nil
}

func (p *play) undo(ctx context.Context, o *observer) error {
	o.explainWaits()
	for _, name := range p.Tainted {
		before := o.nodes[name].read.Node.Taints
		replaced := slices.DeleteFunc(slices.Clone(before), func(t corev1.Taint) bool {
			return !slices.ContainsFunc(p.Taints, func(put corev1.Taint) bool { return put.MatchTaint(&t) })
		})
		if err := p.retaint(ctx, name, p.Taints, replaced); err != nil {
			return err
		}
	}
	back := slices.Concat(p.Lost, p.ShutDown)
	for _, name := range back {
		if err := p.kubelets[name].Boot(ctx, false); err != nil {
			return err
		}
	}
	o.setDark(back, false)
	return nil
}

func refOf(pod *corev1.Pod) manifest.Ref {
	return manifest.Ref{Kind: manifest.KindPod, Namespace: pod.Namespace, Name: pod.Name}
}
