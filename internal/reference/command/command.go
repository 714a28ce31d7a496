// Package command is the command line of the deployed controller.
package command

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/evictcheck/evictcheck/internal/infra/kubeconfig"
	"github.com/evictcheck/evictcheck/internal/reference/daemon"
	"github.com/evictcheck/evictcheck/internal/reference/evictor"
	"github.com/evictcheck/evictcheck/reference"
)

type controllerFlags struct {
	kubeconfig, context         string
	qps                         float32
	burst                       int
	dryRun, stamp, leaderElect  bool
	devices                     bool
	lease                       daemon.Lease
	guardAddress, statusAddress string
	nodeGrace                   time.Duration
	logFormat                   string
	verbose                     bool
}

// New returns the command "controller". It passes an error that is the user's to mend through badInput.
func New(log io.Writer, badInput func(error) error) *cobra.Command {
	var f controllerFlags
	command := &cobra.Command{
		Use:   "controller",
		Short: "Run the reference eviction controller and shutdown guard",
		Long: `Run the reference eviction controller and shutdown guard until stopped.

This deletes pods: --dry-run lists those that are due instead.
Turn Kubernetes' own taint eviction off before you rely on it.

The cluster comes from --kubeconfig, KUBECONFIG or the pod's service account,
and never from ~/.kube/config unless one of those names it.`,
		Example: `  evictcheck controller --kubeconfig ~/.kube/config --dry-run --log-format text
  evictcheck controller --leader-elect`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			options, err := f.options(log)
			if err != nil {
				return badInput(err)
			}
			return daemon.Run(command.Context(), options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig `file` (default: KUBECONFIG, or else the pod's service account)")
	flags.StringVar(&f.context, "context", "", "kubeconfig context (default: its current one)")
	flags.Float32Var(&f.qps, "kube-api-qps", evictor.DefaultQPS, "requests a second; an eviction takes three or four")
	flags.IntVar(&f.burst, "kube-api-burst", evictor.DefaultBurst, "requests that may be sent at once after a quiet spell")
	flags.BoolVar(&f.dryRun, "dry-run", false, "log the evictions that are due, and where they differ from those of the cluster's own evictor; write nothing")
	flags.BoolVar(&f.stamp, "stamp", true, "record on tainted nodes when their countdowns began, so that those outlive a restart")
	flags.BoolVar(&f.devices, "devices", false, "also evict for device taints; this needs the permissions in rbac-devices.yaml")
	flags.DurationVar(&f.nodeGrace, "node-monitor-grace-period", evictor.DefaultNodeGracePeriod,
		"how long nodes get to report, after a start or an outage, before not-ready and unreachable evict; use kube-controller-manager's value")
	flags.BoolVar(&f.leaderElect, "leader-elect", false, "act only while holding a Lease, so that several replicas can run; without one, a start believes a false old timeAdded")
	flags.StringVar(&f.lease.Namespace, "leader-elect-resource-namespace", "kube-system", "the Lease's namespace")
	flags.StringVar(&f.lease.Name, "leader-elect-resource-name", evictor.Component, "the Lease's name")
	flags.DurationVar(&f.lease.Duration, "leader-elect-lease-duration", 15*time.Second, "how long the others wait for a silent leader")
	flags.StringVar(&f.guardAddress, "guard-address", "127.0.0.1:10290", "`host:port` of the shutdown guard; empty turns it off")
	flags.StringVar(&f.statusAddress, "status-address", "127.0.0.1:10291", "`host:port` of /healthz, /readyz and /metrics; empty turns them off")
	flags.BoolVar(&f.verbose, "verbose", false, "also log evictions that wait for the cache to catch up")
	flags.StringVar(&f.logFormat, "log-format", "json", "format of the log, on standard error: `json|text`")
	_ = command.RegisterFlagCompletionFunc("log-format", cobra.FixedCompletions([]string{"json", "text"}, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	return command
}

func (f *controllerFlags) options(log io.Writer) (daemon.Options, error) {
	config, err := f.restConfig()
	if err := errors.Join(f.validate(), err); err != nil {
		return daemon.Options{}, err
	}
	config.QPS, config.Burst = f.qps, f.burst
	options := daemon.Options{
		Config: config, Logger: f.logger(log), DryRun: f.dryRun, NoStamps: !f.stamp, Devices: f.devices, NodeGracePeriod: f.nodeGrace,
		Guard: reference.ShutdownGuard(), GuardAddress: f.guardAddress, StatusAddress: f.statusAddress,
	}
	if f.leaderElect {
		options.Lease = &f.lease
	}
	return options, nil
}

func (f *controllerFlags) validate() error {
	var errs []error
	require := func(ok bool, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	require(f.qps > 0 && !math.IsInf(float64(f.qps), 0), "--kube-api-qps is %g; it must be a number above 0", f.qps)
	require(f.logFormat == "json" || f.logFormat == "text", "--log-format is %q; use json or text", f.logFormat)
	require(f.burst > 0, "--kube-api-burst is %d; it must be 1 or more", f.burst)
	// A Lease stores whole seconds, and a rounded one would let two replicas disagree.
	require(f.lease.Duration >= 2*time.Second && f.lease.Duration <= time.Hour && f.lease.Duration%time.Second == 0,
		"--leader-elect-lease-duration is %s; it must be whole seconds, from 2s to 1h", f.lease.Duration)
	require(validation.IsDNS1123Label(f.lease.Namespace) == nil, "--leader-elect-resource-namespace %q is not a namespace's name", f.lease.Namespace)
	require(validation.IsDNS1123Subdomain(f.lease.Name) == nil, "--leader-elect-resource-name %q is not an object's name", f.lease.Name)
	require(f.nodeGrace > 0, "--node-monitor-grace-period is %s; it must be above 0", f.nodeGrace)
	require(isListenAddress(f.guardAddress), "--guard-address %q is not like 127.0.0.1:10290", f.guardAddress)
	require(isListenAddress(f.statusAddress), "--status-address %q is not like 127.0.0.1:10291", f.statusAddress)
	return errors.Join(errs...)
}

func isListenAddress(address string) bool {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return address == "" || err == nil
}

// restConfig has no fallback to ~/.kube/config or to localhost: a command that
// deletes pods must not pick up whichever cluster was used last.
func (f *controllerFlags) restConfig() (*rest.Config, error) {
	if f.kubeconfig == "" && os.Getenv(clientcmd.RecommendedConfigPathEnvVar) == "" {
		if f.context != "" {
			return nil, errors.New("--context needs --kubeconfig or KUBECONFIG")
		}
		config, err := rest.InClusterConfig()
		if errors.Is(err, rest.ErrNotInCluster) {
			return nil, errors.New("no cluster: pass --kubeconfig, set KUBECONFIG, or run in a pod")
		}
		return config, err
	}
	rules := kubeconfig.Rules(f.kubeconfig)
	loaded, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*loaded, f.context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("it is missing or empty, or has no current context")
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig %q: %w", rules.GetLoadingPrecedence(), err)
	}
	return config, nil
}

func (f *controllerFlags) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.LevelInfo}
	if f.verbose {
		options.Level = slog.LevelDebug
	}
	if f.logFormat == "text" {
		return slog.New(slog.NewTextHandler(w, options))
	}
	return slog.New(slog.NewJSONHandler(w, options))
}
