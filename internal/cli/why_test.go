package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const recordedLog = "../observe/auditlog/testdata/envtest.log.gz"

func TestWhyExitsByTheWaiversInForce(t *testing.T) {
	for flags, want := range map[string]int{
		"": exitOK, "--require toleration-update": exitFailed, "--profile strict --pod impatient": exitOK, "--profile strict --until 2026-12-31": exitOK,
		"--since yesterday": exitBadInput, "--since 1h --until 2h": exitBadInput, "--lease nameless": exitBadInput, "absent.log": exitBadInput, "why.go": exitBadInput,
	} {
		if status, _, diagnostics := call(t, "", append([]string{"why", recordedLog}, strings.Fields(flags)...)...); status != want {
			t.Errorf("%q: status %d, want %d: %s", flags, status, want, diagnostics)
		}
	}
	if status, _, diagnostics := call(t, "", "why"); status != exitBadInput || !strings.Contains(diagnostics, "holds no audit entry") {
		t.Errorf("no input: status %d: %s", status, diagnostics)
	}
}

func TestWhyWritesAReportThatCanBeJudgedAgain(t *testing.T) {
	dir := t.TempDir()
	_, out, _ := call(t, "", "why", recordedLog, "--pod", "toleration-shortened/nginx", "-o", "json", "--report-dir", dir)
	var got struct {
		Pods []struct{ Namespace, Name, Cause, By, Verdict, Reference string }
	}
	if err := json.Unmarshal([]byte(out), &got); err != nil || len(got.Pods) != 1 ||
		got.Pods[0] != (struct{ Namespace, Name, Cause, By, Verdict, Reference string }{"toleration-shortened", "nginx", "taint", "evictcheck-subject", "late", "sooner"}) {
		t.Errorf("%v: %+v", err, got)
	}
	if page, err := os.ReadFile(filepath.Join(dir, "report.html")); err != nil || !strings.Contains(string(page), "pod toleration-shortened/nginx") {
		t.Errorf("the page has no lane for the pod: %v", err)
	}
	if status, out, diagnostics := call(t, "", "judge", dir, "--profile", "strict"); status != exitFailed || !strings.Contains(out, "[toleration-update]") {
		t.Errorf("status %d: %s%s", status, out, diagnostics)
	}
}

// Of two finite tolerations Kubernetes takes the first, and the rule allows either. Only the reference can say what it takes.
func TestWhyAsksTheReferenceWhereTheRuleLeavesAChoice(t *testing.T) {
	const dump = `{"kind":"Node","metadata":{"name":"n"},"spec":{"taints":[{"key":"drain","effect":"NoExecute","timeAdded":"2026-01-01T12:00:00Z"}]}}
{"kind":"Pod","metadata":{"name":"web","namespace":"app","creationTimestamp":"2026-01-01T11:00:00Z","deletionTimestamp":"2026-01-01T12:0MINUTE:30Z","deletionGracePeriodSeconds":30},` +
		`"spec":{"nodeName":"n","tolerations":[{"key":"drain","operator":"Exists","effect":"NoExecute","tolerationSeconds":60},{"key":"drain","effect":"NoExecute","tolerationSeconds":300}]},` +
		`"status":{"conditions":[{"type":"DisruptionTarget","status":"True","reason":"DeletionByTaintManager"}]}}`
	var answers []string
	for _, minute := range []string{"1", "3", "5"} {
		_, out, _ := call(t, strings.Replace(dump, "MINUTE", minute, 1), "why")
		_, answer, _ := strings.Cut(out, "would have ")
		answers = append(answers, strings.SplitN(answer, ".", 2)[0])
	}
	if got := strings.Join(answers, ", "); got != "done the same, evicted it sooner, evicted it sooner" && got != "evicted it later, evicted it later, done the same" {
		t.Error(got)
	}
}

func TestRBACHasAReadOnlyRoleForWatch(t *testing.T) {
	_, both, _ := call(t, "", "rbac")
	_, alone, _ := call(t, "", "rbac", "--watch")
	_, role, _ := strings.Cut(alone, "---\n")
	if !strings.HasSuffix(both, role) || strings.Count(alone, "verbs:") == 0 || strings.Count(alone, "verbs:") != strings.Count(alone, "verbs: [list, watch]\n") {
		t.Error(alone)
	}
}
