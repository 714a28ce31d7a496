package judge

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// failureKeys are the keys of the taints that a failed node gets.
var failureKeys = [...]string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable}

func failureToleration(key string, seconds *int64) corev1.Toleration {
	return corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: seconds}
}

// hasOwnToleration is admission's test, which looks at key and effect alone.
func hasOwnToleration(tolerations []corev1.Toleration, key string) bool {
	return slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool {
		return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
	})
}

// admitted returns the tolerations that a pod which asks for these ends up with.
func admitted(requested []corev1.Toleration, daemonSet bool, settings scenario.Settings) []corev1.Toleration {
	tolerations := slices.Clone(requested)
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

// defaultTolerationsFault says what is wrong with the tolerations that admission gave a pod.
func defaultTolerationsFault(pod Pod) string {
	for _, key := range failureKeys {
		given := slices.IndexFunc(pod.Versions[0].Tolerations, func(t corev1.Toleration) bool {
			return sameMatch(t, failureToleration(key, nil)) &&
				!slices.ContainsFunc(pod.Requested, func(asked corev1.Toleration) bool { return sameToleration(asked, t) })
		})
		switch own := hasOwnToleration(pod.Requested, key); {
		case own && given >= 0:
			return "admission gave it a toleration of " + key + ", though it has its own"
		case !own && given < 0:
			return "admission gave it no toleration of " + key
		case !own && pod.Versions[0].Tolerations[given].TolerationSeconds == nil:
			return "admission gave it a toleration of " + key + " that never ends"
		}
	}
	return ""
}

// daemonSetTolerationsFault says what is wrong with the tolerations that a DaemonSet gave its pod.
func daemonSetTolerationsFault(pod Pod) string {
	for _, key := range failureKeys {
		found := false
		for _, toleration := range pod.Versions[0].Tolerations {
			if !sameMatch(toleration, failureToleration(key, nil)) {
				continue
			}
			if toleration.TolerationSeconds != nil {
				return "it tolerates " + key + " for " + secondsOf(toleration) + "s, which its DaemonSet should have made infinite"
			}
			found = true
		}
		if !found {
			return "its DaemonSet gave it no infinite toleration of " + key
		}
	}
	return ""
}
