package audit

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

func TestWhatIf(t *testing.T) {
	drain, lose := Question{Taints: []corev1.Taint{stock.NoExecute("a")}, Nodes: []string{"n"}}, Question{LostNodes: []string{"n"}}
	clean := node("n", "", "True")
	since := func(key, ready string) string {
		return node("n", "{key: "+key+", effect: NoExecute, timeAdded: 2026-01-02T11:59:00Z}", ready)
	}
	for name, c := range map[string]struct {
		node, tolerations string
		question          Question
		rule, kubernetes  string
	}{
		"untolerated":               {clean, "", drain, "goes now", "goes now"},
		"limited":                   {clean, limited("a", 60), drain, "goes in 1m0s", "goes in 1m0s"},
		"a hidden infinite":         {clean, limited("a", 60) + anyNoExecute, drain, "stays", "goes in 1m0s"},
		"a timer that runs":         {since("b", "True"), limited("a", 10) + limited("b", 600), drain, "goes in 10s", "goes in 9m0s"},
		"the taint is there":        {since("a", "True"), limited("a", 600), drain, "goes in 9m0s", "goes in 9m0s"},
		"a lost node":               {clean, usualLimits, lose, "goes in 5m40s to 5m55s", "goes in 5m40s to 5m55s"},
		"and no toleration":         {clean, "", lose, "goes in 40s to 55s", "goes in 40s to 55s"},
		"and a catch-all":           {clean, anyNoExecute, lose, "stays", "stays"},
		"that was not ready":        {since(notReadyKey, "False"), usualLimits, lose, "goes in 5m40s to 5m55s", "goes in 4m0s"},
		"behind another":            {clean, usualLimits, Question{LostNodes: []string{"n", "m"}}, "goes in 5m40s to 6m5s", "goes in 5m40s to 6m5s"},
		"with most of a small zone": {clean, usualLimits, Question{LostNodes: []string{"n", "m", "k"}}, "stays", "stays"},
	} {
		a := read(t, c.node, node("m", "", "True"), node("k", "", "True"), node("j", "", "True"), livePod("p", "n", "", c.tolerations))
		got := reportOf(t, a, Options{WhatIf: c.question}).WhatIf.Pods[0]
		if got.Rule.brief(noon) != c.rule || got.Kubernetes.brief(noon) != c.kubernetes {
			t.Errorf("%s: by the rule it %s, and on Kubernetes it %s; want %q and %q", name, got.Rule.brief(noon), got.Kubernetes.brief(noon), c.rule, c.kubernetes)
		}
	}
}

func TestAFailureTaintCannotBeImaginedOnItsOwn(t *testing.T) {
	question := Question{Taints: []corev1.Taint{stock.NoExecute(unreachable)}, Nodes: []string{"n"}}
	_, err := read(t, node("n", "", "True"), livePod("p", "n", "", usualLimits)).Report(t.Context(), Options{Now: noon, WhatIf: question})
	if err == nil || !strings.Contains(err.Error(), "--lose-node") {
		t.Errorf("got %v", err)
	}
}

