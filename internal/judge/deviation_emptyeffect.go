package judge

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// empty-effect: a claim's toleration that names no effect matches every effect, as a pod's does.
// The waiver lets a subject overlook such a toleration.
var emptyEffect = deviation{
	waiver:   setOf(oracle.EmptyEffect),
	applies:  graceTest(restsOnEmptyEffect).ever,
	misreads: overlookingEmptyEffect,
	story: graceTest(restsOnEmptyEffect).tell(func(taint *activeTaint, _ grace) string {
		return "its claim's toleration of " + taint.name() + " names no effect, and so matches them all"
	}),
}

// overlookingEmptyEffect can differ only from a grace without limit, since a limit needs an effect.
func overlookingEmptyEffect(taint *activeTaint, g grace) (grace, bool) {
	if taint.grip == nil || !g.Forever {
		return g, false
	}
	named := slices.DeleteFunc(slices.Clone(taint.grip.claim.Tolerations), func(t corev1.Toleration) bool { return t.Effect == "" })
	g.Grace = graceFor(taint.Taint, named).Grace
	return g, !g.Forever
}

func restsOnEmptyEffect(taint *activeTaint, g grace) bool {
	_, differs := overlookingEmptyEffect(taint, g)
	return differs
}
