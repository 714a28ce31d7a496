package mutants

import (
	"time"

	"k8s.io/client-go/tools/cache"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// evictionMutants have the right deadline, and act on it wrongly.
var evictionMutants = []Mutant{
	{
		Name: "late-by-five-seconds", Blame: tooLate,
		fault: func(s *seams) { s.lag = 5 * time.Second },
	},
	{
		// https://github.com/kubernetes/kubernetes/issues/140639
		Name: "gives-up-after-five-tries", Blame: blame{oracle.Retry},
		fault: func(s *seams) { s.attempts = 5 },
	},
	{
		Name: "freezes-after-one-eviction", Blame: blame{oracle.Untolerated}, Also: blame{oracle.TolerationSeconds}, Ambiguous: true,
		fault: func(s *seams) { s.freezes = true },
	},
	{
		Name: "sets-no-disruption-condition", Blame: blame{oracle.DisruptionCondition},
		fault: func(s *seams) { s.skipCondition = true },
	},
	{
		// Its timer knows only a name, so it outlives the pod and hits the next of that name.
		Name: "deletes-by-name", Blame: blame{oracle.NoCollateral}, Also: tooSoon, Ambiguous: true,
		fault: func(s *seams) {
			sticks(func(r revision) bool { return r.event == podDeleted })(s)
			s.victims = func(c *controller, due *pod) []*pod { return []*pod{c.named[cache.MetaObjectToName(due)]} }
		},
	},
	{
		Name: "drains-the-whole-node", Blame: blame{oracle.TolerationSeconds, oracle.InfiniteToleration}, Also: tooSoon,
		fault: func(s *seams) {
			s.victims = func(c *controller, due *pod) []*pod {
				var neighbours []*pod
				for _, p := range c.pods {
					if p.Spec.NodeName == due.Spec.NodeName {
						neighbours = append(neighbours, p)
					}
				}
				return neighbours
			}
		},
	},
	{
		Name: "clears-taints-after-evicting", Blame: blame{oracle.NoCollateral}, Also: tooLate,
		fault: func(s *seams) { s.clearsTaints = true },
	},
}