func TestWhichWorkloadsLoseEveryReplica(t *testing.T) {
	revision := func(name, node, hash string) string {
		return strings.Replace(livePod(name, node, "rolling-"+hash, ""), "namespace: x", "namespace: x, labels: {pod-template-hash: "+hash+"}", 1)
	}
	a := read(t, node("n", "", "True"), node("m", "", "True"), node("dead", "", "Unknown"),
		livePod("a1", "n", "together", ""), livePod("a2", "n", "together", ""),
		livePod("b1", "n", "spread", ""), livePod("b2", "m", "spread", ""),
		livePod("c1", "n", "half-dead", ""), livePod("c2", "dead", "half-dead", anyNoExecute),
		livePod("d", "n", "tolerant", anyNoExecute), revision("e1", "n", "old"), revision("e2", "m", "new"))
	for want, question := range map[string]Question{
		"[{ReplicaSet x/half-dead 1} {ReplicaSet x/together 2}]":                           {Taints: []corev1.Taint{stock.NoExecute("a")}, Nodes: []string{"n"}},
		"[{ReplicaSet x/half-dead 1} {ReplicaSet x/together 2} {ReplicaSet x/tolerant 1}]": {LostNodes: []string{"n"}},
	} {
		if got := fmt.Sprint(reportOf(t, a, Options{WhatIf: question}).WhatIf.LoseEveryReplica); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// host is a Ready node in a zone, with room for so many CPUs.
func host(name, zone string, cpus int) string {
	return fmt.Sprintf("{kind: Node, metadata: {name: %s, labels: {topology.kubernetes.io/zone: %s}}, status: {allocatable: {cpu: %d, pods: 110}, conditions: [{type: Ready, status: 'True'}]}}", name, zone, cpus)
}

// service is a workload named w, and its one pod, which is on the node n and asks for a CPU.
func service(kind, spec, podSpec string) string {
	const containers = "containers: [{name: c, resources: {requests: {cpu: 1}}}]"
	return fmt.Sprintf("{kind: %s, metadata: {name: w}, spec: {%s template: {spec: {%s %s}}}}\n---\n"+
		"{kind: Pod, metadata: {name: w-0, ownerReferences: [{kind: %[1]s, name: w, controller: true}]}, spec: {nodeName: n, %[5]s %[4]s}, status: {phase: Running}}",
		kind, spec, podSpec, containers, strings.Replace(podSpec, "nodeName: n,", "", 1))
}

// summaryOf is the outcome of the first workload, its time, and its causes.
func summaryOf(a *Answer) string {
	if len(a.Workloads) == 0 {
		return "unharmed"
	}
	w := a.Workloads[0]
	words := []string{string(w.Outcome)}
	if w.WholeAfterSeconds != nil {
		words = append(words, seconds(*w.WholeAfterSeconds).String())
	}
	for _, c := range w.Causes {
		if c.Cause != "all-in-one-place" {
			words = append(words, c.Cause)
		}
	}
	return strings.Join(words, " ")
}

func TestWhatBecomesOfAWorkload(t *testing.T) {
	lose, drain := Question{LostNodes: []string{"n"}}, Question{Taints: []corev1.Taint{stock.NoExecute("a")}, Nodes: []string{"n"}}
	outOfService := Question{LostNodes: lose.LostNodes, Nodes: lose.LostNodes, Taints: []corev1.Taint{stock.NoExecute(corev1.TaintNodeOutOfService)}}
	tolerating := func(tolerations string) string { return "tolerations: [" + tolerations + "]," }
	const zoneA = "nodeSelector: {topology.kubernetes.io/zone: a},"
	for name, c := range map[string]struct {
		objects    string
		question   Question
		want, says string
	}{
		"replaced":        {service("ReplicaSet", "", ""), lose, "recovers 5m55s countdown", "ready: 1 before, 0 at 0s, 1 at 5m55s"},
		"tolerant":        {service("ReplicaSet", "", tolerating(anyNoExecute)), lose, "never tolerates", "w-0 tolerates node.kubernetes.io/unreachable for ever"},
		"a StatefulSet":   {service("StatefulSet", "volumeClaimTemplates: [{}],", ""), lose, "never stuck-terminating", "out-of-service"},
		"and its fix":     {service("StatefulSet", "volumeClaimTemplates: [{}],", ""), outOfService, "recovers 1m5s", "but: volumes are not played"},
		"and its return":  {service("StatefulSet", "", ""), Question{LostNodes: lose.LostNodes, ReturnAfter: time.Hour}, "recovers 1h0m0s stuck-terminating", "until the return"},
		"back in time":    {service("ReplicaSet", "", ""), Question{LostNodes: lose.LostNodes, ReturnAfter: 2 * time.Minute}, "recovers 2m0s countdown", "the outage ends first"},
		"a late return":   {service("ReplicaSet", "", ""), Question{LostNodes: lose.LostNodes, ReturnAfter: time.Hour}, "recovers 5m55s countdown", "n is tainted after 55s"},
		"nowhere to go":   {service("ReplicaSet", "", zoneA), Question{LostZones: []string{"a"}}, "never no-node-fits", "didn't match Pod's node affinity/selector"},
		"no room":         {service("ReplicaSet", "", ""), Question{LostZones: []string{"b"}, LostNodes: lose.LostNodes}, "never no-node-fits", "Insufficient cpu"},
		"every node":      {service("ReplicaSet", "", ""), Question{LostZones: []string{"a", "b", "c"}}, "never not-tainted", "does not taint"},
		"it loops":        {service("ReplicaSet", "", zoneA+tolerating(limited("a", 60))), drain, "never loops", "went to n and was evicted"},
		"by its nodeName": {service("ReplicaSet", "", "nodeName: n,"), drain, "never loops", "replace nodeName"},
		"a shutdown":      {service("StatefulSet", "", ""), Question{ShutDownNodes: lose.LostNodes, ShutdownGrace: time.Second}, "recovers 0s", "its kubelet ends it"},
		"a Job":           {service("Job", "backoffLimit: 0,", ""), drain, "never job-failed", "backoffLimit"},
		"a DaemonSet":     {service("DaemonSet", "", tolerating(forEver(unreachable))), drain, "with-node daemon", "runs on without it"},
		"a bare pod":      {livePod("p", "n", "", ""), drain, "never no-controller", "nothing makes it again"},
		"an operator's":   {strings.Replace(livePod("p", "n", "db", ""), "ReplicaSet", "Cluster", 1), drain, "unknown operator", "operator of Cluster"},
		"cut short":       {service("ReplicaSet", "", ""), Question{LostNodes: lose.LostNodes, Longest: 2 * time.Minute}, "unknown countdown", "--for plays it for longer"},
		"a long limit":    {service("ReplicaSet", "", tolerating(limited("a", 1e6))), drain, "unknown countdown", "the play ends before its time"},
		"a manifest": {"{kind: Deployment, metadata: {name: w}, spec: {replicas: 2, template: {spec: {" + zoneA + "}}}}",
			Question{Taints: drain.Taints, Nodes: drain.Nodes, ReturnAfter: time.Minute}, "recovers 1m0s no-node-fits", "the scheduler placed them"},
		"a pod that was pending": {service("ReplicaSet", "replicas: 2,", "") + "\n---\n{kind: Pod, metadata: {name: w-1, ownerReferences: [{kind: ReplicaSet, name: w, controller: true}]}}",
			lose, "recovers 5m55s countdown", "1 of its pods were ready as read, and 2 once"},
		"elsewhere": {service("ReplicaSet", "", ""), Question{LostZones: []string{"b"}}, "unharmed", "1 unharmed"},
	} {
		r := reportOf(t, read(t, host("n", "a", 4), host("m", "b", 4), host("small", "c", 0), c.objects), Options{WhatIf: c.question})
		if got, text := summaryOf(r.WhatIf), textOf(t, r); got != c.want || !strings.Contains(text, c.says) {
			t.Errorf("%s: got %q, want %q, saying %q:\n%s", name, got, c.want, c.says, text)
		}
	}
}

func TestAReplacementPreemptsALesserWorkload(t *testing.T) {
	lesser := strings.NewReplacer("name: w", "name: lesser", "nodeName: n", "nodeName: m").Replace(service("ReplicaSet", "", ""))
	r := reportOf(t, read(t, host("n", "a", 1), host("m", "b", 1), service("ReplicaSet", "", "priority: 10,"), lesser), Options{WhatIf: Question{LostNodes: []string{"n"}}})
	if w := r.WhatIf.Workloads; len(w) != 2 || w[0].Workload.Name != "lesser" || summaryOf(r.WhatIf) != "never no-node-fits" || w[1].WholeAfterSeconds == nil {
		t.Error(textOf(t, r))
	}
}

func TestAZoneIsEmptiedAtTheRateThatIsSet(t *testing.T) {
	a := New()
	a.Detailed = true
	must(t, a.Read("f", synthetic(9)))
	// The third node is tainted after 55 s and two turns, and its pods tolerate that for 300 s.
	// They then take about 5 s to be replaced, at the controllers' request rate and in no fixed order.
	const tolerated, replacing = 300 * time.Second, 10 * time.Second
	for rate, tainted := range map[string]time.Duration{"0.1": 75 * time.Second, "0.01": 255 * time.Second} {
		r := reportOf(t, a, Options{WhatIf: Question{LostZones: []string{"zone-0"}}, Settings: []scenario.Setting{{Name: "node-eviction-rate", Value: rate}}})
		var last time.Duration
		for _, w := range r.WhatIf.Workloads {
			if w.WholeAfterSeconds != nil {
				last = max(last, seconds(*w.WholeAfterSeconds))
			}
		}
		due, text := tainted+tolerated, textOf(t, r)
		if !strings.Contains(text, "is tainted after "+tainted.String()) || !strings.Contains(text, "3 never whole again") || r.WhatIf.Never != 3 || last < due || last >= due+replacing {
			t.Errorf("at %s: want a taint after %s, and the last pod back soon after %s:\n%s", rate, tainted, due, text)
		}
	}
}

// In a large zone that is unhealthy, 100 s pass between taints, and twice that when node lifecycle queues a node again.
func TestASlowQueueIsNotTakenForAHalt(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	// The zone also turns unhealthy while node lifecycle is tainting and out of requests, which must not stop the clock.
	documents, question := []string{}, Question{}
	for i := range 60 {
		name := fmt.Sprint("n", i)
		if documents = append(documents, host(name, "a", 4)); i < 45 {
			documents, question.LostNodes = append(documents, livePod(name, name, "web", usualLimits)), append(question.LostNodes, name)
		}
	}
	r := reportOf(t, read(t, documents...), Options{WhatIf: question})
	if w := r.WhatIf.Workloads[0]; w.WholeAfterSeconds == nil || *w.WholeAfterSeconds < 43*100 {
		t.Error(textOf(t, r))
	}
}

func TestWhatCannotBePlayedIsRefused(t *testing.T) {
	pod := livePod("p", "n", "", "")
	for want, documents := range map[string][]string{
		"the zones are a":                     {host("n", "a", 1), pod},
		"so there is no zone":                 {node("n", "", "True"), pod},
		"Node n was read twice, at f:1 and f": {host("n", "z", 1), host("n", "z", 1), pod},
		"no pod was read":                     {host("n", "z", 1)},
		"2000000 pods is too large to play":   {host("n", "z", 1), "{kind: Deployment, metadata: {name: w}, spec: {replicas: 2000000}}"},
		"f:7: Pod x/p cannot be played":       {host("n", "z", 1), strings.TrimSpace(pod), pod},
		"f:1: Node N_ cannot be played":       {host("N_", "z", 1), pod},
	} {
		if _, err := read(t, documents...).Report(t.Context(), Options{Now: noon, WhatIf: Question{LostZones: []string{"z"}}}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
