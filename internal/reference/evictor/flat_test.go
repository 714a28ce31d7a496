package evictor

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"text/tabwriter"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// TestCostPerEvent is a benchmark, written as a test because only a test can have
// virtual time. Its figures include the server in memory, and the garbage collector.
func TestCostPerEvent(t *testing.T) {
	if os.Getenv("EVICTCHECK_BENCH") == "" {
		t.Skip("a benchmark; set EVICTCHECK_BENCH=1, or run make bench-flat")
	}
	var report strings.Builder
	table := tabwriter.NewWriter(&report, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nevent\tnodes\tpods\tCPU µs\tratio\tallocations\tratio")
	for _, kind := range eventKinds {
		var first cost
		for _, nodes := range []int{50, 500, 5000} {
			inCluster(t, func(c *cluster) {
				each := costOf(c, kind, nodes)
				if first == (cost{}) {
					first = each
				}
				if each.allocations > 1.2*first.allocations {
					t.Errorf("%s: %.0f allocations at %d nodes, up from %.0f", kind.name, each.allocations, nodes, first.allocations)
				}
				fmt.Fprintf(table, "%s\t%d\t%d\t%.0f\t%.2f\t%.0f\t%.2f\n", kind.name, nodes, nodes*podsPerNode,
					each.microseconds, each.microseconds/first.microseconds, each.allocations, each.allocations/first.allocations)
			})
		}
	}
	table.Flush()
	t.Log(report.String())
}

const podsPerNode = 30

type cost struct{ microseconds, allocations float64 }

// eventKind makes one event on a node whose pods all have a countdown, and leaves it so.
type eventKind struct {
	name          string
	count, evicts int
	happen        func(c *cluster, node string, round int)
}

var eventKinds = []eventKind{
	{"toleration edited", 60_000, 0, func(c *cluster, node string, round int) {
		c.setTolerations(fmt.Sprint(node, "-", round%podsPerNode), tolerate("a", 1e6+int64(round*7919%1e6)))
	}},
	{"taint changed", 60_000, 0, func(c *cluster, node string, round int) {
		edit(c, "nodes", node, func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{c.stamped("a", float64(round))} })
	}},
	{"pod created and evicted", 6_000, 6_000, func(c *cluster, node string, round int) {
		c.addPodOn(node, fmt.Sprint("new-", round), tolerate("a", 0))
	}},
}

func costOf(c *cluster, kind eventKind, nodes int) cost {
	for i := range nodes {
		node := fmt.Sprint("node", i)
		c.addNode(node, c.stamped("a", -1))
		for j := range podsPerNode {
			c.addPodOn(node, fmt.Sprint(node, "-", j), tolerate("a", 1e6+int64(i*j)))
		}
	}
	c.start()
	runtime.GC()
	before := used(c.t)
	for round := range kind.count {
		kind.happen(c, fmt.Sprint("node", round*7919%nodes), round)
		time.Sleep(time.Second)
	}
	synctest.Wait()
	after := used(c.t)
	equal(c.t, "countdowns", nodes*podsPerNode, c.controller.Pending())
	equal(c.t, "evictions", kind.evicts, len(c.evictions()))
	return cost{(after.microseconds - before.microseconds) / float64(kind.count), (after.allocations - before.allocations) / float64(kind.count)}
}

func used(t testing.TB) cost {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		t.Fatal(err)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return cost{float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1000, float64(memory.Mallocs)}
}
