package assets

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// folder is what a user's own folder of binaries holds.
type folder struct {
	// paths has the programs that are there, by name.
	paths map[string]string
	// release is zero if no program names one.
	release release
	// unstamped means that there are Kubernetes programs, and none knows its version.
	unstamped bool
}

func readFolder(ctx context.Context, dir string) (folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return folder{}, err
	}
	switch info, err := os.Stat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return folder{}, fmt.Errorf("%s does not exist", dir)
	case err != nil:
		return folder{}, err
	case !info.IsDir():
		return folder{}, fmt.Errorf("%s is not a folder", dir)
	}

	f := folder{paths: map[string]string{}}
	for _, name := range programs {
		path := filepath.Join(dir, name)
		// Lstat, so that a dangling link is reported and not quietly replaced.
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := f.add(ctx, name, path); err != nil {
			return folder{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	if len(f.paths) == 0 {
		return folder{}, fmt.Errorf("%s holds none of %s", dir, strings.Join(programs, ", "))
	}
	f.unstamped = f.unstamped && f.release == release{}
	return f, nil
}

func (f *folder) add(ctx context.Context, name, path string) error {
	if !executable(path) {
		return errors.New("not an executable file")
	}
	f.paths[name] = path
	if name == etcd {
		_, err := etcdVersionOf(ctx, path)
		return err
	}
	switch r, err := releaseOf(ctx, path); {
	case errors.Is(err, errUnstamped):
		f.unstamped = true
	case err != nil:
		return err
	case f.release == release{}:
		f.release = r
	case r.minor != f.release.minor:
		// A report names one version, and the flags depend on it.
		return fmt.Errorf("it is from Kubernetes %s, but its neighbours are from %s", r, f.release)
	}
	return nil
}

func executable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && info.Size() > 0
}
