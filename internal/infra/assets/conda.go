package assets

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// conda installs conda-forge's builds. Micromamba verifies their checksums.
type conda struct{}

func (conda) String() string { return "conda" }

func (conda) fetch(ctx context.Context, o order) error {
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return errors.New("micromamba is not on PATH")
	}
	spec := "kubernetes-server==" + o.release.String()
	if o.isEtcd() {
		spec = etcd
	} else if o.release.pre != "" {
		return errors.New("conda-forge has no pre-releases")
	}
	prefix := filepath.Join(o.dir, "prefix")
	_, err = command{
		path: micromamba,
		// The programs need nothing but the C library.
		args: []string{"create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", "--no-deps", spec},
	}.output(ctx)
	if err != nil {
		if strings.Contains(err.Error(), "does not exist") {
			return fmt.Errorf("conda-forge has no %s for %s", spec, platform)
		}
		return err
	}
	defer func() {
		// This takes the prefix off the user's list of environments. Its files go in any case.
		_, _ = command{path: micromamba, args: []string{"env", "remove", "--yes", "--prefix", prefix}}.output(ctx)
	}()
	for _, name := range o.names {
		// Conda may be set to install links into its own package cache, which the user may clear.
		file, err := os.Open(filepath.Join(prefix, "bin", name))
		if err != nil {
			return err
		}
		if err := errors.Join(writeProgram(filepath.Join(o.dir, name), file), file.Close()); err != nil {
			return err
		}
	}
	return nil
}
