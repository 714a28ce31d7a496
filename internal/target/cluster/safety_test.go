package cluster_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/infra/refusal"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/cluster"
)

// everyRight uses each permission in the shipped RBAC that the other tests do not.
const everyRight = `apiVersion: evictcheck/v1
name: every-right
steps:
  - {at: 0s, createPod: {name: web, unbound: true}}
  - {at: 0s, createPod: {name: job, tolerations: [{key: drain, operator: Exists}]}}
  - {at: 0s, createDeployment: {name: app, replicas: 1, nodes: [spare]}}
  - {at: 0s, createDaemonSet: {name: agent, nodes: [spare]}}
  - {at: 1s, bindPod: {pod: web, node: worker}}
  - {at: 1s, apiFault: {refuseDeletes: 1s}}
  - {at: 2s, setTolerations: {pod: job, tolerations: [{key: drain, operator: Exists}, {key: other, operator: Exists}]}}
  - {at: 2s, finishPod: {pod: job, phase: Succeeded}}
  - {at: 4s, taint: {key: drain, effect: NoExecute}}
until: 8s
`

const endless = `apiVersion: evictcheck/v1
name: endless
steps:
  - {at: 0s, createPod: {name: web}}
  - {at: 0s, apiFault: {refuseDeletes: 10m}}
until: 10m
`

