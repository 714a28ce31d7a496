package assets

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
)

// source is one way to get binaries.
type source interface {
	// String is its name in EVICTCHECK_ASSET_SOURCES.
	String() string
	// fetch leaves each program of the order in order.dir.
	fetch(ctx context.Context, o order) error
}

// order asks for etcd alone, or for Kubernetes programs alone.
type order struct {
	release release
	names   []string
	// dir is empty, and is removed afterwards with whatever else the source left there.
	dir      string
	progress io.Writer
}

func (o order) isEtcd() bool { return o.names[0] == etcd }

// errNoSuchRelease comes from a source that would have the release if it existed.
var errNoSuchRelease = errors.New("no such release")

// chosenSources reads the sources, in order, from the environment.
func chosenSources() ([]source, error) {
	known := []source{
		conda{},
		downloads{
			kubernetes: cmp.Or(os.Getenv(kubernetesMirrorVariable), kubernetesDownloads),
			etcd:       cmp.Or(os.Getenv(etcdMirrorVariable), etcdDownloads),
			os:         runtime.GOOS,
			arch:       runtime.GOARCH,
			patience:   downloadPatience,
		},
		goModules{},
	}
	list := os.Getenv(sourcesVariable)
	if strings.TrimSpace(list) == "" {
		return known, nil
	}
	var chosen []source
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		i := slices.IndexFunc(known, func(s source) bool { return s.String() == name })
		if i < 0 {
			return nil, badInput("%s: unknown source %q; the sources are conda, release and source", sourcesVariable, name)
		}
		if !slices.Contains(chosen, known[i]) {
			chosen = append(chosen, known[i])
		}
	}
	return chosen, nil
}
