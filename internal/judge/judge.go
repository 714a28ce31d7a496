package judge

import (
	"fmt"
	"maps"
	"slices"
)

// Judge gives the verdict on a history under the waivers in force.
func Judge(h History, w Waivers) Result {
	j := examine(h, w)
	result := Result{Verdict: Pass, Findings: j.findings, Exercised: j.exercised.list(), Loops: j.loops}
	for _, p := range j.lives {
		result.Pods = append(result.Pods, p.outcome())
	}

	// The harness's own trouble voids even a failure; a thin margin voids only a record with none.
	if result.Reason = j.doubt(); result.Reason == "" {
		result.Findings, result.Reason = j.despiteStall(w)
	}
	failed := anyFailure(result.Findings)
	if result.Reason == "" && !failed {
		result.Reason = j.unproven()
	}
	switch {
	case result.Reason != "":
		result.Verdict, result.Findings, result.Exercised = Inconclusive, nil, nil
	case failed:
		result.Verdict = Fail
	case len(j.findings) > 0:
		result.Verdict = Waived
	}
	return result
}

func anyFailure(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return !f.Waived })
}

// judgement gathers what each requirement has to say about one history.
type judgement struct {
	history   History
	timing    timing
	lives     []*life
	findings  []Finding
	exercised requirementSet
	loops     []Loop
	inForce   requirementSet
	strays    []stray
	// foreign are changes that someone other than the subject made, or may have.
	foreign []Finding
}

func examine(h History, w Waivers) *judgement {
	j := &judgement{history: h, timing: timingOf(h), inForce: w.set}
	j.lives = livesOf(h, j.timing)
	j.exercised = exercisedBy(h, j.lives)
	j.strays = straysOf(h, j.timing, j.lives)
	j.checkPods()
	j.checkRemovals()
	j.checkCanary()
	j.checkStrays()
	j.checkNodes()
	j.checkFailovers()
	j.checkRuleStatus()
	j.checkWorkloads(w.Has(ShutdownLoop))
	return j
}

// report adds a finding. A core requirement's waiver allows whatever is named after it.
func (j *judgement) report(f Finding) {
	f.Waived = f.Waived || (!f.Requirement.Extended() && j.inForce.has(setOf(f.Requirement)))
	j.findings = append(j.findings, f)
	j.exercised |= setOf(f.Requirements...)
}

func (j *judgement) checkPods() {
	var findings []Finding
	for _, p := range j.lives {
		findings = append(findings, j.podFindings(p)...)
	}
	j.reportOnce(findings)
}

func (j *judgement) podFindings(p *life) []Finding {
	var findings []Finding
	timed, mistimed := p.timingFinding(j.inForce)
	if removal, _ := p.removal(); j.removedByAnother(p, timed) {
		j.foreign = append(j.foreign, finding(NoCollateral, p.Label, p.Label+" was deleted at "+clock(removal.At.To)))
		return nil
	}
	if mistimed && !j.followsFromAnother(p, timed) {
		findings = append(findings, timed)
	}

	if j.history.Conditions.DisruptionCondition {
		missing, checked := p.disruptionFinding()
		if checked {
			j.exercised |= setOf(DisruptionCondition)
		}
		// A pod that should not have gone at all needed no announcement.
		if unwarranted := timed.Kind == Early && !j.inForce.has(setOf(timed.Requirement)); missing != nil && !unwarranted {
			findings = append(findings, *missing)
		}
	}

	requirement, fault := DefaultTolerations, defaultTolerationsFault
	if p.daemonSet {
		requirement, fault = DaemonSetTolerations, daemonSetTolerationsFault
	}
	j.exercised |= setOf(requirement)
	if message := fault(p.Pod); message != "" {
		findings = append(findings, finding(requirement, p.Label, message))
	}
	return findings
}

// removedByAnother reports whether the pod went before the subject had to act, and not, or perhaps not, by its doing.
func (j *judgement) removedByAnother(p *life, timed Finding) bool {
	removal, removed := p.removal()
	if !removed || timed.Kind == Late || p.excused(mayBeRemoved|mayGoUnmarked, nil).overlaps(removal.At) {
		return false
	}
	// Among strangers, a bare delete that nothing called for bears no sign of an evictor.
	bare := j.timing.shared && j.history.Conditions.DisruptionCondition && !removal.DisruptionTarget
	return removal.ByCluster || (removal.Actor == Actor{} && bare && timed.Kind == Early && !timed.Requirement.Extended())
}

// idleness tells of a subject that was alive and let a canary stay, if it did.
func (j *judgement) idleness() string {
	i := slices.IndexFunc(j.history.Outages, func(o Outage) bool { return o.CanaryIgnored })
	if i < 0 {
		return ""
	}
	outage := j.history.Outages[i]
	return fmt.Sprintf("the subject was alive, but in %s it evicted no canary pod that did not tolerate its node's taint", clock(outage.Ready-outage.Started))
}

func (j *judgement) checkCanary() {
	if story := j.idleness(); story != "" {
		j.report(finding(Untolerated, "", story))
	}
}

func (j *judgement) checkStrays() {
	var findings []Finding
	for _, s := range j.strays {
		if s.ByCluster || (j.timing.shared && !s.BySubject) {
			j.foreign = append(j.foreign, s.finding())
		} else {
			findings = append(findings, s.finding())
		}
	}
	j.reportOnce(findings)
}

func (j *judgement) checkNodes() {
	zones := zonesOf(j.history, j.timing)
	for _, name := range slices.Sorted(maps.Keys(zones)) {
		fault, tested := zones[name].hasty(name, j.history)
		if tested {
			j.exercised |= setOf(NodeFailure)
		}
		if fault != "" {
			j.report(finding(NodeFailure, "", fault))
		}
	}
	for _, node := range j.history.Nodes {
		fault, tested := nodeFailureFault(node, zones[node.zone()], j.history, j.timing)
		if tested {
			j.exercised |= setOf(NodeFailure)
		}
		if fault == "" {
			continue
		}
		f := finding(NodeFailure, "", "node "+node.Name+": "+fault)
		if j.history.Conditions.Shared && len(node.Health) == 0 && !node.NullTimeAdded {
			j.foreign = append(j.foreign, f)
		} else {
			j.report(f)
		}
	}
}

func (j *judgement) checkWorkloads(loopWaived bool) {
	h := j.history
	for _, workload := range h.Workloads {
		if loop, looped := loopOf(workload, h); looped {
			j.loops = append(j.loops, loop)
		}
		if workload.DaemonSet && len(h.podsOf(workload)) == 0 {
			if fault := (comeback{patient: true}).fault(workload, h, j.timing); fault != "" {
				j.report(finding(DaemonSetTolerations, workload.Name, fault))
			}
			continue
		}
		if !h.facesFailure(workload) {
			continue
		}
		j.exercised |= setOf(ShutdownLoop)
		flag := func(kind Kind, fault string, waived bool) {
			if fault != "" {
				f := finding(ShutdownLoop, workload.Name, fault)
				f.Kind, f.Waived = kind, waived
				j.report(f)
			}
		}
		fed := feedingFault(workload, h, j.timing)
		flag(Fed, fed, loopWaived)
		if fault := (comeback{patient: true}).fault(workload, h, j.timing); fault != "" {
			flag(StayedDown, fault, false)
		} else {
			// Only the loop explains why a workload stays down while another node fits.
			flag(StayedDown, comeback{}.fault(workload, h, j.timing), loopWaived && fed != "")
		}
	}
}
