package kind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/log"

	"github.com/evictcheck/evictcheck/internal/text/plain"
)

const (
	engineVariable = "KIND_EXPERIMENTAL_PROVIDER"
	engineTimeout  = 15 * time.Second
	createTimeout  = 5 * time.Minute
)

// findEngine returns the first engine that answers. kind's own detection is content with a client that has no engine behind it.
func findEngine(ctx context.Context, progress io.Writer) (*cluster.Provider, error) {
	providers := map[string]cluster.ProviderOption{
		"docker": cluster.ProviderWithDocker(), "nerdctl": cluster.ProviderWithNerdctl("nerdctl"), "podman": cluster.ProviderWithPodman(),
	}
	names := []string{"docker", "nerdctl", "podman"}
	if chosen := os.Getenv(engineVariable); chosen != "" {
		if providers[chosen] == nil {
			return nil, fmt.Errorf("%s is %q; the engines are %s", engineVariable, chosen, strings.Join(names, ", "))
		}
		names = []string{chosen}
	}
	var reasons strings.Builder
	for _, name := range names {
		err := pingEngine(ctx, name)
		if err == nil {
			return cluster.NewProvider(providers[name], cluster.ProviderWithLogger(logger{progress})), nil
		}
		fmt.Fprintf(&reasons, "\n  %s: %v", name, err)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, fmt.Errorf("kind needs a running container engine, and there is none; the default target, envtest, needs no engine%s", &reasons)
}

func pingEngine(ctx context.Context, name string) error {
	if _, err := exec.LookPath(name); err != nil {
		return errors.New("not on PATH")
	}
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	_, err := exec.CommandContext(ctx, name, "ps", "--quiet").Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		said, _, _ := strings.Cut(strings.TrimSpace(string(exit.Stderr)), "\n")
		return fmt.Errorf("installed, but its engine does not answer: %s", cmp.Or(said, exit.String()))
	}
	return err
}

// kindCluster is the life of one cluster. Every call into kind names a
// kubeconfig in the run's own folder, since kind's default is the user's.
type kindCluster struct {
	provider   *cluster.Provider
	options    Options
	name       string
	kubeconfig string
	lock       *flock.Flock
	// created is set from the first attempt on.
	created, reused bool
}

func newCluster(provider *cluster.Provider, options Options, runID, dir string) *kindCluster {
	return &kindCluster{provider: provider, options: options, name: cmp.Or(options.Name, "evictcheck-"+runID), kubeconfig: filepath.Join(dir, "kubeconfig")}
}

// open cannot be cancelled, since kind cannot. Ctrl-C reaches the engine's client, which ends it.
func (c *kindCluster) open(config *v1alpha4.Cluster) error {
	if c.options.Name != "" {
		c.lock = flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("evictcheck-kind-%d-%s.lock", os.Getuid(), c.name)))
		if locked, err := c.lock.TryLock(); !locked {
			return cmp.Or(err, fmt.Errorf("another run is using the kind cluster %s", c.name))
		}
	}
	existing, err := c.provider.List()
	if err != nil {
		return fmt.Errorf("listing kind clusters: %w", err)
	}
	if c.reused = slices.Contains(existing, c.name); c.reused {
		fmt.Fprintf(c.options.progress(), "Reusing the kind cluster %s as it is\n", c.name)
		return c.provider.ExportKubeConfig(c.name, c.kubeconfig, false)
	}
	c.created = true
	err = c.provider.Create(c.name, cluster.CreateWithV1Alpha4Config(config), cluster.CreateWithKubeconfigPath(c.kubeconfig),
		cluster.CreateWithWaitForReady(createTimeout), cluster.CreateWithRetain(true)) // Retained for its logs.
	if err != nil {
		return fmt.Errorf("creating the kind cluster %s: %w", c.name, explain(err))
	}
	return nil
}

func (c *kindCluster) stays() bool { return !c.created || c.options.Keep }

func (c *kindCluster) exportLogs() {
	if !c.created && !c.reused {
		return
	}
	parent := cmp.Or(c.options.LogDir, os.TempDir())
	err := os.MkdirAll(parent, 0o755)
	dir := ""
	if err == nil {
		dir, err = os.MkdirTemp(parent, "kind-logs-")
	}
	if err == nil {
		err = c.provider.CollectLogs(c.name, dir)
		fmt.Fprintf(c.options.progress(), "The cluster's logs are in %s\n", dir)
	}
	if err != nil {
		logger{c.options.progress()}.Errorf("Not all logs could be saved: %v", err)
	}
}

func (c *kindCluster) close() error {
	if c.lock != nil {
		defer c.lock.Close()
	}
	switch {
	case !c.created:
	case c.options.Keep:
		fmt.Fprintf(c.options.progress(), "Kept the cluster: reuse it with --kind-cluster %[1]s, or run kind delete cluster --name %[1]s\n", c.name)
	default:
		if err := c.provider.Delete(c.name, c.kubeconfig); err != nil {
			return fmt.Errorf("deleting the kind cluster %s: %w", c.name, explain(err))
		}
	}
	c.created = false
	return nil
}

// logger passes on what the kind command would print.
type logger struct{ out io.Writer }

func (l logger) Info(message string) {
	fmt.Fprintln(l.out, plain.Lines(strings.TrimRight(message, "\n")))
}
func (l logger) Infof(format string, args ...any)  { l.Info(fmt.Sprintf(format, args...)) }
func (l logger) Warn(message string)               { l.Info(message) }
func (l logger) Warnf(format string, args ...any)  { l.Infof(format, args...) }
func (l logger) Error(message string)              { l.Info(message) }
func (l logger) Errorf(format string, args ...any) { l.Infof(format, args...) }
func (l logger) Enabled() bool                     { return true }

func (l logger) V(level log.Level) log.InfoLogger {
	if level > 0 {
		return log.NoopInfoLogger{}
	}
	return l
}
