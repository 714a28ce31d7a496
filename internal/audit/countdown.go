package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/report"
)

// Countdown is a pod that the rule evicts between Earliest and Latest.
type Countdown struct {
	Pod  manifest.Ref `json:"pod"`
	Node string       `json:"node"`
	// Device is set if the taint is a device's. A pod can have such a countdown beside its node's.
	Device   string    `json:"device,omitempty"`
	Taint    string    `json:"taint"`
	Earliest time.Time `json:"earliest"`
	Latest   time.Time `json:"latest"`
	Overdue  bool      `json:"overdue"`
	// KeptByRule marks a pod that only Kubernetes evicts; the times above are then Kubernetes'.
	KeptByRule bool `json:"keptByRule,omitempty"`
	// Kubernetes has a Why if it departs from the rule, or is late.
	Kubernetes Fate   `json:"kubernetes"`
	Fix        string `json:"fix"`
	// Commands each carry out one of the ways that Fix names: to keep the pod, or if Kubernetes is late to be rid of it.
	Commands []string `json:"commands,omitempty"`

	// late is the warning for a pod that Kubernetes should have evicted by now.
	late *Finding
}

// patience is how long past its time something must be before it counts as stuck.
const patience = time.Minute

func (s *survey) countdown(p *pod, node *manifest.Object) (Countdown, bool) {
	if node == nil || !p.placed() || !slices.ContainsFunc(node.Node.Taints, isNoExecute) {
		return Countdown{}, false
	}
	st, taints := s.stayOf(p), node.Node.Taints
	due, cause := st.byRule(taints)
	actual := st.byKubernetes(taints)
	c := Countdown{Pod: p.ref(), Node: node.Name, Kubernetes: fateAt(actual, s.now)}
	switch {
	case due == stock.Unarmed && actual == stock.Unarmed:
		return Countdown{}, false
	case p.static:
		c.Kubernetes.Why = onlyMirror
	case actual.To < -patience:
		c.Kubernetes.Why = "it is late, so its controller is off or behind, a delete was refused, or its timer began later than the objects show, as after a restart"
	case actual != due:
		c.Kubernetes.Why = st.departure(taints)
	}
	if due == stock.Unarmed {
		c.KeptByRule, due, cause = true, actual, shortest(st.tolerations, taints)
	}
	c.Taint, c.Earliest, c.Latest, c.Overdue = cause.ToString(), s.now.Add(due.From), s.now.Add(due.To), due.To < 0
	if c.Fix, c.Commands = waysToKeep(c.Pod, node.Name, st.tolerations, taints); actual.To < -patience && !p.static {
		c.setLate(s.overdue(p, node, -actual.To, c.Taint, "taint-eviction-controller"))
	}
	return c, true
}

func (c *Countdown) setLate(f Finding) { c.late, c.Fix, c.Commands = &f, f.Fix, f.Commands }

const onlyMirror = "it is a static pod: only its mirror in the API is deleted, and the kubelet keeps it running"

func isNoExecute(taint corev1.Taint) bool { return taint.Effect == corev1.TaintEffectNoExecute }

// waysToKeep deals with every taint that limits the pod at once, since
// Kubernetes' timer runs on while any one does. It edits the toleration that
// Kubernetes reads: one added after that would be ignored.
func waysToKeep(pod manifest.Ref, node string, tolerations []corev1.Toleration, taints []corev1.Taint) (fix string, commands []string) {
	var removals, edits []string
	failed, untolerated := false, false
	for _, taint := range taints {
		if !isNoExecute(taint) {
			continue
		}
		i := stock.FirstMatch(tolerations, taint)
		if i >= 0 && tolerations[i].TolerationSeconds == nil {
			continue
		}
		failed, untolerated = failed || isFailureKey(taint.Key), untolerated || i < 0
		removals = append(removals, taint.Key+":NoExecute-")
		if edit := fmt.Sprintf(`{"op":"remove","path":"/spec/tolerations/%d/tolerationSeconds"}`, i); !slices.Contains(edits, edit) {
			edits = append(edits, edit)
		}
	}
	lift := kubectl(append([]string{"taint", "node", node}, removals...)...)
	patch := kubectlPod("patch", pod, "--type=json", "-p", "["+strings.Join(edits, ",")+"]")
	switch {
	case untolerated && failed:
		return "it does not tolerate its node's failure, so only a node that is Ready again before it goes can keep it", nil
	case untolerated:
		return "to keep it, remove the taint before it goes, which keeps the node's other pods too", []string{lift}
	case failed:
		return "to keep it, bring the node back, or take the seconds off the toleration that it has, and it is never replaced while the node is down; " +
			"a removed failure taint comes back, and an added toleration is ignored", []string{patch}
	}
	return "to keep it, remove the taint, which keeps the node's other pods too, or take the seconds off the toleration that it has, and it never leaves for that taint; " +
		"an added toleration is ignored", []string{lift, patch}
}

func kubectl(words ...string) string { return "kubectl " + report.ShellQuote(words) }

func kubectlPod(verb string, pod manifest.Ref, words ...string) string {
	return kubectl(append([]string{verb, "pod", pod.Name, "-n", cmp.Or(pod.Namespace, "default")}, words...)...)
}
