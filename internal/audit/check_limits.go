package audit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/rule"
)

func (sp spec) checkOverwritten() []Finding {
	var findings []Finding
	for i, t := range sp.Tolerations {
		if t.TolerationSeconds != nil && sp.effective[i].TolerationSeconds == nil {
			findings = append(findings, daemonOverwrites.warn(
				format(t)+" is overwritten with an infinite toleration, so its pods never leave a failed node",
				"remove it, which changes nothing; pods that must leave need another kind of workload"))
		}
	}
	return findings
}

// checkOrder finds each finite toleration that is the first to match some taint which a later one tolerates for ever.
func (sp spec) checkOrder() []Finding {
	var findings []Finding
	for i, finite := range sp.effective {
		if finite.TolerationSeconds == nil {
			continue
		}
		for _, infinite := range sp.effective[i+1:] {
			if infinite.TolerationSeconds != nil {
				continue
			}
			shared := sharedTaint(finite, infinite)
			if stock.Tolerates(infinite, shared) && stock.FirstMatch(sp.effective, shared) == i {
				if grace := stock.GraceOf(sp.effective, shared); grace.Wait() != stock.Never {
					findings = append(findings, sp.hidden(finite, infinite, shared, grace))
				}
				break
			}
		}
	}
	return findings
}

func (sp spec) hidden(finite, infinite corev1.Toleration, shared corev1.Taint, grace stock.Grace) Finding {
	if sp.Maker == manifest.Daemon && stock.IsFailureToleration(infinite) {
		fix := "remove it"
		if finite.Key == "" {
			fix = "list infinite NoExecute tolerations of " + corev1.TaintNodeNotReady + " and " + corev1.TaintNodeUnreachable + " before it"
		}
		return hiddenInDaemon.warn(
			format(finite)+" hides the infinite toleration that DaemonSet pods are given, so on a failed node Kubernetes "+outcome(grace),
			fix+"; its pods then stay on a failed node, as other DaemonSets' do")
	}
	toLimit, toStay := "remove the infinite one, which changes nothing on Kubernetes", "list the infinite one first"
	if !covers(finite, infinite) {
		toLimit = "replace the infinite one with tolerations of the other taints that it is for, though any that you leave out will then evict"
	}
	if covers(infinite, finite) {
		toStay = "remove the limited one"
	}
	cost := "its pods then never leave for that taint"
	if isFailureKey(shared.Key) || finite.Key == "" && infinite.Key == "" {
		cost = "that ends failover: its pods then stay on a failed node for ever"
	}
	byTheRule := "the pod is never evicted"
	if rule.GraceOf(shared, sp.effective).FailsOver {
		byTheRule = "it may also stay"
	}
	return hiddenInfinite.warn(
		fmt.Sprintf("%s hides %s: Kubernetes uses the first toleration that matches and %s, while by the rule %s", format(finite), format(infinite), outcome(grace), byTheRule),
		fmt.Sprintf("if the limit is meant, %s; if staying is meant, %s, but %s", toLimit, toStay, cost))
}

// checkLimits finds each tolerationSeconds that does not give the time that it says.
func (sp spec) checkLimits() []Finding {
	var findings []Finding
	for i, t := range sp.effective {
		if t.TolerationSeconds == nil {
			continue
		}
		taint := sharedTaint(t, t)
		own := stock.GraceOf([]corev1.Toleration{t}, taint)
		first := slices.IndexFunc(sp.effective[:i], func(earlier corev1.Toleration) bool { return covers(earlier, t) })
		switch {
		case own == stock.Untolerated: // it matches nothing, which is told apart
		case first >= 0:
			if used := stock.GraceOf(sp.effective, taint); used != own {
				findings = append(findings, limitIgnored.warn(
					fmt.Sprintf("%s is never used: %s comes first and matches the same taints, so Kubernetes %s", format(t), format(sp.effective[first]), outcome(used)),
					"if the limit is meant, remove the earlier one or narrow it to other taints, though any that you leave out will then evict; if not, remove the limit, which changes nothing"))
			}
		case *t.TolerationSeconds < 0:
			findings = append(findings, negativeSeconds.warn(
				format(t)+" evicts at once: a negative time counts as 0, not as for ever",
				"leave tolerationSeconds out, and its pods never leave for that taint; or write 0, which changes nothing"))
		case *t.TolerationSeconds > stock.MostSeconds:
			result := "it " + outcome(own)
			if own.Wait() == stock.Never {
				result = "it wraps to a negative time, which only by chance keeps the pod"
			}
			findings = append(findings, overflow.warn(
				format(t)+" overflows Kubernetes' timer: "+result,
				fmt.Sprintf("leave tolerationSeconds out, and its pods never leave for that taint; or use at most %d", stock.MostSeconds)))
		}
	}
	return findings
}
