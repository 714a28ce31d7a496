package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// maxWorkloadLanes is how many of a workload's pods get a lane each. The rest share one.
const maxWorkloadLanes = 3

func (t *timeline) addPods(s Result) {
	outcomes := map[string]Pod{}
	for _, p := range s.Pods {
		outcomes[p.Name] = p
	}
	wrong := map[string]bool{}
	for _, f := range s.Findings {
		if aboutEviction(f) && f.Requirement != oracle.DisruptionCondition {
			for _, pod := range f.Pods() {
				wrong[pod] = true
			}
		}
	}
	templates := map[string][]corev1.Toleration{}
	for _, workload := range s.History.Workloads {
		templates[workload.Name] = workload.Tolerations
	}
	seen, shared := map[string]int{}, map[string]*lane{}
	for _, pod := range s.History.Pods {
		if len(pod.Versions) == 0 {
			continue
		}
		if pod.Workload != "" {
			pod.Requested = templates[pod.Workload]
		}
		seen[pod.Workload]++
		if pod.Workload == "" || seen[pod.Workload] <= maxWorkloadLanes {
			t.addPod(pod, outcomes[pod.Label], wrong[pod.Label])
			continue
		}
		if shared[pod.Workload] == nil {
			shared[pod.Workload] = t.addLane("more of " + pod.Workload)
		}
		l := shared[pod.Workload]
		t.addMark(l, "created", pod.Versions[0].At.To, pod.Label+" created")
		l.Outcome, l.Wrong = count(len(l.Marks), "more pod"), l.Wrong || wrong[pod.Label]
	}
}

func (t *timeline) addPod(pod judge.Pod, outcome Pod, wrong bool) {
	l := t.addLane("pod " + pod.Label)
	l.Wrong, l.Outcome = wrong, "kept"
	for _, w := range outcome.Windows {
		to := t.end
		if w.To != nil {
			to = *w.To
		}
		if w.From <= t.end {
			t.addBar(l, "window", w.From, to, "the rule allows an eviction from "+w.String())
		}
	}
	born, died := judge.InSeconds(pod.Versions[0].At.To), t.end
	t.addCaption(l, born, describeTolerations(pod))
	for i, v := range pod.Versions {
		if v.Deleting || v.Gone {
			died = judge.InSeconds(v.At.To)
			if outcome.EvictedAt != nil {
				died = *outcome.EvictedAt
			}
			what := "evicted"
			if v.ByStep || v.ByCluster && outcome.EvictedAt == nil {
				what = "deleted"
			}
			l.Outcome = what + " at " + died.String()
			l.Marks = append(l.Marks, mark{what, t.x(died), l.Outcome})
			break
		}
		if i == 0 {
			continue
		}
		before := pod.Versions[i-1]
		if pod.Workload != "" && !t.severalNodes {
			before.Node = v.Node // Where the scheduler had no choice, the binding is no news.
		}
		if finished(v) {
			l.Outcome = string(v.Phase) + ", kept"
		}
		if edit := describeEdit(before, v); edit != "" {
			t.addMark(l, "edit", v.At.To, edit)
			t.addCaption(l, judge.InSeconds(v.At.To), edit)
		}
	}
	t.addBar(l, "life", born, died, outcome.Why)
}

// describeTolerations leaves out what admission added, which nearly every pod has.
func describeTolerations(pod judge.Pod) string {
	var parts []string
	for _, toleration := range pod.Requested {
		parts = append(parts, describeToleration(toleration))
	}
	text := cmp.Or(strings.Join(parts, ", "), "default tolerations")
	if pod.Versions[0].Node == "" && pod.Workload == "" {
		return "unbound; " + text
	}
	return text
}

func describeEdit(before, after judge.PodVersion) string {
	var parts []string
	if before.Node != after.Node {
		parts = append(parts, "→ bound to "+after.Node)
	}
	for _, toleration := range after.Tolerations {
		if !slices.ContainsFunc(before.Tolerations, func(old corev1.Toleration) bool {
			return old.MatchToleration(&toleration) && describeToleration(old) == describeToleration(toleration)
		}) {
			parts = append(parts, "→ "+describeToleration(toleration))
		}
	}
	if before.Phase != after.Phase && finished(after) {
		parts = append(parts, strings.TrimSpace("→ "+string(after.Phase)+" "+after.Reason))
	}
	return strings.Join(parts, ", ")
}

func finished(v judge.PodVersion) bool {
	return v.Phase == corev1.PodSucceeded || v.Phase == corev1.PodFailed
}

func describeToleration(t corev1.Toleration) string {
	text := cmp.Or(shortKey(t.Key), "*")
	if t.Value != "" {
		text += "=" + t.Value
	}
	if t.Effect != "" && t.Effect != corev1.TaintEffectNoExecute {
		text += ":" + string(t.Effect)
	}
	if t.TolerationSeconds == nil {
		return text + " forever"
	}
	return fmt.Sprintf("%s %ds", text, *t.TolerationSeconds)
}

func shortKey(key string) string { return strings.TrimPrefix(key, "node.kubernetes.io/") }
