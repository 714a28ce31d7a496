package cli

import (
	"strings"
	"testing"
)

func TestSim(t *testing.T) {
	const file = "apiVersion: evictcheck/v1\nname: a\nuntil: 2m\nsteps: [{at: 0s, createPod: {name: web}}, {at: 1s, setNodeReady: {ready: false}}]\n"
	for _, c := range []struct {
		args, stdin string
		status      int
		want        string
	}{
		{"run --target sim toleration-shortened", "", exitOK, "on sim (a simulated API server and kubelets, in virtual time)"},
		{"run --target sim toleration-shortened --profile strict", "", exitFailed, "nginx was evicted at 21s, due at 11s"},
		{"run --target sim toleration-shortened --profile strict --controller reference --stretch 3", "", exitOK, "1 passed"},
		{"run --target sim --focus ^zone-outage$", "", exitOK, "1 passed"},
		{"run --target sim - --default-not-ready-toleration-seconds 30 --verbose", file, exitOK, "for 30s from timeAdded"},
		{"matrix --target sim --focus shutdown-loop", "", exitOK, "reference"},
		{"run --target sim --kubernetes-version 1.34.3", "", exitBadInput, "for 1.34.3 use --target envtest"},
		{"matrix --target sim 1.34.3", "", exitBadInput, "for 1.34.3 use --target envtest"},
		{"run --target sim --controller-cmd true", "", exitBadInput, "--controller-cmd is for a program, which cannot run in virtual time; use --target envtest"},
		{"run --target sim --unhealthy-zone-threshold 55", "", exitBadInput, `--unhealthy-zone-threshold is "55"; it must be from 0 to 1`},
		{"run --target kind --node-eviction-rate 1", "", exitBadInput, "--node-eviction-rate sets up a control plane; use --target sim or envtest"},
		{"explain -", file + "settings: {node-monitor-grace-period: 1}", exitBadInput, `<stdin>:5:39: the setting node-monitor-grace-period is "1s"; it must be from 2s to 24h`},
		{"explain -", file + "settings: {node-eviction-rte: 1}", exitBadInput, `did you mean "node-eviction-rate"?`},
		{"explain -", file + "settings: slow", exitBadInput, "settings must be stock, quick, or flags"},
		{"explain second-outage-counts-afresh", "", exitOK, "one stays Terminating; it gets no replacement."},
		{"explain ../selftest/whole/testdata/statefulset-hides-the-column.yaml", "", exitOK, "web kept 13s it tolerates drain forever"},
	} {
		status, out, diagnostics := call(t, c.stdin, strings.Fields(c.args)...)
		if status != c.status || !strings.Contains(strings.Join(strings.Fields(out+diagnostics), " "), c.want) {
			t.Errorf("%s: got status %d and\n%s%s\nwant %d and %s", c.args, status, out, diagnostics, c.status, c.want)
		}
	}
}
