package judge

import (
	"slices"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Judge gives the verdict on a history under the waivers in force.
func Judge(h History, w Waivers) Result {
	j := examine(h, w)
	result := Result{Verdict: Pass, Findings: j.findings, Exercised: j.exercised.list()}
	result.Pods = slices.Grow(result.Pods, len(j.lives))
	for _, p := range j.lives {
		result.Pods = append(result.Pods, p.outcome())
	}
	for _, workload := range h.Workloads {
		if loop, looped := loopOf(workload, h); looped {
			result.Loops = append(result.Loops, loop)
		}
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
	history History
	timing  timing
	lives   []*life
	inForce requirementSet

	findings  []Finding
	exercised requirementSet
	// strays are no-collateral's.
	strays []stray
	// meddled tells of a change that keeps a scenario from passing.
	meddled string
}

func prepare(h History, inForce requirementSet) *judgement {
	j := &judgement{history: h, timing: timingOf(h), inForce: inForce}
	j.lives = livesOf(&j.history, j.timing)
	return j
}

func examine(h History, w Waivers) *judgement {
	j := prepare(h, w.set)
	for _, p := range j.lives {
		j.disown(p)
	}
	j.exercised = j.testedByTimes()
	for _, c := range checks {
		if c.prepares != nil {
			c.prepares(j)
		}
	}
	j.checkTimes()
	for _, c := range checks {
		if c.examines == nil || slices.Contains(h.Unseen, c.requirement) {
			continue
		}
		findings, tested := c.examines(j)
		for _, f := range once(findings) {
			j.report(f)
		}
		if tested {
			j.exercised |= setOf(c.requirement)
		}
	}
	return j
}

// report adds a finding. A core requirement's waiver allows whatever is named after it.
func (j *judgement) report(f Finding) {
	f.Waived = f.Waived || (!f.Requirement.Extended() && j.inForce.has(setOf(f.Requirement)))
	j.findings = append(j.findings, f)
	j.exercised |= setOf(f.Requirements...)
}

// once lets the first pod or node tell a fault that several met.
func once(findings []Finding) (told []Finding) {
	for _, f := range findings {
		i := slices.IndexFunc(told, func(first Finding) bool {
			return slices.Equal(first.Requirements, f.Requirements) && first.Kind == f.Kind && first.Waived == f.Waived && (first.Pod == "") == (f.Pod == "")
		})
		// The faults of nodes are of too many sorts for one to stand for another.
		if i < 0 || (f.Pod == "" && f.Requirement == oracle.NodeFailure) {
			told = append(told, f)
		} else if f.Pod != "" {
			told[i].Likewise = append(told[i].Likewise, f.Pod)
		}
	}
	return told
}
