package launch

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/internal/target/sim/apiserver"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
	"github.com/evictcheck/evictcheck/reference"
)

// OnSim gives each scenario a whole cluster of its own, in virtual time. The subject is [Kubernetes] or [Reference].
func OnSim(subject string) conformance.Runner {
	return onSim(runtime.GOMAXPROCS(0), func(s scenario.Scenario, stretch int) (sim.Controller, bubble.Options) {
		controller, options := SimSubject(subject, s.UsesDevices(), scenario.Stock().With(s.Settings).Stretched(stretch))
		options.Limited, options.Devices = true, true
		return controller, options
	})
}

// SimSubject returns [Kubernetes] or [Reference] for a cluster with those settings, and what the cluster must be told of it.
func SimSubject(subject string, devices bool, settings scenario.Settings) (sim.Controller, bubble.Options) {
	options := bubble.Options{Name: subject}
	switch {
	case subject == Reference:
		options.Guard = reference.ShutdownGuard()
		return referenceWith(settings.GracePeriod), options
	case devices:
		return kube.Evictors, options
	}
	return kube.TaintEviction, options
}

// SimVersion is the release of Kubernetes that is built in, such as "1.37.2".
func SimVersion() string { return strings.TrimPrefix(apiserver.Version(), "v") }

// OnSimWith is [OnSim] for any controller. Its calls may share variables, so they come one at a time.
func OnSimWith(controller sim.Controller, options bubble.Options) conformance.Runner {
	return onSim(1, func(scenario.Scenario, int) (sim.Controller, bubble.Options) { return controller, options })
}

func onSim(parallel int, subjectFor func(s scenario.Scenario, stretch int) (sim.Controller, bubble.Options)) conformance.Runner {
	ownName := func(s scenario.Scenario) string { return s.Name }
	return conformance.InParts(ownName, parallel, func(ctx context.Context, one []scenario.Scenario, check conformance.Options) (conformance.Part, error) {
		controller, options := subjectFor(one[0], check.Stretch)
		log := &bubble.Log{}
		options.For, options.Stretch, options.Stop, options.Log = one, check.Stretch, ctx.Done(), log
		// Progress is told from outside, where the clock is real.
		tell := check.Progress
		check.Progress = nil
		part, err := bubble.Get(nil, controller, options, func(ctx context.Context, cluster *sim.Target) (conformance.Part, error) {
			return conformance.PlayPart(ctx, logged{cluster, log}, one, check)
		})
		if err == nil {
			tell(conformance.Event{Scenario: one[0].Name, Verdict: part.Entries[0].Judged.Verdict})
		}
		return part, err
	})
}

// logged is a cluster whose subject's log a report can quote. All of it is about the one scenario.
type logged struct {
	*sim.Target
	log *bubble.Log
}

type loggedSubject struct {
	target.Subject
	log *bubble.Log
}

func (l logged) Subject() target.Subject { return loggedSubject{l.Target.Subject(), l.log} }

func (l loggedSubject) Log(time.Time, time.Time, []string) string {
	const linesKept = 200
	lines := strings.SplitAfter(l.log.String(), "\n")
	return strings.Join(lines[max(len(lines)-linesKept, 0):], "")
}

func referenceWith(nodeGrace time.Duration) sim.Controller {
	return func(ctx context.Context, config *rest.Config) error {
		return reference.RunWithOptions(ctx, config, reference.Options{NodeGracePeriod: nodeGrace, Devices: true})
	}
}

// rehearsalTime bounds the real time that a rehearsal may take. A loop that runs for hours would take minutes.
const rehearsalTime = 20 * time.Second

// Rehearse plays a scenario on Kubernetes, and returns what happened. It is a catalog.Rehearser.
func Rehearse(s scenario.Scenario) (judge.History, error) {
	ctx, cancel := context.WithTimeout(context.Background(), rehearsalTime)
	defer cancel()
	s.Requirements = nil // Whether it tests them is not the question.
	results, err := OnSim(Kubernetes)(ctx, []scenario.Scenario{s}, conformance.Options{})
	switch {
	case ctx.Err() != nil:
		return judge.History{}, fmt.Errorf("it takes over %s to play; evictcheck run --target sim has no such limit", rehearsalTime)
	case err != nil:
		return judge.History{}, err
	}
	played := results.Scenarios[0]
	if played.History == nil || len(played.History.Doubts) > 0 {
		return judge.History{}, errors.New(played.Reason)
	}
	return *played.History, nil
}
