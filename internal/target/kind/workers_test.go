package kind

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/infra/kubelet"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/infra/process"
	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// simulated puts simulated kubelets where the containers would be. It shows how
// Nodes that outlive a scenario are lent and reset, and nothing about an engine.
type simulated struct {
	client kubernetes.Interface
	fleet  *kubelet.Fleet
	nodes  sync.Map
}

func (s *simulated) node(name string) *kubelet.Node {
	node, _ := s.nodes.Load(name)
	return node.(*kubelet.Node)
}

func (s *simulated) setHealth(ctx context.Context, node string, health scenario.Health) error {
	return s.node(node).SetHealth(ctx, health)
}

func (s *simulated) setShuttingDown(ctx context.Context, node string, down bool) error {
	if !down {
		return s.node(node).Boot(ctx, true)
	}
	s.node(node).Shutdown()
	return nil
}

func (s *simulated) boot(ctx context.Context, name string) error {
	if _, err := s.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return s.node(name).Boot(ctx, false)
	}
	node, err := s.fleet.Register(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{workerLabel: "true"}}})
	s.nodes.Store(name, node)
	return err
}

func TestAgainstRealServers(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	binaries, err := assets.Resolve(t.Context(), assets.Options{Version: os.Getenv("K8S_VERSION")})
	must(t, err)
	if version.MustParseGeneric(binaries.Version).Minor() < separateEvictionMinor {
		t.Skip("the cluster files are for later releases")
	}
	plane, err := envtest.Start(t.Context(), envtest.Options{Assets: binaries, Stock: true})
	must(t, err)
	defer func() { must(t, plane.Close(context.Background())) }()

	t.Run("workers", func(t *testing.T) { testWorkers(t, plane) })
	must(t, plane.Subject().Stop(t.Context()))
	t.Run("flags", func(t *testing.T) { testFlags(t, plane, binaries) })
}

const queued = `
{apiVersion: evictcheck/v1, name: leaves-a-taint, until: 2s, steps: [
  {at: 0s, createPod: {name: web}}, {at: 1s, taint: {key: drain, effect: NoExecute}}]}
---
{apiVersion: evictcheck/v1, name: needs-a-clean-node, until: 2s, steps: [
  {at: 0s, createPod: {name: bystander, node: a}}, {at: 0s, createPod: {name: web, node: b}},
  {at: 1s, taint: {node: b, key: other, effect: NoExecute}}]}
---
{apiVersion: evictcheck/v1, name: needs-too-many, until: 2s, steps: [
  {at: 0s, createPod: {name: a, node: a}}, {at: 0s, createPod: {name: b, node: b}}, {at: 0s, createPod: {name: c, node: c}},
  {at: 0s, createPod: {name: d, node: d}}]}
`

