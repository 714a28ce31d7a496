// Package agreement lets tests check that sim is honest: it plays the same
// scenarios on sim and on a real control plane, and compares the verdicts.
package agreement

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/internal/target/sim"
)

// slack is fixed for both targets. A scenario's opening steps are a second apart, so
// with the narrowest slack half a second of delay could change a finding's name.
const slack = judge.MaxSlack

// Bench is one subject on both targets.
type Bench struct {
	// Devices says that the controller evicts for device taints too.
	Devices bool

	t          *testing.T
	controller sim.Controller
	real       *conformance.Session
}

// Start starts a control plane that lasts as long as t, or skips t under -short.
// controller and options.Subject must be the same controller.
func Start(t *testing.T, controller sim.Controller, version string, options envtest.Options) *Bench {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	// No node fails on sim, so heartbeats would only be load.
	options.NodeGracePeriod, options.RequestRate = 10*time.Minute, 500
	target, err := launch.Envtest(t.Context(), assets.Options{Version: version, Progress: os.Stderr}, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := launch.Close(target); err != nil {
			t.Error(err)
		}
	})
	r, err := conformance.Start(t.Context(), target, conformance.Options{Slack: slack})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return &Bench{t: t, controller: controller, real: r}
}

// Pair is one scenario's results under the strict profile.
type Pair struct {
	Scenario  scenario.Scenario
	Sim, Real judge.Result
}

// Play returns a pair for each scenario that sim has the steps for. What is
// inconclusive in real time is tried again once.
func (b *Bench) Play(scenarios []scenario.Scenario) ([]Pair, error) {
	var pairs []Pair
	var trials []*conformance.Trial
	for _, s := range scenarios {
		played, err := bubble.Play(b.t, b.controller, []scenario.Scenario{s}, bubble.Options{Slack: slack, Devices: b.Devices})
		if err != nil {
			return nil, fmt.Errorf("%s on sim: %w", s.Name, err)
		}
		if played[0].Skipped == "" {
			pairs, trials = append(pairs, Pair{Scenario: s, Sim: played[0].Result}), append(trials, conformance.Trials(s)...)
		}
	}
	if err := b.real.Settle(b.t.Context(), trials); err != nil {
		return nil, fmt.Errorf("on envtest: %w", err)
	}
	for i, trial := range trials {
		pairs[i].Real = trial.Result
	}
	return pairs, nil
}

// Agrees reports whether both targets gave one verdict, and blamed the same requirements for the same pods.
func (p Pair) Agrees() bool {
	return p.Sim.Verdict == p.Real.Verdict && slices.Equal(blame(p.Sim), blame(p.Real))
}

func blame(result judge.Result) []string {
	var all []string
	for _, f := range result.Findings {
		all = append(all, f.Pod+" "+string(f.Requirement))
	}
	slices.Sort(all)
	return all
}

func (p Pair) String() string {
	text, err := scenario.Marshal(p.Scenario)
	if err != nil {
		text = []byte(err.Error())
	}
	return fmt.Sprintf("sim: %s\nenvtest: %s\n%s", describe(p.Sim), describe(p.Real), text)
}

func describe(result judge.Result) string {
	lines := []string{string(result.Verdict) + " " + result.Reason}
	for _, f := range result.Findings {
		lines = append(lines, fmt.Sprintf("  %v %s: %s", f.Requirements, f.Pod, f.Message))
	}
	return strings.Join(lines, "\n")
}
