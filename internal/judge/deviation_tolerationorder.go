package judge

import (
	"fmt"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// toleration-order: an infinite toleration wins wherever it is listed, though a limit for a failed node
// may win over a catch-all after it. The waiver lets the first match decide.
var tolerationOrder = deviation{
	waiver:  setOf(oracle.TolerationOrder),
	applies: graceTest(finiteBeforeInfinite).ever,
	misreads: func(taint *activeTaint, g grace) (grace, bool) {
		if !finiteBeforeInfinite(taint, g) {
			return g, false
		}
		return g.firstAlone(taint), true
	},
	leftOpen: graceTest(func(_ *activeTaint, g grace) bool { return g.FailsOver }).ever,
	story: graceTest(finiteBeforeInfinite).tell(func(taint *activeTaint, g grace) string {
		return fmt.Sprintf("its infinite toleration of %s is listed after one of %ds", taint.name(), *g.First.TolerationSeconds)
	}),
}

func finiteBeforeInfinite(_ *activeTaint, g grace) bool {
	return g.Forever && g.First.TolerationSeconds != nil
}
