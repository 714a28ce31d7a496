package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
)

// folderOf makes a folder with these files the working one.
func folderOf(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func searched(t *testing.T, options Options, paths ...string) Report {
	t.Helper()
	a := New()
	must(t, a.ReadPaths(paths, nil))
	return reportOf(t, a, options)
}

func TestWhatASearchFinds(t *testing.T) {
	const broken, audited = "broken", ""
	const head = "apiVersion: apps/v1\nkind: Deployment\n"
	for name, c := range map[string]struct {
		text string
		want manifest.Reason
	}{
		"CI settings":                      {"on: push\njobs: {a: {steps: []}}", manifest.NotAnObject},
		"a list":                           {"- a\n- {name: b, spec: c}", manifest.NotAnObject},
		"a chart's values":                 {"kind: DaemonSet\ntolerations: [{operator: Exists}]", manifest.NotAnObject},
		"JSON with comments":               {"{\"a\": 1, // b\n}", manifest.NotAnObject},
		"a large schema":                   {`{"a": {"kind": "Pod", "containers": "` + strings.Repeat("x", maxObjectBytes) + `"}}`, manifest.NotAnObject},
		"not text":                         {"\x01\xff\x00", manifest.NotAnObject},
		"nothing":                          {"", manifest.NotAnObject},
		"a template":                       {"{{- if .Values.a }}\n" + head + "{{- end }}", manifest.Unrendered},
		"a template that parses":           {head + "metadata:\n  name: {{ .Release.Name }}", manifest.Unrendered},
		"one for envsubst":                 {workload("Pod", "{key: '${KEY}'}"), manifest.Unrendered},
		"a JSON patch":                     {"- {op: add, path: /spec/template/spec/tolerations, value: []}", manifest.Patch},
		"an inline patch":                  {"kind: Kustomization\npatches:\n- patch: |\n    spec: {tolerations: []}", manifest.Patch},
		"a patch of something else":        {"- {op: remove, path: /spec/replicas}", manifest.NotAnObject},
		"a strategic merge patch":          {head + "spec: {template: {spec: {tolerations: [{key: a}]}}}", audited},
		"an object too large to read past": {"kind: Secret\na:\n" + bulk("") + "---\n" + loopingYAML, broken},
		"broken YAML":                      {head + "spec:\n a: b\n  c: d", broken},
		"a broken custom resource":         {"apiVersion: a.io/v1\nkind: Rollout\nspec:\n  containers: [", broken},
		"broken JSON":                      {`{"apiVersion": "v1" "kind": "Pod"}`, broken},
		"a comment in a workload":          {"// a\n{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"Pod\"\n}", broken},
		"a list cut short":                 {`{"apiVersion": "v1", "items": [{"kind": "Node", "metadata": {}}, {"api`, broken},
		"braces in an annotation":          {head + "metadata: {annotations: {a: '{{ b }}'}}\nspec: {template: {spec: {tolerations: [{}]}}}", broken},
	} {
		folderOf(t, map[string]string{"a.yaml": c.text, "z.yaml": loopingYAML})
		r, got := searched(t, Options{}, "."), manifest.Reason(audited)
		if len(r.Problems) > 0 {
			got = broken
		} else if len(r.PassedOver) > 0 {
			got = r.PassedOver[0].Reason
		}
		if got != c.want || len(r.Warnings) != 1 || !strings.Contains(textOf(t, r), got.Remedy()) {
			t.Errorf("%s: got %q, want %q and one warning: %+v", name, got, c.want, r)
		}
	}
}

func TestLinksAreFollowedOnce(t *testing.T) {
	folderOf(t, map[string]string{"repo/.deploy/a.yaml": loopingYAML, "repo/.git/b.yaml": loopingYAML, "outside/c.yaml": loopingYAML})
	for link, to := range map[string]string{"repo/.a": ".deploy", "repo/loop": ".", "repo/out": "../outside", "repo/out2": "../outside", "repo/gone.yaml": "nowhere"} {
		must(t, os.Symlink(to, link))
	}
	var sources []string
	for _, w := range searched(t, Options{}, "repo", "repo").Warnings {
		sources = append(sources, w.Source)
	}
	if got := fmt.Sprint(sources); got != "[repo/.deploy/a.yaml:1 repo/out/c.yaml:1]" {
		t.Errorf("got %s", got)
	}
}

func TestAPodIsOnTheNodeThatWasSavedBesideIt(t *testing.T) {
	pod := livePod("p", "n", "", limited("a", 60))
	folderOf(t, map[string]string{
		"a/nodes.yaml": node("n", "{key: a, effect: NoExecute}", "True"), "a/pods.yaml": pod,
		"b/nodes.yaml": node("n", "", "True"), "b/pods.yaml": pod,
	})
	if r := searched(t, Options{}, "."); len(r.Countdowns) != 1 {
		t.Errorf("got %+v", r.Countdowns)
	}
}

func TestIgnoreList(t *testing.T) {
	folderOf(t, map[string]string{"staging/w.yaml": loopingYAML, "production/w.yaml": loopingYAML})
	for entries, want := range map[string]string{
		"shutdown-loop Deployment w # accepted\r\n\r\n":  "(never-fails-over) (never-fails-over)",
		"* deployment * ./staging/*":                     "shutdown-loop (never-fails-over)",
		"* * *\noverflow Deployment w":                   "(unused-ignore)",
		"* * * \n* Deployment other/w\n* StatefulSet w ": "(unused-ignore) (unused-ignore)",
	} {
		list, err := ReadIgnoreList("list", strings.NewReader(entries))
		must(t, err)
		if got := checksOf(searched(t, Options{Ignore: list}, ".")); got != want {
			t.Errorf("%q: got %q, want %q", entries, got, want)
		}
	}
	_, err := ReadIgnoreList("list", strings.NewReader("overflow w\noverflw Pod w"))
	if text := fmt.Sprint(err); !strings.Contains(text, "list:1: an entry is") || !strings.Contains(text, `list:2: unknown check "overflw"; did you mean "overflow"?`) {
		t.Errorf("got %v", err)
	}
}

func TestSARIF(t *testing.T) {
	folderOf(t, map[string]string{"my app/w.yaml": "---\n" + loopingYAML, "bad.yaml": workload("Pod", "{}")})
	var out strings.Builder
	must(t, searched(t, Options{}, ".").WriteSARIF(&out))
	for _, want := range []string{
		`"version":"2.1.0"`, `"ruleId":"shutdown-loop","level":"warning"`, `"ruleId":"never-fails-over","level":"note"`, `{{operator:Exists}}`,
		`"physicalLocation":{"artifactLocation":{"uri":"my%20app/w.yaml"},"region":{"startLine":2}}`, `"executionSuccessful":false`, `"uri":"bad.yaml"`,
	} {
		if !strings.Contains(strings.Join(strings.Fields(out.String()), ""), want) {
			t.Errorf("no %s in\n%s", want, &out)
		}
	}
}
