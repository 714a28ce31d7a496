package report

import (
	"fmt"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// addLinkFaults gives a lane to the subject's watches of each resource, and one to its writes.
func (t *timeline) addLinkFaults(h *judge.History) {
	for _, of := range (scenario.WatchFault{}).Resources() {
		var phases []phase
		for _, f := range h.WatchFaults {
			if f.Of == of && f.At.From <= h.End && (f.Resumed == nil || *f.Resumed >= 0) {
				phases = append(phases, watchPhases(f)...)
			}
		}
		t.addPhases("watch of "+string(of), "trouble", phases)
	}
	var own, foreign []phase
	for _, f := range h.WriteFaults {
		from, to := judge.InSeconds(f.At.From), phase{from: judge.InSeconds(f.At.To)}
		if f.Foreign {
			foreign = []phase{{from, "kept waiting"}, to}
			continue
		}
		met := 0
		for _, hit := range f.Hits {
			met += hit.Writes
		}
		own = append(own, phase{from, fmt.Sprintf("%s, met by %d", f.Kind, met)}, to)
	}
	t.addPhases("subject's writes", "trouble", own)
	t.addPhases("writes to other pods", "trouble", foreign)
}

func watchPhases(f judge.WatchFault) []phase {
	from, to := judge.InSeconds(f.At.From), judge.InSeconds(f.At.To)
	if f.Watches == 0 {
		return []phase{{from, "none was open"}, {from: to}}
	}
	var phases []phase
	if to > from {
		phases = append(phases, phase{from, "held"})
	}
	switch f.Then {
	case scenario.WatchResumes:
	case scenario.WatchCloses, scenario.WatchRefused:
		phases = append(phases, phase{to, "closed"})
	case scenario.WatchExpires:
		if phases = append(phases, phase{to, "expired"}); f.Pages > 0 {
			phases[len(phases)-1].text += ", paged"
		}
	}
	if f.Resumed != nil {
		phases = append(phases, phase{from: judge.InSeconds(*f.Resumed)})
	}
	return phases
}
