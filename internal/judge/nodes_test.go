package judge

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func TestNodeFailure(t *testing.T) {
	version := func(at float64, keys ...string) NodeVersion {
		v := NodeVersion{At: instant(seconds(at))}
		for _, key := range keys {
			v.Taints = append(v.Taints, Taint{Key: key, Effect: corev1.TaintEffectNoExecute, TimeAdded: new(seconds(at))})
		}
		return v
	}
	const notReady, unreachable = corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable
	undated := version(6, notReady)
	undated.Taints[0].TimeAdded = nil
	// The node turns NotReady at 5 s, silent at 20 s and Ready at 45 s.
	for name, c := range map[string]struct {
		versions []NodeVersion
		want     string
	}{
		"in time":           {[]NodeVersion{version(9, notReady), version(30, notReady, unreachable), version(31, unreachable), version(49)}, ""},
		"tainted late":      {[]NodeVersion{version(10, notReady), version(30, unreachable), version(46)}, "node-failure"},
		"never unreachable": {[]NodeVersion{version(6, notReady), version(46)}, "node-failure"},
		"both at once":      {[]NodeVersion{version(6, notReady), version(30, notReady, unreachable), version(46)}, "node-failure"},
		"lost on the way":   {[]NodeVersion{version(6, notReady), version(12), version(30, unreachable), version(46)}, "node-failure"},
		"never lifted":      {[]NodeVersion{version(6, notReady), version(30, unreachable)}, "node-failure"},
		"while Ready":       {[]NodeVersion{version(2, notReady), version(30, unreachable), version(46)}, "node-failure"},
		"without timeAdded": {[]NodeVersion{undated, version(30, unreachable), version(46)}, "node-failure"},
	} {
		h := History{
			Until: time.Minute, End: time.Minute,
			Conditions: Conditions{Slack: MinSlack, NotReadyAllowance: 3 * time.Second, SilentAllowance: 11 * time.Second},
			Nodes: []Node{{Name: "worker", Versions: c.versions, Health: []HealthChange{
				{At: instant(seconds(5)), Health: scenario.NotReady},
				{At: instant(seconds(20)), Health: scenario.Silent},
				{At: instant(seconds(45)), Health: scenario.Ready},
			}}},
		}
		if got := blamed(Judge(h, Waivers{})); got != c.want {
			t.Errorf("%s: blamed %q, want %q", name, got, c.want)
		}
	}
}

// replica is a pod of the Deployment "web", bound at one time and then running or turned away.
type replica struct {
	node            string
	bound, reported float64
	phase           corev1.PodPhase
}

func TestShutdownLoop(t *testing.T) {
	burned := func(at float64) replica { return replica{"worker", at, at, corev1.PodFailed} }
	running := func(node string, at float64) replica { return replica{node, at, at, corev1.PodRunning} }
	slow := func(bound, started float64) replica { return replica{"worker", bound, started, corev1.PodRunning} }
	unstarted := func(bound float64) replica { return replica{"worker", bound, bound, corev1.PodPending} }
	// The node "worker" shuts down at 10 s and boots at 30 s.
	for name, c := range map[string]struct {
		nodes        string
		replicas     []replica
		strict, core Verdict
	}{
		"back after the boot":                     {"[worker]", []replica{running("worker", 31)}, Pass, Pass},
		"burned within the slack":                 {"[worker]", []replica{burned(11), running("worker", 31)}, Pass, Pass},
		"burned after the slack":                  {"[worker]", []replica{burned(12), running("worker", 31)}, Fail, Waived},
		"late after the boot":                     {"[worker]", []replica{running("worker", 37)}, Fail, Fail},
		"never back":                              {"[worker]", []replica{burned(12)}, Fail, Fail},
		"the kubelet is slow":                     {"[worker]", []replica{burned(12), slow(29, 45)}, Fail, Waived},
		"only the kubelet is slow":                {"[worker]", []replica{slow(31, 45)}, Pass, Pass},
		"the kubelet never starts it":             {"[worker]", []replica{unstarted(31)}, Inconclusive, Inconclusive},
		"bound late and never started":            {"[worker]", []replica{unstarted(37)}, Fail, Fail},
		"parked while another fits":               {"[worker, spare]", []replica{slow(11, 31)}, Fail, Fail},
		"rejected again and again after the boot": {"[worker]", []replica{{"worker", 31, 34, corev1.PodFailed}, {"worker", 34, 37, corev1.PodFailed}, running("worker", 38)}, Fail, Fail},
		"never started, though a later one is":    {"[worker]", []replica{unstarted(31), running("worker", 45)}, Inconclusive, Inconclusive},
		"moves at once":                           {"[worker, spare]", []replica{running("spare", 12)}, Pass, Pass},
		"loops though another fits":               {"[worker, spare]", []replica{burned(15), burned(25), running("worker", 31)}, Fail, Waived},
		"waits idly while another fits":           {"[worker, spare]", []replica{running("worker", 31)}, Fail, Fail},
	} {
		h := onPaper(t, "0 createDeployment: {name: web, nodes: "+c.nodes+", tolerations: [{operator: Exists}]}", "10 shutdownNode: {}", "30 bootNode: {}")
		first := h.Pods[0]
		first.Requested = h.Workloads[0].Tolerations
		first.Versions[0].Phase = corev1.PodRunning
		h.Pods[0] = first
		for i, r := range c.replicas {
			pod := first
			pod.Label = scenario.PodLabel("web", i+2)
			pod.Name = pod.Label
			pod.Versions = []PodVersion{
				{At: instant(seconds(r.bound)), Node: r.node, Phase: corev1.PodPending, Tolerations: first.Requested},
				{At: instant(seconds(r.reported)), Node: r.node, Phase: r.phase, Tolerations: first.Requested},
			}
			h.Pods = append(h.Pods, pod)
		}
		strict, core := Judge(h, Waivers{}), Judge(h, mustWaive(t, oracle.ProfileCore))
		if strict.Verdict != c.strict || core.Verdict != c.core {
			t.Errorf("%s: got %s and %s, want %s and %s: %+v", name, strict.Verdict, core.Verdict, c.strict, c.core, strict.Findings)
		}
		if slices.ContainsFunc(strict.Findings, func(f Finding) bool { return f.Requirement != oracle.ShutdownLoop }) {
			t.Errorf("%s: blamed %s", name, blamed(strict))
		}
	}
}

func TestANodeIsInNoZoneWhileItIsDeleted(t *testing.T) {
	east := NodeVersion{At: instant(-seconds(1)), Zone: "east"}
	for want, then := range map[string]NodeVersion{"east": {Deleted: true}, ",east": {}, "east,west": {Zone: "west"}} {
		then.At = instant(seconds(10))
		node := Node{Versions: []NodeVersion{east, then}}
		if got := strings.Join(node.zoneNames(timing{slack: MinSlack}), ","); got != want {
			t.Errorf("got the zones %q, want %q", got, want)
		}
	}
}
