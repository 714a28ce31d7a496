package assets

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

const (
	oldestMinor = 18
	// etcdVersion is the etcd that is downloaded or built. It is the one that
	// DefaultVersion requires, so building both compiles their dependencies once.
	etcdVersion = "3.7.0"
	// From this release on, the API server serves consistent lists, and later
	// watch-lists, from its cache, if etcd's progress notifications are sound.
	progressMinor = 31
	// A first start can be slow, where the system scans each new program.
	versionTimeout = time.Minute
)

// release is a tag of Kubernetes 1.
type release struct {
	minor, patch int
	// pre is empty, or such as "-rc.1".
	pre string
}

func (r release) String() string { return fmt.Sprintf("1.%d.%d%s", r.minor, r.patch, r.pre) }

const releasePattern = `v?1\.(0|[1-9]\d{0,3})\.(0|[1-9]\d{0,3})(-(?:alpha|beta|rc)\.\d+)?`

var (
	exactRelease = regexp.MustCompile(`^` + releasePattern + `$`)
	// A checkout's build adds its distance from the last tag: v1.38.0-alpha.1.52+0a1b2c-dirty.
	reportedRelease = regexp.MustCompile(`(?m)^Kubernetes (` + releasePattern + `)`)
	unstampedBuild  = regexp.MustCompile(`(?m)^Kubernetes v0\.0\.0`)
	reportedEtcd    = regexp.MustCompile(`etcd Version: (\d+\.\d+\.\d+)`)

	errUnstamped = errors.New("it was built without a version")
)

func parseRelease(text string) (release, error) {
	match := exactRelease.FindStringSubmatch(text)
	if match == nil {
		return release{}, badInput("%q is not a Kubernetes release; give all three numbers, such as %s", text, DefaultVersion)
	}
	minor, _ := strconv.Atoi(match[1])
	patch, _ := strconv.Atoi(match[2])
	r := release{minor, patch, match[3]}
	if minor < oldestMinor {
		return release{}, badInput("Kubernetes %s is too old; 1.%d and later work", r, oldestMinor)
	}
	return r, nil
}

// releaseOf asks a Kubernetes program for the tag that it was built from.
func releaseOf(ctx context.Context, path string) (release, error) {
	said, err := askVersion(ctx, path)
	if err != nil {
		return release{}, err
	}
	if match := reportedRelease.FindStringSubmatch(said); match != nil {
		return parseRelease(match[1])
	}
	if unstampedBuild.MatchString(said) {
		return release{}, errUnstamped
	}
	return release{}, fmt.Errorf("--version printed %.80q, not a Kubernetes version", said)
}

func etcdVersionOf(ctx context.Context, path string) (*version.Version, error) {
	said, err := askVersion(ctx, path)
	if err != nil {
		return nil, err
	}
	match := reportedEtcd.FindStringSubmatch(said)
	if match == nil {
		return nil, fmt.Errorf("--version printed %.80q, not an etcd version", said)
	}
	return version.ParseGeneric(match[1])
}

func askVersion(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	return command{path: path, args: []string{"--version"}}.output(ctx)
}

// suits reports whether that etcd gives the release's API server all its features.
// See https://github.com/kubernetes/kubernetes/issues/123192.
func (r release) suits(v *version.Version) bool {
	atLeast := func(text string) bool { return v.AtLeast(version.MustParseGeneric(text)) }
	if r.minor < progressMinor {
		return atLeast("3.4.0")
	}
	return atLeast("3.5.13") || atLeast("3.4.31") && !atLeast("3.5.0")
}
