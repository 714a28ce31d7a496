package judge

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

func failureTaints(taints []Taint) []Taint {
	return slices.DeleteFunc(slices.Clone(taints), func(t Taint) bool {
		return t.Effect != corev1.TaintEffectNoExecute || !slices.Contains(failureKeys[:], t.Key)
	})
}

func suitsHealth(taints []Taint, health scenario.Health) bool {
	failure := failureTaints(taints)
	if key := health.TaintKey(); key != "" {
		return len(failure) == 1 && failure[0].Key == key
	}
	return len(failure) == 0
}

// when returns the instants at which the node may have been in a version that passes the test.
func (n Node) when(test func(NodeVersion) bool) spans {
	var matching spans
	since, passes := longAgo, test(NodeVersion{})
	for _, version := range n.Versions {
		if passes {
			matching = append(matching, Interval{since, version.At.To})
		}
		since, passes = version.At.From, test(version)
	}
	if passes {
		matching = append(matching, Interval{since, Never})
	}
	return merged(matching)
}

func (n Node) shutdowns() spans { return n.when(func(v NodeVersion) bool { return v.ShuttingDown }) }

// healthEnds is when the ith health change gave way to the next.
func (n Node) healthEnds(i int) Interval {
	if i+1 < len(n.Health) {
		return n.Health[i+1].At
	}
	return instant(Never)
}

// nodeFailureFault says how a node's taints failed to follow its health, and whether that was put to the test.
func nodeFailureFault(node Node, z *zone, h History, t timing) (fault string, tested bool) {
	if node.NullTimeAdded {
		return "the API printed an unset timeAdded as null", true
	}
	if h.Conditions.NotReadyAllowance == 0 {
		return "", false // this target has no node lifecycle
	}
	var shown []Taint
	var meddling []Interval
	for _, version := range node.Versions {
		now := failureTaints(version.Taints)
		if version.ByStep && !slices.EqualFunc(shown, now, func(a, b Taint) bool { return a.Key == b.Key }) {
			meddling = append(meddling, version.At)
		}
		for _, taint := range now {
			if !taintSetOf(shown).has(taint) && !version.ByStep {
				if taint.TimeAdded == nil {
					return fmt.Sprintf("taint %s came at %s without timeAdded", taint.Key, clock(version.At.To)), true
				}
				if len(node.Health) == 0 || version.At.To < node.Health[0].At.From {
					return fmt.Sprintf("taint %s came at %s, while it was Ready", taint.Key, clock(version.At.To)), true
				}
			}
		}
		shown = now
	}
	if at, kept := h.taintedInBlackout(node, t); kept && len(meddling) == 0 {
		return "every node had failed, and at " + clock(at) + " it still had its NoExecute taint", true
	}
	for i, change := range node.Health {
		lasted := Interval{change.At.To, min(node.healthEnds(i).From, h.End)}
		if change.Shutdown {
			continue // a node that shuts down may or may not fall silent
		}
		allowance := h.Conditions.allowanceFor(change.Health) + t.slack
		disturbed := slices.Concat(meddling, h.possibleBlackouts())
		if change.Health != scenario.Ready {
			allowance, disturbed = allowance+z.turn(), append(disturbed, z.holds(change.At.From)...)
		} else if z != nil {
			allowance += z.backlog
		}
		suited := node.when(func(v NodeVersion) bool { return v.Deleted || suitsHealth(v.Taints, change.Health) })
		excuses := slices.Concat(suited, t.downtime(allowance), spans{{longAgo, change.At.To + allowance}})
		for _, at := range disturbed {
			excuses = append(excuses, Interval{at.From, after(at.To, allowance)})
		}
		if overdue := merged(excuses).endFrom(longAgo); overdue < lasted.To {
			return healthStory(change, overdue), true
		}
		tested = tested || (change.Health != scenario.Ready && suited.overlaps(lasted))
	}
	return "", tested
}

func (c Conditions) allowanceFor(health scenario.Health) time.Duration {
	if health == scenario.Silent {
		return c.SilentAllowance
	}
	return c.NotReadyAllowance
}

func healthStory(change HealthChange, overdue time.Duration) string {
	if change.Health == scenario.Ready {
		return fmt.Sprintf("it recovered at %s, and still had its NoExecute taint at %s", clock(change.At.To), clock(overdue))
	}
	return fmt.Sprintf("it turned %s at %s, and at %s %s was not its one NoExecute failure taint",
		change.Health, clock(change.At.To), clock(overdue), change.Health.TaintKey())
}
