// Package assets finds the programs of a control plane, and installs those
// that are missing into the user's cache.
//
// A folder that the user names comes first, then the cache, then each source in
// turn: conda-forge, the official downloads, a build from the Go modules.
//
// A user's folder is never written to, and what it lacks comes from the cache at the release that its programs name.
// A program enters the cache by a rename, after it has run, and is checked against its checksum at each start. conda-
// forge's etcd is taken only up to Kubernetes 1.30: newer API servers answer a watch-list on it with error 500.
package assets

import (
	"context"
	"fmt"
	"io"
	"os"
)

// DefaultVersion is the Kubernetes release that runs when none is named.
const DefaultVersion = "1.37.2"

// The environment variables that this package reads.
const (
	folderVariable           = "KUBEBUILDER_ASSETS"
	cacheVariable            = "EVICTCHECK_CACHE"
	sourcesVariable          = "EVICTCHECK_ASSET_SOURCES"
	kubernetesMirrorVariable = "EVICTCHECK_KUBERNETES_MIRROR"
	etcdMirrorVariable       = "EVICTCHECK_ETCD_MIRROR"
)

// The programs, by file name.
const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
)

var programs = []string{apiServer, controllerManager, scheduler, etcd}

// Options says which binaries are wanted.
type Options struct {
	// Version is a Kubernetes release, such as "1.34.3" or "v1.34.3". Leave it
	// empty unless the user named one: it then comes from the folder, or is DefaultVersion.
	Version string
	// Dir is a folder that holds some or all of the binaries. It is never
	// written to. The default is $KUBEBUILDER_ASSETS.
	Dir string
	// Progress is told of each install. It may be nil.
	Progress io.Writer
}

// Set is the absolute paths of a control plane's programs.
type Set struct {
	// Version is the Kubernetes release, such as "1.37.2" or "1.38.0-rc.1".
	Version string

	Etcd, APIServer, ControllerManager, Scheduler string
}

// InputError is a fault in what the user asked for, rather than in an install.
type InputError struct{ message string }

func (e *InputError) Error() string { return e.message }

func badInput(format string, args ...any) error {
	return &InputError{fmt.Sprintf(format, args...)}
}

// Resolve returns the binaries that opts asks for, and installs what it must.
// A bad version, folder or setting gives an *InputError.
func Resolve(ctx context.Context, opts Options) (Set, error) {
	if opts.Progress == nil {
		opts.Progress = io.Discard
	}
	given, err := chooseFolder(ctx, opts)
	if err != nil {
		return Set{}, err
	}
	var lacking []string
	for _, name := range programs {
		if given.paths[name] == "" {
			lacking = append(lacking, name)
		}
	}
	if len(lacking) > 0 {
		c, err := openCache(given.release, opts.Progress)
		if err != nil {
			return Set{}, err
		}
		if err := c.ensure(ctx, lacking); err != nil {
			return Set{}, err
		}
		for _, name := range lacking {
			given.paths[name] = c.path(name)
		}
	}
	return Set{
		Version:           given.release.String(),
		Etcd:              given.paths[etcd],
		APIServer:         given.paths[apiServer],
		ControllerManager: given.paths[controllerManager],
		Scheduler:         given.paths[scheduler],
	}, nil
}

// Install puts all of a release's programs in one folder of the cache, and returns that folder.
func Install(ctx context.Context, version string, progress io.Writer) (string, error) {
	wanted, err := parseRelease(version)
	if err != nil {
		return "", err
	}
	c, err := openCache(wanted, progress)
	if err != nil {
		return "", err
	}
	if err := c.ensure(ctx, programs); err != nil {
		return "", err
	}
	return c.dir, nil
}

// CheckVersion returns an *InputError unless version names a supported release.
func CheckVersion(version string) error {
	_, err := parseRelease(version)
	return err
}

// chooseFolder settles the release and the binaries that the user already has.
func chooseFolder(ctx context.Context, opts Options) (folder, error) {
	version := opts.Version
	if version == "" {
		version = DefaultVersion
	}
	wanted, err := parseRelease(version)
	if err != nil {
		return folder{}, err
	}
	none := folder{release: wanted, paths: map[string]string{}}

	dir, origin := opts.Dir, "--assets"
	if dir == "" {
		dir, origin = os.Getenv(folderVariable), folderVariable
	}
	if dir == "" {
		return none, nil
	}
	given, err := readFolder(ctx, dir)
	switch {
	case ctx.Err() != nil:
		return folder{}, ctx.Err()
	case err != nil:
		return folder{}, badInput("%s: %v", origin, err)
	case given.unstamped && opts.Version == "":
		return folder{}, badInput("%s: the binaries in %s do not know their version; name it with --kubernetes-version", origin, dir)
	case given.release == release{}:
		given.release = wanted
	case opts.Version == "" || given.release == wanted:
	case opts.Dir != "":
		return folder{}, badInput("--assets: %s holds Kubernetes %s, not %s; leave out the version or the folder", dir, given.release, wanted)
	default:
		// A version on the command line outranks a folder left in the environment.
		fmt.Fprintf(opts.Progress, "Ignoring %s: it holds Kubernetes %s, not %s\n", folderVariable, given.release, wanted)
		return none, nil
	}
	return given, nil
}
