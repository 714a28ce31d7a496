package judge

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// toleration-order: an infinite toleration wins wherever it is listed. The waiver lets the first match decide.
var tolerationOrder = deviation{
	waiver:  setOf(oracle.TolerationOrder),
	applies: graceTest(finiteBeforeInfinite).ever,
	misreads: func(taint *activeTaint, g grace) (grace, bool) {
		if !finiteBeforeInfinite(taint, g) {
			return g, false
		}
		return graceFor(taint.Taint, []corev1.Toleration{*g.First}), true
	},
	story: graceTest(finiteBeforeInfinite).tell(func(taint *activeTaint, g grace) string {
		return fmt.Sprintf("its infinite toleration of %s is listed after one of %ds", taint.name(), *g.First.TolerationSeconds)
	}),
}

func finiteBeforeInfinite(_ *activeTaint, g grace) bool {
	return g.Forever && g.First.TolerationSeconds != nil
}
