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
	maxObjectBytes = 4 << 20
	maxProblems    = 100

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

func aliasBomb() string {
	text := "kind: Pod\na0: &a0 [x]\n"
	for i := range 30 {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	return text
}

func TestEveryFormOfInput(t *testing.T) {
	powerShell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(loopingYAML, "\n", "\r\n"))
	for name, c := range map[string]struct{ text, source string }{
		"Helm":               {"Pulled: chart\n---\n# Source: a\n---\n" + loopingYAML + "...\n", "f:5"},
		"PowerShell":         {powerShell, "f:1"},
		"carriage returns":   {strings.ReplaceAll("kind: Secret\n---\n"+loopingYAML, "\n", "\r"), "f:3"},
		"kubectl's list":     {"apiVersion: v1\nitems:\n" + asItem(loopingYAML, "") + "kind: List\n", "f:3"},
		"a long list":        {"apiVersion: v1\nitems:\n" + bulk("") + asItem(loopingYAML, "") + "kind: List\n---\nkind: Secret\n", "f:66"},
		"a long, indented":   {"kind: List\nitems: # all\n" + bulk("  ") + "# last\n" + asItem(loopingYAML, "  "), "f:67"},
		"custom resources":   {"{apiVersion: example.com/v1, kind: Job, spec: {template: a, replicas: b}, items: c}\n---\n" + loopingYAML, "f:3"},
		"a JSON patch":       {"- {op: add, path: /a, value: 1}\n---\n" + loopingYAML, "f:3"},
		"the same in JSON":   {`[{"op": "add", "path": "/a", "value": 1}]` + "\n" + loopingJSON, "f:2"},
		"nested lists":       {"kind: List\nitems:\n" + asItem("kind: List\nitems:\n"+asItem(loopingYAML, ""), ""), "f:5"},
		"nested in JSON":     {`{"items": [{"items": [` + loopingJSON + `], "kind": "List"}], "kind": "List"}`, "f:1"},
		"merged anchors":     {"x: &all {tolerations: [{operator: Exists}], nodeName: a}\nkind: Deployment\nspec: {template: {spec: {<<: *all, nodeName: null}}}", "f:1"},
		"a repeated label":   {strings.Replace(loopingYAML, "name: w", "name: w, labels: {a: b, a: c}", 1), "f:1"},
		"a broken ConfigMap": {"kind: ConfigMap\ndata: [\n---\n" + loopingYAML, "f:4"},
		"JSON":               {loopingJSON, "f:1"},
		"JSON lines":         {`{"kind": "Service", "spec": {"template": 1}}` + "\n" + loopingJSON, "f:2"},
		"a JSON array":       {"[" + loopingJSON + "]", "f:1"},
		"a JSON list":        {`{"apiVersion": "v1", "items": [` + loopingJSON + `], "kind": "List"}`, "f:1"},
		"indented JSON":      {"{\n \"items\": [\n  {\n   \"kind\": \"Secret\"\n  },\n\n  " + loopingJSON + "\n ]\n}", "f:7"},
		"a long JSON list":   {"[" + strings.Repeat("{\"kind\":\n\"Secret\"},\n", 5000) + loopingJSON + "]", "f:10001"},
		"the API's list":     {`{"kind": "DeploymentList", "apiVersion": "apps/v1", "items": [{` + loopingBody + `}]}`, "f:1"},
	} {
		if r := auditOf(t, c.text); len(r.Warnings) != 1 || r.Warnings[0].Source != c.source {
			t.Errorf("%s: got %+v, want one warning at %s", name, r.Warnings, c.source)
		}
	}
}

