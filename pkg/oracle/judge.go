package oracle

import (
	"fmt"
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
	// foreign are changes that, on a shared cluster, anyone may have made.
	foreign []Finding
}

func examine(h History, w Waivers) *judgement {
	j := &judgement{history: h, timing: timingOf(h)}
	j.lives = livesOf(h, j.timing)
	j.exercised = exercisedBy(h, j.lives)
	j.checkPods(w.set)
	j.checkCanary()
	j.checkStrayWrites()
	j.checkNodes()
	j.checkWorkloads(w.Has(ShutdownLoop))
	return j
}

func (j *judgement) report(f Finding) {
	j.findings = append(j.findings, f)
	j.exercised |= setOf(f.Requirements...)
}

func (j *judgement) checkPods(inForce requirementSet) {
	type cause struct {
		workload    string
		requirement Requirement
		waived      bool
	}
	var told []cause
	for _, p := range j.lives {
		for _, f := range j.podFindings(p, inForce) {
			// A loop repeats one fault in hundreds of pods; the first tells it.
			if c := (cause{p.Workload, f.Requirement, f.Waived}); p.Workload == "" || !slices.Contains(told, c) {
				told = append(told, c)
				j.report(f)
			}
		}
	}
}

func (j *judgement) podFindings(p *life, inForce requirementSet) []Finding {
	var findings []Finding
	timed, mistimed := p.timingFinding(inForce)
	if mistimed {
		findings = append(findings, timed)
	}

	if j.history.Conditions.DisruptionCondition {
		missing, checked := p.disruptionFinding()
		if checked {
			j.exercised |= setOf(DisruptionCondition)
		}
		if missing != nil {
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

func (j *judgement) checkCanary() {
	if i := slices.IndexFunc(j.history.Outages, func(o Outage) bool { return o.CanaryIgnored }); i >= 0 {
		outage := j.history.Outages[i]
		j.report(finding(Untolerated, "", fmt.Sprintf(
			"the subject was alive, but in %s it evicted no canary pod that did not tolerate its node's taint", clock(outage.Ready-outage.Started))))
	}
}

func (j *judgement) checkStrayWrites() {
	for _, f := range strayWrites(j.history, j.lives) {
		if j.history.Conditions.Shared {
			j.foreign = append(j.foreign, f)
		} else {
			j.report(f)
		}
	}
}

func (j *judgement) checkNodes() {
	for _, node := range j.history.Nodes {
		fault, tested := nodeFailureFault(node, j.history, j.timing)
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
