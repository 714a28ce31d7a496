package audit

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/stock"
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
		"with most of a small zone": {clean, usualLimits, Question{LostNodes: []string{"n", "m", "k"}}, "goes in 5m40s to 5m55s", "stays"},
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
	_, err := read(t, node("n", "", "True"), livePod("p", "n", "", usualLimits)).Report(Options{Now: noon, WhatIf: question})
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
		livePod("c1", "n", "half-dead", ""), livePod("c2", "dead", "half-dead", ""), livePod("c3", "", "half-dead", ""),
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
