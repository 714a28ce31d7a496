package judge

import (
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// disruption-budget: a PodDisruptionBudget does not hold back a taint eviction. The waiver is for a subject
// that uses the Eviction API: once due, a pod whose budget allows nothing may go at any time, or never.
var disruptionBudget = deviation{
	waiver:  setOf(oracle.DisruptionBudget),
	applies: func(p *life) bool { return p.Budget },
	holds: func(w *weighing) func(int) {
		return func(i int) {
			if w.Budget {
				w.held[i].putOff()
			}
		}
	},
	story: func(_ *life, v *view) string { return v.why() + ", whatever its PodDisruptionBudget allows" },
}
