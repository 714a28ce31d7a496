// Package scenario defines a scenario, the timed steps that evictcheck plays
// against a cluster, and reads and writes its file format.
//
// A scenario is data: the catalog, a user's file, a generated case and a
// shrunk counterexample are all a [Scenario], and run unchanged on every target.
package scenario

import (
	"fmt"
	"time"
)

// APIVersion is the version of the file format.
const APIVersion = "evictcheck/v1"

// DefaultNode is the node that a step in a file means when it names none.
const DefaultNode = "worker"

// Scenario is a list of timed steps and how long to watch what follows.
type Scenario struct {
	Name        string
	Description string
	// Links are the public reports that the scenario comes from.
	Links []string
	// Requirements are what the scenario is about. A run that does not exercise
	// them all cannot pass. It may be empty.
	Requirements []string
	// RequirementPositions has the place of each requirement, if the scenario was read from a file.
	RequirementPositions []Position
	// Settings are those that it asks of the control plane. The target chooses the rest.
	Settings []Setting
	// Steps are in time order; steps at the same time run in the order listed.
	Steps []Step
	Until time.Duration
	// Stretch is the factor that [Scenario.Stretched] applied, or 0. No file holds it.
	Stretch int
	// Expect is the author's reading of the rule. It plays no part in a verdict.
	Expect []Expectation
	// Position is where the scenario was read from; zero if it was built in code.
	Position Position
}

// Step is an action at an offset from the scenario's start.
type Step struct {
	At     time.Duration
	Action Action
}

// Expectation says when one pod should be evicted, or that it should be kept.
type Expectation struct {
	// Pod is a pod's name, "db#2" for the second pod of that name, or a
	// workload's name for the first pod that it creates.
	Pod      string
	Kept     bool
	At       time.Duration
	Position Position
}

// Position is a place in a file. Lines and columns count from 1.
type Position struct {
	File         string
	Line, Column int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// PodLabel is how reports and expectations name the nth pod (from 1) that had a name.
func PodLabel(name string, n int) string {
	if n <= 1 {
		return name
	}
	return fmt.Sprintf("%s#%d", name, n)
}

// Nodes lists the nodes that the steps name, in order of first mention.
func (s Scenario) Nodes() []string {
	var nodes []string
	seen := map[string]bool{}
	var f form // one for all steps, since it goes to the heap
	for _, step := range s.Steps {
		f = form{}
		step.Action.form(&f)
		for _, node := range f.parts.Nodes {
			if !seen[node] {
				seen[node] = true
				nodes = append(nodes, node)
			}
		}
	}
	return nodes
}
