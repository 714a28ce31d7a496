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
	"syscall"
	"time"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/log"

	"github.com/evictcheck/evictcheck/internal/infra/process"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

const createTimeout = 5 * time.Minute

// kindCluster is the life of one cluster. Every call into kind names a
// kubeconfig in the run's own folder, since kind's default is the user's.
type kindCluster struct {
	engine     engine
	provider   *cluster.Provider
	supervisor *process.Supervisor
	options    Options
	name       string
	kubeconfig string
	// created is set from the first attempt on.
	created, reused bool
}

// supervise has the watchdog hold a named cluster's lock, or it might delete the nodes of the run after a killed one.
func supervise(name string) (*process.Supervisor, error) {
	if name == "" {
		return process.NewSupervisor()
	}
	lock, err := os.OpenFile(filepath.Join(os.TempDir(), fmt.Sprintf("evictcheck-kind-%d-%s.lock", os.Getuid(), name)), os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("another run is using the kind cluster %s, or is still deleting it", name)
	} else if err != nil {
		return nil, fmt.Errorf("locking %s: %w", lock.Name(), err)
	}
	return process.NewSupervisor(lock)
}

func newCluster(e engine, options Options, runID string, supervisor *process.Supervisor) *kindCluster {
	return &kindCluster{
		engine: e, provider: e.provider(options.progress()), supervisor: supervisor, options: options,
		name: cmp.Or(options.Name, "evictcheck-"+runID), kubeconfig: filepath.Join(supervisor.Dir(), "kubeconfig"),
	}
}

// open cannot be cancelled, since kind cannot. Ctrl-C reaches the engine's client, which ends it.
func (c *kindCluster) open(ctx context.Context, config *v1alpha4.Cluster) error {
	existing, err := c.provider.List()
	if err != nil {
		return fmt.Errorf("listing kind clusters: %w", err)
	}
	if c.reused = slices.Contains(existing, c.name); c.reused {
		fmt.Fprintf(c.options.progress(), "Reusing the kind cluster %s as it is\n", c.name)
		return c.provider.ExportKubeConfig(c.name, c.kubeconfig, false)
	}
	if err := c.engine.tryPrivileges(ctx, c.name); err != nil {
		return err
	}
	for i := range config.Nodes {
		config.Nodes[i].Image = c.engine.localName(ctx, config.Nodes[i].Image)
	}
	if !c.options.Keep {
		if err := c.supervisor.Bequeath(c.engine.removal(c.name)); err != nil {
			return err
		}
	}
	c.created = true
	err = c.provider.Create(c.name, cluster.CreateWithV1Alpha4Config(config), cluster.CreateWithKubeconfigPath(c.kubeconfig),
		cluster.CreateWithWaitForReady(createTimeout), cluster.CreateWithRetain(true)) // Retained for its logs.
	if err != nil {
		return fmt.Errorf("creating the kind cluster %s: %w", c.name, c.engine.diagnose(ctx, explain(err)))
	}
	return nil
}

func (c *kindCluster) stays() bool { return !c.created || c.options.Keep }

func (c *kindCluster) close() error {
	switch {
	case !c.created:
	case c.options.Keep:
		fmt.Fprintf(c.options.progress(), "Kept the cluster: reuse it with --kind-cluster %[1]s, or run kind delete cluster --name %[1]s\n", c.name)
	default:
		if err := c.provider.Delete(c.name, c.kubeconfig); err != nil {
			return fmt.Errorf("deleting the kind cluster %s: %w", c.name, explain(err))
		}
		// kind takes a node that is still being made for deleted.
		if said, err := exec.Command("sh", "-c", c.engine.removal(c.name)).CombinedOutput(); err != nil {
			return fmt.Errorf("deleting the kind cluster %s: %w\n%s", c.name, err, said)
		}
		_ = c.supervisor.Bequeath("") // If the script stays, it finds nothing to delete.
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
