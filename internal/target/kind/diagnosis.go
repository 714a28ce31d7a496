package kind

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// This file names what keeps a machine from running kind, whose own errors seldom do.

// inotifyDir holds the limits that all nodes share. Where the engine runs in a virtual machine, it does not exist.
const inotifyDir = "/proc/sys/fs/inotify/"

var refusesPrivileges = regexp.MustCompile(`(?i).*(unable to apply caps|authorization denied by plugin|privileged (mode|containers?) (is|are) (not |dis)).*`)

// refusal returns an error if a failure says that the engine allows no privileged container.
func (e engine) refusal(failure error) error {
	if failure == nil || !refusesPrivileges.MatchString(failure.Error()) {
		return nil
	}
	return fmt.Errorf("kind's nodes are privileged containers, and %s refuses those here; use a machine or a virtual machine whose engine allows them, "+
		"or the default target, envtest, which needs no engine\n  %s", e, strings.TrimSpace(refusesPrivileges.FindString(failure.Error())))
}

// tryPrivileges asks for a privileged container of an empty image, so that a refusal comes before
// a gigabyte is pulled. Nothing can run in it. Any other failure is left for kind to meet.
func (e engine) tryPrivileges(ctx context.Context, name string) error {
	const emptyArchive = 1024
	image := "localhost/evictcheck-probe:" + name
	if _, err := e.ask(ctx, make([]byte, emptyArchive), "import", "-", image); err != nil {
		return e.refusal(err)
	}
	_, err := e.ask(ctx, nil, "run", "--rm", "--privileged", "--network=none", image, "/absent")
	_, _ = e.ask(context.WithoutCancel(ctx), nil, "rmi", "-f", image) // It is empty, so one that stays does no harm.
	return e.refusal(err)
}

// diagnose adds the likely causes to a failure to create a cluster.
func (e engine) diagnose(ctx context.Context, failure error) error {
	if refusal := e.refusal(failure); refusal != nil {
		return refusal
	}
	causes := append(e.oldCgroups(ctx), lowLimits(inotifyDir)...)
	if _, image, pulling := strings.Cut(failure.Error(), `failed to pull image "`); pulling {
		causes = []string{"not every patch release has a node image: pick one from https://github.com/kubernetes-sigs/kind/releases, " +
			"or build one with `kind build node-image` and name it with --kind-image"}
		if strings.Contains(image, "evictcheck-node:") {
			causes = []string{"that image is not published: build it with `make kind-image`"}
		}
	}
	for _, cause := range causes {
		failure = fmt.Errorf("%w\nlikely cause: %s", failure, cause)
	}
	return failure
}

func (e engine) oldCgroups(ctx context.Context) []string {
	format := "{{.CgroupVersion}}"
	if e == podman {
		format = "{{.Host.CgroupsVersion}}"
	}
	if version, _ := e.ask(ctx, nil, "info", "--format", format); strings.TrimPrefix(version, "v") != "1" {
		return nil
	}
	return []string{"the engine uses cgroup v1, on which a kubelet from 1.35 refuses to start; boot with cgroup v2, or pick an earlier --kubernetes-version"}
}

// lowLimits goes by what kind's list of known issues recommends.
func lowLimits(dir string) (causes []string) {
	for _, limit := range []struct {
		name   string
		enough int
	}{{"max_user_instances", 512}, {"max_user_watches", 524288}} {
		text, _ := os.ReadFile(dir + limit.name)
		if value, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && value < limit.enough {
			causes = append(causes, fmt.Sprintf("the nodes share an inotify limit of %d; raise it with `sysctl fs.inotify.%s=%d`", value, limit.name, limit.enough))
		}
	}
	return causes
}
