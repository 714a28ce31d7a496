// Package comparison plays the same scenarios on Kubernetes' evictor and on the reference, in virtual
// time. Each pod must go at the same time under both, or a requirement must call for the difference.
package comparison

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/reference"
)

const (
	// sameTime is the fraction that a timestamp loses.
	sameTime = time.Second
	// noSlack shows Kubernetes' faults that a race would excuse on a real cluster.
	noSlack = time.Millisecond
)

// brokenByKubernetes waives the extended requirements, but for those that Kubernetes keeps.
var brokenByKubernetes, _ = judge.NewWaivers(oracle.ProfileCore, nil, []oracle.Requirement{oracle.DisruptionBudget, oracle.FlappingNode})

// Reference is the reference controller with its default options.
func Reference(ctx context.Context, config *rest.Config) error { return reference.Run(ctx, config) }

// Pair is one pod under both subjects.
type Pair struct {
	Scenario            scenario.Scenario
	Kubernetes, Subject Fate
	// Name says why they differ. It is [Same] if they do not, and empty if nothing accounts for it.
	Name Name
}

func (p Pair) String() string {
	return fmt.Sprintf("%s of %s\n  Kubernetes: %s\n  the subject: %s", p.Subject.Pod.Label, p.Scenario.Name, p.Kubernetes, p.Subject)
}

// Compare returns a pair for each pod of the scenarios. It is an error if the subject does not pass one
// under strict, or if Kubernetes fails one for what it is known to keep.
func Compare(t *testing.T, subject sim.Controller, scenarios []scenario.Scenario) (pairs []Pair, err error) {
	scenarios = slices.Clone(scenarios)
	for i := range scenarios {
		scenarios[i] = untied(scenarios[i])
	}
	theirs, err := bubble.Play(t, kube.TaintEviction, scenarios, bubble.Options{Waivers: brokenByKubernetes})
	if err != nil {
		return nil, fmt.Errorf("on Kubernetes: %w", err)
	}
	ours, err := bubble.Play(t, subject, scenarios, bubble.Options{})
	if err != nil {
		return nil, err
	}
	var problems []error
	for i, s := range scenarios {
		if result := ours[i].Result; result.Verdict != judge.Pass {
			problems = append(problems, fmt.Errorf("%s: the subject's verdict is %s: %s%v", s.Name, result.Verdict, result.Reason, result.Findings))
		}
		if result := theirs[i].Result; result.Verdict != judge.Pass && result.Verdict != judge.Waived {
			problems = append(problems, fmt.Errorf("%s: Kubernetes' verdict is %s: %s%v", s.Name, result.Verdict, result.Reason, result.Findings))
		}
		stock, own := fatesIn(withNodesKept(theirs[i].History), noSlack, brokenByKubernetes), fatesIn(withStampsGivenUp(ours[i].History), slack, judge.Waivers{})
		if len(stock) != len(own) {
			problems = append(problems, fmt.Errorf("%s: Kubernetes had %d pods, and the subject %d", s.Name, len(stock), len(own)))
			continue
		}
		for _, fate := range own {
			same := slices.IndexFunc(stock, func(f Fate) bool { return f.Pod.Label == fate.Pod.Label })
			pair := Pair{Scenario: s, Kubernetes: stock[same], Subject: fate}
			// With no slack the oracle cannot see that a refused delete was still being tried, so the run's own finding names that fault.
			if k := &pair.Kubernetes; k.Wrong != nil && !k.Wrong.Waived {
				k.Wrong = cmp.Or(mistimed(theirs[i].Result, k.Pod), k.Wrong)
			}
			pair.Name = pair.name()
			pairs = append(pairs, pair)
		}
	}
	return pairs, errors.Join(problems...)
}

// untied puts each step off by a little more than the one before. A step at the very instant
// of a deadline would leave the outcome to the order of two goroutines.
func untied(s scenario.Scenario) scenario.Scenario {
	const nudge = 7 * time.Millisecond
	s.Steps = slices.Clone(s.Steps)
	for i := range s.Steps {
		s.Steps[i].At += time.Duration(i) * nudge
	}
	s.Until += time.Duration(len(s.Steps)) * nudge
	return s
}
