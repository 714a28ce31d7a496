package kind

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/kind/pkg/cluster"
)

const (
	engineVariable = "KIND_EXPERIMENTAL_PROVIDER"
	engineTimeout  = 15 * time.Second
)

// engine is a container engine, by the name of its client.
type engine string

const (
	docker engine = "docker"
	podman engine = "podman"
)

// engines are those that kind supports, in its order.
var engines = []engine{docker, "nerdctl", "finch", "nerdctl.lima", podman}

// findEngine returns the first engine that answers. kind's own detection is content with a client that has no engine behind it.
func findEngine(ctx context.Context) (engine, error) {
	candidates := engines
	if chosen := engine(os.Getenv(engineVariable)); chosen != "" {
		if !slices.Contains(engines, chosen) {
			return "", fmt.Errorf("%s is %q; the engines are %s", engineVariable, chosen, engines)
		}
		candidates = []engine{chosen}
	}
	var reasons strings.Builder
	for _, e := range candidates {
		err := e.ping(ctx)
		if err == nil {
			return e, nil
		}
		fmt.Fprintf(&reasons, "\n  %s: %v", e, err)
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return "", fmt.Errorf("kind needs a running container engine, and there is none; the default target, envtest, needs no engine%s", &reasons)
}

func (e engine) ping(ctx context.Context) error {
	if _, err := exec.LookPath(string(e)); err != nil {
		return errors.New("not on PATH")
	}
	if e == docker {
		// kind drives each engine with flags and formats of its own.
		if version, err := e.ask(ctx, nil, "-v"); err == nil && !strings.HasPrefix(version, "Docker version") {
			return fmt.Errorf("it only stands in for another engine: %s", version)
		}
	}
	if _, err := e.ask(ctx, nil, "ps", "--quiet"); err != nil {
		said, _, _ := strings.Cut(err.Error(), "\n")
		return fmt.Errorf("installed, but its engine does not answer: %s", said)
	}
	return nil
}

// ask runs the client for something quick. Its error is what the client said.
func (e engine) ask(ctx context.Context, input []byte, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, string(e), args...)
	command.Stdin = bytes.NewReader(input)
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(cmp.Or(strings.TrimSpace(string(exit.Stderr)), exit.String()))
	}
	return strings.TrimSpace(string(output)), err
}

func (e engine) provider(progress io.Writer) *cluster.Provider {
	option := cluster.ProviderWithNerdctl(string(e))
	switch e {
	case docker:
		option = cluster.ProviderWithDocker()
	case podman:
		option = cluster.ProviderWithPodman()
	}
	return cluster.NewProvider(option, cluster.ProviderWithLogger(logger{progress}))
}

// localName gives an image that Podman built its localhost/ prefix. kind would look for it on Docker Hub.
func (e engine) localName(ctx context.Context, image string) string {
	if e == podman && image != "" {
		if _, err := e.ask(ctx, nil, "image", "exists", "localhost/"+image); err == nil {
			return "localhost/" + image
		}
	}
	return image
}

// DockerRemoval is the script that deletes a cluster from Docker, for one who kept it.
func DockerRemoval(name string) string { return docker.removal(name) }

// removal is a script that deletes a cluster, and fails if nodes remain after some minutes. A node that was asked for outlives a killed run:
// it may not be listed at the first look, or while the client that asks for it runs, and until it is made, the engine lists it but cannot remove it.
func (e engine) removal(name string) string {
	volumes := ":"
	if e == podman {
		volumes = `podman volume rm -f $(podman volume ls -q --filter "label=$node")`
	}
	return fmt.Sprintf(`failures=0
for look in $(seq 100); do
	clients=$(pgrep -f ' --label io[.]x-k8s.kind.cluster=%[2]s ')
	if nodes=$(%[1]s ps -a --filter label=io.x-k8s.kind.cluster=%[2]s --format '{{.Names}}'); then
		[ -n "$clients$nodes" ] || [ "$look" = 1 ] || exit 0
	else
		[ $((failures += 1)) -lt 10 ] || exit 1
	fi
	for node in $nodes; do
		%[1]s rm -f -v "$node"; %[3]s
	done
	sleep 3
done
exit 1
`, e, name, volumes)
}
