package audit

import (
	"strings"
	"testing"
)

func TestIncidents(t *testing.T) {
	const silence = "{key: " + unreachable + ", effect: NoExecute, timeAdded: 2026-01-02T10:00:00Z}"
	dead, untainted, healthy := node("n", silence, "Unknown"), node("n", "", "Unknown"), node("n", "", "True")
	pod := livePod("p", "n", "", usualLimits)
	with := func(pod, metadata string) string {
		return strings.Replace(pod, "namespace: x", "namespace: x, "+metadata, 1)
	}
	deleted := with(pod, "deletionTimestamp: 2026-01-02T11:00:00Z")
	pending := func(message string) string {
		return livePod("p", "", "", usualLimits) + "status: {conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: '" + message + "'}]}"
	}
	const onlyTaints, alsoCPU = "0/2 nodes are available: 2 node(s) had untolerated taint(s).", "0/2 nodes are available: 1 node(s) had untolerated taint {a: }, 1 Insufficient cpu."
	barred := node("n", "{key: a, effect: NoSchedule}", "True")
	for name, c := range map[string]struct {
		documents  []string
		want, says string
	}{
		"no taint":                   {[]string{untainted, pod}, "no-countdown", "--lose-node"},
		"overdue":                    {[]string{dead, pod}, "overdue", "run: kubectl delete pod p -n x\n\n"},
		"and a StatefulSet's":        {[]string{node("n", silence+",{key: "+unreachable+", effect: NoSchedule}", "Unknown"), strings.Replace(livePod("p", "n", "d", usualLimits), "ReplicaSet", "StatefulSet", 1)}, "overdue", "--force"},
		"only just due":              {[]string{strings.Replace(dead, "timeAdded: 2026-01-02T10:00:00Z", "timeAdded: 2026-01-02T11:54:30Z", 1), pod}, "", "to keep it"},
		"only just failed":           {[]string{strings.Replace(untainted, "10:00:00", "11:59:50", 1), pod}, "", ""},
		"tolerates the failure":      {[]string{dead, livePod("p", "n", "", forEver(unreachable))}, "stays-on-failed-node", "out-of-service=nodeshutdown:NoExecute"},
		"and out-of-service too":     {[]string{dead, livePod("p", "n", "", anyNoExecute)}, "stays-on-failed-node", "--force"},
		"a DaemonSet's pod":          {[]string{dead, strings.Replace(livePod("p", "n", "d", anyNoExecute), "ReplicaSet", "DaemonSet", 1)}, "", ""},
		"a static pod":               {[]string{dead, with(livePod("p", "n", "", anyNoExecute), "annotations: {kubernetes.io/config.mirror: a}")}, "", ""},
		"terminating on a dead node": {[]string{dead, deleted}, "stuck-terminating", "ended 1h0m0s ago"},
		"held by a finalizer":        {[]string{healthy, with(deleted, "finalizers: [a.io/b]")}, "stuck-terminating", "finalizers a.io/b"},
		"within its grace period":    {[]string{dead, with(pod, "deletionTimestamp: 2026-01-02T12:00:20Z")}, "", ""},
		"marked and not deleted": {[]string{healthy, pod + "status: {conditions: [{type: DisruptionTarget, status: 'True', reason: DeletionByTaintManager, lastTransitionTime: 2026-01-02T11:58:30Z}]}"},
			"eviction-refused", "five quick tries"},
		"refused for a taint":       {[]string{pod + "status: {phase: Failed, reason: TaintToleration}"}, "rejected", "NoExecute taint"},
		"refused for a shutdown":    {[]string{pod + "status: {phase: Failed, reason: NodeShutdown}"}, "rejected", "shutting down"},
		"failed by itself":          {[]string{pod + "status: {phase: Failed}"}, "", ""},
		"every node is tainted":     {[]string{barred, pending(onlyTaints)}, "unschedulable", "a:NoSchedule on n"},
		"one is merely full":        {[]string{barred, node("m", "", "True"), pending(alsoCPU)}, "", ""},
		"by the scheduler's word":   {[]string{pending(onlyTaints)}, "unschedulable", ""},
		"which names other reasons": {[]string{pending(alsoCPU)}, "", ""},
		"no default tolerations":    {[]string{healthy, livePod("p", "n", "", "") + "status: {phase: Running}"}, "(no-controller) (unprotected)", "at once"},
		"it keeps dying":            {[]string{node("n", "{key: a, effect: NoExecute}", "True"), livePod("p", "n", "r", limited("a", 60)), livePod("q", "n", "r", limited("a", 60))}, "eviction-loop", "ReplicaSet x/r"},
	} {
		if r := auditOf(t, c.documents...); checksOf(r) != c.want || !strings.Contains(textOf(t, r), c.says) {
			t.Errorf("%s: got\n%swant %q, saying %q", name, textOf(t, r), c.want, c.says)
		}
	}
}
