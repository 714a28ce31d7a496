package audit

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/evictcheck/evictcheck/internal/audit/rehearsal"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// A terminal gets the worst workloads, and the pods only if they are few.
const shownWorkloads, shownPods = 25, 30

var outcomeLabels = map[rehearsal.Outcome]string{rehearsal.Never: "NEVER", rehearsal.Unknown: "OPEN", rehearsal.Recovers: "BACK", rehearsal.WithNode: "NODE"}

func (p page) answer(a *Answer) {
	p.line("")
	p.line("What if %s, at %s?", a.Question, p.Now.Format(time.RFC3339))
	p.line("")
	for _, w := range a.Workloads[:min(len(a.Workloads), shownWorkloads)] {
		p.line("%-5s %s: %s", outcomeLabels[w.Outcome], w.Workload, story(w))
		p.line("      ready: %s", course(w))
		for _, c := range w.Causes {
			p.line("      why: %s", c.Message)
			p.line("      fix: %s", c.Fix)
		}
		for _, caveat := range w.Caveats {
			p.line("      but: %s", caveat)
		}
	}
	if more := len(a.Workloads) - shownWorkloads; more > 0 {
		p.line("      and %d more, none of them worse; --output html or json has each", more)
	}
	if len(a.Workloads) > 0 {
		p.line("")
	}
	if len(a.Pods) > 0 && len(a.Pods) <= shownPods {
		table := tabwriter.NewWriter(p.out, 0, 0, 2, ' ', 0)
		fmt.Fprint(table, "POD\tNODE\tTHE RULE\tWHAT KUBERNETES DOES\tWHY\n")
		for _, pod := range a.Pods {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", plain.Text(pod.Pod.Path()), plain.Text(pod.Node), pod.Rule.brief(p.Now), pod.Kubernetes.brief(p.Now), plain.Text(pod.Kubernetes.Why))
		}
		_ = table.Flush() // an error stays with p.out
		p.line("")
	}
	p.line("%s", a.totals())
	p.line("%s", a.provenance())
	for _, caveat := range a.Caveats {
		p.line("%s", caveat)
	}
}

func seconds(s float64) time.Duration {
	return time.Duration(s * float64(time.Second)).Round(time.Second)
}

func story(w rehearsal.Recovery) string {
	left := fmt.Sprintf("%d of %d ready", w.Ready[len(w.Ready)-1].Ready, w.Replicas)
	switch w.Outcome {
	case rehearsal.Never:
		if w.Ready[len(w.Ready)-1].Ready >= w.Replicas {
			return "never stays whole"
		}
		return "never whole again, with " + left
	case rehearsal.Unknown:
		return "not known to recover, with " + left
	case rehearsal.WithNode:
		if w.WholeAfterSeconds == nil {
			return left + "; the rest come back with their nodes"
		}
	}
	if after := seconds(*w.WholeAfterSeconds); after > 0 {
		return "whole again after " + after.String()
	}
	return "whole again at once"
}

// course tells the ready replicas over time: every step if they are few, and otherwise the first, the lowest and the last.
func course(w rehearsal.Recovery) string {
	const most = 5
	steps, lowest := []string{fmt.Sprint(w.Replicas, " before")}, false
	for i, point := range w.Ready {
		firstLowest := point.Ready == w.LeastReady && !lowest
		switch lowest = lowest || firstLowest; {
		case i == 0 && point.Ready == w.Replicas:
		case len(w.Ready) <= most || i == 0 || firstLowest || i == len(w.Ready)-1:
			steps = append(steps, fmt.Sprintf("%d at %s", point.Ready, seconds(point.Seconds)))
		case steps[len(steps)-1] != "...":
			steps = append(steps, "...")
		}
	}
	return strings.Join(steps, ", ")
}

func (a *Answer) totals() string {
	of, slowest := map[rehearsal.Outcome]int{}, 0.0
	for _, w := range a.Workloads {
		if of[w.Outcome]++; w.Outcome == rehearsal.Recovers {
			slowest = max(slowest, *w.WholeAfterSeconds)
		}
	}
	var parts []string
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", what))
		}
	}
	add(of[rehearsal.Never], "never whole again")
	add(of[rehearsal.Unknown], "not known to recover")
	add(of[rehearsal.Recovers], "back within "+max(seconds(slowest), time.Second).String())
	add(of[rehearsal.WithNode], "missed only by those nodes")
	parts = append(parts, fmt.Sprint(a.Unharmed, " unharmed"))
	return "Workloads: " + strings.Join(parts, ", ") + "."
}

func (a *Answer) provenance() string {
	going := 0
	for _, pod := range a.Pods {
		if pod.PlayedSeconds != nil {
			going++
		}
	}
	return fmt.Sprintf("Played on Kubernetes %s, %d of the %s on those nodes went. No PodDisruptionBudget holds a taint's evictions back. Nothing was changed.",
		strings.TrimPrefix(a.KubernetesVersion, "v"), going, count(len(a.Pods), "pod"))
}

func (f Fate) brief(now time.Time) string {
	if !f.Evicted {
		return "stays"
	}
	when, _, _ := strings.Cut(f.when(now), " (")
	return "goes " + when
}
