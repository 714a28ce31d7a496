package audit

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path"
	"time"

	"github.com/evictcheck/evictcheck/internal/text/plain"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// Report is the result of an audit.
type Report struct {
	Now        time.Time   `json:"now"`
	Read       Counts      `json:"read"`
	Countdowns []Countdown `json:"countdowns"`
	Warnings   []Warning   `json:"warnings"`
	// PodsOnUnknownNodes counts the pods whose countdown is unknown, since their Node was not read.
	PodsOnUnknownNodes int `json:"podsOnUnknownNodes"`
	// Unread lists the resources that the cluster would not list.
	Unread []string `json:"unread,omitempty"`
}

// Counts says how many objects were read. Other is those of kinds that are not audited.
type Counts struct {
	Pods      int `json:"pods"`
	Nodes     int `json:"nodes"`
	Workloads int `json:"workloads"`
	Other     int `json:"other"`
}

// Ref names an object.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (r Ref) String() string { return r.Kind + " " + path.Join(r.Namespace, r.Name) }

func (r Ref) compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Name, other.Name), cmp.Compare(r.Kind, other.Kind))
}

// Countdown is a pod that the rule evicts between Earliest and Latest.
type Countdown struct {
	Pod      Ref       `json:"pod"`
	Node     string    `json:"node"`
	Taint    string    `json:"taint"`
	Earliest time.Time `json:"earliest"`
	Latest   time.Time `json:"latest"`
	Overdue  bool      `json:"overdue"`
	Fix      string    `json:"fix"`
}

// Warning is an object's exposure to a known deviation.
type Warning struct {
	Check  string `json:"check"`
	Object Ref    `json:"object"`
	// Source is the file and the line. It is empty for a live cluster.
	Source  string `json:"source,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
	// Scenario is the catalog's scenario that shows the deviation.
	Scenario string `json:"scenario"`
}

// WriteJSON writes the report for programs.
func (r Report) WriteJSON(w io.Writer) error {
	return plain.WriteJSON(w, struct {
		APIVersion string `json:"apiVersion"`
		Report
	}{scenario.APIVersion, r})
}

// WriteText writes the report for people.
func (r Report) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	line := func(format string, args ...any) { fmt.Fprintln(out, plain.Text(fmt.Sprintf(format, args...))) }
	for _, c := range r.Countdowns {
		line("DUE   %s on %s: %s, for %s; %s", c.Pod, c.Node, c.when(r.Now), c.Taint, c.Fix)
	}
	for _, warning := range r.Warnings {
		line("WARN  %s  [%s]", warning.heading(), warning.Check)
		line("      %s", warning.Message)
		line("      fix: %s", warning.Fix)
		line("      see: evictcheck run %s", warning.Scenario)
	}
	if len(r.Countdowns)+len(r.Warnings) > 0 {
		line("")
	}
	line("%s, %s under a countdown. Read %s, %s, %s and %s.", count(len(r.Warnings), "warning"), count(len(r.Countdowns), "pod"),
		count(r.Read.Workloads, "workload"), count(r.Read.Pods, "pod"), count(r.Read.Nodes, "node"), count(r.Read.Other, "other object"))
	if r.PodsOnUnknownNodes > 0 {
		line("Countdowns are unknown for %s whose Node was not read; \"kubectl get nodes,pods -A -o json\" gives both.", count(r.PodsOnUnknownNodes, "pod"))
	}
	return out.Flush()
}

func (w Warning) heading() string {
	if w.Source == "" {
		return w.Object.String()
	}
	return fmt.Sprintf("%s (%s)", w.Object, w.Source)
}

func (c Countdown) when(now time.Time) string {
	latest := c.Latest.Format(time.RFC3339)
	switch left := c.Latest.Sub(now); {
	case c.Overdue:
		return fmt.Sprintf("overdue by %s (%s)", now.Sub(c.Latest), latest)
	case left == 0:
		return "now"
	case c.Earliest.Equal(c.Latest):
		return fmt.Sprintf("in %s (%s)", left, latest)
	case c.Earliest.After(now):
		return fmt.Sprintf("in %s to %s (by %s)", c.Earliest.Sub(now), left, latest)
	default:
		return fmt.Sprintf("within %s (by %s)", left, latest)
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
