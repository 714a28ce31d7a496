package audit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/text/spelling"
)

// conditionKeys are those of Kubernetes' taints that are only ever NoSchedule. Like the failure taints, they have no value.
var conditionKeys = []string{
	corev1.TaintNodeUnschedulable, corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure,
	corev1.TaintNodePIDPressure, corev1.TaintNodeNetworkUnavailable,
}

const (
	masterKey       = "node-role.kubernetes.io/master"
	controlPlaneKey = "node-role.kubernetes.io/control-plane"
)

// renamed leads from the keys that Kubernetes once set to today's.
var renamed = map[string]string{
	"node.alpha.kubernetes.io/notReady":           corev1.TaintNodeNotReady,
	"node.alpha.kubernetes.io/unreachable":        corev1.TaintNodeUnreachable,
	"node.alpha.kubernetes.io/memoryPressure":     corev1.TaintNodeMemoryPressure,
	"node.alpha.kubernetes.io/diskPressure":       corev1.TaintNodeDiskPressure,
	"node.alpha.kubernetes.io/outOfDisk":          corev1.TaintNodeDiskPressure,
	"node.kubernetes.io/out-of-disk":              corev1.TaintNodeDiskPressure,
	"node.alpha.kubernetes.io/networkUnavailable": corev1.TaintNodeNetworkUnavailable,
}

// checkKeys finds tolerations that aim at one of Kubernetes' own taints, and miss.
func (sp spec) checkKeys() []Finding {
	var findings []Finding
	for _, t := range sp.Tolerations {
		own := isFailureKey(t.Key) || slices.Contains(conditionKeys, t.Key)
		switch {
		case renamed[t.Key] != "":
			findings = append(findings, sp.miss(obsoleteKey, t, renamed[t.Key], "has a key that no taint has any more"))
		case t.Key == masterKey:
			if stock.FirstMatch(sp.effective, corev1.Taint{Key: controlPlaneKey, Value: t.Value, Effect: corev1.TaintEffectNoSchedule}) < 0 && t.Effect != corev1.TaintEffectNoExecute {
				findings = append(findings, obsoleteKey.note(
					format(t)+" has a key that kubeadm has not set since 1.25, so on its clusters it does not let pods onto the control plane",
					"if they belong there, tolerate "+controlPlaneKey+" too"))
			}
		case own && t.Value != "":
			findings = append(findings, sp.miss(matchesNothing, t, t.Key, "matches nothing, since that taint has no value"))
		case own && (t.Effect == corev1.TaintEffectPreferNoSchedule || t.Effect == corev1.TaintEffectNoExecute && !isFailureKey(t.Key)):
			findings = append(findings, sp.miss(matchesNothing, t, t.Key, "matches nothing, since Kubernetes never gives that taint this effect"))
		case !own:
			if meant := spelling.Closest(t.Key, stock.FailureKeys); meant != "" {
				findings = append(findings, sp.miss(matchesNothing, t, meant, "matches nothing, since the taint's key is "+meant))
			}
		}
	}
	return findings
}

// miss is a warning if it changes when pods leave a failed node, and otherwise a note.
func (sp spec) miss(c check, t corev1.Toleration, key, cause string) Finding {
	message := format(t) + " " + cause
	if !isFailureKey(key) || !stock.TurnsOffDefault(t, t.Key) {
		return c.note(message, "remove it, which changes nothing")
	}
	meant, taint := stock.FailureToleration(key, t.TolerationSeconds), stock.NoExecute(key)
	got := stock.GraceOf(sp.effective, taint)
	switch {
	case got == stock.Untolerated:
		message += ", yet the default toleration is turned off"
	case got != stock.Grace(sp.defaults.For(key)) || got == stock.GraceOf([]corev1.Toleration{meant}, taint):
		return c.note(message+"; another toleration does its work", "remove it, which changes nothing")
	}
	return c.warn(
		fmt.Sprintf("%s: on %s Kubernetes %s", message, failedNode(key), outcome(got)),
		fmt.Sprintf("replace it with %s, and Kubernetes %s; or remove it for the default of %ds", format(meant), outcome(stock.GraceOf([]corev1.Toleration{meant}, taint)), sp.defaults.For(key)))
}

// checkAgainstTaints finds a toleration that matches no taint of the nodes that were read, but would with another effect or with a value.
func (sp spec) checkAgainstTaints(pools []pool) []Finding {
	var findings []Finding
	for _, t := range sp.Tolerations {
		if t.Key == "" || isFailureKey(t.Key) || slices.Contains(conditionKeys, t.Key) {
			continue
		}
		var missed *corev1.Taint
		used := false
		for _, p := range pools {
			for i, taint := range p.taints() {
				used = used || stock.Tolerates(t, taint)
				if taint.Key == t.Key && (t.Value == "" || t.Value == taint.Value) && taint.Effect != corev1.TaintEffectPreferNoSchedule && stock.FirstMatch(sp.effective, taint) < 0 {
					missed = &p.taints()[i]
				}
			}
		}
		if missed != nil && !used {
			meant := corev1.Toleration{Key: missed.Key, Value: missed.Value, Effect: missed.Effect}
			findings = append(findings, matchesNothing.note(
				fmt.Sprintf("%s matches no taint of the nodes and pools that were read: theirs is %s", format(t), missed.ToString()),
				"if its pods belong on those nodes, tolerate "+format(meant)))
		}
	}
	return findings
}

// checkOperators has nothing to say of an object that an API server has accepted.
func (sp spec) checkOperators(applied bool) []Finding {
	i := slices.IndexFunc(sp.Tolerations, func(t corev1.Toleration) bool {
		return t.Operator == corev1.TolerationOpGt || t.Operator == corev1.TolerationOpLt
	})
	if i < 0 || applied {
		return nil
	}
	return []Finding{gatedOperator.warn(
		"the API server refuses "+format(sp.Tolerations[i])+", unless the feature gate TaintTolerationComparisonOperators is on, which by default it is not",
		"use Equal or Exists; or turn that gate on in the API server, the scheduler, the controller manager and the kubelets")}
}

func checkStrays(strays []manifest.Stray) []Finding {
	var findings []Finding
	for _, stray := range strays {
		findings = append(findings, misplaced.warn(
			"no pod gets the tolerations at "+stray.Path,
			"move them to "+stray.Home+", where they will take effect, and audit again; or remove them, which changes nothing"))
	}
	return findings
}
