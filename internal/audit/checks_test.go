package audit

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/fixtures"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

func scenariosOf(r Report) []string {
	var names []string
	for _, w := range r.Warnings {
		if w.Check != gatedOperator.id {
			names = append(names, w.Scenario)
		}
	}
	return names
}

func TestChecks(t *testing.T) {
	const (
		notReady = "key: node.kubernetes.io/not-ready, "
		exists   = "operator: Exists, effect: NoExecute"
		limit    = ", tolerationSeconds: 30}"
	)
	var quiet check
	for name, c := range map[string]struct {
		kind, tolerations string
		want              check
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
		"ranges that meet":          {"Pod", "{key: a, operator: Gt, value: '1', effect: NoExecute" + limit + ", {key: a, operator: Lt, value: '3'}", hiddenInfinite},
		"ranges that do not":        {"Pod", "{key: a, operator: Gt, value: '1', effect: NoExecute" + limit + ", {key: a, operator: Lt, value: '2'}", quiet},
		"other keys":                {"Pod", "{key: a, " + exists + limit + ", {key: b, operator: Exists}", quiet},
		"other values":              {"Pod", "{key: a, value: b, effect: NoExecute" + limit + ", {key: a, value: c}", quiet},
		"other effects":             {"Pod", "{key: a, " + exists + limit + ", {operator: Exists, effect: NoSchedule}", quiet},
		"the most seconds that fit": {"Pod", "{key: a, " + exists + ", tolerationSeconds: 9223372036}", quiet},
		"one more":                  {"Pod", "{key: a, " + exists + ", tolerationSeconds: 9223372037}", overflow},
		"overwritten":               {"DaemonSet", "{" + notReady + exists + limit + ", {operator: Exists}", daemonOverwrites},
		"not overwritten":           {"DaemonSet", "{" + notReady + "effect: NoExecute" + limit, hiddenInDaemon},
		"a limit on every taint":    {"DaemonSet", "{" + exists + limit, hiddenInDaemon},
	} {
		if got := strings.Join(scenariosOf(auditOf(t, workload(c.kind, c.tolerations))), " "); got != c.want.scenario {
			t.Errorf("%s: got %q, want %q", name, got, c.want.scenario)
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
	for _, want := range []check{shutdownLoop, evictionLoop, negativeSeconds, nodeNameLoop, hiddenInfinite, hiddenInDaemon, overflow, daemonOverwrites} {
		files, _ := fs.Glob(fixtures.FS, "*/"+want.scenario+".yaml")
		if len(files) != 1 {
			t.Fatalf("the catalog has no %s", want.scenario)
		}
		text, _ := fixtures.FS.ReadFile(files[0])
		read, err := scenario.Read(files[0], strings.NewReader(string(text)))
		if err != nil {
			t.Fatal(err)
		}
		var documents []string
		for _, step := range read[0].Steps {
			tolerations, _ := json.Marshal(scenario.PartsOf(step.Action).Tolerations)
			listed := strings.Trim(strings.TrimSuffix(string(tolerations), "null"), "[]")
			switch a := step.Action.(type) {
			case scenario.CreateDeployment:
				document := workload("Deployment", listed)
				if a.SetNodeName {
					document = strings.Replace(document, "{tolerations", "{nodeName: a, tolerations", 1)
				}
				documents = append(documents, document)
			case scenario.CreateDaemonSet:
				documents = append(documents, workload("DaemonSet", listed))
			default:
				documents = append(documents, workload("Pod", listed))
			}
		}
		r := auditOf(t, append(documents, node("a", "{key: drain, effect: NoExecute}", "True"))...)
		if warnings := r.Warnings; !slices.Contains(scenariosOf(r), want.scenario) {
			t.Errorf("%s earns only %+v", want.scenario, warnings)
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

func TestTolerationsThatDoNotDoWhatWasMeant(t *testing.T) {
	for name, c := range map[string]struct{ kind, tolerations, want string }{
		"a catch-all":                  {"StatefulSet", anyNoExecute, "(never-fails-over)"},
		"one key for ever":             {"Job", forEver(unreachable), "(never-fails-over)"},
		"a DaemonSet is meant to stay": {"DaemonSet", anyNoExecute, ""},
		"a bare pod has no successor":  {"Pod", anyNoExecute, ""},
		"both limits":                  {"Deployment", limited(notReadyKey, 30) + limited(unreachable, 30), ""},
		"one limit":                    {"Deployment", limited(notReadyKey, 30), "(one-failure-only)"},
		"a limit after a catch-all":    {"Pod", anyNoExecute + limited("a", 30), "limit-ignored"},
		"a limit after another":        {"Pod", limited("a", 60) + limited("a", 30), "limit-ignored"},
		"the same limit twice":         {"Pod", limited("a", 30) + limited("a", 30), ""},
		"a wider limit after":          {"Pod", forEver("a") + limited("", 300), ""},
		"minus one":                    {"Pod", limited("a", -1), "negative-seconds"},
		"a misspelt key":               {"Deployment", limited("node.kubernetes.io/notready", 30), "matches-nothing"},
		"another's key":                {"Pod", limited("node.cilium.io/agent-not-ready", 30), ""},
		"an effect it never has":       {"Pod", limited("node.kubernetes.io/disk-pressure", 30), "(matches-nothing)"},
		"an old key beside the new":    {"Pod", limited("node.alpha.kubernetes.io/unreachable", 9) + limited(unreachable, 9) + limited(notReadyKey, 9), "(obsolete-key)"},
		"an old key in a DaemonSet":    {"DaemonSet", forEver("node.alpha.kubernetes.io/notReady"), "(obsolete-key)"},
		"master alone":                 {"Pod", "{key: node-role.kubernetes.io/master}", "(obsolete-key)"},
		"master and control-plane":     {"Pod", "{key: node-role.kubernetes.io/master}, {key: node-role.kubernetes.io/control-plane}", ""},
		"a limit, and no nodes":        {"Deployment", limited("a", 30), "(eviction-loop)"},
	} {
		if got := checksOf(auditOf(t, workload(c.kind, c.tolerations))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhereTolerationsStand(t *testing.T) {
	const all, custom = "tolerations: [{operator: Exists}]", "apiVersion: a.io/v1, metadata: {name: w}, kind: "
	const looping = "shutdown-loop (never-fails-over)"
	for text, want := range map[string]string{
		"kind: Deployment, spec: {" + all + "}":                                                          "misplaced-tolerations",
		"kind: CronJob, spec: {jobTemplate: {spec: {template: {" + all + "}}}}":                          "misplaced-tolerations",
		"kind: Pod, spec: {containers: [{" + all + "}]}":                                                 "misplaced-tolerations",
		"kind: Pod, spec: {toleration: [{key: a}]}":                                                      "misplaced-tolerations",
		"kind: Pod, metadata: {annotations: {scheduler.alpha.kubernetes.io/tolerations: '[]'}}":          "misplaced-tolerations",
		"kind: Deployment, spec: {tolerations: []}":                                                      "",
		custom + "Fleet, spec: {groups: [{replicas: 2, template: {spec: {" + all + "}}}]}":               looping,
		custom + "Bundle, objects: [{kind: Deployment, spec: {template: {spec: {" + all + "}}}}]":        looping,
		custom + "Thing, spec: {a: {containers: [], " + all + "}}":                                       "(never-fails-over) (shutdown-loop)",
		custom + "Install, spec: {replicas: 1, agentDaemonSet: {template: {spec: {" + all + "}}}}":       "",
		custom + "TFJob, spec: {worker: {replicas: 2, template: {spec: {" + all + "}}}}":                 "(never-fails-over)",
		custom + "Placement, spec: {tolerations: [{effect: NoSelect}]}":                                  "",
		"apiVersion: kyverno.io/v1, kind: Policy, spec: {template: {spec: {tolerations: [{key: '*'}]}}}": "",
	} {
		if got := checksOf(auditOf(t, "{"+text+"}")); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestWorkloadsAreHeldAgainstTheNodes(t *testing.T) {
	const lasting, twin = "{key: a, value: b, effect: NoExecute},", "{key: a, value: b, effect: NoSchedule}"
	affinity := func(operator string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: name, operator: " + operator + ", values: [n]}]}]}}}, "
	}
	for name, c := range map[string]struct{ taints, tolerations, placement, want string }{
		"a lasting taint":         {lasting, limited("a", 60), "", "eviction-loop"},
		"with a NoSchedule twin":  {lasting + twin, limited("a", 60), "", ""},
		"whose twin is tolerated": {lasting + twin, limited("a", 60) + "{key: a, operator: Exists, effect: NoSchedule}", "", "eviction-loop"},
		"selected":                {lasting, limited("a", 60), "nodeSelector: {name: n}, ", "eviction-loop"},
		"not selected":            {lasting, limited("a", 60), "nodeSelector: {name: m}, ", ""},
		"by affinity":             {lasting, limited("a", 60), affinity("In"), "eviction-loop"},
		"kept off by affinity":    {lasting, limited("a", 60), affinity("NotIn"), ""},
		"tolerated for ever":      {lasting, forEver("a"), "", ""},
		"not tolerated":           {lasting, "", "", ""},
		"no value":                {lasting, "{key: a}", "", "(matches-nothing)"},
		"the other effect":        {lasting, twin, "", "(matches-nothing)"},
		"another pool's value":    {lasting, "{key: a, value: c}", "", ""},
	} {
		deployment := strings.Replace(workload("Deployment", c.tolerations), "{tolerations", "{"+c.placement+"tolerations", 1)
		if got := checksOf(auditOf(t, deployment, node("n", c.taints, "True"))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheDefaultIsReadFromThePods(t *testing.T) {
	limits := func(seconds int64) string { return limited(notReadyKey, seconds) + limited(unreachable, seconds) }
	manifest := strings.Replace(workload("Deployment", limited("node.alpha.kubernetes.io/unreachable", 10)), "name: w", "name: m", 1)
	documents := []string{
		manifest, livePod("a", "n", "a", limits(60)), livePod("b", "n", "b", limits(60)),
		livePod("c1", "n", "c", limits(5)), livePod("c2", "n", "c", limits(5)), livePod("c3", "n", "c", limits(5)),
	}
	if r := auditOf(t, documents...); r.Defaults != (Defaults{stock.Defaults{NotReady: 60, Unreachable: 60}, fromPods}) || !strings.HasSuffix(r.Warnings[0].Message, "after 1m0s") {
		t.Errorf("got %+v", r)
	}
	own := strings.Replace(workload("ReplicaSet", limits(5)), "name: w", "name: c, namespace: x", 1)
	if r := auditOf(t, own, documents[3]); r.Defaults != (Defaults{stock.UsualDefaults, assumed}) {
		t.Errorf("a workload's own limits were taken for the default: %+v", r.Defaults)
	}
	if r := reportOf(t, read(t, documents...), Options{Defaults: &stock.Defaults{Unreachable: 7}}); !strings.HasSuffix(r.Warnings[0].Message, "after 7s") {
		t.Errorf("got %+v", r)
	}
}
