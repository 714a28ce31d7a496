package judge

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// This file is the requirement rule-status. The API says that a DeviceTaintRule's condition EvictionInProgress is
// "True if there are currently pods which need to be evicted, False otherwise". It leaves open whether a pod
// under a countdown needs that yet, so for one of those both answers are right.

// statusAllowance is how long the condition may be wrong: Kubernetes writes it at most that often.
const statusAllowance = 10 * time.Second

func (j *judgement) checkRuleStatus() {
	var findings []Finding
	for _, rule := range j.history.TaintRules {
		if rule.outlasts(j.timing) {
			j.exercised |= setOf(RuleStatus)
		}
		if fault := j.statusFault(rule); fault != "" {
			f := finding(RuleStatus, "", "rule "+rule.Name+": "+fault)
			f.Waived = j.inForce.has(setOf(RuleStatus))
			findings = append(findings, f)
		}
	}
	j.reportOnce(findings)
}

// unaccountable is when nothing is asked of the status: the rule is absent or has just been written, or the subject is held up.
func (r TaintRule) unaccountable(t timing) spans {
	free, absentSince := slices.Concat(t.downtime(0), t.link.waiting), longAgo
	for _, v := range r.Versions {
		free, absentSince = append(free, Interval{min(absentSince, v.At.From), v.At.To}), Never
		if v.Deleted {
			absentSince = v.At.From
		}
	}
	return append(free, Interval{absentSince, Never})
}

// statusOverdue is the first time at which the last of those spans has been over for too long.
func statusOverdue(right spans, t timing) time.Duration {
	right = merged(right)
	for i := range right {
		right[i].To = after(right[i].To, statusAllowance+t.slack)
	}
	return merged(right).endFrom(longAgo)
}

// outlasts reports whether a status that stayed wrong would have been caught.
func (r TaintRule) outlasts(t timing) bool { return statusOverdue(r.unaccountable(t), t) < t.end }

func (j *judgement) statusFault(rule TaintRule) string {
	t := j.timing
	facing, due := j.pendingFor(rule.Name)
	right := rule.unaccountable(t)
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
	overdue := statusOverdue(slices.Clone(right), t)
	if overdue >= t.end {
		return ""
	}
	var said metav1.ConditionStatus
	until := t.end
	for _, report := range rule.Reports {
		if report.At.To <= overdue {
			said = report.InProgress
		} else {
			until = min(until, report.At.From)
		}
	}
	// The story ends where the status, or the truth, next changes.
	for _, span := range right {
		if span.From > overdue {
			until = min(until, span.From)
		}
	}
	since := clock(overdue - statusAllowance - t.slack)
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
				if g := v.graces[k]; !g.forever || g.withEffect != nil && !g.withEffect.forever {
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
