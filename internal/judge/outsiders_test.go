package judge

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// watched is the history of those steps as a watch of a shared cluster shows it: no steps, and no actors.
func watched(t *testing.T, steps ...string) History {
	t.Helper()
	h := onPaper(t, steps...)
	h.Steps, h.Conditions.Shared, h.Until, h.End = nil, true, seconds(300), seconds(300)
	for _, node := range h.Nodes {
		for i := range node.Versions {
			node.Versions[i].Actor = Actor{}
		}
	}
	for _, pod := range h.Pods {
		for i := range pod.Versions {
			pod.Versions[i].Actor = Actor{}
		}
	}
	return h
}

func (h *History) remove(label string, at float64, reason string) {
	v := h.evict(label, instant(seconds(at)))
	v.DisruptionTarget, v.DisruptionReason = reason != "", reason
}

func TestAHistoryNeedsNoScenario(t *testing.T) {
	const (
		evictor   = "DeletionByTaintManager"
		elsewhere = "0 createPod: {name: db, node: other}"
	)
	tainted := []string{web("drain=10"), elsewhere, taint("1", "drain")}
	for name, c := range map[string]struct {
		steps []string
		web   float64
		db    string
		want  string
	}{
		"an admin's taint":                  {tainted, 11, "stays", ""},
		"an admin's taint, and early":       {tainted, 5, "stays", "toleration-seconds"},
		"an admin's edit":                   {append(tainted, edit("5", "drain=20")), 21, "stays", ""},
		"an admin's edit, ignored":          {append(tainted, edit("5", "drain=20")), 11, "stays", "toleration-update"},
		"a rollout elsewhere":               {tainted, 11, "", ""},
		"a rollout elsewhere, and late":     {tainted, 201, "", "toleration-seconds"},
		"a drain elsewhere":                 {append(tainted, "2 taint: {node: other, key: node.kubernetes.io/unschedulable, effect: NoSchedule}"), 11, "EvictionByEvictionAPI", ""},
		"the evictor's own mark, elsewhere": {tainted, 11, evictor, "no-collateral"},
	} {
		t.Run(name, func(t *testing.T) {
			h := watched(t, c.steps...)
			if h.remove("web", c.web, evictor); c.db != "stays" {
				h.remove("db", 3, c.db)
			}
			result := Judge(h, Waivers{})
			if got := blamed(result); got != c.want {
				t.Errorf("blamed %q, want %q: %+v", got, c.want, result.Findings)
			}
			doubted := strings.Contains(result.Pods[1].Why, "something else removed it at 3s")
			if doubted != (c.db != "stays" && c.db != evictor) {
				t.Errorf("of db it says %q", result.Pods[1].Why)
			}
		})
	}
}

func TestADrainOrARolloutOfATaintedNodeIsNotTheSubjects(t *testing.T) {
	for name, c := range map[string]struct {
		tolerations []string
		want        string
	}{
		"within a wide window": {[]string{"drain=30", "drain=3000"}, ""},
		"where a waiver fits":  {[]string{"drain=9223372036854775807"}, ""},
		"when it is overdue":   {[]string{"drain=10"}, "toleration-seconds"},
	} {
		for _, reason := range []string{"", "EvictionByEvictionAPI"} {
			t.Run(name, func(t *testing.T) {
				h := watched(t, web(c.tolerations...), taint("1", "drain"))
				h.remove("web", 100, reason)
				wantBlamed(t, h, c.want)
			})
		}
	}
}

func TestAPodWhoseRequestWasNotSeenMayHaveItsOwnTolerations(t *testing.T) {
	h := watched(t, "0 createPod: {name: web, tolerations: [{operator: Exists}]}", taint("1", "drain"))
	h.Pods[0].Requested = nil
	wantBlamed(t, h, "")
	h.Pods[0].Versions[0].Tolerations = []corev1.Toleration{{Key: "drain", Operator: corev1.TolerationOpExists}}
	wantBlamed(t, h, "default-tolerations")
}
