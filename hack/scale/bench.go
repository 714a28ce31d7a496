package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/infra/process"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

const (
	// Spread deadlines lie from spreadFrom to spreadFrom+spreadOver-1 seconds after the taint.
	spreadFrom, spreadOver = 3, 15
	// baseSlack is how late the oracle lets a subject be when its rate limit is not the cause.
	baseSlack  = 3 * time.Second
	fullSize   = 500
	startLimit = 2 * time.Minute
)

// size is a cluster, and the share of it that each phase taints.
type size struct{ nodes int }

func (s size) burstNodes() int  { return s.nodes / 5 }
func (s size) spreadNodes() int { return s.nodes / 25 }

// subject is an evictor to measure.
type subject struct {
	command process.Command
	profile string
	// pause is how long it is frozen at a time while deadlines are spread out.
	pause time.Duration
}

// measurement is how one subject did at one size.
type measurement struct {
	usage
	firstEviction time.Duration
	burst, spread phase
	judgement     judgement
}

// phase is how one set of nodes was emptied.
type phase struct {
	// lateness is sorted.
	lateness []time.Duration
	tails    tails
	requests float64
}

func (p phase) percentile(percent int) time.Duration {
	return p.lateness[(len(p.lateness)*percent+99)/100-1]
}

func (p phase) requestsEach() float64 { return p.requests / float64(len(p.lateness)) }

// comparison is both subjects on one control plane.
type comparison struct {
	size
	version               string
	reference, kubernetes measurement
}

func bench(ctx context.Context, args []string) error {
	var s setup
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	nodes := flags.Int("nodes", fullSize, "nodes at full size, with 30 pods each")
	tenth := flags.Bool("tenth", true, "also measure at a tenth of that")
	pause := flags.Duration("pause", 0, "slow the reference on purpose: with spread deadlines, freeze it this long, four fifths of the time")
	if err := s.parse(flags, args); err != nil {
		return err
	}
	sizes := []size{{*nodes}}
	if *tenth {
		sizes = []size{{*nodes / 10}, {*nodes}}
	}
	if sizes[0].spreadNodes() < 1 {
		return errors.New("the smallest cluster must have 25 nodes or more")
	}
	var results []comparison
	for _, size := range sizes {
		result, err := compare(ctx, s, size, *pause)
		if err != nil {
			return fmt.Errorf("%d nodes: %w", size.nodes, err)
		}
		result.print(s.qps)
		results = append(results, result)
	}
	return printGoals(benchGoals(results))
}

func compare(ctx context.Context, s setup, size size, pause time.Duration) (comparison, error) {
	c, err := startCluster(ctx, s.version)
	if err != nil {
		return comparison{}, err
	}
	defer c.close()
	progress("creating %d nodes and %d pods", size.nodes, size.nodes*podsPerNode)
	scattered := func(pod int) int64 { return spreadFrom + int64(crc32.ChecksumIEEE(fmt.Append(nil, pod))%spreadOver) }
	if err := c.populate(ctx, size.nodes, podsPerNode, scattered); err != nil {
		return comparison{}, err
	}
	reference := subject{profile: oracle.ProfileStrict, pause: pause, command: process.Command{
		Name: "reference", Path: s.evictcheck,
		Args: s.controllerArgs(c),
	}}
	kubernetes := subject{profile: oracle.ProfileCore, command: process.Command{
		Name: "kube-controller-manager", Path: c.assets.ControllerManager,
		Args: append(s.rateFlags(), "--kubeconfig="+c.Kubeconfig(), "--controllers=nodelifecycle,taint-eviction-controller",
			"--leader-elect=false", "--secure-port=0", "--node-monitor-grace-period=1h"),
	}}

	// Each empties nodes of its own. The reference goes first, because it keeps no
	// terminating pod in memory and would gain from those that Kubernetes left.
	result := comparison{size: size, version: c.Info().KubernetesVersion}
	if result.reference, err = c.measure(ctx, reference, size, 0, s.qps); err == nil {
		result.kubernetes, err = c.measure(ctx, kubernetes, size, size.nodes/2, s.qps)
	}
	return result, err
}

// measure has the subject empty nodes from firstNode on: one that was tainted
// before it started, then a burst, then nodes whose pods' deadlines are spread out.
func (c *cluster) measure(ctx context.Context, s subject, size size, firstNode, qps int) (m measurement, err error) {
	waivers, err := judge.NewWaivers(s.profile, nil, nil)
	if err != nil {
		return m, err
	}
	waiting := nodeRange(firstNode, 1)
	burst := nodeRange(firstNode+1, size.burstNodes())
	spread := nodeRange(firstNode+1+len(burst), size.spreadNodes())
	tainted := slices.Concat(waiting, burst, spread)
	// A rate limit makes a line, and the last pod in it may wait for four requests for each pod.
	burstSlack := baseSlack + time.Duration(4*len(burst)*podsPerNode)*time.Second/time.Duration(qps)

	progress("%s: starting", s.command.Name)
	down := time.Now()
	if err := c.setTaints(ctx, waiting, noExecute(evacuateKey)); err != nil {
		return m, err
	}
	started := time.Now()
	child, err := c.supervisor.Start(s.command)
	if err != nil {
		return m, err
	}
	defer child.Kill()
	if err := c.awaitEvictions(ctx, waiting, startLimit); err != nil {
		return m, child.Log().Explain(err)
	}
	first := slices.MinFunc(c.record.evictions(waiting), func(a, b eviction) int { return a.at.Compare(b.at) }).at
	m.firstEviction = first.Sub(started)

	progress("%s: %d nodes at once", s.command.Name, len(burst))
	if m.burst, err = c.empty(ctx, burst, evacuateKey, 3*burstSlack); err != nil {
		return m, child.Log().Explain(err)
	}
	progress("%s: %d nodes with spread deadlines", s.command.Name, len(spread))
	release := hobble(ctx, child.Pid(), s.pause)
	m.spread, err = c.empty(ctx, spread, drainKey, (spreadFrom+spreadOver)*time.Second+burstSlack)
	if release(); err != nil {
		return m, child.Log().Explain(err)
	}
	if m.usage, err = usageOf(child.Pid()); err != nil {
		return m, child.Log().Explain(err)
	}

	// The nodes before firstNode that are empty were judged with the subject that emptied them.
	untouched := slices.DeleteFunc(nodeRange(0, size.nodes), func(name string) bool {
		return slices.Contains(tainted, name) || name < waiting[0] && name < nodeName(len(tainted))
	})
	for _, t := range []trial{
		{waiting, burstSlack, []span{{From: down, To: first}}, waivers},
		{burst, burstSlack, nil, waivers},
		{slices.Concat(spread, untouched), baseSlack, nil, waivers},
	} {
		c.record.judge(&m.judgement, t)
	}
	child.Kill()
	return m, c.setTaints(ctx, tainted)
}

// empty taints nodes as kubectl does, with no timeAdded, and waits for all their pods to go.
func (c *cluster) empty(ctx context.Context, nodes []string, key string, limit time.Duration) (p phase, err error) {
	before, err := c.settledRequests(ctx)
	if err != nil {
		return p, err
	}
	if err := c.setTaints(ctx, nodes, noExecute(key)); err != nil {
		return p, err
	}
	if err := c.awaitEvictions(ctx, nodes, limit); err != nil {
		return p, err
	}
	after, err := c.settledRequests(ctx)
	p.requests = after - before
	evictions := c.record.evictions(nodes)
	p.tails = tailsOf(evictions)
	for _, e := range evictions {
		p.lateness = append(p.lateness, e.lateness())
	}
	slices.Sort(p.lateness)
	return p, err
}
