package judge

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func TestAForcedDeleteIsToldFromAKubelets(t *testing.T) {
	// then adds a delete without grace at that time.
	then := func(h *History, at float64) *PodVersion {
		pod := &h.Pods[0]
		last := pod.Versions[len(pod.Versions)-1]
		last.At, last.DeletionGrace, last.Gone = instant(seconds(at)), new(int64(0)), true
		pod.Versions = append(pod.Versions, last)
		return &pod.Versions[len(pod.Versions)-1]
	}
	silence := func(h *History) { h.Nodes[0].Health = []HealthChange{{At: instant(0), Health: scenario.Silent}} }
	const broken = string(oracle.GracefulDeletion)
	for name, c := range map[string]struct {
		edit func(*History, *PodVersion)
		want string
	}{
		"no grace":                      {func(_ *History, v *PodVersion) { *v.DeletionGrace = 0 }, broken},
		"too much grace":                {func(_ *History, v *PodVersion) { *v.DeletionGrace = 31 }, broken},
		"it had finished":               {func(_ *History, v *PodVersion) { *v.DeletionGrace, v.Phase = 0, corev1.PodFailed }, ""},
		"an older history":              {func(h *History, v *PodVersion) { h.Pods[0].GracePeriod, v.DeletionGrace = nil, nil }, ""},
		"a quick kubelet":               {func(h *History, _ *PodVersion) { then(h, 5.1) }, ""},
		"a slow kubelet":                {func(h *History, _ *PodVersion) { h.Pods[0].SlowToStop = true; then(h, 35) }, ""},
		"before a slow kubelet":         {func(h *History, _ *PodVersion) { h.Pods[0].SlowToStop = true; then(h, 34) }, broken},
		"a step freed the name":         {func(h *History, _ *PodVersion) { h.Pods[0].SlowToStop = true; then(h, 9).ByStep = true }, ""},
		"with no kubelet":               {func(h *History, _ *PodVersion) { silence(h); then(h, 50) }, broken},
		"marked Failed with no kubelet": {func(h *History, _ *PodVersion) { silence(h); then(h, 50).Phase = corev1.PodFailed }, broken},
		"a finalizer was removed":       {func(h *History, _ *PodVersion) { then(h, 6).LostFinalizers = []string{"example.com/a"} }, broken},
		"on a node out of service": {func(h *History, _ *PodVersion) {
			silence(h)
			h.Nodes[0].Versions[0].Taints = append(h.Nodes[0].Versions[0].Taints, Taint{Key: corev1.TaintNodeOutOfService, Effect: corev1.TaintEffectNoSchedule})
			then(h, 50)
		}, ""},
		"on a node that shuts down": {func(h *History, _ *PodVersion) {
			h.Nodes[0].Health, h.Pods[0].SlowToStop = []HealthChange{{At: instant(seconds(9)), Health: scenario.NotReady, Shutdown: true}}, true
			then(h, 9)
		}, ""},
		"on a node that has shut down": {func(h *History, _ *PodVersion) {
			h.Nodes[0].Health = []HealthChange{{At: instant(seconds(6)), Health: scenario.NotReady, Shutdown: true}, {At: instant(seconds(7)), Health: scenario.Silent}}
			then(h, 50)
		}, broken},
		"among strangers": {func(h *History, _ *PodVersion) { h.Conditions.Shared, h.Pods[0].SlowToStop = true, true; then(h, 9) },
			"inconclusive: something else changed the scenario's objects: web: evicted at 5s, and at 9s its grace period was cut from 30s to 0s while it was still stopping"},
	} {
		h := onPaper(t, web(), taint("5", "drain"))
		evicted := h.evict("web", instant(seconds(5)))
		h.Pods[0].GracePeriod, evicted.DeletionGrace = new(int64(30)), new(int64(30))
		c.edit(&h, evicted)
		if got := blamed(Judge(h, Waivers{})); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestABudgetsWaiverAllowsOnlyLateness(t *testing.T) {
	protected := "0 createPod: {name: web, disruptionBudget: true, tolerations: " + tolerate("drain=10") + "}"
	for at, want := range map[float64]oracle.Requirement{5: oracle.TolerationSeconds, 20: oracle.DisruptionBudget, 40: oracle.Cancellation} {
		h := onPaper(t, protected, taint("1", "drain"), untaint("30", "drain"))
		h.evict("web", instant(seconds(at)))
		result := Judge(h, mustWaive(t, oracle.ProfileCore))
		if blamed(result) != string(want) || result.Findings[0].Waived != want.Extended() {
			t.Errorf("evicted at %gs: got %+v, want %s", at, result.Findings, want)
		}
	}
}
