package stock

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
)

// FailureKeys are the keys of the taints that a failed node gets.
var FailureKeys = []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable}

// NoExecute is a taint with that key and no value, as Kubernetes' own are.
func NoExecute(key string) corev1.Taint {
	return corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute}
}

// Defaults are the seconds for which admission lets a pod stay on a failed node.
type Defaults struct {
	NotReady    int64 `json:"notReady"`
	Unreachable int64 `json:"unreachable"`
}

// UsualDefaults hold unless the API server's flags change them.
var UsualDefaults = Defaults{NotReady: 300, Unreachable: 300}

// For returns the default for one of [FailureKeys].
func (d Defaults) For(key string) int64 {
	if key == corev1.TaintNodeNotReady {
		return d.NotReady
	}
	return d.Unreachable
}

// Admit returns the tolerations of a pod that asks for these.
func (d Defaults) Admit(requested []corev1.Toleration) []corev1.Toleration {
	tolerations := slices.Clip(requested)
	for _, key := range FailureKeys {
		if !slices.ContainsFunc(requested, func(t corev1.Toleration) bool { return TurnsOffDefault(t, key) }) {
			tolerations = append(tolerations, FailureToleration(key, new(d.For(key))))
		}
	}
	return tolerations
}

// TurnsOffDefault is admission's test, which looks at key and effect alone.
func TurnsOffDefault(t corev1.Toleration, key string) bool {
	return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
}

// DefaultsIn finds what looks like admission's work in a pod's tolerations: a
// limit for each failure taint, side by side and in admission's order.
func DefaultsIn(tolerations []corev1.Toleration) (Defaults, bool) {
	for i := 1; i < len(tolerations); i++ {
		if first, second := tolerations[i-1], tolerations[i]; first.TolerationSeconds != nil && second.TolerationSeconds != nil &&
			first.Key == corev1.TaintNodeNotReady && second.Key == corev1.TaintNodeUnreachable && IsFailureToleration(first) && IsFailureToleration(second) {
			return Defaults{*first.TolerationSeconds, *second.TolerationSeconds}, true
		}
	}
	return Defaults{}, false
}

// ForDaemon returns the NoExecute tolerations that a DaemonSet's controller
// leaves its pods with, and the one that lets them onto a cordoned node.
func ForDaemon(requested []corev1.Toleration) []corev1.Toleration {
	tolerations := slices.Clone(requested)
	for i, t := range tolerations {
		if IsFailureToleration(t) {
			tolerations[i].TolerationSeconds = nil
		}
	}
	return append(tolerations, FailureToleration(corev1.TaintNodeNotReady, nil), FailureToleration(corev1.TaintNodeUnreachable, nil),
		corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
}

// IsFailureToleration reports whether t has the form that admission and the DaemonSet controller write.
func IsFailureToleration(t corev1.Toleration) bool {
	return slices.Contains(FailureKeys, t.Key) && t.MatchToleration(new(FailureToleration(t.Key, nil)))
}

// FailureToleration tolerates one of [FailureKeys] for so many seconds, or with nil for ever.
func FailureToleration(key string, seconds *int64) corev1.Toleration {
	return corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: seconds}
}

// Tolerates reports whether t matches the taint.
func Tolerates(t corev1.Toleration, taint corev1.Taint) bool {
	return t.ToleratesTaint(klog.Logger{}, &taint, true)
}

// FirstMatch is the index of the only toleration that Kubernetes reads for a taint, or -1.
func FirstMatch(tolerations []corev1.Toleration, taint corev1.Taint) int {
	return slices.IndexFunc(tolerations, func(t corev1.Toleration) bool { return Tolerates(t, taint) })
}

// Obstacle returns a taint for which the scheduler would pass a node over.
func Obstacle(tolerations []corev1.Toleration, taints []corev1.Taint) (corev1.Taint, bool) {
	for _, taint := range taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && FirstMatch(tolerations, taint) < 0 {
			return taint, true
		}
	}
	return corev1.Taint{}, false
}
