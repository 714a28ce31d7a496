package judge

import "slices"

// This file keeps one fault to one finding.

// followsFromAnother reports whether a finding on a pod's timing is only the echo of another.
func (j *judgement) followsFromAnother(p *life, f Finding) bool {
	if f.Kind == Late && j.idleness() != "" {
		return true
	}
	// A subject that rewrote the taints or the tolerations has acted on what it wrote.
	return !j.inForce.has(setOf(NoCollateral)) && slices.ContainsFunc(j.strays, func(s stray) bool {
		return (s.pod == p.Label || (p.host != nil && s.node == p.host.Name)) && s.at.From <= min(p.stayedUntil(), p.allowance(strict).overdue)
	})
}

// reportOnce lets the first pod or node tell a fault that several met.
func (j *judgement) reportOnce(findings []Finding) {
	type fault struct {
		requirements  requirementSet
		kind          Kind
		waived, ofPod bool
	}
	var told []Finding
	index := map[fault]int{}
	for _, f := range findings {
		key := fault{setOf(f.Requirements...), f.Kind, f.Waived, f.Pod != ""}
		if i, known := index[key]; !known {
			index[key], told = len(told), append(told, f)
		} else if key.ofPod {
			told[i].Likewise = append(told[i].Likewise, f.Pod)
		}
	}
	for _, f := range told {
		j.report(f)
	}
}
