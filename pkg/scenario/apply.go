package scenario

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Apply returns a pod's tolerations after the edit: those that the step lists,
// then those of the current ones that it does not name.
func (a SetTolerations) Apply(current []corev1.Toleration) []corev1.Toleration {
	edited := slices.Clone(a.Tolerations)
	for _, kept := range current {
		if !slices.ContainsFunc(a.Tolerations, func(named corev1.Toleration) bool { return named.MatchToleration(&kept) }) {
			edited = append(edited, kept)
		}
	}
	return edited
}
