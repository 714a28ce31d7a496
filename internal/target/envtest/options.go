package envtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

// Job is a part of the controller manager that a subject can stand in for.
type Job string

// The jobs, as --replaces names them.
const (
	TaintEviction  Job = "taint-eviction"
	NodeLifecycle  Job = "node-lifecycle"
	DaemonSet      Job = "daemonset"
	DeviceEviction Job = "device-taint-eviction"
)

// Options configure a target. Only Assets is required.
type Options struct {
	Assets assets.Set
	// ControllerManager replaces Assets.ControllerManager, to check a patched build.
	ControllerManager string
	// FeatureGates, such as "A=true,B=false", goes to all three Kubernetes servers.
	FeatureGates string
	// APIServerArgs, such as "--audit-log-path=audit.log", go to kube-apiserver, and outrank the harness's own.
	APIServerArgs []string

	Subject target.Evictor
	// Replaces lists what the subject stands in for; none means TaintEviction.
	// It must be empty when the subject is Kubernetes.
	Replaces []Job
	// ExtenderURL is a scheduler extender that guards shutdowns; "/filter" is appended.
	// A sandbox has a doubt if the scheduler could not reach it when that mattered.
	ExtenderURL string
	// Guard is such an extender for the target to serve on loopback, in place of ExtenderURL.
	// It is not restarted with the subject.
	Guard http.Handler
	// Prepare, if set, is called with an administrator's config once the API
	// server is up, before the subject starts: to install its RBAC, say.
	Prepare func(context.Context, *rest.Config) error

	// RequestRate limits each controller of the controller manager, the scheduler
	// and an in-process subject, in requests a second; zero means 50. A command
	// limits itself: it is taken to send 20 unless this says otherwise.
	RequestRate float64
	// NodeGracePeriod is how long a node may be silent; zero means 8s. Each node
	// sends four heartbeats in that time, so a long one makes large waves cheap.
	NodeGracePeriod time.Duration
	// Settings change the quick ones, after those two.
	Settings []scenario.Setting
	// Stretch is the run's. It slows node lifecycle, on which scenarios count.
	Stretch int
	// Stock makes the control plane a stand-in for a user's cluster: default
	// settings and admission, and every controller that runs by default.
	Stock bool
	// ByHand means that a person makes the pods, so the simulated nodes run any that is bound to them.
	ByHand bool
	// Direct leaves out the proxy in front of the subject, as Stock does, and with it the steps that need one.
	Direct bool
}

const (
	defaultRate    = 50
	minGracePeriod = 2 * time.Second
	// failuresShare is how long a wave's failed nodes may keep node lifecycle at its rate limit.
	failuresShare = 4 * time.Second
)

// Validate reports all that is wrong with the options, Assets aside, without starting anything.
func (o Options) Validate() error {
	var errs []error
	refuse := func(bad bool, format string, args ...any) {
		if bad {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	refuse(o.Subject.Run != nil && o.Subject.Command != "", "the subject is both a function and a command")
	refuse(o.Subject.Run != nil && o.Subject.Name == "", "an in-process subject needs a name")
	refuse(o.Subject.BuiltIn() && len(o.Replaces) > 0, "Kubernetes cannot replace its own controllers; name another subject")
	for _, job := range o.Replaces {
		refuse(job != TaintEviction && job != NodeLifecycle && job != DaemonSet && job != DeviceEviction,
			"cannot replace %q; the choices are %s, %s, %s and %s", job, TaintEviction, NodeLifecycle, DaemonSet, DeviceEviction)
	}
	// It finds a node's pods through an index that node lifecycle adds.
	refuse(o.replaces(NodeLifecycle) && !o.replaces(TaintEviction),
		"the taint eviction of Kubernetes depends on its node lifecycle controller; replace taint-eviction too")
	refuse(o.Guard != nil && o.ExtenderURL != "", "the shutdown guard is both a handler and a URL")
	if o.ExtenderURL != "" {
		u, err := url.Parse(o.ExtenderURL)
		refuse(err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "",
			"extender URL %q is not like http://127.0.0.1:8888", o.ExtenderURL)
	}
	for _, arg := range o.APIServerArgs {
		name, _ := splitFlag(arg)
		refuse(name == "" || strings.ContainsAny(name, " \t"), "the API server's argument %q is not like --NAME=VALUE", arg)
	}
	refuse(o.RequestRate < 0, "the request rate %g is negative", o.RequestRate)
	refuse(o.NodeGracePeriod != 0 && o.NodeGracePeriod < minGracePeriod, "the node grace period %s is under %s", o.NodeGracePeriod, minGracePeriod)
	refuse(o.NodeGracePeriod != 0 && o.Stock, "a stock control plane has the stock node grace period")
	return errors.Join(errs...)
}

func (o Options) replaces(job Job) bool {
	if len(o.Replaces) == 0 {
		return job == TaintEviction && !o.Subject.BuiltIn()
	}
	return slices.Contains(o.Replaces, job)
}

func (o Options) guarded() bool { return o.Guard != nil || o.ExtenderURL != "" }

// Effective are the settings that the control plane gets, before any stretch.
func (o Options) Effective() scenario.Settings {
	s := scenario.Stock()
	if !o.Stock {
		s = scenario.Quick()
		s.RequestRate = defaultRate
	}
	s.GracePeriod, s.RequestRate = cmp.Or(o.NodeGracePeriod, s.GracePeriod), cmp.Or(o.RequestRate, s.RequestRate)
	return s.With(o.Settings)
}

func (o Options) rate() float64 { return o.Effective().RequestRate }

func (o Options) burst() int {
	if o.Stock {
		return int(o.rate()*3/2) + 1
	}
	return int(2*o.rate()) + 1
}

// NodeGrace is how long node lifecycle will let a node be silent.
func (o Options) NodeGrace() time.Duration { return o.Effective().Stretched(o.Stretch).GracePeriod }

// settingFlags are those of the API server, or those of the controller manager. A stock one is left to its own defaults.
func (o Options) settingFlags(ofAPIServer bool) []scenario.Setting {
	return slices.DeleteFunc(o.Effective().Stretched(o.Stretch).List(), func(s scenario.Setting) bool {
		return o.Stock || ofAPIServer != (s.Name == scenario.NotReadySetting || s.Name == scenario.UnreachableSetting)
	})
}

func (o Options) gateFlags() []string {
	if o.FeatureGates == "" {
		return nil
	}
	return []string{"--feature-gates=" + o.FeatureGates}
}

// splitFlag takes a flag with or without its dashes. One with no value is a switch.
func splitFlag(arg string) (name, value string) {
	name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	if !hasValue {
		value = "true"
	}
	return name, value
}
