// Package assets finds the programs of a control plane, and installs those
// that are missing into the user's cache.
package assets

import (
	"context"
	"errors"
	"io"
)

// DefaultVersion is the Kubernetes release that runs when none is named.
const DefaultVersion = "1.37.2"

// Options says which binaries are wanted. The zero value means DefaultVersion.
type Options struct {
	// Version is a Kubernetes release, such as "1.34.3" or "v1.34.3".
	Version string
	// Dir is a folder that holds some or all of the binaries. It is never written to.
	Dir string
	// Progress is told of each install. It may be nil.
	Progress io.Writer
}

// Set is the absolute paths of a control plane's programs.
type Set struct {
	// Version is the Kubernetes release, such as "1.37.2", with no "v" and no suffix.
	Version string

	Etcd, APIServer, ControllerManager, Scheduler string
}

// InputError is a fault in what the user asked for, rather than in an install.
type InputError struct{ message string }

func (e *InputError) Error() string { return e.message }

// Resolve returns the binaries that opts asks for.
func Resolve(ctx context.Context, opts Options) (Set, error) {
	return Set{}, errors.New("no source of binaries")
}
