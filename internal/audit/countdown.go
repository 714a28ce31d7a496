package audit

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// taint is a NoExecute taint. added is zero if it has no timeAdded.
type taint struct {
	key, value string
	added      time.Time
}

func (t taint) String() string {
	return (&corev1.Taint{Key: t.key, Value: t.value, Effect: corev1.TaintEffectNoExecute}).ToString()
}

// boundPod is all that is kept of a pod. bound is zero for a manifest that has not been applied.
type boundPod struct {
	node        string
	bound       time.Time
	tolerations *[]corev1.Toleration
}

// century keeps the offsets of absurd timestamps within what the oracle can add up.
const century = 100 * 365 * 24 * time.Hour

// countdown finds the taint that evicts the pod first, if any does.
func (p boundPod) countdown(taints []taint, now time.Time) (Countdown, bool) {
	if len(taints) == 0 {
		return Countdown{}, false
	}
	tolerations, age := *p.tolerations, time.Duration(0)
	if !p.bound.IsZero() {
		tolerations, age = withoutAdmission(tolerations), min(max(now.Sub(p.bound), 0), century)
	}
	start := now.Add(-age)

	var cause taint
	due := oracle.Interval{From: oracle.Never, To: oracle.Never}
	for _, t := range taints {
		if window, counting := t.window(tolerations, start, age); counting {
			if window.To < due.To || due.From == oracle.Never {
				cause, due.To = t, window.To
			}
			due.From = min(due.From, window.From)
		}
	}
	if due.From == oracle.Never {
		return Countdown{}, false
	}
	c := Countdown{Node: p.node, Taint: cause.String(), Earliest: start.Add(due.From), Latest: start.Add(due.To)}
	c.Overdue = c.Latest.Before(now)
	c.Fix = fmt.Sprintf("to keep it, remove the taint, or tolerate %s with no tolerationSeconds", cause.key)
	return c, true
}

// window is when the taint evicts a pod that was bound at start, age ago, as an offset from start.
func (t taint) window(tolerations []corev1.Toleration, start time.Time, age time.Duration) (oracle.Interval, bool) {
	step := scenario.Taint{Key: t.key, Value: t.value, Effect: corev1.TaintEffectNoExecute}
	if !t.added.IsZero() {
		step.TimeAdded = new(min(max(t.added.Sub(start), -century), century))
		return plan(tolerations, step, min(max(*step.TimeAdded, 0), age))
	}
	// Nothing says when it came: it may be as old as the pod, or new.
	earliest, counting := plan(tolerations, step, 0)
	if !counting {
		return oracle.Interval{}, false
	}
	latest, counting := plan(tolerations, step, age)
	if !counting {
		latest.To = oracle.Never
	}
	return oracle.Interval{From: earliest.From, To: latest.To}, true
}

// plan asks the oracle about one pod and one taint that appears a while after it.
func plan(tolerations []corev1.Toleration, t scenario.Taint, appears time.Duration) (oracle.Interval, bool) {
	windows := oracle.Plan(scenario.Scenario{
		Steps: []scenario.Step{
			{Action: scenario.CreatePod{Name: "pod", Node: scenario.DefaultNode, Tolerations: tolerations}},
			{At: appears, Action: scenario.AddTaint{Node: scenario.DefaultNode, Taint: t}},
		},
		Until: appears + time.Second,
	}, 0).Pods[0].Windows
	if len(windows) == 0 {
		return oracle.Interval{}, false
	}
	return oracle.Interval{From: windows[0].From, To: windows[len(windows)-1].To}, true
}

// withoutAdmission keeps the oracle from giving default tolerations to a pod
// that its own cluster has admitted without them. Admission passes over a pod
// with a toleration that has no key, and no taint can have this one's value.
func withoutAdmission(tolerations []corev1.Toleration) []corev1.Toleration {
	return append(slices.Clip(tolerations), corev1.Toleration{Operator: corev1.TolerationOpEqual, Value: "(none)"})
}
