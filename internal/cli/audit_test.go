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
		{"--kubeconfig missing", "", exitBadInput, "kubeconfig"},
		{"--kubeconfig " + forbiddingKubeconfig(t), "", exitUnjudged, "not allowed to list nodes, pods"},
	} {
		var out strings.Builder
		command := newAuditCommand(Streams{In: strings.NewReader(c.stdin), Out: &out, Err: &out})
		command.SetArgs(append([]string{}, strings.Fields(c.args)...))
		command.SilenceErrors, command.SilenceUsage = true, true
		status := exitOK
		if err := command.ExecuteContext(t.Context()); err != nil {
			status = statusOf(err)
			out.WriteString(err.Error())
		}
		if status != c.status || !strings.Contains(out.String(), c.want) {
			t.Errorf("audit %s: got status %d and\n%s\nwant %d and %s", c.args, status, &out, c.status, c.want)
		}
	}
}
