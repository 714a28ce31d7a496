package realtime

import (
	"slices"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Cause is what findings are grouped by: as much as a black box shows of why they happen.
type Cause struct {
	// Requirement is empty for a crash.
	Requirement oracle.Requirement `json:"requirement,omitempty"`
	Symptom     Symptom            `json:"symptom,omitempty"`
}

// Symptom tells apart faults under one requirement. A subject that ignores a
// shortened toleration need not be one that ignores a lengthened one.
type Symptom string

// The symptoms. A finding that is not about an eviction's time has none.
const (
	Early Symptom = "early"
	Late  Symptom = "late"
	Crash Symptom = "crash"
)

func (c Cause) String() string {
	if c.Requirement == "" || c.Symptom == "" {
		return string(c.Requirement) + string(c.Symptom)
	}
	return string(c.Requirement) + "-" + string(c.Symptom)
}

var untimed = []oracle.Requirement{
	oracle.DefaultTolerations, oracle.DaemonSetTolerations, oracle.NodeFailure, oracle.DisruptionCondition, oracle.ShutdownLoop,
}

func causeOf(result judge.Result, f judge.Finding) Cause {
	cause := Cause{Requirement: f.Requirement}
	i := slices.IndexFunc(result.Pods, func(pod judge.Outcome) bool { return pod.Pod == f.Pod })
	if i < 0 || slices.Contains(untimed, f.Requirement) {
		return cause
	}
	switch pod := result.Pods[i]; {
	case pod.Required && (pod.EvictedAt == nil || len(pod.Windows) > 0 && *pod.EvictedAt > pod.Windows[len(pod.Windows)-1].To):
		cause.Symptom = Late
	case pod.EvictedAt != nil:
		cause.Symptom = Early
	}
	return cause
}
