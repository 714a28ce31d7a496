// Package writable, when imported, ends the program with advice if it has no folder to write in.
//
// controller-runtime's envtest makes a folder as it is initialized, and panics if
// it cannot. Go initializes this package first, since its path sorts earlier and it
// imports nothing that envtest does not.
package writable

import (
	"fmt"
	"os"
	"path/filepath"
)

const (
	envtestFolder = "kubebuilder-envtest"
	// exitUnjudged is the status for a set-up that failed.
	exitUnjudged = 3
)

func init() { //nolint:gochecknoinits // main would be too late
	if cache, err := os.UserCacheDir(); err == nil && os.MkdirAll(filepath.Join(cache, envtestFolder), 0o750) == nil {
		return
	}
	if err := os.MkdirAll(filepath.Join(os.TempDir(), envtestFolder), 0o750); err != nil {
		fmt.Fprintf(os.Stderr, "evictcheck: neither the cache folder nor the temporary one is writable: %v\n"+
			"Set TMPDIR to a folder that is, such as /dev/shm in a container.\n", err)
		os.Exit(exitUnjudged)
	}
}
