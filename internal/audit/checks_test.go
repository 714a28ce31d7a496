package audit

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/fixtures"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

func auditOf(t testing.TB, documents ...string) Report {
	t.Helper()
	a := New()
	if err := a.Read("f", strings.NewReader(strings.Join(documents, "\n---\n"))); err != nil {
		t.Fatal(err)
	}
	return a.Report(noon)
}

func workload(kind, tolerations string) string {
	spec := "{tolerations: [" + tolerations + "]}"
	if kind != kindPod {
		spec = "{template: {spec: " + spec + "}}"
	}
	if kind == kindCronJob {
		spec = "{jobTemplate: {spec: " + spec + "}}"
	}
	return fmt.Sprintf("kind: %s\nmetadata: {name: w}\nspec: %s", kind, spec)
}

func scenariosOf(r Report) []string {
	var names []string
	for _, w := range r.Warnings {
		names = append(names, w.Scenario)
	}
	return names
}

func TestChecks(t *testing.T) {
	const (
		notReady = "key: node.kubernetes.io/not-ready, "
		exists   = "operator: Exists, effect: NoExecute"
		limit    = ", tolerationSeconds: 30}"
	)
	var quiet Warning
	for name, c := range map[string]struct {
		kind, tolerations string
		want              Warning
	}{
		"every NoSchedule taint":    {"Deployment", "{operator: Exists, effect: NoSchedule}", shutdownLoop},
		"every taint":               {"StatefulSet", "{operator: Exists}", shutdownLoop},
		"not-ready, any effect":     {"ReplicaSet", "{" + notReady + "operator: Exists}", shutdownLoop},
		"not-ready, NoExecute":      {"Deployment", "{" + notReady + exists + limit, quiet},
		"a key of its own":          {"Deployment", "{key: gpu, operator: Exists}", quiet},
		"a patch's directive":       {"Deployment", "{$patch: replace}, {key: gpu}", quiet},
		"a later release's field":   {"Deployment", "{key: gpu, expression: a}", quiet},
		"a Job backs off":           {"Job", "{operator: Exists}", quiet},
		"a DaemonSet backs off":     {"DaemonSet", "{operator: Exists}", quiet},
		"nothing replaces a pod":    {"Pod", "{operator: Exists}", quiet},
		"finite, then infinite":     {"Pod", "{key: a, " + exists + limit + ", {operator: Exists}", hiddenInfinite},
		"one value of a wider one":  {"CronJob", "{" + exists + limit + ", {key: a, value: b}", hiddenInfinite},
		"ranges that meet":          {"Pod", "{key: a, operator: Gt, value: 1, effect: NoExecute" + limit + ", {key: a, operator: Lt, value: 3}", hiddenInfinite},
		"ranges that do not":        {"Pod", "{key: a, operator: Gt, value: 1, effect: NoExecute" + limit + ", {key: a, operator: Lt, value: 2}", quiet},
		"infinite, then finite":     {"Pod", "{operator: Exists}, {key: a, " + exists + limit + ", {key: a}", quiet},
		"other keys":                {"Pod", "{key: a, " + exists + limit + ", {key: b, operator: Exists}", quiet},
		"other values":              {"Pod", "{key: a, value: b, effect: NoExecute" + limit + ", {key: a, value: c}", quiet},
		"other effects":             {"Pod", "{key: a, " + exists + limit + ", {operator: Exists, effect: NoSchedule}", quiet},
		"the most seconds that fit": {"Pod", "{key: a, " + exists + ", tolerationSeconds: 9223372036}", quiet},
		"one more":                  {"Pod", "{key: a, " + exists + ", tolerationSeconds: 9223372037}", overflow},
		"overwritten":               {"DaemonSet", "{" + notReady + exists + limit + ", {operator: Exists}", daemonOverwrites},
		"not overwritten":           {"DaemonSet", "{" + notReady + "effect: NoExecute" + limit, hiddenInDaemon},
		"a limit on every taint":    {"DaemonSet", "{" + exists + limit, hiddenInDaemon},
	} {
		if got := strings.Join(scenariosOf(auditOf(t, workload(c.kind, c.tolerations))), " "); got != c.want.Scenario {
			t.Errorf("%s: got %q, want %q", name, got, c.want.Scenario)
		}
	}
}

func TestOverflowSaysWhenKubernetesEvicts(t *testing.T) {
	r := auditOf(t, workload("Pod", "{key: a, effect: NoExecute, tolerationSeconds: 18446744074}"))
	if len(r.Warnings) != 1 || !strings.HasSuffix(r.Warnings[0].Message, "evicts after 290ms") {
		t.Errorf("got %+v", r.Warnings)
	}
}

// The scenario that a warning points to must be one whose workload earns that warning.
func TestEachWarningIsBackedByAScenario(t *testing.T) {
	for _, want := range []Warning{shutdownLoop, nodeNameLoop, hiddenInfinite, hiddenInDaemon, overflow, daemonOverwrites} {
		files, _ := fs.Glob(fixtures.FS, "*/"+want.Scenario+".yaml")
		if len(files) != 1 {
			t.Fatalf("the catalog has no %s", want.Scenario)
		}
		text, _ := fixtures.FS.ReadFile(files[0])
		read, err := scenario.Read(files[0], strings.NewReader(string(text)))
		if err != nil {
			t.Fatal(err)
		}
		var warnings []Warning
		for _, step := range read[0].Steps {
			var o object
			switch a := step.Action.(type) {
			case scenario.CreatePod:
				warnings = append(warnings, check(Ref{Kind: kindPod}, &o, a.Tolerations)...)
			case scenario.CreateDaemonSet:
				warnings = append(warnings, check(Ref{Kind: kindDaemonSet}, &o, a.Tolerations)...)
			case scenario.CreateDeployment:
				if a.SetNodeName {
					o.Spec.Template.Spec.NodeName = a.Nodes[0]
				}
				warnings = append(warnings, check(Ref{Kind: "Deployment"}, &o, a.Tolerations)...)
			}
		}
		if !slices.Contains(scenariosOf(Report{Warnings: warnings}), want.Scenario) {
			t.Errorf("%s earns only %+v", want.Scenario, warnings)
		}
	}
}

func TestAWarningIsGivenOnceForTheOwner(t *testing.T) {
	owned := func(kind, name, ownerKind, owner, spec string) string {
		return fmt.Sprintf("{kind: %s, metadata: {name: %s, ownerReferences: [{kind: %s, name: %s, controller: true}]}, spec: %s}", kind, name, ownerKind, owner, spec)
	}
	const spec = "{nodeName: n, tolerations: [{operator: Exists}]}"
	r := auditOf(t,
		owned("Pod", "a", "ReplicaSet", "new", spec),
		owned("Pod", "b", "ReplicaSet", "new", spec),
		owned("ReplicaSet", "new", "Deployment", "w", "{template: {spec: {tolerations: [{operator: Exists}]}}}"),
		owned("ReplicaSet", "old", "Deployment", "w", "{replicas: 0, template: {spec: "+spec+"}}"),
		workload("Deployment", "{operator: Exists}"))
	if len(r.Warnings) != 1 || r.Warnings[0].heading() != "Deployment w (f:9)" {
		t.Errorf("got %+v", r.Warnings)
	}
}
