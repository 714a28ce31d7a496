package audit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
)

const remake = "; a claim cannot be edited, so make it and its pods anew"

// checkClaim finds the tolerations of device taints that Kubernetes misreads.
func checkClaim(claim *manifest.Claim) (findings []Finding) {
	for _, tolerations := range claim.Requests {
		for _, t := range tolerations {
			taint := sharedTaint(t, t)
			switch wait := stock.DeviceWait(tolerations, taint); {
			case wait == stock.Never || !stock.Tolerates(t, taint):
			case t.Effect == "":
				findings = append(findings, emptyEffect.warn(
					fmt.Sprintf("%s matches every effect for the scheduler, but not for Kubernetes' evictor, which %s when a device gets such a taint", format(t), evictsAfter(wait)),
					"add a copy with effect: NoExecute and no seconds, and its pods then never leave a device for that taint"+remake))
			case t.TolerationSeconds == nil:
			case *t.TolerationSeconds < 0:
				findings = append(findings, negativeOnDevice.warn(
					format(t)+" evicts at once: a negative time counts as 0, not as for ever",
					"leave tolerationSeconds out, and its pods never leave a device for that taint"+remake))
			case *t.TolerationSeconds > stock.MostSeconds && wait == stock.DeviceWait([]corev1.Toleration{t}, taint):
				findings = append(findings, overflowOnDevice.warn(
					format(t)+" overflows Kubernetes' timer: it "+evictsAfter(wait),
					fmt.Sprintf("leave tolerationSeconds out, and its pods never leave a device for that taint; or use at most %d%s", stock.MostSeconds, remake)))
			}
		}
	}
	if len(claim.Requests) > 0 && len(claim.Holds) > 0 && !slices.ContainsFunc(claim.Holds, func(h manifest.Held) bool { return len(h.Tolerations) > 0 }) {
		findings = append(findings, tolerationsDropped.note(
			"it asks for tolerations, but its allocation has none, and only those count: either the request that got its devices had none, or the scheduler dropped them",
			"if they were dropped, upgrade the scheduler"+remake))
	}
	return findings
}
