package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// The defaults of Options.
const (
	DefaultMaxNodes = 100
	DefaultMaxRate  = 100
)

const (
	// minNodes is the canary's node and one for a scenario.
	minNodes = 2
	// minRate leaves room beside the runner's probes, which take ten requests a second.
	minRate        = 20
	minGracePeriod = 2 * time.Second
)

// Options configure a target. Only Config is required.
type Options struct {
	Config *rest.Config
	// Name is what the cluster is called, beside its address: a kubeconfig's context, say.
	Name string
	// Scenarios, if set, are all that will be played. What none of them needs is not prepared.
	Scenarios []scenario.Scenario
	// Labels go on every object, for the cluster's policies.
	Labels map[string]string

	// MaxNodes bounds the simulated Nodes that exist at once.
	MaxNodes int
	// MaxRate bounds the harness's requests a second. It may send twice that in a burst.
	MaxRate int
	// NodeGracePeriod is the cluster's --node-monitor-grace-period. If it is 0, it is measured.
	NodeGracePeriod time.Duration
	// Stretch is the run's, for the simulated kubelets.
	Stretch int
	// AllowLoops allows the steps that can make the cluster's controllers spin.
	AllowLoops bool
	// Accept lists those of the [Hazards] that do not stop the run.
	Accept []string
	// StopCommand and StartCommand are run by sh -c to stop and start the cluster's evictor.
	StopCommand, StartCommand string

	// Progress is told which cluster this is, before any write, and of each long wait.
	Progress io.Writer
}

func (o Options) withDefaults() Options {
	o.MaxNodes = cmp.Or(o.MaxNodes, DefaultMaxNodes)
	o.MaxRate = cmp.Or(o.MaxRate, DefaultMaxRate)
	if o.Progress == nil {
		o.Progress = io.Discard
	}
	return o
}

// Validate reports all that is wrong with the options, Config aside.
func (o Options) Validate() error {
	o = o.withDefaults()
	var errs []error
	refuse := func(bad bool, format string, args ...any) {
		if bad {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	refuse(o.MaxNodes < minNodes, "--max-nodes is %d; a run needs at least %d", o.MaxNodes, minNodes)
	refuse(o.MaxRate < minRate, "--max-rate is %d; a run needs at least %d", o.MaxRate, minRate)
	refuse(o.NodeGracePeriod != 0 && o.NodeGracePeriod < minGracePeriod, "--node-grace-period is %s; the least is %s", o.NodeGracePeriod, minGracePeriod)
	refuse((o.StopCommand == "") != (o.StartCommand == ""), "--stop-cmd and --start-cmd go together")
	for _, id := range o.Accept {
		refuse(!slices.Contains(Hazards(), id), "--accept %q: the hazards are %s", id, strings.Join(Hazards(), ", "))
	}
	for _, key := range slices.Sorted(maps.Keys(o.Labels)) {
		faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(o.Labels[key])...)
		refuse(len(faults) > 0, "--label %q: %s", key+"="+o.Labels[key], strings.Join(faults, "; "))
		refuse(reservedLabel(key), "--label %q: that key belongs to Kubernetes or evictcheck, and could draw real work to a simulated Node", key)
	}
	return errors.Join(errs...)
}

func reservedLabel(key string) bool {
	prefix, _, found := strings.Cut(key, "/")
	return found && prefix != "app.kubernetes.io" && slices.ContainsFunc([]string{".kubernetes.io", ".k8s.io", ".evictcheck.io"},
		func(domain string) bool { return strings.HasSuffix("."+prefix, domain) })
}

// needs reports whether a step that passes the test may be played.
func (o Options) needs(test func(scenario.Step) bool) bool {
	return o.Scenarios == nil || slices.ContainsFunc(o.Scenarios, func(s scenario.Scenario) bool {
		return slices.ContainsFunc(s.Steps, test)
	})
}

func makesWorkload(step scenario.Step) bool {
	claim, _ := step.Action.(scenario.AllocateClaim) // Its pods need room on the Nodes as a workload's do.
	return claim.ByScheduler || scenario.Is[scenario.CreateDeployment](step) || scenario.Is[scenario.CreateDaemonSet](step)
}

func failsNode(step scenario.Step) bool {
	return scenario.Is[scenario.SetNodeReady](step) || scenario.Is[scenario.ShutdownNode](step)
}
