package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/evictcheck/evictcheck/internal/infra/link"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// A round taints three nodes, whose pods fall due one a second. A fault begins a little later, and under it one taint
// is lifted, and another lifted and added again.
const (
	roundNodes, roundPods = 3, 10

	faultBegins, taintsChange, faultEnds = 2500 * time.Millisecond, 3500 * time.Millisecond, 9500 * time.Millisecond
	// lostAfter is far above the longest back-off of a watch or a retry.
	lostAfter = 2 * time.Minute
)

// roughness is a fault on the watches or on the writes.
type roughness struct {
	name  string
	watch *scenario.WatchFault
	write *scenario.WriteFault
}

func roughnesses() []roughness {
	write := func(kind scenario.Mishap, deletesOnly bool) *scenario.WriteFault {
		return &scenario.WriteFault{Fault: kind, DeletesOnly: deletesOnly}
	}
	return []roughness{
		{name: "held watch of nodes", watch: &scenario.WatchFault{Of: scenario.WatchedNodes, Then: scenario.WatchResumes}},
		{name: "429", write: write(scenario.Throttle, false)},
		{name: "expired watch of nodes", watch: &scenario.WatchFault{Of: scenario.WatchedNodes, Then: scenario.WatchExpires, Paged: true}},
		{name: "500 to deletes", write: write(scenario.ServerError, true)},
		{name: "closed watch of pods", watch: &scenario.WatchFault{Of: scenario.WatchedPods, Then: scenario.WatchCloses}},
		{name: "kill after a write", write: write(scenario.Kill, false)},
		{name: "closed watch of nodes", watch: &scenario.WatchFault{Of: scenario.WatchedNodes, Then: scenario.WatchCloses}},
		{name: "delayed write", write: write(scenario.Delay, false)},
		{name: "expired watch of pods", watch: &scenario.WatchFault{Of: scenario.WatchedPods, Then: scenario.WatchExpires, Paged: true}},
		{name: "lost reply", write: write(scenario.LoseReply, false)},
	}
}

// soak runs two replicas behind the fault layer, and gives them each kind of fault in turn.
func soak(ctx context.Context, args []string) error {
	var s setup
	flags := flag.NewFlagSet("soak", flag.ContinueOnError)
	length := flags.Duration("for", 10*time.Minute, "how long to go on")
	if err := s.parse(flags, args); err != nil {
		return err
	}
	c, err := startCluster(ctx, s.version)
	if err != nil {
		return err
	}
	defer c.close()
	mostRounds := int(*length/faultEnds) + 1
	if err := c.populate(ctx, mostRounds*roundNodes, roundPods, func(pod int) int64 { return 1 + int64(pod%roundPods) }); err != nil {
		return err
	}
	direct, err := clientcmd.BuildConfigFromFlags("", c.kubeconfig)
	if err != nil {
		return err
	}
	run := roughRun{cluster: c, link: link.New()}
	proxy, err := run.link.Serve(direct, filepath.Dir(c.kubeconfig))
	if err != nil {
		return err
	}
	defer proxy.Close()
	c.kubeconfig = proxy.Kubeconfig
	if run.pair, err = c.startReplicas(ctx, s); err != nil {
		return err
	}

	faults, rounds := roughnesses(), 0
	met := make([]int, len(faults))
	for began := time.Now(); time.Since(began) < *length; rounds++ {
		kind := rounds % len(faults)
		progress("round %d: %s", rounds+1, faults[kind].name)
		n, err := run.round(ctx, nodeRange(rounds*roundNodes, roundNodes), faults[kind], rounds/len(faults)%2 == 0)
		if err != nil {
			return err
		}
		met[kind] += n
	}

	fmt.Printf("Kubernetes %s, two replicas, %d rounds in %s\n", c.Info().KubernetesVersion, rounds, *length)
	t := c.record.tally(nodeRange(0, rounds*roundNodes))
	goals := []goal{
		goalf(t.evicted > 0 && t.lost == 0, "%d pods were evicted, and %d lost", t.evicted, t.lost),
		goalf(t.reprieved > 0 && len(t.wrong) == 0, "%d were reprieved, and %d went when they were not due %v", t.reprieved, len(t.wrong), t.wrong),
	}
	for kind, fault := range faults {
		goals = append(goals, goalf(met[kind] > 0, "%s: met %d watches or writes", fault.name, met[kind]))
	}
	return printGoals(goals)
}

type roughRun struct {
	*cluster
	link *link.Link
	pair *replicas
}

// round returns how many watches or writes the fault met. If dated, the taints come with timeAdded.
func (r roughRun) round(ctx context.Context, nodes []string, fault roughness, dated bool) (met int, err error) {
	taint := func(nodes []string) error {
		drain := noExecute(drainKey)
		if dated {
			drain.TimeAdded = new(metav1.Now())
		}
		return r.setTaints(ctx, nodes, drain)
	}
	if err := errors.Join(taint(nodes), sleep.For(ctx, faultBegins)); err != nil {
		return 0, err
	}
	end := r.begin(ctx, fault)
	err = sleep.For(ctx, taintsChange-faultBegins)
	tainted := nodes
	// No controller can call back a write that is on its way.
	if fault.write == nil || fault.write.Fault != scenario.Delay {
		tainted = nodes[:2]
		err = errors.Join(err, r.setTaints(ctx, nodes[1:]), taint(nodes[1:2]))
	}
	err = errors.Join(err, sleep.For(ctx, faultEnds-taintsChange))
	met, endErr := end()
	if err := errors.Join(err, endErr); err != nil {
		return 0, err
	}
	return met, r.awaitEvictions(ctx, tainted, lostAfter)
}

func (r roughRun) begin(ctx context.Context, fault roughness) (end func() (met int, err error)) {
	if watch := fault.watch; watch != nil {
		hold := r.link.Hold(watch.Of)
		return func() (int, error) {
			hold.End(watch.Then, watch.Paged)
			return hold.Report().Watches, nil
		}
	}
	disturbance := r.link.Disturb(namespace, *fault.write)
	return func() (met int, err error) {
		defer disturbance.End()
		for _, hit := range disturbance.Report().Hits {
			met += hit.Count
		}
		if fault.write.Fault != scenario.Kill {
			return met, nil
		}
		leader, err := r.pair.awaitLeader(ctx)
		if err != nil {
			return 0, err
		}
		return met, r.pair.restart(leader)
	}
}