func testWorkers(t *testing.T, plane *envtest.Target) {
	ctx, client := t.Context(), plane.Client()
	if _, err := findWorkers(ctx, client); err == nil {
		t.Error("a cluster with no labelled workers was taken")
	}
	kind := &Target{client: client, cluster: &kindCluster{reused: true}, info: target.Info{RunID: sandbox.NewRunID()}}
	fleet, err := kubelet.Start(ctx, client, kubelet.Options{RunID: kind.info.RunID})
	must(t, err)
	defer fleet.Stop()
	machines := &simulated{client: client, fleet: fleet}
	for i := range 3 {
		must(t, machines.boot(ctx, fmt.Sprint("worker-", i)))
	}
	workers, err := findWorkers(ctx, client)
	must(t, err)
	flags, err := parseManagerFlags(nil)
	must(t, err)
	left, err := fleet.Register(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "left", Labels: map[string]string{mark.RunLabel: "killed"}}})
	must(t, err)
	must(t, kind.attach(ctx, workers, machines, flags))
	if _, err := client.CoreV1().Nodes().Get(ctx, left.Name(), metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("a killed run's simulated Node is still there: %v", err)
	}

	box, err := kind.Open(ctx, 3)
	must(t, err)
	if _, err := kind.Open(ctx, 1); err == nil {
		t.Error("a worker was lent twice")
	}
	workers = box.Nodes()
	must(t, box.SetHealth(ctx, workers[0], scenario.NotReady))
	kind.workers.reachGuard = func(context.Context) error { return errors.New("no route") }
	doubtsGuard := func() bool { return strings.Contains(strings.Join(box.Doubts(), "\n"), "guard: no route") }
	before := doubtsGuard()
	must(t, box.Shutdown(ctx, workers[1]))
	if before || !doubtsGuard() {
		t.Errorf("a guard out of reach was doubted before the shutdown: %t; after it: %t", before, doubtsGuard())
	}
	must(t, box.DeleteNode(ctx, workers[2]))
	must(t, box.Close(ctx))
	must(t, box.Close(ctx))
	box, err = kind.Open(ctx, 3)
	must(t, err)
	must(t, box.Close(ctx))
	for _, name := range workers {
		node, err := client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if must(t, err); readiness(node) != corev1.ConditionTrue || len(node.Spec.Taints) > 0 || node.Labels[mark.NodeLabel] != name {
			t.Errorf("a worker came back as %s", node)
		}
	}

	scenarios, err := catalog.Load([]string{"-"}, strings.NewReader(queued), nil)
	must(t, err)
	results, err := conformance.Run(ctx, kind, scenarios, conformance.Options{Profile: oracle.ProfileStrict, Slack: 20 * time.Second})
	must(t, err)
	for i, want := range []judge.Verdict{judge.Pass, judge.Pass, judge.Skipped} {
		if got := results.Scenarios[i]; got.Verdict != want {
			t.Errorf("%s: %s (%s) %v", got.Name, got.Verdict, got.Reason, got.Findings)
		}
	}
	for _, undo := range slices.Backward(kind.undo) {
		must(t, undo(ctx))
	}
}

// testFlags starts the real servers with each file's flags, and sees that they get to work.
func testFlags(t *testing.T, plane *envtest.Target, binaries assets.Set) {
	supervisor, err := process.NewSupervisor()
	must(t, err)
	defer supervisor.Close()
	config := filepath.Join(supervisor.Dir(), "scheduler.json")
	must(t, os.WriteFile(config, []byte(schedulerConfig(plane.Kubeconfig(), "http://127.0.0.1:1")), 0o600))

	for _, s := range shippedConfigs(t) {
		written := filepath.Join(supervisor.Dir(), s.name)
		output, err := exec.Command(binaries.Scheduler, slices.Concat(s.scheduler,
			[]string{"--secure-port=0", "--kubeconfig=" + plane.Kubeconfig(), "--config=" + config, "--write-config-to=" + written})...).CombinedOutput()
		if effective, _ := os.ReadFile(written); err != nil || !strings.Contains(string(effective), "urlPrefix: http://127.0.0.1:1") || !strings.Contains(string(effective), "leaderElect: false") {
			t.Errorf("%s: the scheduler: %v\n%s\n%s", s.name, err, output, effective)
		}

		// Given the right, it would make its default plugin folder under /usr.
		own := []string{"--secure-port=0", "--kubeconfig=" + plane.Kubeconfig(), "--flex-volume-plugin-dir=" + filepath.Join(supervisor.Dir(), "plugins")}
		manager, err := supervisor.Start(process.Command{Name: "kube-controller-manager", Path: binaries.ControllerManager, Args: append(own, s.manager...)})
		must(t, err)
		err = await(t.Context(), "node lifecycle to start", func(context.Context) (bool, error) {
			return strings.Contains(manager.Log().String(), "Starting node controller"), nil
		})
		if manager.Kill(); err != nil {
			t.Errorf("%s: %v", s.name, manager.Log().Explain(err))
		}
	}
}
