package suites

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/cluster"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/internal/target/kind"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Options says what to judge, and how. The zero value judges Kubernetes' own
// controller on envtest, by the built-in catalog, under the core profile.
type Options struct {
	// Config is a live cluster to validate. It rules out Kind, Sim, KubernetesVersion and any other subject.
	Config *rest.Config
	// Labels go on every object made in that cluster, for its policies.
	Labels map[string]string
	// Accept lists the hazards to that cluster that do not stop the run, as --accept does.
	Accept []string
	// Kind runs the scenarios on a new kind cluster, which needs a container engine.
	Kind bool
	// Sim runs them in virtual time, slow ones included, on the Kubernetes that is built in. It needs no other program.
	Sim bool
	// KubernetesVersion is the release to start, such as "1.34.3".
	KubernetesVersion string

	// Reference makes the reference controller and its shutdown guard the subject.
	Reference bool
	// Controller makes a function the subject. It should work until its context ends.
	Controller func(ctx context.Context, config *rest.Config) error

	// Devices adds the catalog's scenarios of device taints, and says that Controller evicts for those too.
	Devices bool

	// Profile is [oracle.ProfileCore], the default, or [oracle.ProfileStrict]. Waive and Require adjust it.
	Profile        string
	Waive, Require []oracle.Requirement
	// Slack is how late an eviction may be; by default it is measured. StartupTimeout
	// is how long the subject has to evict a canary pod after each start; by default 30 s.
	Slack, StartupTimeout time.Duration
	// Stretch makes every time in a scenario and every allowance that many times as long, for a slow machine.
	Stretch int

	// Paths are files, folders and names of built-in scenarios, to play in place of the whole catalog.
	Paths []string
	// ReportDir, if set, receives the report as JSON, JUnit and HTML.
	ReportDir string
}

func (o Options) runner(progress io.Writer) (conformance.Runner, error) {
	own := envtest.Options{Stretch: o.Stretch}
	switch {
	case o.Stretch < 0 || o.Stretch > scenario.MaxStretch:
		return nil, fmt.Errorf("the Stretch is %d; it must be from 0 to %d", o.Stretch, scenario.MaxStretch)
	case o.Slack < 0 || o.StartupTimeout < 0:
		return nil, errors.New("the Slack and the StartupTimeout cannot be negative")
	case o.Sim && (o.Kind || o.Config != nil):
		return nil, errors.New("each of Sim, Kind and Config names the target: leave all but one out")
	case o.Sim && o.KubernetesVersion != "" && strings.TrimPrefix(o.KubernetesVersion, "v") != launch.SimVersion():
		return nil, fmt.Errorf("sim has Kubernetes %s built in: for %s, leave out Sim, which gives envtest", launch.SimVersion(), o.KubernetesVersion)
	case o.Config != nil && (o.Kind || o.KubernetesVersion != "" || o.Reference || o.Controller != nil):
		return nil, errors.New("a live cluster is judged as it is: with Config, leave out Kind, KubernetesVersion, Reference and Controller")
	case o.Config != nil:
		return launch.On(func(ctx context.Context, scenarios []scenario.Scenario) (target.Target, error) {
			return cluster.Start(ctx, cluster.Options{Config: o.Config, Labels: o.Labels, Accept: o.Accept, Stretch: o.Stretch, Scenarios: scenarios, Progress: progress})
		}), nil
	case len(o.Labels) > 0:
		return nil, errors.New("the Labels are for a live cluster: set Config too")
	case len(o.Accept) > 0:
		return nil, errors.New("only a live cluster has hazards to Accept: set Config too")
	case o.Reference && o.Controller != nil:
		return nil, errors.New("both Reference and Controller name the subject: leave one out")
	case o.Reference:
		own = launch.WithReference(own)
	case o.Controller != nil:
		own.Subject = target.Evictor{Name: "controller", Run: o.Controller}
		if o.Devices {
			own.Replaces = []envtest.Job{envtest.TaintEviction, envtest.DeviceEviction}
		}
	}
	switch {
	case o.Sim && o.Controller != nil:
		return launch.OnSimWith(o.Controller, bubble.Options{Devices: o.Devices}), nil
	case o.Sim:
		return launch.OnSim(own.Subject.String()), nil
	case o.Kind:
		return launch.On(func(ctx context.Context, _ []scenario.Scenario) (target.Target, error) {
			return kind.Start(ctx, kind.Options{
				Image: launch.KindImage(o.KubernetesVersion), Subject: own.Subject, Guard: own.Guard, LogDir: o.ReportDir, Progress: progress,
			})
		}), nil
	}
	return launch.OnEnvtest(assets.Options{Version: o.KubernetesVersion, Progress: progress}, own), nil
}
