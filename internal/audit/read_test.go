package audit

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	loopingYAML = "kind: Deployment\nmetadata: {name: w}\nspec: {template: {spec: {tolerations: [{operator: Exists}]}}}\n"
	loopingBody = `"metadata": {"name": "w"}, "spec": {"template": {"spec": {"tolerations": [{"operator": "Exists"}]}}}`
	loopingJSON = `{"kind": "Deployment", ` + loopingBody + `}`
)

func asItem(object, indent string) string {
	return indent + "- " + strings.ReplaceAll(strings.TrimSpace(object), "\n", "\n  "+indent) + "\n"
}

// bulk is list items enough to make a document too large to parse whole. Their text looks like YAML.
func bulk(indent string) string {
	return strings.Repeat(asItem("kind: ConfigMap\ndata:\n  a: |\n    - items:\n\n    ---\n    "+strings.Repeat("x", maxObjectBytes/8), indent), 9)
}

func TestEveryFormOfInput(t *testing.T) {
	powerShell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(loopingYAML, "\n", "\r\n"))
	for name, c := range map[string]struct{ text, source string }{
		"Helm":             {"Pulled: chart\n---\n# Source: a\n---\n" + loopingYAML + "...\n", "f:5"},
		"PowerShell":       {powerShell, "f:1"},
		"carriage returns": {strings.ReplaceAll("kind: Secret\n---\n"+loopingYAML, "\n", "\r"), "f:3"},
		"kubectl's list":   {"apiVersion: v1\nitems:\n" + asItem(loopingYAML, "") + "kind: List\n", "f:3"},
		"a long list":      {"apiVersion: v1\nitems:\n" + bulk("") + asItem(loopingYAML, "") + "kind: List\n---\nkind: Secret\n", "f:66"},
		"a long, indented": {"kind: List\nitems: # all\n" + bulk("  ") + "# last\n" + asItem(loopingYAML, "  "), "f:67"},
		"custom resources": {"{apiVersion: example.com/v1, kind: Job, spec: {template: a, replicas: b}, items: c}\n---\n" + loopingYAML, "f:3"},
		"a JSON patch":     {"- {op: add, path: /a, value: 1}\n---\n" + loopingYAML, "f:3"},
		"the same in JSON": {`[{"op": "add", "path": "/a", "value": 1}]` + "\n" + loopingJSON, "f:2"},
		"JSON":             {loopingJSON, "f:1"},
		"JSON lines":       {`{"kind": "Service", "spec": {"template": 1}}` + "\n" + loopingJSON, "f:2"},
		"a JSON array":     {"[" + loopingJSON + "]", "f:1"},
		"a JSON list":      {`{"apiVersion": "v1", "items": [` + loopingJSON + `], "kind": "List"}`, "f:1"},
		"indented JSON":    {"{\n \"items\": [\n  {\n   \"kind\": \"Secret\"\n  },\n\n  " + loopingJSON + "\n ]\n}", "f:7"},
		"a long JSON list": {"[" + strings.Repeat("{\"kind\":\n\"Secret\"},\n", 5000) + loopingJSON + "]", "f:10001"},
		"the API's list":   {`{"kind": "DeploymentList", "apiVersion": "apps/v1", "items": [{` + loopingBody + `}]}`, "f:1"},
	} {
		if r := auditOf(t, c.text); len(r.Warnings) != 1 || r.Warnings[0].Source != c.source {
			t.Errorf("%s: got %+v, want one warning at %s", name, r.Warnings, c.source)
		}
	}
}

