package onkind

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/kind"
)

// founding has a scenario for each of the reports that the project began with.
var founding = []string{"toleration-shortened", "remaining-taint-tolerated-forever", "restart-keeps-deadline", "shutdown-loop", "daemonset-survives-not-ready"}

// shortSet is what a guest has the time for.
func shortSet(subject string) []string {
	names := append(slices.Clone(founding), "not-ready-then-silent", "shutdown-cancelled", "testdata/other-steps.yaml")
	if subject == launch.Reference { // Kubernetes' evictor is inside the cluster, out of the proxy's reach.
		names = append(names, "untainted-behind-a-held-watch", "delayed-delete-spares-successor")
	}
	return names
}

func TestTheShortSetHasEveryStepThatKindCanPlay(t *testing.T) {
	scenarios, err := catalog.Load(shortSet(launch.Reference), nil, nil)
	must(t, err)
	played := map[reflect.Type]bool{}
	for _, s := range scenarios {
		for _, step := range s.Steps {
			played[reflect.TypeOf(step.Action)] = true
		}
	}
	for _, action := range scenario.Actions() {
		// Its other reasons depend on the cluster or the subject.
		reason := new(kind.Target).Unsupported(action)
		never := strings.HasPrefix(reason, "a real kubelet") || strings.HasPrefix(reason, "node lifecycle") || reason == target.Unlisted(action)
		if played[reflect.TypeOf(action)] == never {
			t.Errorf("%T: kind can play it: %t; the short set has it: %t", action, !never, never)
		}
	}
}
