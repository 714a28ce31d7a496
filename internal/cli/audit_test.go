package cli

import (
	"strings"
	"testing"
)

func TestAudit(t *testing.T) {
	const (
		manifests = "../audit/testdata"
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
