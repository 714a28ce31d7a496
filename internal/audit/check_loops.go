package audit

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/text/spelling"
)

// loops gives a finding that holds only where failed pods are replaced with no back-off.
func (sp spec) loops(f Finding) []Finding {
	switch sp.Maker {
	case manifest.Replicated:
		return []Finding{f}
	case manifest.Unknown:
		f.Message += ", if its controller replaces them at once"
		return []Finding{f.noteIf(true)}
	}
	return nil
}

func (sp spec) checkNodeName() []Finding {
	if sp.NodeName == "" {
		return nil
	}
	return sp.loops(nodeNameLoop.warn(
		"its template sets nodeName, so while that node is tainted or shutting down its pods are created and rejected without end",
		"replace nodeName with a nodeSelector or node affinity; its pods then need the scheduler, and wait while the node is unfit"))
}

func (sp spec) checkShutdownLoop() []Finding {
	notReady := corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}
	var findings []Finding
	for _, t := range sp.Tolerations {
		if !stock.Tolerates(t, notReady) {
			continue
		}
		fix := "replace it with tolerations that name the keys it needs"
		if t.Key != "" && t.Effect == "" {
			fix = `give it "effect: NoExecute"`
		} else if t.Key != "" {
			fix = "remove it"
		}
		findings = append(findings, sp.loops(shutdownLoop.warn(
			format(t)+" lets the scheduler bind its pods to a node that is shutting down, which fails each one; they are replaced without end",
			fix+"; its pods then wait for a Ready node, so keep it if they are what makes nodes Ready"))...)
	}
	return findings
}

// pool is the nodes that have the same taints.
type pool []*manifest.Object

func (p pool) taints() []corev1.Taint { return p[0].Node.Taints }

func poolsOf(nodes []*manifest.Object) []pool {
	var pools []pool
	index := map[string]int{}
	for _, node := range nodes {
		var key strings.Builder
		for _, taint := range node.Node.Taints {
			key.WriteString(taint.ToString() + ",")
		}
		i, found := index[key.String()]
		if !found {
			i, index[key.String()], pools = len(pools), len(pools), append(pools, nil)
		}
		pools[i] = append(pools[i], node)
	}
	return pools
}

func (sp spec) isReplaced() bool {
	return sp.Maker == manifest.Replicated || sp.Maker == manifest.Daemon
}

// nameOf tells a node from a pool of them.
func nameOf(node *manifest.Object) string {
	if node.Node.Pool {
		return "the nodes of " + node.String()
	}
	return node.Name
}

// checkEvictionLoop looks for a node that takes the pods and evicts them again.
func (sp spec) checkEvictionLoop(pools []pool) []Finding {
	if !sp.isReplaced() {
		return nil
	}
	for _, p := range pools {
		grace := stock.GraceOf(sp.effective, p.taints()...)
		if _, barred := stock.Obstacle(sp.effective, p.taints()); barred || grace.Wait() == stock.Never {
			continue
		}
		i := slices.IndexFunc(p, func(node *manifest.Object) bool {
			return sp.Placement.Allows(node.Name, node.Node) && (sp.NodeName == "" || sp.NodeName == node.Name)
		})
		if i < 0 {
			continue
		}
		taint := shortest(sp.effective, p.taints())
		message := fmt.Sprintf("%s lets its pods onto %s, where for %s Kubernetes %s; each replacement may land there again, for as long as the taint lasts",
			format(sp.effective[stock.FirstMatch(sp.effective, taint)]), nameOf(p[i]), taint.ToString(), outcome(grace))
		return []Finding{sp.loopOn(p[i], taint, message)}
	}
	return nil
}

func (sp spec) loopOn(node *manifest.Object, taint corev1.Taint, message string) Finding {
	twin := taint
	twin.Effect = corev1.TaintEffectNoSchedule
	if i := stock.FirstMatch(sp.effective, twin); i >= 0 {
		return evictionLoop.warn(message, fmt.Sprintf("narrow %s so that it does not match %s, and have that taint on the node too; new pods then need another node", format(sp.effective[i]), twin.ToString()))
	}
	var commands []string
	if !node.Node.Pool {
		commands = []string{kubectl("taint", "node", node.Name, twin.ToString())}
	}
	return evictionLoop.warn(message,
		"if its pods belong there, "+toStayFor(sp.effective[stock.FirstMatch(sp.effective, taint)], taint.Key)+
			"; if not, taint the node NoSchedule too, which also keeps off other pods that do not tolerate that",
		commands...)
}

// toStayFor says how to tolerate a taint that t limits. Taking the seconds off a catch-all would end failover too.
func toStayFor(t corev1.Toleration, key string) string {
	if t.Key == "" {
		return "list {key: " + key + ", operator: Exists, effect: NoExecute} first, and they never leave for that taint"
	}
	return "take the seconds off, and they never leave for that taint"
}

// shortest is the NoExecute taint that leaves the least time, of taints that include one.
func shortest(tolerations []corev1.Toleration, taints []corev1.Taint) corev1.Taint {
	least := stock.GraceOf(tolerations, taints...)
	return taints[slices.IndexFunc(taints, func(t corev1.Taint) bool { return stock.GraceOf(tolerations, t) == least })]
}

// possibleEvictionLoops is for want of nodes to go by. It leaves out the failure taints, which always come with a NoSchedule twin, and slips for them.
func (sp spec) possibleEvictionLoops() []Finding {
	var findings []Finding
	for i, t := range sp.effective {
		taint := sharedTaint(t, t)
		if grace := stock.GraceOf(sp.effective, taint); sp.isReplaced() && spelling.Closest(t.Key, stock.FailureKeys) == "" && renamed[t.Key] == "" &&
			stock.FirstMatch(sp.effective, taint) == i && grace.Wait() != stock.Never {
			findings = append(findings, evictionLoop.note(
				format(t)+" lets its pods onto a node with such a taint, where Kubernetes "+outcome(grace)+"; if the taint lasts, each replacement may land there again",
				"wherever the taint lasts, set a NoSchedule taint that its pods do not tolerate beside it; or, if they belong there, "+toStayFor(t, "KEY")))
		}
	}
	return findings
}
