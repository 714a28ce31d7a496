package audit

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
)

// failedNode describes a node that has one or both of the failure taints.
func failedNode(keys ...string) string {
	states := make([]string, len(keys))
	for i, key := range keys {
		states[i] = strings.TrimPrefix(key, "node.kubernetes.io/")
	}
	return "a node that is " + strings.Join(states, " or ")
}

func (sp spec) checkFailover() []Finding {
	if sp.Maker == manifest.Daemon {
		return nil
	}
	return slices.Concat(sp.checkStaysForEver(), sp.checkOneFailureOnly())
}

func (sp spec) checkStaysForEver() []Finding {
	var findings []Finding
	for i, t := range sp.effective {
		keys := slices.DeleteFunc(slices.Clone(stock.FailureKeys), func(key string) bool { return stock.FirstMatch(sp.effective, stock.NoExecute(key)) != i })
		// A bare pod has nothing to fail over to.
		if t.TolerationSeconds != nil || len(keys) == 0 || sp.Maker == manifest.Nobody {
			continue
		}
		fix := fmt.Sprintf("remove it for the default of %ds, or give it \"effect: NoExecute\" and tolerationSeconds", sp.defaults.For(keys[0]))
		if t.Key == "" {
			fix = fmt.Sprintf("replace it with tolerations that name the keys it needs, for the default of %ds; "+
				"tolerationSeconds on a catch-all would evict its pods again and again from any node with a lasting taint", sp.defaults.For(keys[0]))
		}
		twin := corev1.Taint{Key: keys[len(keys)-1], Effect: corev1.TaintEffectNoSchedule}
		if slices.ContainsFunc(sp.effective, func(other corev1.Toleration) bool { return other != t && stock.Tolerates(other, twin) }) {
			fix += "; and stop tolerating " + twin.ToString() + ", or replacements may land on the failed node"
		}
		if sp.Bare && sp.Maker == manifest.Unknown {
			fix = "as it is for a DaemonSet, " + fix
		}
		findings = append(findings, neverFailsOver.note(
			fmt.Sprintf("%s keeps its pods on %s for ever, so they are not replaced while it is down", format(t), failedNode(keys...)),
			"unless that is meant, "+fix+". Its pods then leave a node that is only cut off, too"))
	}
	return findings
}

func (sp spec) checkOneFailureOnly() []Finding {
	for i, key := range stock.FailureKeys {
		other := stock.FailureKeys[1-i]
		set, left := stock.GraceOf(sp.effective, stock.NoExecute(key)), stock.GraceOf(sp.effective, stock.NoExecute(other))
		if set != stock.Untolerated && set != stock.Forever && set != left && set != stock.Grace(sp.defaults.For(key)) && left == stock.Grace(sp.defaults.For(other)) {
			return []Finding{oneFailureOnly.note(
				fmt.Sprintf("on %s Kubernetes %s, but on %s it %s, the default; a node that dies is unreachable", failedNode(key), outcome(set), failedNode(other), outcome(left)),
				"unless that is meant, add "+format(stock.FailureToleration(other, new(int64(set)))))}
		}
	}
	return nil
}

// checkUnprotected is for a running pod that admission passed over with no reason to.
func (sp spec) checkUnprotected() []Finding {
	var bare []string
	for _, key := range stock.FailureKeys {
		if !slices.ContainsFunc(sp.effective, func(t corev1.Toleration) bool { return stock.TurnsOffDefault(t, key) }) {
			bare = append(bare, key)
		}
	}
	if bare == nil {
		return nil
	}
	return []Finding{unprotected.note(
		"it was given no default toleration, so Kubernetes evicts it at once from "+failedNode(bare...)+", however briefly",
		"add "+format(stock.FailureToleration(bare[0], new(sp.defaults.For(bare[0]))))+" for each, or turn on the DefaultTolerationSeconds admission plugin; failover then takes that much longer")}
}
