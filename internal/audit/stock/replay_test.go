package stock

import (
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/catalog"
)

// The times are those measured on Kubernetes 1.37, but for a failed node's, which add the default delay.
func TestPlayGivesWhatKubernetesDoes(t *testing.T) {
	const s = time.Second
	for _, c := range []struct {
		scenario, pod string
		want          Span
	}{
		{"toleration-shortened", "nginx", At(21 * s)},
		{"toleration-extended", "nginx", At(9 * s)},
		{"toleration-made-infinite", "web", Unarmed},
		{"second-taint-is-shorter", "web", At(21 * s)},
		{"shorter-taint-removed", "web", At(9 * s)},
		{"restart-keeps-deadline", "web", At(28 * s)},
		{"time-added-past", "web", At(19 * s)},
		{"infinite-toleration-listed-last", "last", At(7 * s)},
		{"huge-toleration-seconds", "web", At(s + 290448384)},
		{"delete-refused", "web", Unarmed},
		{"shutdown-daemonset", "agent", At(3 * s)},
		{"node-not-ready", "impatient", Span{9 * s, 14 * s}},
		{"node-unreachable", "impatient", Span{47 * s, 62 * s}},
		{"node-unreachable", "agent", Unarmed},
	} {
		scenarios, err := catalog.Load([]string{c.scenario}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := Play(scenarios[0])[c.pod]; got != c.want {
			t.Errorf("%s: %s goes at %v, want %v", c.scenario, c.pod, got, c.want)
		}
	}
}
