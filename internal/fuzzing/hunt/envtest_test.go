package hunt

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
)

func startEnvtest(t *testing.T) target.Target {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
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
	return plane
}

// traitsOf lists what an API server might refuse in a step.
func traitsOf(action scenario.Action) []string {
	parts, traits := scenario.PartsOf(action), []string{""}
	for _, t := range parts.Tolerations {
		traits = append(traits, t.Key, t.Value, fmt.Sprint(t.Operator, t.Effect, t.Key == "", t.Value == "", t.TolerationSeconds == nil))
	}
	for _, t := range parts.Taints {
		traits = append(traits, t.Key, t.Value, fmt.Sprint(t.Effect, t.TimeAdded == nil))
	}
	if pod, ok := action.(scenario.CreatePod); ok {
		traits = append(traits, fmt.Sprint(pod.Shape.String(), pod.DisruptionBudget, pod.Node == "", len(pod.Claims) > 0))
	}
	if node, ok := action.(scenario.SetNode); ok {
		traits = append(traits, scenario.Traits(node.Shape)...)
	}
	return traits
}

// Whatever virtual time finds is replayed on a real API server, so its objects are sent to one here, with no time between them.
func TestARealAPIServerAcceptsWhatIsGenerated(t *testing.T) {
	plane := startEnvtest(t)
	session, err := conformance.Start(t.Context(), plane, conformance.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()

	var samples []scenario.Scenario
	seen := map[string]bool{}
	for _, s := range generate.Batch(generate.Options{Shapes: true, Field: true, Devices: plane.Unsupported(scenario.SetTaintRule{}) == ""}, 1, 0, 5000) {
		sample, known := scenario.Scenario{Name: s.Name, Until: time.Second}, len(seen)
		for _, step := range s.Steps {
			switch step.Action.(type) {
			case scenario.APIFault, scenario.SetNodeReady, scenario.ShutdownNode, scenario.BootNode, scenario.OnlyNodes:
				continue // These make no object, and would take time.
			default:
			}
			sample.Steps = append(sample.Steps, scenario.Step{Action: step.Action})
			for _, trait := range traitsOf(step.Action) {
				seen[step.Action.Kind()+trait] = true
			}
		}
		if len(seen) > known {
			samples = append(samples, sample)
		}
	}
	trials := conformance.Trials(samples...)
	if err := session.Play(t.Context(), trials); err != nil {
		t.Fatal(err)
	}
	t.Logf("%d scenarios have all %d traits", len(trials), len(seen))
	for _, trial := range trials {
		if trial.Skipped != "" || len(trial.History.Steps) < len(trial.Scenario.Steps) || slices.ContainsFunc(trial.History.Doubts, refused.MatchString) {
			t.Errorf("%s: %s %q", trial.Scenario.Name, trial.Skipped, trial.History.Doubts)
		}
	}
}

var refused = regexp.MustCompile(`^step \d+ \(\w+\): `)

// The property: on a real API server, the reference breaks no requirement in
// any scenario that the rapid generator draws from this seed.
func TestTheReferenceSurvivesAWaveOnEnvtest(t *testing.T) {
	const waveSize = 150
	plane := startEnvtest(t)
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
