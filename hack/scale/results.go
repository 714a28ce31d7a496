package main

import (
	"fmt"
	"os"
	"text/tabwriter"
)

// figure is one row of the table.
type figure struct {
	name string
	of   func(measurement) float64
	// atMost is the goal for the reference, as a share of Kubernetes' figure; 0 is no goal.
	atMost float64
	// scales means that it may grow no faster than the pods.
	scales bool
}

var figures = []figure{
	{"peak resident memory (MiB)", func(m measurement) float64 { return m.peakMiB }, 0.5, true},
	{"CPU time (s)", func(m measurement) float64 { return m.cpu.Seconds() }, 1, true},
	{"start to first eviction (s)", func(m measurement) float64 { return m.firstEviction.Seconds() }, 0, false},
	{"at once: requests per eviction", func(m measurement) float64 { return m.burst.requestsEach() }, 1, false},
	{"at once: median lateness (s)", func(m measurement) float64 { return m.burst.percentile(50).Seconds() }, 0, false},
	{"at once: 99th percentile (s)", func(m measurement) float64 { return m.burst.percentile(99).Seconds() }, 1, false},
	{"at once: worst (s)", func(m measurement) float64 { return m.burst.percentile(100).Seconds() }, 0, false},
	{"spread: requests per eviction", func(m measurement) float64 { return m.spread.requestsEach() }, 1, false},
	{"spread: median lateness (s)", func(m measurement) float64 { return m.spread.percentile(50).Seconds() }, 0, false},
	{"spread: 99th percentile (s)", func(m measurement) float64 { return m.spread.percentile(99).Seconds() }, 0, false},
	{"spread: worst (s)", func(m measurement) float64 { return m.spread.percentile(100).Seconds() }, 0, false},
}

func (c comparison) print(qps int) {
	fmt.Printf("Kubernetes %s, %d nodes, %d pods, %d requests a second; %d pods at once, %d spread over %d s\n",
		c.version, c.nodes, c.nodes*podsPerNode, qps, len(c.reference.burst.lateness), len(c.reference.spread.lateness), spreadOver)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\treference\tKubernetes\tratio")
	for _, f := range figures {
		ours, theirs := f.of(c.reference), f.of(c.kubernetes)
		fmt.Fprintf(table, "%s\t%.3f\t%.3f\t%.2f\n", f.name, ours, theirs, ours/theirs)
	}
	table.Flush()
	fmt.Println()
}

// benchGoals takes the results in order of size.
func benchGoals(results []comparison) (goals []goal) {
	for _, c := range results {
		at := fmt.Sprint(c.nodes, " nodes")
		goals = append(goals, c.reference.judgement.goal(at+", reference"), c.kubernetes.judgement.goal(at+", Kubernetes"))
		for _, f := range figures {
			if ratio := f.of(c.reference) / f.of(c.kubernetes); f.atMost > 0 {
				goals = append(goals, goalf(ratio <= f.atMost, "%s, %s: %.2f of Kubernetes', at most %g", at, f.name, ratio, f.atMost))
			}
		}
		if ratio := c.reference.peakMiB / c.kubernetes.peakMiB; c.nodes >= fullSize {
			goals = append(goals, goalf(ratio <= 0.25, "%s, memory at full size: %.2f of Kubernetes', at most 0.25", at, ratio))
		}
		goals = append(goals, tailGoal(at, c.reference.spread.tails, c.kubernetes.spread.tails))
	}
	small, large := results[0], results[len(results)-1]
	for _, f := range figures {
		if pods := float64(large.nodes) / float64(small.nodes); f.scales && pods > 1 {
			growth := f.of(large.reference) / f.of(small.reference)
			goals = append(goals, goalf(growth <= pods, "%s grows %.1f times with %g times the pods", f.name, growth, pods))
		}
	}
	return goals
}
