package judge

import (
	"fmt"

	"github.com/evictcheck/evictcheck/internal/rule"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// overflow: any int64 of seconds means what it says. Turned into nanoseconds, a large one
// wraps round. The waiver lets a pod with such a toleration go at any time, or never.
var overflow = deviation{
	waiver:  setOf(oracle.Overflow),
	applies: graceTest(overflows).ever,
	misreads: func(taint *activeTaint, g grace) (grace, bool) {
		return grace{wild: true}, !g.Forever && overflows(taint, g)
	},
	story: graceTest(overflows).tell(func(_ *activeTaint, g grace) string {
		seconds := g.Longest
		if seconds <= rule.MostSeconds {
			seconds = g.Shortest
		}
		return fmt.Sprintf("tolerationSeconds is %d, more than 64 bits of nanoseconds hold", seconds)
	}),
}

func overflows(_ *activeTaint, g grace) bool {
	return g.Longest > rule.MostSeconds || g.Shortest < -rule.MostSeconds
}
