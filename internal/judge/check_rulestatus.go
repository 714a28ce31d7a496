package judge

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// rule-status: a DeviceTaintRule's condition EvictionInProgress is, as the API says, "True if there are currently pods
// which need to be evicted, False otherwise". The API leaves open whether a pod under a countdown needs that yet,
// so for one of those both answers are right.
//
// It applies to every rule, whose status may lag by statusAllowance. The waiver allows any status.
var ruleStatus = check{
	requirement: oracle.RuleStatus,
	examines: func(j *judgement) (findings []Finding, tested bool) {
		for _, rule := range j.history.TaintRules {
			if fault := j.statusFault(rule); fault != "" {
				f := finding(oracle.RuleStatus, "", "rule "+rule.Name+": "+fault)
				f.Waived = j.inForce.has(setOf(oracle.RuleStatus))
				findings = append(findings, f)
			}
		}
		return findings, j.ruleOutlastsExcuses()
	},
	foreseen: (*judgement).ruleOutlastsExcuses,
}

// statusAllowance is how long the condition may be wrong: Kubernetes writes it at most that often.
const statusAllowance = 10 * time.Second

// ruleDuty is a true status for one rule.
type ruleDuty struct {
	duty
	TaintRule
}

func (j *judgement) statusOf(rule TaintRule) ruleDuty {
	return ruleDuty{duty{&j.timing, statusAllowance + j.timing.slack}, rule}
}

// whileUnsettled is when the rule was absent or was being written.
func (r ruleDuty) whileUnsettled() (free spans) {
	absentSince := longAgo
	for _, v := range r.Versions {
		free, absentSince = append(free, Interval{min(absentSince, v.At.From), v.At.To}), Never
		if v.Deleted {
			absentSince = v.At.From
		}
	}
	return append(free, Interval{absentSince, Never})
}

// ruleOutlastsExcuses reports whether a status that stayed wrong would have been caught.
func (j *judgement) ruleOutlastsExcuses() bool {
	return slices.ContainsFunc(j.history.TaintRules, func(r TaintRule) bool { return overdue(j.statusOf(r), nil) < j.timing.end })
}

// statusFault tells of the first time that the status was wrong for too long, or returns "".
func (j *judgement) statusFault(rule TaintRule) string {
	facing, due := j.pendingFor(rule.Name)
	var right spans
	for i, report := range rule.Reports {
		shown := Interval{report.At.From, Never}
		if i+1 < len(rule.Reports) {
			shown.To = rule.Reports[i+1].At.To
		}
		switch report.InProgress {
		case metav1.ConditionTrue:
			right = append(right, facing.within(shown)...)
		case metav1.ConditionFalse:
			right = append(right, due.gaps(shown)...)
		}
	}
	owed := j.statusOf(rule)
	late := overdue(owed, right.lasting(owed.leeway))
	if late >= j.timing.end {
		return ""
	}
	// The story ends where the status, or the truth, next changes.
	var said metav1.ConditionStatus
	until := j.timing.end
	for _, report := range rule.Reports {
		if report.At.To <= late {
			said = report.InProgress
		} else {
			until = min(until, report.At.From)
		}
	}
	for _, span := range append(right, excused(owed, mayBeLate)...) {
		if span.From > late {
			until = min(until, span.From)
		}
	}
	since := clock(late - owed.leeway)
	switch said {
	case metav1.ConditionTrue:
		return fmt.Sprintf("EvictionInProgress was still True at %s, though it had had no pod to evict since %s", clock(until), since)
	case metav1.ConditionFalse:
		return fmt.Sprintf("EvictionInProgress was still False at %s, though a pod had been due since %s", clock(until), since)
	}
	return fmt.Sprintf("EvictionInProgress was neither True nor False from %s to %s", since, clock(until))
}

// pendingFor returns when some pod may have faced a deadline from the rule, and when one was surely past it.
func (j *judgement) pendingFor(rule string) (facing, due spans) {
	for _, p := range j.lives {
		there := Interval{longAgo, Never}
		if removal, removed := p.removal(); removed {
			there.To = removal.At.To
		}
		for i := range p.views {
			v := &p.views[i]
			for k, taint := range v.node.taints {
				if taint.grip == nil || taint.grip.rule != rule {
					continue
				}
				// A subject that overlooks a toleration has that held against it once, under empty-effect.
				if g := v.graces[k]; !g.Forever || restsOnEmptyEffect(&taint, g) {
					facing = append(facing, v.visible.intersect(there))
				}
				if !v.finished() && !v.node.deleted {
					due = append(due, v.held.intersect(Interval{v.deadlineFrom(k, j.timing).To, p.stayedUntil()}))
				}
			}
		}
	}
	return merged(facing), merged(due)
}
