package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// missing stands for the verdict of a scenario that one of two reports lacks.
const missing judge.Verdict = "missing"

// Comparison is how a report differs from its baseline.
type Comparison struct {
	Name string `json:"name"`
	// Of gives the baseline's subject, release and date, and Caution points out a subject that is not the report's.
	Of      string   `json:"of,omitempty"`
	Caution string   `json:"caution,omitempty"`
	Worse   []Change `json:"worse"`
	Better  []Change `json:"better"`
	// Unknown lists the scenarios that have become inconclusive.
	Unknown []Change `json:"unknown"`
}

// Change is one scenario that differs from the baseline.
type Change struct {
	Scenario string        `json:"scenario"`
	Was      judge.Verdict `json:"was"`
	Now      judge.Verdict `json:"now"`
	// Detail is the first new finding, or why there is no verdict.
	Detail string `json:"detail,omitempty"`
}

func (c Change) String() string {
	if c.Detail == "" {
		return fmt.Sprintf("was %s, now %s", c.Was, c.Now)
	}
	return fmt.Sprintf("was %s, now %s: %s", c.Was, c.Now, c.Detail)
}

func (c *Comparison) String() string {
	name := c.Name
	if c.Of != "" {
		name += " (" + c.Of + ")"
	}
	return fmt.Sprintf("Against %s: %d worse, %d better, %d unknown", name, len(c.Worse), len(c.Better), len(c.Unknown))
}

// worse returns how a scenario got worse, if there is a baseline and it did.
func (c *Comparison) worse(name string) (Change, bool) {
	if c != nil {
		if i := slices.IndexFunc(c.Worse, func(change Change) bool { return change.Scenario == name }); i >= 0 {
			return c.Worse[i], true
		}
	}
	return Change{}, false
}

// Compare sets the report against a baseline, which name identifies. From then
// on every format shows the changes, and only they decide the exit status.
//
// The baseline's histories are judged again under the report's waivers, so that
// another profile or a newer oracle does not pass for a change in the subject.
func (r *Report) Compare(name string, baseline *Report) {
	old := baseline.Rejudge(r.Profile, r.Waivers()).Scenarios
	c := &Comparison{Name: name, Worse: []Change{}, Better: []Change{}, Unknown: []Change{}}
	c.Of = fmt.Sprintf("subject %s, Kubernetes %s on %s, %s", shorten(baseline.Subject(), 80), baseline.KubernetesVersion, baseline.Target, baseline.Started.Format(time.DateOnly))
	if baseline.Subject() != r.Subject() {
		c.Caution = fmt.Sprintf("The baseline is of another subject: it judged %s, and this run %s.", baseline.Subject(), r.Subject())
	} else if baseline.Target != r.Target {
		c.Caution = fmt.Sprintf("The baseline is from another target: it ran on %s, and this run on %s.", baseline.Target, r.Target)
	}
	unmatched := map[string][]Result{}
	for _, was := range old {
		unmatched[was.Name] = append(unmatched[was.Name], was)
	}
	take := func(name string) Result {
		queue := unmatched[name]
		if len(queue) == 0 {
			return Result{Verdict: missing}
		}
		unmatched[name] = queue[1:]
		return queue[0]
	}
	for _, now := range r.Scenarios {
		c.add(take(now.Name), now)
	}
	for _, was := range old {
		if left := take(was.Name); left.Verdict != missing {
			c.add(left, Result{Name: left.Name, Verdict: missing})
		}
	}
	r.Baseline = c
}

func (c *Comparison) add(was, now Result) {
	change := Change{Scenario: now.Name, Was: was.Verdict, Now: now.Verdict, Detail: now.Reason}
	hadVerdict := was.Verdict != missing && was.judged()
	switch now.Verdict {
	case judge.Inconclusive:
		if was.Verdict != judge.Inconclusive {
			c.Unknown = append(c.Unknown, change)
		}
	case judge.Skipped, missing:
		if was.Verdict == judge.Pass || was.Verdict == judge.Waived {
			c.Worse = append(c.Worse, change)
		}
	default:
		// With nothing to compare, a waived finding is no more than the profile allows.
		added := slices.DeleteFunc(findingsOnlyIn(now, was), func(f judge.Finding) bool { return f.Waived && !hadVerdict })
		if len(added) > 0 {
			change.Detail = Sentence(added[0]) + " [" + join(requirementsOf(added[0])) + "]"
			c.Worse = append(c.Worse, change)
		} else if len(findingsOnlyIn(was, now)) > 0 {
			c.Better = append(c.Better, change)
		}
	}
}

// findingsOnlyIn returns a's findings that have no like in b. Times differ from
// run to run, so findings are alike if they name the same requirement and pod.
// A finding that fails has no like in one that is waived.
func findingsOnlyIn(a, b Result) []judge.Finding {
	known, failing := map[breach]bool{}, map[breach]bool{}
	for _, f := range b.Findings {
		for _, k := range b.breaches(f) {
			known[k], failing[k] = true, failing[k] || !f.Waived
		}
	}
	var only []judge.Finding
	for _, f := range a.Findings {
		if slices.ContainsFunc(a.breaches(f), func(k breach) bool { return !known[k] || !f.Waived && !failing[k] }) {
			only = append(only, f)
		}
	}
	return only
}

type breach struct {
	requirement oracle.Requirement
	owner       string
}

func (s Result) breaches(f judge.Finding) (all []breach) {
	for _, id := range requirementsOf(f) {
		for _, pod := range f.Pods() {
			all = append(all, breach{id, s.owner(pod)})
		}
	}
	return all
}

// owner names a workload's pods after the workload, since their numbers differ from run to run.
func (s Result) owner(label string) string {
	if s.History != nil {
		for _, pod := range s.History.Pods {
			if pod.Label == label && pod.Workload != "" {
				return pod.Workload
			}
		}
	}
	return label
}
