package fuzz

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/fuzzing/hunt"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/text/plain"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

const (
	logLinesShown  = 15
	scenariosShown = 3
)

func summary(c *config, tally generate.Tally, took time.Duration) string {
	source := fmt.Sprintf("%s=%d", seedVariable, c.seed)
	if c.replay != "" {
		source = c.replay
	}
	text := fmt.Sprintf("%s in %s (%s); the number and share of scenarios that tested each requirement:\n%s",
		tally.Counts(), took.Round(10*time.Millisecond), source, tally)
	if len(tally.Waived) > 0 && c.profile != oracle.ProfileStrict {
		text += "\nTo see a case of what was waived, pass fuzz.Profile(\"strict\")."
	}
	return text
}

func (c *config) report(t *testing.T, counterexamples []hunt.Counterexample) {
	t.Helper()
	for _, counterexample := range counterexamples {
		t.Error(c.describe(counterexample))
	}
	if len(counterexamples) > 1 {
		lines := []string{fmt.Sprintf("In all, %d failures:", len(counterexamples))}
		for _, x := range counterexamples {
			first, _, _ := strings.Cut(headline(x), "\n")
			lines = append(lines, plain.Text(first))
		}
		t.Error(strings.Join(lines, "\n"))
	}
}

// describe saves a counterexample, and tells what it shows and how to replay it.
func (c *config) describe(x hunt.Counterexample) string {
	paragraphs := []string{headline(x)}
	if caveat := caveat(x); caveat != "" {
		paragraphs = append(paragraphs, caveat)
	}
	if len(x.Scenarios) > 0 {
		paragraphs = append(paragraphs, c.evidence(x)...)
	}
	if log := strings.TrimSpace(x.Log); log != "" {
		lines := strings.Split(log, "\n")
		if c.verbosity == 0 {
			lines = lines[max(len(lines)-logLinesShown, 0):]
		}
		paragraphs = append(paragraphs, "The controller's log ends:\n"+strings.Join(lines, "\n"))
	}
	return plain.Lines(strings.Join(paragraphs, "\n\n")) + "\n"
}

func headline(x hunt.Counterexample) string {
	if x.Fault != nil {
		return x.Fault.Error()
	}
	lines := []string{fmt.Sprintf("FAIL [%s] %s", x.Requirement, x.Requirement.Promise())}
	for _, finding := range x.Findings {
		line := report.Sentence(finding)
		if len(x.Scenarios) > 1 {
			line = "in " + x.Origin + ", " + line
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func caveat(x hunt.Counterexample) string {
	switch {
	case !x.Repeatable:
		return "It did not happen again, so it is not shrunk. Look for a race, or for state kept between calls of the controller."
	case len(x.Scenarios) == 0:
		return "It takes no scenario: starting the controller and giving it one pod to evict is enough."
	case len(x.Scenarios) > 1:
		return fmt.Sprintf("It happens only with these %d scenarios side by side. Look for state that pods of different "+
			"namespaces share; if the cause is the controller's rate limit, pass fuzz.Alone().", len(x.Scenarios))
	case x.Fault == nil && !x.Wide:
		return "Its margins are too thin for real time, so a real API server may not show it."
	}
	return ""
}

func (c *config) evidence(x hunt.Counterexample) []string {
	name := cmp.Or(string(x.Requirement), "fault")
	scenarios := slices.Clone(x.Scenarios)
	if len(scenarios) == 1 {
		scenarios[0].Name = name
	}
	content, err := scenario.Marshal(scenarios...)
	if err != nil {
		return []string{fmt.Sprintf("The scenario cannot be written: %v", err)}
	}
	path, err := c.save(name, content)

	var paragraphs []string
	if err != nil || len(scenarios) <= scenariosShown {
		paragraphs = append(paragraphs, strings.TrimSpace(string(content)))
	}
	if err != nil {
		return append(paragraphs, fmt.Sprintf("It could not be saved: %v", err))
	}
	lines := []string{"Saved as " + path}
	if !c.native {
		lines = append(lines, "Replay it here:", "    "+c.replayCommand(path))
	}
	return append(paragraphs, strings.Join(append(lines, c.realReplay(path, scenarios)), "\n"))
}

// replayCommand runs this test again, from anywhere in its module, with the flags that it was given.
func (c *config) replayCommand(path string) string {
	dir, _ := os.Getwd() // The counterexample has just been saved below it.
	words := []string{path, "go"}
	// A script that builds with a checkout of Kubernetes names itself, since a plain go test would play the release.
	if script := os.Getenv("EVICTCHECK_GO"); script != "" {
		words = []string{path, "env", "K8S_SRC=" + os.Getenv("K8S_SRC"), script}
	}
	words = append(words, "test", dir, "-run", testPattern(c.test))
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") {
			words = append(words, "-"+f.Name+"="+f.Value.String())
		}
	})
	return replayVariable + "=" + report.ShellQuote(words)
}

// realReplay says how to play a saved file on envtest.
func (c *config) realReplay(path string, scenarios []scenario.Scenario) string {
	words := slices.Concat([]string{"evictcheck", "run"}, c.runFlags)
	if slices.ContainsFunc(scenarios, scenario.Scenario.ShutsDown) && c.runsWith("--controller-cmd") && !c.runsWith("--extender-url") {
		if c.guard == nil {
			return "A real API server cannot replay it: it plays a shutdown only for a program that has a shutdown guard."
		}
		words = append(words, "--extender-url", "YOUR_GUARD")
	}
	words = append(words, "--profile", c.profile)
	for _, r := range c.waive {
		words = append(words, "--waive", string(r))
	}
	for _, r := range c.require {
		words = append(words, "--require", string(r))
	}
	return "Replay it on a real API server:\n    " + report.ShellQuote(append(words, path))
}

// testPattern matches just this test; go test matches each level of a name by itself.
func testPattern(test string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(test), "/", "$/^") + "$"
}
