package judge

import (
	"cmp"
	"fmt"
	"time"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// doubt says why the history cannot be trusted either way.
func (j *judgement) doubt() string {
	h := j.history
	if len(h.Doubts) > 0 {
		return h.Doubts[0]
	}
	for i, step := range h.Steps {
		if late := step.At.From - step.Planned; late > max(j.timing.slack, h.stretch().of(MinSlack)) {
			return fmt.Sprintf("step %d (%s) ran %s late", i+1, step.Kind, clock(late))
		}
	}
	return ""
}

// despiteStall returns the findings that a stall cannot explain. If
// those would give another verdict, it says why there can be none.
func (j *judgement) despiteStall(w Waivers) (findings []Finding, doubt string) {
	stretched := j.history
	stretched.Conditions.Slack = stretched.Conditions.StretchedSlack
	if len(j.findings) == 0 || stretched.Conditions.Slack <= j.timing.slack {
		return j.findings, ""
	}
	if left := examine(stretched, w).findings; len(left) > 0 && anyFailure(left) == anyFailure(j.findings) {
		return left, ""
	}
	return nil, fmt.Sprintf("a stall called for a slack of %s, which would explain what was seen", clock(stretched.Conditions.Slack))
}

// unproven says why a history in which nothing failed does not show that the subject is right.
func (j *judgement) unproven() string {
	h := j.history
	if story := cmp.Or(j.meddled, j.idleness()); story != "" {
		return story // Idleness fails unless untolerated is waived.
	}
	if len(h.Gaps) > 0 {
		return h.Gaps[0]
	}
	for _, p := range j.lives {
		if _, removed := p.removal(); !removed && h.played() && p.planned() && p.dueBy(h.Until) && p.allowance(strict).overdue >= h.End {
			return fmt.Sprintf("the run ended at %s, before %s had to be gone", clock(h.End), p.Label)
		}
	}
	for _, c := range checks {
		if c.unproven == nil {
			continue
		}
		if why := c.unproven(j); why != "" {
			return why
		}
	}
	if len(j.findings) > 0 {
		return ""
	}
	if why := h.heldUpStep(); why != "" {
		return why
	}
	if len(h.About) > 0 && h.crowdedOut() {
		return "a fault did not take effect: no write of the subject's met it, while another scenario's fault held the subject up"
	}
	if j.exercised == 0 {
		return "it tested no requirement"
	}
	meant := setOf(h.About...) &^ j.leftOpen()
	if !h.Conditions.DisruptionCondition {
		meant &^= setOf(oracle.DisruptionCondition)
	}
	if least := h.stretch().of(MinSlack); len(h.About) == 0 && h.played() && j.timing.slack > least {
		tighter := j.timing
		tighter.slack = least
		meant = (&judgement{history: h, timing: tighter, lives: livesOf(&j.history, tighter)}).testedByTimes()
	}
	if missed := (meant &^ j.exercised).list(); len(missed) > 0 {
		if why := h.faultInVain(); why != "" {
			return fmt.Sprintf("a fault did not take effect, so %s was not tested: %s", missed[0], why)
		}
		for _, p := range j.lives {
			if why := excuseEnding(p.duty(nil), mayStay, Never); why != "" && viewAt(p.views, Never).due() <= h.Until {
				return fmt.Sprintf("%s was not tested: %s could have gone or stayed, since %s", missed[0], p.Label, why)
			}
			if p.disowned {
				return fmt.Sprintf("%s was not tested: something else removed %s", missed[0], p.Label)
			}
		}
		return fmt.Sprintf("with a slack of %s, the margin was too thin to test %s", clock(j.timing.slack), missed[0])
	}
	return ""
}

// heldUpStep tells of a step that a stall kept back for longer than the scenario's author can be taken to have
// allowed for. The subject may then have been spared the very moment that the scenario is about.
func (h History) heldUpStep() string {
	allowed := h.stretch().of(MinSlack)
	for i, step := range h.Steps {
		if late := step.At.To - step.Planned; late > allowed && h.Conditions.StretchedSlack > SlackFor(allowed) {
			return fmt.Sprintf("a stall held step %d (%s) up for %s", i+1, step.Kind, clock(late))
		}
	}
	return ""
}

// planned reports whether the scenario's author could foresee the pod. A loop has a new one at any end.
func (p *life) planned() bool { return p.Workload == "" || p.Label == p.Workload }

// dueBy reports whether the pod's last state gives it a deadline no later than t.
func (p *life) dueBy(t time.Duration) bool {
	return viewAt(p.views, Never).due() <= t && !p.excused(mayStay, nil).overlaps(instant(Never))
}
