package judge

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

func failureToleration(key string, seconds *int64) corev1.Toleration {
	return corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: seconds}
}

// hasOwnToleration is admission's test, which looks at key and effect alone.
func hasOwnToleration(tolerations []corev1.Toleration, key string) bool {
	return slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool {
		return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
	})
}

// Admitted returns the tolerations that a pod which asks for these ends up with.
func Admitted(requested []corev1.Toleration, daemonSet bool, settings scenario.Settings) []corev1.Toleration {
	tolerations := append(make([]corev1.Toleration, 0, len(requested)+len(failureKeys)), requested...)
	for k, key := range failureKeys {
		infinite := failureToleration(key, nil)
		switch {
		case daemonSet:
			replaced := false
			for i := range tolerations {
				if sameMatch(tolerations[i], infinite) {
					tolerations[i], replaced = infinite, true
				}
			}
			if !replaced {
				tolerations = append(tolerations, infinite)
			}
		case !hasOwnToleration(requested, key):
			tolerations = append(tolerations, failureToleration(key, new([...]int64{settings.NotReadySeconds, settings.UnreachableSeconds}[k])))
		}
	}
	return tolerations
}
