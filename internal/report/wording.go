package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// ExtendedNote goes with every table of requirements.
const ExtendedNote = "Extended requirements are this project's reading of the API's documentation, not Kubernetes conformance."

// Terms explains the words that a report uses in a sense of its own.
const Terms = "The subject is the controller under test. Waived means broken in a way that the profile allows. The slack is how late an eviction may be."

// clustersOwn answers for everything on a cluster that the harness did not start, where it cannot see what runs.
const clustersOwn = "the cluster's own"

func (s *Slack) String() string {
	switch {
	case s == nil:
		return "none"
	case s.Min == s.Max:
		return fmt.Sprintf("%gs", float64(s.Min))
	default:
		return fmt.Sprintf("%gs to %gs", float64(s.Min), float64(s.Max))
	}
}

func (t Totals) String() string {
	return fmt.Sprintf("%d passed, %d waived, %d failed, %d inconclusive, %d skipped", t.Pass, t.Waived, t.Fail, t.Inconclusive, t.Skipped)
}

// Count is "2 of 5" for a broken requirement, else the number of scenarios that tested it.
func (s Standing) Count() string {
	if len(s.BrokenBy) > 0 {
		return fmt.Sprintf("%d of %d", len(s.BrokenBy), s.Tested)
	}
	return strconv.Itoa(s.Tested)
}

// AnsweredBy names the component.
func (s Standing) AnsweredBy() string { return cmp.Or(s.Component, "nobody") }

// Sentence tells a finding with its pod's name.
func Sentence(f judge.Finding) string {
	switch {
	case f.Pod == "":
		return f.Message
	case aboutEviction(f):
		return f.Pod + " was " + f.Message + likewise(f.Likewise)
	default:
		return f.Pod + ": " + f.Message + likewise(f.Likewise)
	}
}

func likewise(pods []string) string {
	const named = 5
	switch {
	case len(pods) == 0:
		return ""
	case len(pods) > named:
		return fmt.Sprintf("; likewise %s and %d more", strings.Join(pods[:named], ", "), len(pods)-named)
	}
	return "; likewise " + strings.Join(pods, ", ")
}

func aboutEviction(f judge.Finding) bool {
	return f.Kind == judge.Early || f.Kind == judge.Late || f.Kind == judge.Unmarked
}

func loopSentence(l judge.Loop) string {
	return fmt.Sprintf("%s went through %s, %.1f a second", l.Workload, count(l.Pods, "pod"), l.PerSecond)
}

// Fate says what became of the pod, and what the rule allowed.
func (p Pod) Fate() string {
	fate := "kept"
	if p.EvictedAt != nil {
		fate = "evicted at " + p.EvictedAt.String()
	}
	var allowed []string
	for _, w := range p.Windows {
		allowed = append(allowed, w.String())
	}
	if !p.Required {
		allowed = append(allowed, "kept")
	}
	fate += "; allowed: " + strings.Join(allowed, " or ")
	if p.Why != "" {
		fate += " (" + p.Why + ")"
	}
	return fate
}

func (w Window) String() string {
	if w.To == nil {
		return w.From.String() + " onwards"
	}
	return w.From.String() + " to " + w.To.String()
}

// Subject names the evictor under test.
func (r *Report) Subject() string {
	c := r.Components
	if r.onCluster() {
		return clustersOwn + " evictor"
	}
	if c.TaintEviction == target.Kubernetes { // A command may stand in for the DaemonSet controller, or the device evictor, alone.
		if c.DeviceEviction != "" && c.DeviceEviction != target.Kubernetes {
			return c.DeviceEviction
		}
		return cmp.Or(c.DaemonSet, c.TaintEviction)
	}
	return cmp.Or(c.TaintEviction, "nobody")
}

func (r *Report) onCluster() bool { return r.Target == "cluster" }

// Title names what was judged, and where.
func (r *Report) Title() string {
	if r.Subject() == target.Kubernetes || r.onCluster() {
		return r.Place()
	}
	return shorten(r.Subject(), 80) + ", with " + r.Place()
}

