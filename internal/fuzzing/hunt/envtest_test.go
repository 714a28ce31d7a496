package hunt

import (
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
)

// The property: on a real API server, the reference breaks no requirement in
// any scenario that the rapid generator draws from this seed.
func TestTheReferenceSurvivesAWaveOnEnvtest(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	const waveSize = 150
	plane, err := launch.Envtest(t.Context(), assets.Options{Version: os.Getenv("K8S_VERSION")},
		launch.WithReference(envtest.Options{RequestRate: 1000, NodeGracePeriod: scenario.Stock().GracePeriod}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := launch.Close(plane); err != nil {
			t.Error(err)
		}
	})

	before := countObjects(t, plane)
	result, err := InWaves(t.Context(), plane, Options{Seed: 1, BatchSize: waveSize, Dir: t.TempDir()})
	var text strings.Builder
	_ = result.WriteText(&text)
	t.Logf("\n%s%s", &text, result.Doubt)
	if err != nil {
		t.Fatal(err)
	}
	// A busy machine may leave a few inconclusive, but it never makes one fail.
	if len(result.Counterexamples) > 0 || result.Verdicts[judge.Pass] < waveSize*9/10 {
		t.Error("the reference did not pass")
	}
	if after := countObjects(t, plane); after != before {
		t.Errorf("the wave left objects behind: there were %+v, and are %+v", before, after)
	}
}

type objects struct{ namespaces, nodes, pods, leases int }

func countObjects(t *testing.T, plane target.Target) objects {
	ctx, client, ours := t.Context(), plane.Client(), metav1.ListOptions{LabelSelector: mark.RunLabel}
	namespaces, err := client.CoreV1().Namespaces().List(ctx, ours)
	if err != nil {
		t.Fatal(err)
	}
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	pods, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	// The control plane's own node may send its first heartbeat during the wave.
	leases, err := client.CoordinationV1().Leases("kube-node-lease").List(ctx, metav1.ListOptions{FieldSelector: "metadata.name!=anchor"})
	if err != nil {
		t.Fatal(err)
	}
	return objects{len(namespaces.Items), len(nodes.Items), len(pods.Items), len(leases.Items)}
}
