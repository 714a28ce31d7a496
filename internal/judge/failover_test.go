package judge

import (
	"slices"
	"testing"
	"time"
)

func withLifecycle(h History) History {
	h.Conditions.NotReadyAllowance, h.Conditions.SilentAllowance = 3*time.Second, 12*time.Second
	for i, pod := range h.Pods {
		h.Pods[i].GracePeriod = new(int64(30))
		pod.Versions[0].Phase = "Running"
	}
	return h
}

func TestInABlackoutTheTaintsAreLifted(t *testing.T) {
	failures := []string{web(), "1 setNodeReady: {ready: false}", "10 setNodeReady: {node: b, ready: false}"}
	only := []StepRecord{{Kind: "onlyNodes"}}
	lifted := withLifecycle(onPaper(t, slices.Insert(slices.Clone(failures), 0, "0 onlyNodes: {nodes: [worker, b]}")...))
	kept := withLifecycle(onPaper(t, failures...))
	raced := lifted
	raced.Nodes = []Node{lifted.Nodes[0], kept.Nodes[1]}
	for name, c := range map[string]struct {
		h     History
		steps []StepRecord
		want  string
	}{
		"lifted in a blackout":   {lifted, only, ""},
		"kept in a blackout":     {kept, only, "node-failure"},
		"kept by the last node":  {raced, only, ""},
		"kept among other nodes": {kept, nil, ""},
		"lifted among others":    {lifted, nil, "node-failure node-failure"},
	} {
		c.h.Steps = c.steps
		for _, node := range c.h.Nodes {
			for i := range node.Versions {
				node.Versions[i].ByStep = false
			}
		}
		if got := blamed(Judge(c.h, Waivers{})); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestABlackoutThatSparedNoNodeIsNoPass(t *testing.T) {
	h := withLifecycle(onPaper(t, web(), "1 setNodeReady: {ready: false}", "1 setNodeReady: {node: b, ready: false}"))
	h.Steps = []StepRecord{{Kind: "onlyNodes"}}
	for _, node := range h.Nodes {
		for i := range node.Versions {
			node.Versions[i].ByStep = false
		}
	}
	if result := Judge(h, Waivers{}); result.Verdict != Inconclusive {
		t.Errorf("got %s: %s", result.Verdict, blamed(result))
	}
}

func TestAStatefulSetWaitsForItsOldPodAndNoLonger(t *testing.T) {
	restarted := func(h *History) {
		h.Outages = []Outage{{Killed: seconds(22), Started: seconds(24), Ready: seconds(24), NodeLifecycle: true}}
	}
	for name, c := range map[string]struct {
		freed, replaced float64
		want            string
		also            func(*History)
	}{
		"freed and replaced": {39, 40, "", nil},
		"never freed":        {0, 0, "node-failure", nil},
		"freed late":         {45, 46, "node-failure", nil},
		"never replaced":     {39, 0, "node-failure", nil},
		"forced out":         {15, 16, "graceful-deletion", nil},
		"freed once deletes are no longer refused":               {49, 50, "", func(h *History) { h.Refusals = []Interval{{seconds(25), seconds(30)}} }},
		"freed once a restarted node lifecycle has waited again": {55, 56, "", restarted},
		"freed late after a restart":                             {59, 60, "node-failure", restarted},
		"freed as late where the subject includes node lifecycle": {55, 56, "", func(h *History) {
			h.Outages = []Outage{{Killed: seconds(22), Started: seconds(24), Ready: seconds(24)}}
		}},
		"replacement deleted in the place of the old pod": {39, 40, "", func(h *History) {
			h.Pods[0].Versions[len(h.Pods[0].Versions)-1].Phase = "Failed"
			again := h.Pods[1]
			again.Label, again.Versions = "db#3", slices.Clone(again.Versions)
			h.evict("db#2", instant(seconds(40))).Gone = true
			h.Pods = append(h.Pods, again)
		}},
	} {
		h := withLifecycle(onPaper(t,
			"0 createStatefulSet: {name: db, nodes: [worker, spare], tolerations: "+tolerate("node.kubernetes.io/unreachable=5")+"}",
			"1 setNodeReady: {ready: silent}", taint("20", "node.kubernetes.io/out-of-service")))
		h.Workloads[0].StatefulSet, h.Pods[0].Requested = true, h.Workloads[0].Tolerations
		evicted := h.evict("db", instant(seconds(6)))
		evicted.DeletionGrace = new(int64(30))
		if gone := *evicted; c.freed > 0 {
			gone.At, gone.Gone, gone.DeletionGrace = instant(seconds(c.freed)), true, new(int64(0))
			h.Pods[0].Versions = append(h.Pods[0].Versions, gone)
		}
		if next, first := h.Pods[0], h.Pods[0].Versions[0]; c.replaced > 0 {
			first.At, first.Node = instant(seconds(c.replaced)), "spare"
			next.Label, next.Versions = "db#2", []PodVersion{first}
			h.Pods = append(h.Pods, next)
		}
		if c.also != nil {
			c.also(&h)
		}
		if got := blamed(Judge(h, Waivers{})); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestADaemonSetThatMayNotDeleteItsPodCannotReplaceIt(t *testing.T) {
	refused, back := []Interval{{seconds(1), seconds(8)}}, []string{"12 deleteNode: {node: worker}", "14 createNode: {node: worker}"}
	for name, c := range map[string]struct {
		refusals []Interval
		then     []string
		end      float64
		want     string
	}{
		"nothing was refused":    {nil, nil, 60, "shutdown-loop"},
		"it may be backing off":  {refused, nil, 60, ""},
		"no back-off is so long": {refused, nil, 3600, "shutdown-loop"},
		"it lost its node":       {refused, back, 3600, ""},
	} {
		h := onPaper(t, append([]string{"0 createDaemonSet: {name: agent}", "5 shutdownNode: {node: worker}", "10 bootNode: {node: worker}"}, c.then...)...)
		h.Refusals, h.Until, h.End = c.refusals, seconds(c.end), seconds(c.end)
		if got := blamed(Judge(h, Waivers{})); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
