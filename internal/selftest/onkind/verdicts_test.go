package onkind

import (
	"cmp"
	"os"
	"slices"
	"testing"

	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/infra/process"
	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/target/kind"
)

// playing is the flags and the scenarios for a subject, on either target.
func playing(subject string) []string {
	args := []string{"--controller", subject}
	if subject == launch.Reference {
		args = append(args, "--profile", "strict")
	}
	if inGuest {
		return append(args, shortSet(subject)...)
	}
	if subject == launch.Kubernetes { // It loses this race now and then, on any target.
		return append(args, "--skip", "^pod-replaced-at-once$")
	}
	return args
}

// TestEnvtest gives the verdicts that kind must repeat. It runs outside the guest.
func TestEnvtest(t *testing.T) {
	needsKind(t)
	for _, subject := range []string{launch.Kubernetes, launch.Reference} {
		run(t, "envtest/"+subject, append(playing(subject), "--kubernetes-version", cmp.Or(os.Getenv("K8S_VERSION"), assets.DefaultVersion))...)
	}
}

func TestKubernetes(t *testing.T) {
	needsKind(t)
	name := "test-" + sandbox.NewRunID()
	// The cluster is kept for the deployment, so its removal is the test's own job.
	supervisor, err := process.NewSupervisor()
	must(t, err)
	must(t, supervisor.Bequeath(kind.DockerRemoval(name)))
	t.Cleanup(func() {
		must(t, supervisor.Close())
		requireGone(t, name)
	})
	t.Cleanup(func() { saveLogsIfFailed(t, name) })

	if burned := playOnKind(t, launch.Kubernetes, append(onKind(t, name, "graceful-shutdown.yaml"), "--keep")); burned == 0 {
		t.Error("Kubernetes burned no pod in a shutdown")
	}
	t.Run("replaced by the deployed controller", func(t *testing.T) { testDeployment(t, name) })
}

func TestReference(t *testing.T) {
	needsKind(t)
	name := "test-" + sandbox.NewRunID()
	if burned := playOnKind(t, launch.Reference, onKind(t, name, "reference.yaml")); burned > 0 {
		t.Errorf("%d pods were burned in spite of the guard", burned)
	}
	requireGone(t, name)
}

// playOnKind requires envtest's verdicts, and returns how many pods shutdown-loop burned.
func playOnKind(t *testing.T, subject string, flags []string) (burned int) {
	want, err := report.ReadFile("envtest/" + subject + "/report.json")
	must(t, err)
	got := run(t, "reports/"+subject, append(flags, playing(subject)...)...)
	if len(got.Scenarios) != len(want.Scenarios) {
		t.Fatalf("kind reports %d scenarios, and envtest %d", len(got.Scenarios), len(want.Scenarios))
	}
	for i, s := range got.Scenarios {
		if s.Verdict == judge.Skipped && !inGuest && !slices.Contains(shortSet(subject), s.Name) {
			continue
		}
		if s.Verdict != want.Scenarios[i].Verdict || s.History == nil {
			t.Errorf("%s: %s on kind, and %s on envtest: %q", s.Name, s.Verdict, want.Scenarios[i].Verdict, s.Story())
		} else if s.Name == "shutdown-loop" {
			burned = burnedIn(s)
			t.Logf("shutdown-loop burned %d pods, and %d on envtest", burned, burnedIn(want.Scenarios[i]))
		}
	}
	return burned
}

// burnedIn counts the pods that a kubelet rejected for its shutdown.
func burnedIn(s report.Result) (burned int) {
	for _, pod := range s.History.Pods {
		if slices.ContainsFunc(pod.Versions, func(v judge.PodVersion) bool { return v.Reason == "NodeShutdown" }) {
			burned++
		}
	}
	return burned
}
