package oracle

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// strayWrites finds changes to a scenario's nodes, taints and pods that
// neither it nor Kubernetes made. A stamp on an undated taint is not one.
func strayWrites(h History, lives []*life) []Finding {
	var findings []Finding
	for _, node := range h.Nodes {
		if change := strayNodeWrite(node); change != "" {
			findings = append(findings, finding(NoCollateral, "", "node "+node.Name+": "+change+", and not by the scenario"))
		}
	}
	for _, pod := range lives {
		if change := strayPodWrite(pod); change != "" {
			findings = append(findings, finding(NoCollateral, pod.Label, change+", and not by the scenario"))
		}
	}
	return findings
}

func strayPodWrite(pod *life) string {
	for i := 1; i < len(pod.Versions) && !pod.Versions[i].leaving(); i++ {
		before, now := pod.Versions[i-1], pod.Versions[i]
		if !now.ByStep && !sameTolerations(before.Tolerations, now.Tolerations) {
			return editStory(before.Tolerations, now)
		}
		// A real kubelet may turn a new pod away for reasons of its own, but none stops a running one.
		if before.Phase == corev1.PodRunning && finished(now.Phase) && !pod.retired {
			return fmt.Sprintf("it was marked %s at %s", now.Phase, clock(now.At.To))
		}
	}
	return ""
}

func strayNodeWrite(node Node) string {
	var shown, dated []Taint
	for _, version := range node.Versions {
		if version.ByStep {
			dated = datedByScenario(shown, dated, version.Taints)
		} else if change := strayChange(shown, dated, version); change != "" {
			return fmt.Sprintf("%s at %s", change, clock(version.At.To))
		}
		shown = version.Taints
	}
	return ""
}

// datedByScenario picks the taints whose timeAdded a step gave, rather than passed on from the subject.
func datedByScenario(shown, dated, written []Taint) []Taint {
	var picked []Taint
	for _, taint := range written {
		before, _ := findTaint(shown, taint)
		_, wasDated := findTaint(dated, taint)
		if taint.TimeAdded != nil && (wasDated || !sameTime(before.TimeAdded, taint.TimeAdded)) {
			picked = append(picked, taint)
		}
	}
	return picked
}

func strayChange(shown, dated []Taint, version NodeVersion) string {
	if version.Deleted {
		return "it was deleted"
	}
	for _, before := range shown {
		now, present := findTaint(version.Taints, before)
		_, wasDated := findTaint(dated, before)
		switch {
		case managedByKubernetes(before):
		case !present:
			return "taint " + before.Key + " was removed"
		case now.Value != before.Value:
			return "the value of taint " + before.Key + " was changed"
		case wasDated && !sameTime(now.TimeAdded, before.TimeAdded):
			return "the timeAdded of taint " + before.Key + " was changed"
		}
	}
	for _, now := range version.Taints {
		if _, known := findTaint(shown, now); !known && !managedByKubernetes(now) {
			return "taint " + now.Key + " was added"
		}
	}
	return ""
}
