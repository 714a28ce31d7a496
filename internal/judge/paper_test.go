package judge

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// readSteps reads a scenario of 60 s from steps written as "1 taint: {key: drain, effect: NoExecute}".
func readSteps(t testing.TB, steps ...string) scenario.Scenario {
	t.Helper()
	var text strings.Builder
	text.WriteString("apiVersion: evictcheck/v1\nname: test\nuntil: 60s\nsteps:\n")
	for _, step := range steps {
		at, action, _ := strings.Cut(step, " ")
		fmt.Fprintf(&text, "  - {at: %ss, %s}\n", at, action)
	}
	scenarios, err := scenario.Read("test.yaml", strings.NewReader(text.String()))
	if err != nil {
		t.Fatal(err)
	}
	return scenarios[0]
}

// onPaper is the history of those steps on an instant cluster whose subject does nothing.
func onPaper(t testing.TB, steps ...string) History {
	t.Helper()
	s := readSteps(t, steps...)
	h := idealHistory(s)
	if created, ok := s.Steps[0].Action.(scenario.CreatePod); ok {
		h.Pods[0].Requested = created.Tolerations
	}
	h.Conditions, h.Steps = Conditions{Slack: MinSlack, DisruptionCondition: true}, []StepRecord{{Kind: "createPod"}}
	return h
}

// evict adds an eviction of the pod with that label, in place of all that came later.
func (h *History) evict(label string, at Interval) *PodVersion {
	pod := &h.Pods[slices.IndexFunc(h.Pods, func(p Pod) bool { return p.Label == label })]
	pod.Versions = slices.DeleteFunc(slices.Clone(pod.Versions), func(v PodVersion) bool { return v.At.From > at.To })
	version := pod.Versions[len(pod.Versions)-1]
	version.At, version.ByStep, version.Deleting, version.DisruptionTarget = at, false, true, true
	pod.Versions = append(pod.Versions, version)
	return &pod.Versions[len(pod.Versions)-1]
}

// web creates the pod "web" at 0 s with tolerations written as "drain=10" or, without limit, "drain".
func web(tolerations ...string) string { return webAt("0", tolerations...) }

func webAt(at string, tolerations ...string) string {
	return at + " createPod: {name: web, tolerations: " + tolerate(tolerations...) + "}"
}

func edit(at string, tolerations ...string) string {
	return at + " setTolerations: {pod: web, tolerations: " + tolerate(tolerations...) + "}"
}

func tolerate(tolerations ...string) string {
	written := make([]string, len(tolerations))
	for i, toleration := range tolerations {
		key, limit, finite := strings.Cut(toleration, "=")
		if written[i] = "{key: '" + key + "', operator: Exists, effect: NoExecute"; finite {
			written[i] += ", tolerationSeconds: " + limit
		}
		written[i] += "}"
	}
	return "[" + strings.Join(written, ", ") + "]"
}

func taint(at, key string, fields ...string) string {
	return at + " taint: {" + strings.Join(append([]string{"key: " + key, "effect: NoExecute"}, fields...), ", ") + "}"
}

func untaint(at, key string) string { return at + " untaint: {key: " + key + "}" }

func mustWaive(t testing.TB, profile string, waive ...oracle.Requirement) Waivers {
	t.Helper()
	w, err := NewWaivers(profile, waive, nil)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// blamed joins the requirements of every finding: "" for none, "a+b" for one that takes two waivers.
func blamed(result Result) string {
	if result.Verdict == Inconclusive {
		return "inconclusive: " + result.Reason
	}
	var all []string
	for _, f := range result.Findings {
		var ids []string
		for _, r := range f.Requirements {
			ids = append(ids, string(r))
		}
		all = append(all, strings.Join(ids, "+"))
	}
	return strings.Join(all, " ")
}
