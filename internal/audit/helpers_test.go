package audit

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard()) // The command does so too. Kubernetes' event recorders log each wait for their turn.
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, documents ...string) *Auditor {
	t.Helper()
	a := New()
	a.Detailed = true
	must(t, a.Read("f", strings.NewReader(strings.Join(documents, "\n---\n"))))
	return a
}

func reportOf(t testing.TB, a *Auditor, options Options) Report {
	t.Helper()
	options.Now = cmp.Or(options.Now, noon)
	r, err := a.Report(t.Context(), options)
	must(t, err)
	return r
}

func auditOf(t testing.TB, documents ...string) Report {
	t.Helper()
	return reportOf(t, read(t, documents...), Options{})
}

func textOf(t testing.TB, r Report) string {
	t.Helper()
	var text strings.Builder
	must(t, r.WriteText(&text, true))
	return text.String()
}

// checksOf lists the warnings, and then the notes in brackets.
func checksOf(r Report) string {
	var ids []string
	for _, f := range r.Warnings {
		ids = append(ids, f.Check)
	}
	for _, f := range r.Notes {
		ids = append(ids, "("+f.Check+")")
	}
	return strings.Join(ids, " ")
}

// Tolerations are written in YAML, each with a comma after it, so that they add up to a list.
const (
	notReadyKey  = corev1.TaintNodeNotReady
	unreachable  = corev1.TaintNodeUnreachable
	anyNoExecute = "{operator: Exists, effect: NoExecute},"
)

var usualLimits = limited(notReadyKey, 300) + limited(unreachable, 300)

func forEver(key string) string { return "{key: '" + key + "', operator: Exists, effect: NoExecute}," }

func limited(key string, seconds int64) string {
	return fmt.Sprintf("{key: '%s', operator: Exists, effect: NoExecute, tolerationSeconds: %d},", key, seconds)
}

func workload(kind, tolerations string) string {
	spec := "{tolerations: [" + tolerations + "]}"
	if kind != "Pod" {
		spec = "{template: {spec: " + spec + "}}"
	}
	if kind == "CronJob" {
		spec = "{jobTemplate: {spec: " + spec + "}}"
	}
	return fmt.Sprintf("kind: %s\nmetadata: {name: w}\nspec: %s", kind, spec)
}

// node has been in its state for two hours.
func node(name, taints, ready string) string {
	return fmt.Sprintf("{kind: Node, metadata: {name: %s, labels: {name: %[1]s}}, spec: {taints: [%s]}, "+
		"status: {conditions: [{type: Ready, status: '%s', lastTransitionTime: 2026-01-02T10:00:00Z}]}}", name, taints, ready)
}

// livePod is three hours old, and has no status.
func livePod(name, node, replicaSet, tolerations string) string {
	owners := ""
	if replicaSet != "" {
		owners = "{kind: ReplicaSet, name: " + replicaSet + ", controller: true}"
	}
	return fmt.Sprintf("kind: Pod\nmetadata: {name: %s, namespace: x, creationTimestamp: 2026-01-02T09:00:00Z, ownerReferences: [%s]}\n"+
		"spec: {nodeName: '%s', tolerations: [%s]}\n", name, owners, node, tolerations)
}