func TestBadInput(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"nothing":                {"", "no Kubernetes object"},
		"syntax":                 {loopingYAML + "---\na: b\n c: d\n", "<stdin>:4: invalid YAML: line 6"},
		"a template":             {"kind: Pod\n{{- if .Values.a }}\n", "render it first"},
		"wrong type":             {"---\n---\n" + workload("Pod", "{tolerationSeconds: soon}"), "<stdin>:3: Pod w: line 5: unexpected str `soon` in \"spec: {tolerations: [{tolerationSeconds"},
		"a template that parses": {"kind: Pod\nspec:\n  tolerations: {{ .Values.a }}\n", "render it first"},
		"misspelt field":         {workload("Pod", "{key: a, tolerationSecond: 5}"), `did you mean "tolerationSeconds"?`},
		"no key":                 {workload("Deployment", "{effect: NoSchedule}"), "has no key"},
		"in JSON":                {`[{"kind": "Pod", "spec": {"tolerations": [{"tolerationSeconds": "5"}]}}]`, "spec.tolerations.tolerationSeconds cannot be a JSON string"},
		"missing ---":            {loopingYAML + loopingYAML, "already defined"},
		"misspelt":               {workload("Deployment", "{operator: exists}"), `unknown operator "exists"`},
		"misspelt kind":          {"apiVersion: apps/v1\nkind: Daemonset", "its capitals"},
		"tabs":                   {"spec:\n\ta: b", "not tabs"},
		"bad time":               {"{kind: Node, spec: {taints: [{effect: NoExecute, timeAdded: today}]}}", `timeAdded "today"`},
		"misspelt taint":         {"{kind: Node, spec: {taints: [{key: a, effect: noexecute}]}}", `unknown effect "noexecute"`},
		"JSON syntax":            {"[" + loopingJSON + ",\n{\"kind\":\n\"Pod\"\n\"spec\": {}\n}]", "<stdin>:4: invalid JSON"},
		"in a JSON field":        {"{\"kind\": \"Pod\",\n\"spec\": {\n\"a\": b\n}}", "<stdin>:3: invalid JSON"},
		"between items":          {"[" + loopingJSON + "\n" + loopingJSON + "\n]", "<stdin>:2: invalid JSON"},
		"cut short":              {"apiVersion: v1\nitems:\n" + asItem(loopingYAML, ""), "cut short"},
		"long, cut":              {"apiVersion: v1\nitems:\n" + bulk(""), "cut short"},
		"JSON cut short":         {`{"items": [` + loopingJSON, "cut short"},
		"huge object":            {"a:\n" + bulk(""), "limit of 4 MiB"},
		"huge line":              {strings.Repeat("x", maxObjectBytes+1), "limit of 4 MiB"},
		"huge JSON":              {`{"a": "` + strings.Repeat("x", maxObjectBytes) + `"}`, "limit of 4 MiB"},
	} {
		if err := New().ReadPaths([]string{"-"}, strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}

func TestEveryWrongObjectIsTold(t *testing.T) {
	const wrongJSON = `{"kind": "Pod", "metadata": {"name": "p"}, "spec": {"tolerations": [{"operator": "exists"}]}}`
	const wrong = `Pod p: unknown operator "exists"; use Equal or Exists`
	for text, want := range map[string]string{
		"[" + wrongJSON + ",\n" + loopingJSON + ",\n5,\n" + wrongJSON + "]": "f:1: " + wrong + "\nf:3: an object cannot be a JSON number\nf:4: " + wrong,
		"kind: [\n---\n" + loopingYAML + "---\n" + wrongJSON:                "f:1: invalid YAML: line 1: did not find expected node content\nf:7: " + wrong,
		strings.Repeat(wrongJSON, maxProblems+2):                            strings.Repeat("f:1: "+wrong+"\n", maxProblems) + "and 2 more errors",
	} {
		if err := New().Read("f", strings.NewReader(text)); fmt.Sprint(err) != want {
			t.Errorf("got\n%v\nwant\n%s", err, want)
		}
	}
}

// podList streams a list, as kubectl prints it, of pods of about 4 kB each.
func podList(format string, pods int) io.Reader {
	head, pod, between, tail := "items:\n", asItem("kind: Pod\nmetadata:\n  name: p%d\n  annotations: {a: %s}\nspec:\n  nodeName: n", ""), "", "kind: List\n"
	if format == "json" {
		head, pod, between, tail = `{"items": [`, `{"kind": "Pod", "metadata": {"name": "p%d", "annotations": {"a": "%s"}}, "spec": {"nodeName": "n"}}`, ",", "]}"
	}
	r, w := io.Pipe()
	go func() {
		padding, before := strings.Repeat("x", 4000), head
		for i := range pods {
			fmt.Fprintf(w, before+pod, i, padding)
			before = between
		}
		fmt.Fprint(w, tail)
		w.Close()
	}()
	return r
}

// heapAtEnd measures the live heap as the input ends, when a reader that held it all would hold the most.
type heapAtEnd struct{ bytes uint64 }

func (h *heapAtEnd) Read([]byte) (int, error) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	h.bytes = stats.HeapAlloc
	return 0, io.EOF
}

// BenchmarkPodList shows that what is held grows with the number of pods, and not with their size.
func BenchmarkPodList(b *testing.B) {
	for _, format := range []string{"json", "yaml"} {
		for _, pods := range []int{15_000, 150_000} {
			b.Run(fmt.Sprintf("%s/pods=%d", format, pods), func(b *testing.B) {
				var heap heapAtEnd
				for b.Loop() {
					a := New()
					if err := a.Read("f", io.MultiReader(podList(format, pods), &heap)); err != nil || a.counts.Pods != pods {
						b.Fatal(a.counts, err)
					}
				}
				b.ReportMetric(float64(heap.bytes)/float64(pods), "held-B/pod")
			})
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(loopingYAML)
	f.Add(loopingJSON)
	f.Add("kind: List\nitems:\n- {kind: Node, metadata: {name: n}, spec: {taints: [{key: a, effect: NoExecute, timeAdded: 2026-01-02T11:59:00Z}]}}\n" +
		"- {kind: Pod, spec: {nodeName: n, tolerations: [{key: a, tolerationSeconds: 9223372036}]}, status: {startTime: 2026-01-02T10:00:00Z}}")
	f.Fuzz(func(t *testing.T, text string) {
		a := New()
		if a.Read("f", strings.NewReader(text)) != nil {
			return
		}
		r := a.Report(noon)
		for _, c := range r.Countdowns {
			if c.Latest.Before(c.Earliest) {
				t.Errorf("an empty window: %+v", c)
			}
		}
		if err := r.WriteJSON(io.Discard); err != nil {
			t.Error(err)
		}
	})
}
