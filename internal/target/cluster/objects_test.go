package cluster

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/target"
)

func podSpec(t *testing.T, text string) (spec corev1.PodSpec) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	return spec
}

func requiring(terms string) string {
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}}"
}

func TestWhichDaemonSetsFollow(t *testing.T) {
	node := (&Target{info: target.Info{RunID: "x"}, options: Options{Labels: map[string]string{"team": "qa"}}}).sampleNode()
	const all = "tolerations: [{operator: Exists}]\n"
	for spec, want := range map[string]bool{
		"{}": false,
		all:  true,
		"tolerations: [{operator: Exists, effect: NoExecute}]":                                               false,
		all + "nodeSelector: {kubernetes.io/os: linux}":                                                      false,
		all + "nodeSelector: {team: qa}":                                                                     true,
		all + requiring("{matchExpressions: [{key: kubernetes.io/os, operator: In, values: [linux]}]}"):      false,
		all + requiring("{matchExpressions: [{key: kubernetes.io/os, operator: NotIn, values: [windows]}]}"): true,
		all + requiring("{matchExpressions: [{key: evictcheck.io/run, operator: DoesNotExist}]}"):            false,
		all + requiring("{}, {matchExpressions: [{key: team, operator: Exists}]}"):                           true,
		all + requiring("{matchFields: [{key: metadata.name, operator: In, values: [real]}]}"):               false,
	} {
		if got := follows(podSpec(t, spec), node); got != want {
			t.Errorf("follows is %t for\n%s", got, spec)
		}
	}
}

func TestWorkloadsAreHeldToNodeNames(t *testing.T) {
	got := podSpec(t, requiring("{matchExpressions: [{key: evictcheck.io/node, operator: In, values: [a, b]}]}"))
	(&Target{info: target.Info{RunID: "x"}}).shapePod(nil, &got)
	want := podSpec(t, "nodeSelector: {evictcheck.io/run: x}\n"+requiring(
		"{matchFields: [{key: metadata.name, operator: In, values: [a]}]}, {matchFields: [{key: metadata.name, operator: In, values: [b]}]}"))
	if got.String() != want.String() {
		t.Errorf("got %s", &got)
	}
}

func TestMutationsThatKeepWorkloadsOff(t *testing.T) {
	for admitted, want := range map[string]string{
		"{schedulerName: default-scheduler, containers: [{name: sidecar}]}": "",
		"nodeSelector: {role: worker}":                                      "a choice of nodes",
		"initContainers: [{name: mesh, resources: {requests: {cpu: 10m}}}]": "resource requests",
		"schedulingGates: [{name: quota}]":                                  "scheduling gate",
	} {
		if got := misfit(corev1.PodSpec{}, podSpec(t, admitted)); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s gave %q", admitted, got)
		}
	}
}

func TestOptionsAreChecked(t *testing.T) {
	if err := (Options{Labels: map[string]string{"team": "qa", "app.kubernetes.io/name": "check", "notk8s.io/x": ""}}).Validate(); err != nil {
		t.Error(err)
	}
	err := Options{MaxNodes: 1, MaxRate: 5, NodeGracePeriod: -time.Second, StopCommand: "true", Accept: []string{"all"}, Labels: map[string]string{
		corev1.LabelHostname: "a", corev1.LabelTopologyZone: "b", mark.RunLabel: "c", "no spaces": "d", "value": "no spaces",
	}}.Validate()
	for _, want := range []string{
		"--max-nodes", "--max-rate", "--node-grace-period", "go together", `--accept "all"`,
		corev1.LabelHostname, corev1.LabelTopologyZone, mark.RunLabel, `"no spaces=d"`, `"value=no spaces"`,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error lacks %s: %v", want, err)
		}
	}
}
