package judge

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// toleration-order: an infinite toleration wins wherever it is listed. The one exception is a limit that names
// not-ready or unreachable and is followed only by a catch-all: there either may count, so that the pod can fail over.
//
// It applies if the first toleration that matches a taint is finite and a later one is infinite.
// The waiver lets the first match decide.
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

// firstAlone reads the first matching toleration as if there were no other.
func (g grace) firstAlone(taint *activeTaint) grace {
	return graceFor(taint.Taint, []corev1.Toleration{*g.First})
}
