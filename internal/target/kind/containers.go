package kind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
	"sigs.k8s.io/kind/pkg/exec"
	"sigs.k8s.io/yaml"

	"github.com/evictcheck/evictcheck/internal/infra/process"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// What is run inside a node. Each script may be run twice.
const (
	// With no CNI configuration, the runtime reports its network down, and the kubelet NotReady. A kindnetd that
	// restarts writes its file again, so one that cannot be loaded is put ahead of it.
	cniBlock     = `/etc/cni/net.d/00-evictcheck.conflist`
	breakNetwork = `mkdir -p /run/parked-cni && find /etc/cni/net.d -type f -exec mv -t /run/parked-cni {} + && echo down >` + cniBlock
	mendNetwork  = `mkdir -p /run/parked-cni && find /run/parked-cni -type f -exec mv -t /etc/cni/net.d {} + && rm -f ` + cniBlock

	startKubelet   = `systemctl start kubelet`
	stopKubelet    = `systemctl stop kubelet`
	restartKubelet = `systemctl reset-failed kubelet; systemctl restart kubelet &&
timeout 60 sh -c 'until curl -fs --noproxy "*" -o /dev/null http://127.0.0.1:10248/healthz; do sleep 0.5; done'`

	// The signal that logind sends. A real power-off would end the container within seconds, and could not be called off.
	announceShutdown = `busctl emit /org/freedesktop/login1 org.freedesktop.login1.Manager PrepareForShutdown b `
	// A kubelet that follows shutdowns takes a lock at logind, a moment after it starts.
	followsShutdowns = `[ -S /run/dbus/system_bus_socket ] && grep -q '^shutdownGracePeriod: [1-9]' /var/lib/kubelet/config.yaml &&
timeout 15 sh -c 'until systemd-inhibit --list --no-pager | grep -q kubelet; do sleep 0.5; done'`

	bootScript = mendNetwork + " && { " + restartKubelet + "; } && { " + followsShutdowns + " || true; }"

	managerManifest = "/etc/kubernetes/manifests/kube-controller-manager.yaml"
	parkedManifest  = "/etc/kubernetes/kube-controller-manager.parked"
	stopManager     = `[ -e ` + parkedManifest + ` ] || mv ` + managerManifest + ` ` + parkedManifest + ` || exit
while pkill -KILL -f '^kube-controller-manager'; do sleep 0.1; done`
	startManager   = `[ ! -e ` + parkedManifest + ` ] || mv ` + parkedManifest + ` ` + managerManifest
	renewManager   = `[ ! -e ` + parkedManifest + ` ] || { printf %s "$1" >` + parkedManifest + ` && mv ` + parkedManifest + ` ` + managerManifest + `; }`
	managerAnswers = `curl -fsk --noproxy '*' --max-time 10 -o /dev/null https://127.0.0.1:10257/healthz`
)

// containers are a cluster's nodes, as the engine has them.
type containers struct {
	controlPlane nodes.Node
	byName       map[string]nodes.Node
}

func (c *kindCluster) containers() (containers, error) {
	all, err := c.provider.ListInternalNodes(c.name)
	if err != nil {
		return containers{}, err
	}
	planes, err := nodeutils.ControlPlaneNodes(all)
	if err != nil {
		return containers{}, err
	}
	if len(planes) != 1 {
		return containers{}, errors.New("the cluster needs exactly one control-plane node")
	}
	found := containers{controlPlane: planes[0], byName: map[string]nodes.Node{}}
	for _, node := range all {
		found.byName[node.String()] = node
	}
	return found, nil
}

func (c containers) on(ctx context.Context, name, script string) error {
	if c.byName[name] == nil {
		return fmt.Errorf("node %s has no container", name)
	}
	_, err := run(ctx, c.byName[name], script)
	return err
}

func (c containers) setHealth(ctx context.Context, node string, health scenario.Health) error {
	switch health {
	case scenario.NotReady:
		return c.on(ctx, node, breakNetwork+" && "+startKubelet)
	case scenario.Silent:
		return c.on(ctx, node, stopKubelet)
	}
	return c.on(ctx, node, mendNetwork+" && "+startKubelet)
}

func (c containers) setShuttingDown(ctx context.Context, node string, down bool) error {
	return c.on(ctx, node, announceShutdown+strconv.FormatBool(down))
}

func (c containers) boot(ctx context.Context, node string) error {
	return c.on(ctx, node, bootScript)
}

// staticManager is the cluster's own controller manager as the subject.
type staticManager struct {
	node nodes.Node
	pod  *corev1.Pod
}

func findManager(ctx context.Context, plane nodes.Node) (staticManager, error) {
	if _, err := run(ctx, plane, startManager); err != nil { // A killed run may have left it stopped.
		return staticManager{}, err
	}
	pod, err := readManifest(ctx, plane, managerManifest)
	return staticManager{plane, pod}, err
}

func (m staticManager) Stop(ctx context.Context) error {
	_, err := run(ctx, m.node, stopManager)
	return err
}

// Start changes the manifest, and with it the pod's UID. To the kubelet, the same pod would be one that keeps crashing, and it would back off.
func (m staticManager) Start(ctx context.Context) error {
	pod := m.pod.DeepCopy()
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "evictcheck.io/started", time.Now().Format(time.RFC3339Nano))
	manifest, err := json.Marshal(pod)
	if err == nil {
		_, err = run(ctx, m.node, renewManager, string(manifest))
	}
	return err
}

// Up implements [target.Hosted].
func (m staticManager) Up(ctx context.Context) bool {
	_, err := run(ctx, m.node, managerAnswers)
	return err == nil
}

// Crashed never delivers: the kubelet restarts a static pod by itself.
func (m staticManager) Crashed() <-chan error { return nil }

func readManifest(ctx context.Context, node nodes.Node, path string) (*corev1.Pod, error) {
	text, err := run(ctx, node, "cat "+path)
	if err != nil {
		return nil, err
	}
	var pod corev1.Pod
	if err := yaml.Unmarshal([]byte(text), &pod); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(pod.Spec.Containers) == 0 || len(pod.Spec.Containers[0].Command) == 0 {
		return nil, fmt.Errorf("%s has no command", path)
	}
	return &pod, nil
}

func run(ctx context.Context, node nodes.Node, script string, args ...string) (string, error) {
	output, err := exec.Output(node.CommandContext(ctx, "sh", append([]string{"-c", script, "sh"}, args...)...))
	if err != nil {
		return "", fmt.Errorf("on %s: %w", node, explain(err))
	}
	return strings.TrimSpace(string(output)), nil
}

// explain adds what a failed command printed, which kind's errors hold but do not show.
func explain(err error) error {
	failed := exec.RunErrorForError(err)
	if failed == nil {
		return err
	}
	var log process.Log
	_, _ = log.Write(failed.Output) // It cannot fail.
	return log.Explain(err)
}