// demandsTeam refuses what has the label "try", and not "team", so that it leaves the other tests alone.
const demandsTeam = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: team}
spec:
  matchConstraints:
    objectSelector: {matchExpressions: [{key: try, operator: Exists}]}
    resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE], resources: ["*"]}]
  validations:
    - expression: "'team' in object.metadata.labels || object.metadata.labels.try != request.resource.resource"
      message: every object needs a team
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: team}
spec: {policyName: team, validationActions: [Deny]}`

func scenarioFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "scenario.yaml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestOnALiveCluster(t *testing.T) {
	t.Parallel()
	l := startLive(t, false)
	if version.MustParseGeneric(l.Info().KubernetesVersion).Minor() < refusal.PolicyMinor {
		t.Skip("needs admission policies")
	}
	l.apply(t, demandsTeam)
	unchanged := l.rememberBystanders(t)
	// These mostly wait, so they all go at once, whatever -parallel says. That also makes them runs that share a cluster.
	var running sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"missing permissions": l.testMissingPermissions, "dry run": l.testDryRun, "policy": l.testPolicy,
		"shipped RBAC": l.testShippedRBAC, "objects": l.testObjects, "cloud controller": l.testCloudController,
		"signals": l.testSignals, "same user": l.testRefusalHoldsForTheSameUser, "fence": l.testFence, "vanishing Nodes": l.testVanishingNodes,
	} {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
	t.Run("failover", l.testFailover)
	t.Run("restarts", l.testRestartsNeedTheClusterAlone)
	t.Run("hazards", l.testHazards)
	unchanged(t)
	l.wantNothingLeft(t)
}

func (l *live) testMissingPermissions(t *testing.T) {
	_, kubeconfig, err := l.AddUser("nobody")
	must(t, err)
	evictcheck(t, "run", "--kubeconfig", kubeconfig).ends(3, "Cluster envtest at https://127.0.0.1:", "evictcheck rbac",
		"namespaces: create, list, patch, delete", "pods/binding: create", "leases.coordination.k8s.io in kube-node-lease: create")
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (l *live) testDryRun(t *testing.T) {
	config := rest.CopyConfig(l.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && !strings.HasSuffix(r.URL.Path, "/selfsubjectaccessreviews") {
				t.Errorf("a dry run sent %s %s", r.Method, r.URL)
			}
			return next.RoundTrip(r)
		})
	})
	plan, err := cluster.DryRun(t.Context(), cluster.Options{Config: config})
	must(t, err)
	if !slices.Equal(plan.Followers, []string{"shop/match-all"}) {
		t.Errorf("followers: %q", plan.Followers)
	}
	evictcheck(t, "run", "--kubeconfig", l.kubeconfig, "--dry-run").ends(0, "shop/match-all", "toleration-shortened", "needs --stop-cmd", "--allow-loops")
}

func (l *live) testPolicy(t *testing.T) {
	start := func(labels map[string]string) (*cluster.Target, error) {
		return cluster.Start(t.Context(), cluster.Options{Config: l.config, Labels: labels, Scenarios: []scenario.Scenario{}})
	}
	eventually(t, "the policy is in force", func() bool {
		_, err := cluster.DryRun(t.Context(), cluster.Options{Config: l.config, Labels: map[string]string{"try": "nodes"}})
		return err != nil
	})
	for _, resource := range []string{"namespaces", "nodes", "leases", "pods"} {
		_, err := start(map[string]string{"try": resource})
		if err == nil || !strings.Contains(err.Error(), "every object needs a team") || !strings.Contains(err.Error(), "--label") {
			t.Fatalf("with %s refused: %v", resource, err)
		}
	}
	for labels, want := range map[*map[string]string]bool{{"try": "deployments"}: true, {"try": "pods", "team": "qa"}: false} {
		started, err := start(*labels)
		must(t, err)
		if reason := started.Unsupported(scenario.CreateDeployment{}); strings.Contains(reason, "every object needs a team") != want {
			t.Errorf("with %v, Deployments are unsupported because %q", *labels, reason)
		}
		must(t, started.Close(t.Context()))
	}
}

func (l *live) testShippedRBAC(t *testing.T) {
	dir := t.TempDir()
	run := evictcheck(t, "run", "--kubeconfig", l.kubeconfig, "--report-dir", dir, "--slack", "20s", scenarioFile(t, everyRight))
	run.awaitOutput("playing")
	l.scale(t, 3*realNodes)
	run.ends(0)
	for _, pod := range readReport(t, dir).Scenarios[0].History.Pods {
		if last := pod.Versions[len(pod.Versions)-1]; pod.Workload != "" && (last.Node != "spare" || last.Phase != corev1.PodRunning) {
			t.Errorf("%s ended as %+v", pod.Label, last)
		}
	}
}

func (l *live) testObjects(t *testing.T) {
	started, err := cluster.Start(t.Context(), cluster.Options{Config: l.config, MaxNodes: 2, Scenarios: []scenario.Scenario{}})
	must(t, err)
	defer func() { must(t, started.Close(t.Context())) }()
	if info := started.Info(); info.ClockOffset.Abs() > info.ClockError {
		t.Errorf("the same machine's clock is off by %s, give or take %s", info.ClockOffset, info.ClockError)
	}
	box, err := started.Open(t.Context(), 2)
	must(t, err)
	if _, err := started.Open(t.Context(), 1); err == nil {
		t.Error("a third Node was made")
	}

	node, err := l.admin.CoreV1().Nodes().Get(t.Context(), box.Nodes()[0], metav1.GetOptions{})
	must(t, err)
	for key := range node.Labels {
		if !strings.HasPrefix(key, "evictcheck.io/") && !strings.HasPrefix(key, "node.kubernetes.io/exclude-") {
			t.Errorf("a Node has the label %s", key)
		}
	}
	namespace, err := l.admin.CoreV1().Namespaces().Get(t.Context(), box.Namespace(), metav1.GetOptions{})
	must(t, err)
	if level := namespace.Labels["pod-security.kubernetes.io/enforce"]; level != "restricted" {
		t.Errorf("Pod Security enforces %q", level)
	}

	var follower *corev1.Pod
	eventually(t, "the scheduler has tried the DaemonSet's pod", func() bool {
		for _, pod := range l.pods(t, "app=match-all") {
			if strings.Contains(pod.Spec.Affinity.String(), node.Name) && len(pod.Status.Conditions) > 0 {
				follower = &pod
			}
		}
		return follower != nil
	})
	if follower.Spec.NodeName != "" {
		t.Errorf("a pod that tolerates everything was bound to %s", follower.Spec.NodeName)
	}
}

func (l *live) testCloudController(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var deleting sync.WaitGroup
	defer deleting.Wait()
	defer stop()
	deleting.Go(func() {
		for nodes := l.admin.CoreV1().Nodes(); ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			if ours, err := nodes.List(ctx, metav1.ListOptions{LabelSelector: "cloud"}); err == nil {
				for _, node := range ours.Items {
					if strings.Contains(node.Status.String(), "KubeletNotReady") {
						_ = nodes.Delete(ctx, node.Name, metav1.DeleteOptions{}) // The next pass tries again.
					}
				}
			}
		}
	})
	evictcheck(t, "run", "--kubeconfig", l.kubeconfig, "--label", "cloud=yes", "--focus", "^node-not-ready$").ends(3, "deletes a simulated Node once it is not Ready")
}

func (l *live) testSignals(t *testing.T) {
	begin := func(label string) (*program, string) {
		run := evictcheck(t, "run", "--kubeconfig", l.kubeconfig, "--label", "fate="+label, scenarioFile(t, endless))
		var id string
		eventually(t, "the run refuses deletes", func() bool {
			found, err := l.admin.CoreV1().Namespaces().List(t.Context(), metav1.ListOptions{LabelSelector: "evictcheck.io/refuse-deletes,fate=" + label})
			if must(t, err); len(found.Items) > 0 {
				id = found.Items[0].Labels[mark.RunLabel]
			}
			return id != ""
		})
		return run, id
	}
	left := func(id string) int {
		return len(slices.DeleteFunc(l.leftovers(t), func(name string) bool { return !strings.Contains(name, id) }))
	}
	killed, killedID := begin("killed")
	spared, sparedID := begin("spared")
	must(t, killed.Process.Kill())
	killed.status()

	evictcheck(t, "cleanup", "--kubeconfig", l.kubeconfig).ends(0, "Removed run "+killedID, "node/evictcheck-"+killedID, "Spared run "+sparedID)
	if left(killedID) != 0 || left(sparedID) == 0 {
		t.Errorf("the killed run has %d objects, and the live one %d", left(killedID), left(sparedID))
	}

	must(t, spared.Process.Signal(syscall.SIGINT))
	spared.ends(3, "interrupted")
	if n := left(sparedID); n != 0 {
		t.Errorf("Ctrl-C left %d objects", n)
	}
}

func (l *live) testRestartsNeedTheClusterAlone(t *testing.T) {
	first, err := cluster.Start(t.Context(), cluster.Options{Config: l.config, Scenarios: []scenario.Scenario{}})
	must(t, err)
	evictcheck(t, "run", "--kubeconfig", l.kubeconfig, "--stop-cmd", "true", "--start-cmd", "true").ends(3, first.Info().RunID, "must have it alone")
	must(t, first.Close(t.Context()))
}
