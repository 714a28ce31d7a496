package cli

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
)

// envtestFlags choose the subject, and the control plane that the harness starts for it.
type envtestFlags struct {
	controller, controllerCmd string
	replaces                  []string
	extenderURL               string

	version, assets                 string
	controllerManager, featureGates string
	apiServerArgs                   []string
	// stretch is set by a command that has that flag.
	stretch int
	// byHand is set by the command that leaves a stock control plane to its user.
	byHand bool
}

func (f *envtestFlags) add(command *cobra.Command) {
	flags := command.Flags()
	addChoice(command, &f.controller, "controller", "the subject: the control plane's own evictor, or the reference", launch.Kubernetes, launch.Reference)
	flags.StringVar(&f.controllerCmd, "controller-cmd", "", "make `CMD` the subject; it is run by sh -c, with the test cluster in KUBECONFIG and ~/.kube/config")
	flags.StringSliceVar(&f.replaces, "replaces", nil, "the `LIST` of jobs that --controller-cmd does: taint-eviction (default), node-lifecycle, daemonset, device-taint-eviction")
	completeList(command, "replaces", []string{string(envtest.TaintEviction), string(envtest.NodeLifecycle), string(envtest.DaemonSet), string(envtest.DeviceEviction)})
	flags.StringVar(&f.extenderURL, "extender-url", "", "`URL` of the subject's shutdown guard, a scheduler extender")
	flags.StringVar(&f.version, "kubernetes-version", "", "the Kubernetes `VERSION` to run, 1.18 or later (default "+assets.DefaultVersion+")")
	flags.StringVar(&f.assets, "assets", "", "take the control plane's programs from `DIR` (default $KUBEBUILDER_ASSETS, else the cache)")
	flags.StringVar(&f.controllerManager, "controller-manager", "", "run the kube-controller-manager at `PATH`, such as a patched build")
	flags.StringVar(&f.featureGates, "feature-gates", "", "a `LIST` of feature gates for the control plane, such as A=true,B=false")
	flags.StringArrayVar(&f.apiServerArgs, "apiserver-arg", nil, "pass `ARG`, such as --audit-log-path=/tmp/audit.log, to kube-apiserver (may be repeated)")
	command.MarkFlagsMutuallyExclusive("controller", "controller-cmd")
}

// options checks the flags without starting or fetching anything.
func (f *envtestFlags) options() (envtest.Options, error) {
	options := envtest.Options{
		Subject: target.Evictor{Command: f.controllerCmd}, ExtenderURL: f.extenderURL, FeatureGates: f.featureGates, Stretch: f.stretch, Stock: f.byHand, ByHand: f.byHand,
		APIServerArgs: f.apiServerArgs,
	}
	var problems []error
	if f.controllerCmd == "" && len(f.replaces) > 0 {
		problems = append(problems, errors.New("--replaces says what --controller-cmd stands in for, so it needs that flag"))
	} else {
		for _, job := range f.replaces {
			options.Replaces = append(options.Replaces, envtest.Job(strings.TrimSpace(job)))
		}
	}
	if f.controller == launch.Reference {
		if f.extenderURL != "" {
			problems = append(problems, errors.New("--controller reference has its own shutdown guard; leave --extender-url out"))
		} else {
			options = launch.WithReference(options)
		}
	}
	if f.controllerManager != "" {
		path, err := filepath.Abs(f.controllerManager)
		if err == nil {
			options.ControllerManager, err = exec.LookPath(path)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("--controller-manager: %w", err))
		}
	}
	if f.version != "" {
		problems = append(problems, assets.CheckVersion(f.version))
	}
	return options, badInput(errors.Join(append(problems, options.Validate())...))
}

func (f *envtestFlags) binaries(progress io.Writer) assets.Options {
	return assets.Options{Version: f.version, Dir: f.assets, Progress: progress}
}
