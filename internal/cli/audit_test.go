package cli

import (
	"strings"
	"testing"
)

func TestAudit(t *testing.T) {
	const (
		noon      = " --now 2026-01-01T12:00:00Z"
		manifests = "../audit/testdata/chart"
		faults    = "../audit/testdata/faults/"
		countdown = "{kind: Node, metadata: {name: n}, spec: {taints: [{key: a, effect: NoExecute, timeAdded: 2026-01-02T12:00:00Z}]}}\n---\n" +
			"{kind: Pod, metadata: {name: p, creationTimestamp: 2026-01-01T00:00:00Z}, spec: {nodeName: n, tolerations: [{key: a, effect: NoExecute, tolerationSeconds: 60}]}}"
	)
	for _, c := range []struct {
		args, stdin string
		status      int
		want        string
	}{
		{manifests, "", exitFailed, "WARN  Deployment shop/looping"},
		{manifests, "", exitFailed, "1 warning, 0 pods under a countdown. Read 3 workloads"},
		{manifests + " -o json", "", exitFailed, `"check": "shutdown-loop"`},
		{"--now 2026-01-02T12:00:15Z", countdown, exitOK, "DUE   Pod p on n: in 45s"},
		{faults + "repository", "", exitFailed, "1 warning, 1 note, 0 pods under a countdown. Read 1 workload, 0 pods, 0 nodes and 0 other objects.\nPassed over 5 files"},
		{faults + "repository --list-skipped", "", exitFailed, "chart/templates/service.yaml  [template]"},
		{faults + "repository/chart/templates/service.yaml", "", exitBadInput, "render it first"},
		{faults + "repeated-key.yaml", "", exitFailed, "\n1 warning,"},
		{faults + "two-environments", "", exitFailed, "\n2 warnings,"},
		{faults + "rollout.yaml", "", exitFailed, "\n1 warning,"},
		{faults + "invalid-toleration.yaml", "", exitBadInput, "line 10: the API server refuses tolerationSeconds"},
		{faults + "api-audit-log.json", "", exitBadInput, "no Kubernetes object that can be audited"},
		{faults + "countdown.yaml --now 2026-01-02T12:05:00Z", "", exitOK, "run: kubectl taint node node-1 drain:NoExecute-\n" +
			`       or: kubectl patch pod db-0 -n shop --type=json -p '[{"op":"remove","path":"/spec/tolerations/0/tolerationSeconds"}]'`},
		{faults + "limit-before-catch-all.yaml", "", exitFailed, "evicts after 30s, while by the rule it may also stay"},
		{faults + "limit-before-catch-all.yaml", "", exitFailed, "if staying is meant, remove the limited one, but that ends failover"},
		{faults + "never-fails-over.yaml", "", exitOK, "[never-fails-over]"},
		{faults + "never-fails-over.yaml --fail-on note", "", exitFailed, "0 warnings, 1 note"},
		{faults + "matches-nothing.yaml", "", exitFailed, "the default toleration is turned off: on a node that is unreachable Kubernetes evicts at once"},
		{faults + "obsolete-keys.yaml", "", exitFailed, "on a node that is not-ready Kubernetes evicts after 5m0s"},
		{faults + "obsolete-keys.yaml --default-toleration-seconds 60,20", "", exitFailed, "on a node that is unreachable Kubernetes evicts after 20s"},
		{faults + "evicted-again-and-again.yaml", "", exitFailed, "onto n1, where for dedicated=db:NoExecute Kubernetes evicts after 5m0s"},
		{faults + "dead-node-without-countdown.yaml --now 2026-01-02T12:00:00Z", "", exitFailed, "n1 has been silent for 2h0m0s with no NoExecute taint"},
		{faults, "", exitBadInput, "WARN  Rollout shop/web"},
		{faults, "", exitBadInput, "invalid-toleration.yaml:1: Deployment shop/web"},
		{manifests + " -o sarif", "", exitFailed, `"ruleId": "shutdown-loop"`},
		{manifests + " --ignore missing", "", exitBadInput, "--ignore: open missing"},
		{"", "{kind: Secret, metadata: {name: a}}", exitBadInput, "Nothing to audit"},
		{"", "{apiVersion: metrics.k8s.io/v1beta1, kind: PodMetrics, metadata: {name: a}, containers: [{name: b}]}", exitBadInput, "Nothing to audit"},
		{faults + "repository/chart", "", exitBadInput, "render"},
		{faults + "evictor-is-dead.yaml" + noon, "", exitFailed, "run: kubectl delete pod web-1-a -n app\n\n1 warning"},
		{faults + "nodes-that-do-not-count.yaml --lose-node a --fail-on never-recovers" + noon, "", exitOK, "goes in 5m40s to 5m55s  goes in 5m40s to 5m55s"},
		{faults + "nodes-that-do-not-count.yaml --lose-node a --node-monitor-grace-period 40s" + noon, "", exitOK, "whole again after 5m45s"},
		{faults + "nodes-that-do-not-count.yaml --lose-node a --fail-on never-recovers --for 1m" + noon, "", exitUnjudged, "a workload is not known to recover"},
		{faults + "operators-tolerate-everything.yaml", "", exitFailed, "Read 3 workloads"},
		{faults + "out-of-service-on-a-ready-node.yaml" + noon, "", exitFailed, "run: kubectl taint node n node.kubernetes.io/out-of-service:NoExecute-"},
		{faults + "rule-selects-every-device.yaml", "", exitFailed, "every device of every driver"},
		{faults + "start-up-taint-stays.yaml" + noon, "", exitFailed, "Ready for 3h0m0s and still has the start-up taint"},
		{"--taint b=c:NoExecute --node n" + noon, countdown, exitOK, "NEVER Pod p: never whole again"},
		{"--taint b=c:NoExecute --node n -o html --fail-on warning,never-recovers" + noon, countdown, exitFailed, "<h3>Pod p</h3>"},
		{"--shut-down n -o json" + noon, countdown, exitOK, `"loseEveryReplica": [`},
		{"--fail-on never-recovers", countdown, exitBadInput, "needs an outage"},
		{"--fail-on error", countdown, exitBadInput, "use warning, note, never-recovers"},
		{"--lose-node n --return-after 1000h", countdown, exitBadInput, "from 0 to 168h"},
		{"--taint b:NoSchedule --node n", countdown, exitBadInput, "no other effect evicts"},
		{"--taint b:NoExecute", countdown, exitBadInput, "need each other"},
		{"--lose-node m", countdown, exitBadInput, `no Node named "m"`},
		{"--default-toleration-seconds 5m", countdown, exitBadInput, "whole seconds"},
		{"", "", exitBadInput, "no Kubernetes object"},
		{"missing.yaml", "", exitBadInput, "missing.yaml"},
		{"--now noon", countdown, exitBadInput, "--now"},
		{"-n shop", countdown, exitBadInput, "needs --cluster"},
		{"--cluster " + manifests, "", exitBadInput, "not both"},
		{"--context=", countdown, exitBadInput, "--context is empty"},
		{"--kubeconfig missing", "", exitBadInput, "kubeconfig"},
		{"--kubeconfig " + forbiddingKubeconfig(t), "", exitUnjudged, "not allowed to list nodes, pods"},
	} {
		status, out, diagnostics := call(t, c.stdin, strings.Fields("audit "+c.args)...)
		if status != c.status || !strings.Contains(out+diagnostics, c.want) {
			t.Errorf("audit %s: got status %d and\n%s%s\nwant %d and %s", c.args, status, out, diagnostics, c.status, c.want)
		}
	}
}

func TestExplainShowsWhatKubernetesDoes(t *testing.T) {
	for args, want := range map[string]string{
		"toleration-shortened":         "POD EVICTED WHAT KUBERNETES DOES WHY nginx 11s 21s ",
		"toleration-shortened -o json": `"kubernetes": { "window": { "from": 21, "to": 21 }, "differs": true }`,
		"taint-removed":                "POD EVICTED WHY",
		// Two loops of node lifecycle wake at one instant, and their order decides the last tenth of a second.
		"silent-node": "web 6m18.",
		"node-unreachable --default-toleration-seconds 10":             "defaults 20.",
		"node-unreachable --default-unreachable-toleration-seconds 10": "defaults 20.",
	} {
		status, out, diagnostics := call(t, "", strings.Fields("explain "+args)...)
		if status != exitOK || !strings.Contains(strings.Join(strings.Fields(out), " "), want) {
			t.Errorf("explain %s: got status %d and\n%s%s\nwant %s", args, status, out, diagnostics, want)
		}
	}
}