func TestBadInput(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"nothing":                       {"", "no Kubernetes object"},
		"syntax":                        {loopingYAML + "---\na: b\n c: d\n", "<stdin>:4: invalid YAML: line 6"},
		"a template":                    {"kind: Pod\n{{- if .Values.a }}\n", "render it first"},
		"wrong type":                    {"---\n---\n" + workload("Pod", "{tolerationSeconds: soon}"), `<stdin>:3: Pod w: line 5: tolerationSeconds must be a whole number of 64 bits, without quotes, not "soon"`},
		"a template that parses":        {"kind: Pod\nspec:\n  tolerations: {{ .Values.a }}\n", "render it first"},
		"misspelt field":                {workload("Pod", "{key: a, tolerationSecond: 5}"), `did you mean "tolerationSeconds"?`},
		"no key":                        {workload("Deployment", "{effect: NoSchedule}"), "has no key"},
		"in JSON":                       {`[{"kind": "Pod", "spec": {"tolerations": [{"tolerationSeconds": "5"}]}}]`, "without quotes"},
		"misspelt field in JSON":        {`{"kind": "Pod", "spec": {"tolerations": [{"key": "a", "tolerationseconds": 5}]}}`, `did you mean "tolerationSeconds"?`},
		"a value with Exists":           {workload("Pod", "{key: a, operator: Exists, value: b}"), "cannot have a value"},
		"a value that is not text":      {workload("Pod", "{key: a, value: true}"), `write "true", in quotes`},
		"nor to kubectl":                {workload("Pod", "{key: a, value: yes}"), `write "yes", in quotes`},
		"a key that is no name":         {workload("Pod", "{key: a=b}"), `refuses the toleration key "a=b"`},
		"a value that is no label":      {workload("Pod", "{key: a, value: 'b:NoSchedule'}"), "refuses the toleration value"},
		"a bound that is no number":     {workload("Pod", "{key: a, operator: Gt, value: b}"), "needs a whole number"},
		"seconds with no effect":        {workload("Pod", "{key: a, tolerationSeconds: 5}"), `without "effect: NoExecute"`},
		"two lists of tolerations":      {"kind: Pod\nspec:\n  tolerations: []\n  tolerations: []", `line 4: "tolerations" is already defined at line 3`},
		"a workload run into a Service": {loopingYAML + "kind: Service", "is a --- missing?"},
		"in a custom resource":          {"{apiVersion: a.io/v1, kind: A, spec: {containers: [], tolerations: [{}]}}", "has no key"},
		"an alias of itself":            {"kind: Pod\nspec: &a {b: *a}", "refer to themselves"},
		"an alias bomb":                 {aliasBomb(), "its aliases make it too large"},
		"a kubeconfig":                  {"apiVersion: v1\nkind: Config\nclusters: []", "no Kubernetes object"},
		"the API's refusal":             {`{"kind": "Status", "apiVersion": "v1", "metadata": {}, "code": 403}`, "no Kubernetes object"},
		"wide letters":                  {"apiVersion: v1\nkind: Ｐｏｄ\nspec: {containers: []}", `did you mean "Pod"?`},
		"a slip in a kind":              {"apiVersion: apps/v1\nkind: Deploymnet\nspec: {template: {spec: {containers: [{image: a}]}}}", `did you mean "Deployment"?`},
		"kubectl describe":              {"Name:             web-1\nNamespace:        shop\nTolerations:      a:NoExecute op=Exists for 300s\n    b: c: d\n", `use "kubectl get nodes,pods -A -o json`},
		"kubectl get":                   {"$ kubectl get pods\nNAME   READY   STATUS\nweb-1  1/1  Running\n", `use "kubectl get nodes,pods -A -o json`},
		"in a rendered chart":           {"---\n# Source: c/templates/a.yaml\n" + workload("Pod", "{}"), "(rendered from c/templates/a.yaml)"},
		"missing ---":                   {loopingYAML + loopingYAML, "already defined"},
		"misspelt":                      {workload("Deployment", "{operator: exists}"), `unknown operator "exists"`},
		"misspelt kind":                 {"apiVersion: apps/v1\nkind: Daemonset", `did you mean "DaemonSet"?`},
		"tabs":                          {"spec:\n\ta: b", "not tabs"},
		"bad time":                      {"{kind: Node, spec: {taints: [{effect: NoExecute, timeAdded: today}]}}", `timeAdded "today"`},
		"misspelt taint":                {"{kind: Node, spec: {taints: [{key: a, effect: noexecute}]}}", `unknown effect "noexecute"`},
		"JSON syntax":                   {"[" + loopingJSON + ",\n{\"kind\":\n\"Pod\"\n\"spec\": {}\n}]", "<stdin>:4: invalid JSON"},
		"in a JSON field":               {"{\"kind\": \"Pod\",\n\"spec\": {\n\"a\": b\n}}", "<stdin>:3: invalid JSON"},
		"between items":                 {"[" + loopingJSON + "\n" + loopingJSON + "\n]", "<stdin>:2: invalid JSON"},
		"cut short":                     {"apiVersion: v1\nitems:\n" + asItem(loopingYAML, ""), "cut short"},
		"long, cut":                     {"apiVersion: v1\nitems:\n" + bulk(""), "cut short"},
		"JSON cut short":                {`{"items": [` + loopingJSON, "cut short"},
		"huge object":                   {"a:\n" + bulk(""), "limit of 4 MiB"},
		"huge line":                     {strings.Repeat("x", maxObjectBytes+1), "limit of 4 MiB"},
		"huge JSON":                     {`{"a": "` + strings.Repeat("x", maxObjectBytes) + `"}`, "limit of 4 MiB"},
	} {
		if err := New().ReadPaths([]string{"-"}, strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}

func TestEveryWrongObjectIsTold(t *testing.T) {
	const wrongJSON = `{"kind": "Pod", "metadata": {"name": "p"}, "spec": {"tolerations": [{"operator": "exists"}]}}`
	wrong := func(line int) string {
		return fmt.Sprintf(`f:%d: Pod p: line %[1]d: unknown operator "exists"; use Equal or Exists`, line)
	}
	for text, want := range map[string]string{
		`{"kind": "List", "items": [` + wrongJSON + ",\n" + loopingJSON + ",\n5,\n" + wrongJSON + "]}": wrong(1) + "\nf:3: line 3: \"5\" is not an object\n" + wrong(4),
		"kind: [\n---\n" + loopingYAML + "---\n" + wrongJSON:                                           "f:1: invalid YAML: line 1: did not find expected node content\n" + wrong(7),
		strings.Repeat(wrongJSON, maxProblems+2):                                                       strings.Repeat(wrong(1)+"\n", maxProblems) + "f: and 2 more",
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
					if err := a.Read("f", io.MultiReader(podList(format, pods), &heap)); err != nil || a.Counts.Pods != pods {
						b.Fatal(a.Counts, err)
					}
				}
				b.ReportMetric(float64(heap.bytes)/float64(pods), "held-B/pod")
			})
		}
	}
}

// BenchmarkManyKeys shows that time grows with an object's size, and no faster.
func BenchmarkManyKeys(b *testing.B) {
	for _, keys := range []int{8_000, 80_000} {
		var text strings.Builder
		text.WriteString(loopingYAML)
		for i := range keys {
			fmt.Fprintf(&text, "key%d: a\n", i)
		}
		b.Run(fmt.Sprint("keys=", keys), func(b *testing.B) {
			for b.Loop() {
				auditOf(b, text.String())
			}
		})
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
		r := reportOf(t, a, Options{})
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
