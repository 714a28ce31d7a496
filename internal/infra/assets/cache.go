package assets

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	platform      = runtime.GOOS + "-" + runtime.GOARCH
	stagingPrefix = ".staging-"
	lockPoll      = 100 * time.Millisecond
)

// cache is one release's folder in the user's cache. A program appears there
// by a rename, after it has been checked, so readers need no lock.
type cache struct {
	root, dir string
	release   release
	sources   []source
	progress  io.Writer
}

func openCache(r release, progress io.Writer) (*cache, error) {
	sources, err := chosenSources()
	if err != nil {
		return nil, err
	}
	root := os.Getenv(cacheVariable)
	if root == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("no folder for a cache (%w); set %s", err, cacheVariable)
		}
		root = filepath.Join(user, "evictcheck")
	}
	if root, err = filepath.Abs(root); err != nil {
		return nil, err
	}
	return &cache{root: root, dir: filepath.Join(root, r.String()+"-"+platform), release: r, sources: sources, progress: progress}, nil
}

func (c *cache) path(name string) string { return filepath.Join(c.dir, name) }

func (c *cache) lacking(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return usable(c.path(name)) })
}

// ensure installs those of the programs that are missing or damaged.
func (c *cache) ensure(ctx context.Context, names []string) error {
	if len(c.lacking(names)) == 0 {
		return nil
	}
	lock, err := c.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	c.sweep()
	defer os.Remove(c.dir) // Only if nothing was installed.
	names = c.lacking(names)
	for _, name := range names {
		os.Remove(sumPath(c.path(name)))
		if os.Remove(c.path(name)) == nil {
			fmt.Fprintf(c.progress, "Replacing %s, which is damaged or not executable\n", c.path(name))
		}
	}

	// Kubernetes goes first: if the release does not exist, it needs no etcd.
	servers := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == etcd })
	if len(servers) > 0 {
		if err := c.install(ctx, "Kubernetes "+c.release.String(), servers); err != nil {
			return err
		}
	}
	if slices.Contains(names, etcd) && !c.borrowEtcd(ctx) {
		return c.install(ctx, etcd, []string{etcd})
	}
	return nil
}

// lock keeps other installs of this release out. The system frees it if the process is killed.
func (c *cache) lock(ctx context.Context) (*flock.Flock, error) {
	unwritable := func(err error) error {
		return fmt.Errorf("cannot write to the cache (%w); set %s to another folder", err, cacheVariable)
	}
	if err := os.MkdirAll(c.root, 0o755); err != nil {
		return nil, unwritable(err)
	}
	lock := flock.New(filepath.Join(c.root, "."+filepath.Base(c.dir)+".lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, unwritable(err)
	}
	if !locked {
		fmt.Fprintf(c.progress, "Waiting for another process that is installing Kubernetes %s\n", c.release)
		if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(c.dir, 0o755); err != nil {
		lock.Close()
		return nil, unwritable(err)
	}
	return lock, nil
}

// sweep removes what killed installs left. It needs the lock.
func (c *cache) sweep() {
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), stagingPrefix) {
			os.RemoveAll(c.path(entry.Name()))
		}
	}
}

// borrowEtcd links to another release's etcd, if one suits.
func (c *cache) borrowEtcd(ctx context.Context) bool {
	entries, _ := os.ReadDir(c.root)
	for _, entry := range entries {
		other := filepath.Join(c.root, entry.Name(), etcd)
		if strings.HasSuffix(entry.Name(), platform) && usable(other) && c.check(ctx, other) == nil && os.Link(other, c.path(etcd)) == nil {
			_ = os.Link(sumPath(other), sumPath(c.path(etcd))) // It may have none.
			return true
		}
	}
	return false
}

// install tries each source until one delivers.
func (c *cache) install(ctx context.Context, what string, names []string) error {
	var failures strings.Builder
	unknown := false
	for _, s := range c.sources {
		fmt.Fprintf(c.progress, "Installing %s (%s)\n", what, s)
		err := c.installFrom(ctx, s, names)
		if err == nil {
			fmt.Fprintf(c.progress, "Installed %s in %s\n", what, c.dir)
			return nil
		}
		if ctx.Err() != nil {
			return fmt.Errorf("installing %s: %w", what, ctx.Err())
		}
		reason, _, _ := strings.Cut(err.Error(), "\n")
		fmt.Fprintf(c.progress, "  %s\n", reason)
		fmt.Fprintf(&failures, "\n  %s: %v", s, err)
		unknown = unknown || errors.Is(err, errNoSuchRelease)
	}
	if unknown {
		return badInput("no source has %s; see https://kubernetes.io/releases/ for the releases%s", what, &failures)
	}
	return fmt.Errorf("cannot install %s; change %s, or name a folder of binaries with --assets%s", what, sourcesVariable, &failures)
}

func (c *cache) installFrom(ctx context.Context, s source, names []string) error {
	staging, err := os.MkdirTemp(c.dir, stagingPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)

	if err := s.fetch(ctx, order{release: c.release, names: names, dir: staging, progress: c.progress}); err != nil {
		return err
	}
	for _, name := range names {
		if err := c.check(ctx, filepath.Join(staging, name)); err != nil {
			return fmt.Errorf("its %s is unfit: %w", name, err)
		}
	}
	for _, name := range names {
		if err := publish(filepath.Join(staging, name), c.path(name)); err != nil {
			return err
		}
	}
	return nil
}

// check makes sure that a program runs on this machine and is of the right version.
func (c *cache) check(ctx context.Context, path string) error {
	if filepath.Base(path) == etcd {
		v, err := etcdVersionOf(ctx, path)
		if err == nil && !c.release.suits(v) {
			return fmt.Errorf("%s is too old for Kubernetes %s", v, c.release)
		}
		return err
	}
	r, err := releaseOf(ctx, path)
	if err == nil && r != c.release {
		return fmt.Errorf("it says that it is %s", r)
	}
	return err
}

// publish syncs before it renames, so that a power cut cannot leave half a program.
func publish(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	sum, err := sumOf(file)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.WriteFile(sumPath(to), []byte(sum), 0o644); err != nil {
		return err
	}
	return os.Rename(from, to)
}