// Place names the cluster: "Kubernetes v1.34.3 on envtest".
func (r *Report) Place() string {
	place := strings.TrimSpace("Kubernetes "+r.KubernetesVersion) + " on " + r.Target
	if r.Target == target.Sim {
		place += " (a simulated API server and kubelets, in virtual time)"
	}
	if r.Cluster != "" {
		place += " " + r.Cluster
	}
	return place
}

// Setting says in one line what ran, and how it was judged.
func (r *Report) Setting() string {
	setting := fmt.Sprintf("%s; subject %s; profile %s; slack %s", r.Place(), r.Subject(), r.Policy(), r.Slack())
	if r.Stretch > 1 {
		setting += fmt.Sprint("; time stretched by ", r.Stretch)
	}
	return setting
}

// CoreWaived says that core was not kept, if only a waiver let that pass; or is "".
func (r *Report) CoreWaived() string {
	var broken []oracle.Requirement
	for _, s := range r.Standings() {
		if s.Status == BrokenWaived && !s.ID.Extended() {
			broken = append(broken, s.ID)
		}
	}
	if len(broken) == 0 {
		return ""
	}
	return "Core was not kept: a waiver let " + join(broken) + " be broken."
}

// Policy is the profile, with what was waived or required on top of it.
func (r *Report) Policy() string {
	base, _ := judge.NewWaivers(r.Profile, nil, nil)
	var waived, required []oracle.Requirement
	for _, id := range oracle.Requirements() {
		switch has := slices.Contains(r.Waived, id); {
		case has && !base.Has(id):
			waived = append(waived, id)
		case !has && base.Has(id):
			required = append(required, id)
		}
	}
	policy := r.Profile
	if len(waived) > 0 {
		policy += ", waiving " + join(waived)
	}
	if len(required) > 0 {
		policy += ", requiring " + join(required)
	}
	return policy
}

// Broke lists the requirements that the scenario's findings name.
func (s Result) Broke() []oracle.Requirement {
	var ids []oracle.Requirement
	for _, f := range s.Findings {
		for _, id := range requirementsOf(f) {
			if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// failed lists the requirement that each finding which fails is named after.
func (s Result) failed() (ids []oracle.Requirement) {
	for _, f := range s.Findings {
		if !f.Waived && !slices.Contains(ids, f.Requirement) {
			ids = append(ids, f.Requirement)
		}
	}
	return ids
}

// Background says what the requirements that failed mean, and whether stock Kubernetes breaks them too.
func (s Result) Background() (lines []string) {
	for _, id := range s.failed() {
		lines = append(lines, fmt.Sprintf("%s means that %s.", id, id.Promise()))
	}
	if s.Kubernetes != "" {
		lines = append(lines, s.Kubernetes)
	}
	return lines
}

// Story is the reason, the findings and the loops, a sentence each. Findings
// that fail come first, and each names its requirement where the heading cannot.
func (s Result) Story() []string {
	var failing, waived []string
	if s.Reason != "" {
		failing = append(failing, s.Reason)
	}
	several := len(s.Findings) > 1 && len(s.Broke()) > 1
	for _, f := range s.Findings {
		line := Sentence(f)
		if several {
			line += " [" + join(requirementsOf(f)) + "]"
		}
		if f.Waived && s.Verdict == judge.Fail {
			waived = append(waived, line+" (waived)")
		} else {
			failing = append(failing, line)
		}
	}
	story := slices.Concat(failing, waived)
	if s.judged() {
		for _, l := range s.Loops {
			// A shutdown-loop finding gives the rate itself.
			if !slices.ContainsFunc(s.Findings, func(f judge.Finding) bool { return f.Kind == judge.Fed && f.Pod == l.Workload }) {
				story = append(story, loopSentence(l))
			}
		}
	}
	return story
}

func join(ids []oracle.Requirement) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = string(id)
	}
	return strings.Join(names, ", ")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// shorten cuts out the middle, since the end often holds what differs: seconds, or a pod's number.
func shorten(s string, limit int) string {
	if runes := []rune(s); len(runes) > limit {
		tail := limit / 3
		return string(runes[:limit-tail-1]) + "…" + string(runes[len(runes)-tail:])
	}
	return s
}
