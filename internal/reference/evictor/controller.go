// Package evictor is the reference eviction controller.
//
// Two watches (watch.go) keep a slim copy of nodes (node.go) and bound pods
// (pod.go), and the past of each taint (taint.go, failure.go). Each change recomputes
// the deadlines that it touches (toleration.go, rule.go, schedule.go). What the next
// process must know goes on the Node (record.go, resume.go).
//
// One dispatcher (dispatch.go) spends the request rate on what is
// most urgent: evictions (read.go, check.go, evict.go), stamps (stamp.go), reprieves (reprieve.go),
// then Events (event.go). Devices add three watches (device.go, taintrule.go), and
// more deadlines by the same rule (devicerule.go, devicecheck.go). Time is the API server's (clock.go). After a start, or
// after losing that server (link.go), failed nodes get time to report (recovery.go).
//
// Where the rule leaves a choice it does what Kubernetes does, and the comparison in make compare holds it to that.
// It counts a taint from its appearance, keeps a countdown when the taint is rewritten, takes the first of several
// limits, and counts from the edit that limits an infinite toleration.
//
// An eviction reads the node, marks the cached version of the pod, and deletes the version that the mark made, so no
// pod is deleted from a stale cache. The API cannot make a delete conditional on a node, so a taint that is removed
// just after the read can still evict. So can one that is removed unseen while the node cannot be read at all.
//
// Two limits follow from what can be known after a restart. A saved Node that is applied again while no replica runs
// brings its old record back, and passes for the same taint. Before Kubernetes 1.33 pods have no generation, so an
// edit during the outage goes unnoticed.
package evictor

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

// Options adjusts a [Controller]. The zero value evicts, stamps and logs nothing.
type Options struct {
	// DryRun logs each eviction in place of making it, and writes nothing.
	DryRun bool
	// NoStamps writes nothing to nodes, so every countdown begins again at a start.
	NoStamps bool
	// Devices evicts for the taints of devices too, and keeps the status of DeviceTaintRules.
	Devices bool
	// NodeGracePeriod is how long nodes get to report after a start or an outage.
	// Zero means DefaultNodeGracePeriod, and less than zero no time at all.
	NodeGracePeriod time.Duration
	Logger          *slog.Logger
	// Evicted is told how long after falling due each pod was deleted.
	Evicted func(late time.Duration)
	// Failed is told of each request that failed.
	Failed func(Operation)
}

// Operation is what a request was for.
type Operation string

// The operations, as logs and metrics name them.
const (
	Watching   Operation = "watch"
	Evicting   Operation = "evict"
	Stamping   Operation = "stamp"
	Reprieving Operation = "reprieve"
	Recording  Operation = "event"
	Reporting  Operation = "status"
)

// Controller evicts pods when their tolerations run out. It observes and acts in
// separate calls, so that a replica that waits for the lease stays up to date.
type Controller struct {
	options Options
	log     *slog.Logger
	api     *client
	// wake tells the dispatcher that there may be new work.
	wake chan struct{}
	// rest waits between looks at the clock. A test makes it oversleep, as a paused host does.
	rest func(context.Context, time.Duration) error

	// mu guards all that follows, and every pod and node. It is never held across a request.
	mu                           sync.Mutex
	clock                        clock
	nodeLink, podLink, clockLink link
	pods                         map[types.UID]*pod
	nodes                        map[string]*node
	tolerations                  tolerationPool
	podsListed, nodesListed      bool
	// reportsDue is when nodes will have had time to report since the last outage or broken watch.
	// serverBack is when the API server last answered after a time in which it did not.
	reportsDue, serverBack time.Time
	countdowns, retries    queue[*pod]
	stamps                 queue[*node]
	reprieves              queue[*reprieve]
	events                 []eviction
	devices                inventory
	// evicting counts the evictions under way, and inFlight all the jobs.
	evicting, inFlight int
	// evictedLast means that the latest job was an eviction.
	evictedLast bool
}

// New returns a controller that has sent no request yet.
func New(cfg *rest.Config, options Options) (*Controller, error) {
	api, err := newClient(cfg)
	if err != nil {
		return nil, err
	}
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	if options.Evicted == nil {
		options.Evicted = func(time.Duration) {}
	}
	if options.Failed == nil {
		options.Failed = func(Operation) {}
	}
	options.NodeGracePeriod = max(cmp.Or(options.NodeGracePeriod, DefaultNodeGracePeriod), 0)
	return &Controller{
		options:     options,
		log:         options.Logger,
		api:         api,
		wake:        make(chan struct{}, 1),
		rest:        sleep.For,
		clock:       newClock(),
		nodeLink:    link{downSince: time.Now()},
		podLink:     link{downSince: time.Now()},
		pods:        map[types.UID]*pod{},
		nodes:       map[string]*node{},
		tolerations: tolerationPool{},
		devices:     newInventory(),
	}, nil
}

// Run observes and acts until ctx ends, and returns once all its work has stopped.
func (c *Controller) Run(ctx context.Context) {
	var wg sync.WaitGroup
	wg.Go(func() { c.Observe(ctx) })
	c.Act(ctx, func() bool { return true })
	wg.Wait()
	c.api.closeIdleConnections()
}

// Observe follows nodes and pods until ctx ends. It writes nothing.
func (c *Controller) Observe(ctx context.Context) {
	var wg sync.WaitGroup
	if c.setClock(ctx) {
		wg.Go(func() { c.followClock(ctx) })
	}
	if c.options.Devices {
		for _, f := range c.deviceFeeds() {
			wg.Go(func() { c.follow(ctx, f) })
		}
	}
	wg.Go(func() { c.follow(ctx, c.nodeFeed()) })
	c.follow(ctx, c.podFeed())
	wg.Wait()
}

// Synced reports whether every node and pod has been read. Nothing is written before that.
func (c *Controller) Synced() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.podsListed && c.nodesListed
}

// listedOnce notes that nodes or pods have been read to the end.
func (c *Controller) listedOnce(listed *bool) {
	if !*listed {
		if *listed = true; c.podsListed && c.nodesListed {
			c.resumeAll()
		}
	}
}

// Pending counts the pods that have a deadline and have not been evicted yet.
func (c *Controller) Pending() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.countdowns.Len() + c.retries.Len() + c.evicting
}

func (c *Controller) nudge() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}
