// Package export writes a scenario as a report for a maintainer, with a script that plays it with kubectl alone.
package export

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

//go:embed script.sh
var prelude string

// The script counts in whole seconds, and each of its steps starts a program, so it allows a little more than the slack.
const (
	mayBeEarly = 2 * time.Second
	mayBeLate  = judge.MaxSlack + time.Second
	// statusDelay is how long a rule's status may lag behind its pods.
	statusDelay = 10*time.Second + mayBeLate
)

// script is one in the making.
type script struct {
	strings.Builder
	scenario scenario.Scenario
	state    scenario.State
	// pods are the latest of each name, and now is the time that the script has waited for.
	pods map[string]*scenario.PodState
	now  int
	// sliceWrites counts the versions of the ResourceSlice, and published says whether it exists.
	sliceWrites int
	published   bool
}

// Script returns a POSIX shell script that plays a valid scenario. Its error names each step that kubectl cannot play.
func Script(s scenario.Scenario) (string, error) {
	w := &script{scenario: s, pods: map[string]*scenario.PodState{}, now: -1}
	w.setUp()
	var problems []error
	refusalEnds := judge.Never
	endRefusal := func(by time.Duration) {
		if refusalEnds <= by {
			w.waitFor(refusalEnds)
			w.refuseDeletes(false)
			refusalEnds = judge.Never
		}
	}
	prepared := preparations(s)
	for i, step := range s.Steps {
		if endRefusal(step.At); i >= prepared {
			w.waitFor(step.At)
		}
		if why := w.play(step); why != "" {
			problems = append(problems, fmt.Errorf("%s: step %d (%s) cannot be played with kubectl: %s", s.Name, i+1, step.Action.Kind(), why))
		}
		if fault, ok := step.Action.(scenario.APIFault); ok {
			refusalEnds = min(step.At+fault.RefuseDeletes, s.Until)
		}
	}
	if len(s.Settings) > 0 {
		problems = append(problems, fmt.Errorf("%s: its settings cannot be played with kubectl, since they are the control plane's flags", s.Name))
	}
	if len(problems) > 0 {
		return "", errors.Join(problems...)
	}
	endRefusal(s.Until)
	w.expectations()
	return strings.Replace(prelude, "@KINDS@", strings.Join(w.clusterKinds(), ","), 1) + w.String(), nil
}

func (w *script) line(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

func (w *script) say(format string, args ...any) {
	w.line("say %s", report.ShellQuote([]string{fmt.Sprintf(format, args...)}))
}

func wholeSeconds(d time.Duration) int { return int(math.Round(d.Seconds())) }

func (w *script) waitFor(at time.Duration) {
	if w.now < 0 {
		w.line("begin")
	}
	if seconds := wholeSeconds(at); seconds > w.now {
		w.now = seconds
		w.line("\nat %d", seconds)
	}
}

// expectations come from the rule, and not from what any subject did.
func (w *script) expectations() {
	s := w.scenario
	end, last := max(s.Until, judge.Settled(s, mayBeLate)), s.Steps[len(s.Steps)-1].At
	pods := judge.Explain(s).Pods
	// Once every pod has gone, no rule has any left to evict.
	idle := len(w.state.Rules) > 0 && !slices.ContainsFunc(pods, func(pod judge.Outcome) bool {
		i := slices.IndexFunc(w.state.Pods, func(p *scenario.PodState) bool { return label(p) == pod.Pod })
		return !pod.Required && !w.state.Pods[i].Deleted()
	})
	if idle {
		end = max(end, max(last, judge.Settled(s, 0))+statusDelay)
	}
	w.waitFor(0) // The clock has yet to start if every step was a preparation.
	w.line("\nend %d", wholeSeconds(end)+1)
	for _, pod := range pods {
		words := []string{"expect", pod.Pod, catalog.Fate(pod, s.Until) + ", since " + pod.Why}
		for _, window := range pod.Windows {
			if window.From <= end+mayBeLate {
				words = append(words, fmt.Sprintf("%d:%d", wholeSeconds(window.From-mayBeEarly), wholeSeconds(min(window.To, end)+mayBeLate)))
			}
		}
		if !pod.Required {
			words = append(words, "kept")
		}
		w.line("%s", report.ShellQuote(words))
	}
	for _, rule := range w.state.Rules {
		if idle {
			w.line("expect_idle %s", rule.Name)
		}
	}
}

// Objects are written with these marks, which stand for what only the running script knows. No valid name or value holds one.
const (
	namespace = "ZZ~namespace"
	podUID    = "ZZ~uid"
)

// stampOrigin is the scenario's start, in a timestamp that has yet to be turned into a call of stamp.
var (
	stampOrigin = time.Date(5000, 1, 1, 0, 0, 0, 0, time.UTC)
	stampMark   = regexp.MustCompile(`[45]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)
	expansions  = strings.NewReplacer(`\`, `\\`, "$", `\$`, "`", "\\`", namespace, "${ns}", podUID, "${uid}")
)

// send gives a command an object, of Kubernetes' own types, on its standard input.
func (w *script) send(command string, object any) {
	text, _ := json.Marshal(object) // Those types always marshal.
	if !strings.Contains(command, "--patch-file") {
		text, _ = yaml.JSONToYAML(text)
	}
	body := stampMark.ReplaceAllStringFunc(expansions.Replace(strings.TrimSpace(string(text))), func(mark string) string {
		at, _ := time.Parse(time.RFC3339, mark)
		return fmt.Sprintf("$(stamp %d)", at.Unix()-stampOrigin.Unix())
	})
	w.line("%s <<EOF\n%s\nEOF", command, strings.TrimSuffix(body, "\nstatus: {}"))
}

func (w *script) create(object any) { w.send("k create --filename -", object) }

func label(pod *scenario.PodState) string { return scenario.PodLabel(pod.Name, pod.Generation) }
