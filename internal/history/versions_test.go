package history

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/judge"
)

var drainToleration = []corev1.Toleration{{Key: "drain"}}

func pod(version string, edits ...func(*PodSeen)) PodSeen {
	seen := PodSeen{Pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "a", ResourceVersion: version},
		Spec:       corev1.PodSpec{NodeName: apiNode, Tolerations: []corev1.Toleration{{Key: reserved}}},
	}}
	for _, edit := range edits {
		edit(&seen)
	}
	return seen
}

func deleting(p *PodSeen) { p.DeletionTimestamp = &metav1.Time{} }
func gone(p *PodSeen)     { p.Gone = true }
func failed(p *PodSeen)   { p.Status.Phase = corev1.PodFailed }
func tolerant(p *PodSeen) { p.Spec.Tolerations = append(p.Spec.Tolerations, drainToleration...) }

func disruption(status corev1.ConditionStatus) func(*PodSeen) {
	return func(p *PodSeen) {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: status}}
	}
}

func disruptedFor(reason string) func(*PodSeen) {
	return func(p *PodSeen) {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: reason}}
	}
}

func TestADisruptionsReasonNamesItsMaker(t *testing.T) {
	for reason, want := range map[string][]judge.Actor{ // of the mark, an edit, the finish and the delete
		"PreemptionByScheduler":     {byCluster, unknown, byCluster, byCluster},
		"PreemptionByKubeScheduler": {byCluster, unknown, byCluster, byCluster},
		"DeletionByPodGC":           {byCluster, unknown, byCluster, byCluster},
		"TerminationByKubelet":      {byCluster, unknown, byCluster, unknown},
		"DeletionByTaintManager":    {unknown, unknown, unknown, unknown},
		"EvictionByEvictionAPI":     {unknown, unknown, unknown, unknown},
	} {
		t.Run(reason, func(t *testing.T) {
			marked := disruptedFor(reason)
			var got []judge.Actor
			for _, version := range Build(setting(), []Event{
				event(0, 100, unknown, pod("1")),
				event(200, 300, unknown, pod("2", marked)),
				event(400, 500, unknown, pod("3", marked, tolerant)),
				event(600, 700, unknown, pod("4", marked, tolerant, failed)),
				event(800, 900, unknown, pod("5", marked, tolerant, failed, deleting)),
			}).Pods[0].Versions[1:] {
				got = append(got, version.Actor)
			}
			check(t, got, want)
		})
	}
}

func TestWhoChangedAPodAndWhen(t *testing.T) {
	type versions = []judge.PodVersion
	for name, c := range map[string]struct {
		events []Event
		want   versions
	}{
		"a watch does not tell": {
			[]Event{event(900, 1100, unknown, pod("2", deleting))},
			versions{{At: at(900, 1100), Deleting: true}}},
		"a target may know": {
			[]Event{event(900, 1100, bySubject, pod("2", deleting)), event(1200, 1300, byCluster, pod("3", deleting, gone))},
			versions{{At: at(900, 1100), Actor: bySubject, Deleting: true}, {At: at(1200, 1300), Actor: byCluster, Deleting: true, Gone: true}}},
		"a request claims its own version, though its reply comes after the event": {
			[]Event{event(900, 1020, unknown, pod("2", tolerant)), event(1000, 1050, byStep, Wrote{"a", "2"}), event(900, 1100, unknown, pod("3"))},
			versions{{At: at(1000, 1020), Actor: byStep, Tolerations: drainToleration}, {At: at(1000, 1100)}}},
		"a request outweighs the target's word": {
			[]Event{event(1000, 1050, byStep, PodDeleted("a")), event(900, 1100, byCluster, pod("2", gone))},
			versions{{At: at(1000, 1050), Actor: byStep, Gone: true}}},
		"requests about another pod claim nothing": {
			[]Event{event(1000, 1050, byStep, Wrote{"b", "2"}), event(1000, 1050, byStep, PodDeleted("b")), event(1000, 1000, byStep, PodFinished("b")),
				event(900, 1100, unknown, pod("2", failed)), event(900, 1200, unknown, pod("3", gone))},
			versions{{At: at(900, 1100), Phase: corev1.PodFailed}, {At: at(900, 1200), Gone: true}}},
		"a finish is the scenario's, at the kubelet's time, and what follows is not": {
			[]Event{event(1000, 1000, byStep, PodFinished("a")), event(1400, 1500, unknown, pod("2", failed)), event(1600, 1700, unknown, pod("3", failed, tolerant))},
			versions{{At: at(1400, 1500), Actor: byStep, Phase: corev1.PodFailed}, {At: at(1600, 1700), Phase: corev1.PodFailed, Tolerations: drainToleration}}},
		"a finish does not hide an eviction": {
			[]Event{event(1000, 1000, byStep, PodFinished("a")), event(1400, 1500, unknown, pod("2", failed, deleting))},
			versions{{At: at(1400, 1500), Phase: corev1.PodFailed, Deleting: true}}},
		"a write that changes nothing of note is left out": {
			[]Event{event(900, 1100, bySubject, pod("2", disruption(corev1.ConditionFalse))), event(1200, 1300, unknown, pod("3", disruption(corev1.ConditionTrue)))},
			versions{{At: at(1200, 1300), DisruptionTarget: true}}},
	} {
		t.Run(name, func(t *testing.T) {
			want := append(versions{{At: at(0, 10)}}, c.want...)
			for i := range want {
				want[i].Node = "worker"
			}
			created := event(-200, 10, unknown, pod("1"))
			check(t, Build(setting(), append([]Event{created}, c.events...)).Pods[0].Versions, want)
		})
	}
}

func TestPodsAreToldApartByUID(t *testing.T) {
	made := func(uid types.UID, name, workload string) Event {
		return event(0, 0, unknown, pod("1", func(p *PodSeen) {
			p.UID, p.Name, p.Labels = uid, name, map[string]string{WorkloadLabel: workload}
		}))
	}
	all := []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	pods := Build(setting(), []Event{
		made("a", "web", ""), made("b", "api-x", "api"), made("c", "web", ""), made("d", "api-y", "api"),
		event(0, 0, byStep, Requested{"c", drainToleration}), event(0, 0, byStep, WorkloadCreated{Name: "api", Tolerations: all}),
	}).Pods
	for i := range pods {
		pods[i].Versions = nil
	}
	check(t, pods, []judge.Pod{
		{Label: "web", Name: "web", UID: "a"},
		{Label: "api", Name: "api-x", UID: "b", Workload: "api", Requested: all},
		{Label: "web#2", Name: "web", UID: "c", Requested: drainToleration},
		{Label: "api#2", Name: "api-y", UID: "d", Workload: "api", Requested: all},
	})
}

func node(version string, taints ...corev1.Taint) NodeSeen {
	return NodeSeen{Node: &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: apiNode, UID: "n", ResourceVersion: version},
		Spec:       corev1.NodeSpec{Taints: append(taints, corev1.Taint{Key: reserved})},
	}}
}

func TestWhoChangedANodeAndWhen(t *testing.T) {
	type versions = []judge.NodeVersion
	drain, shown := corev1.Taint{Key: "drain", Value: "now", Effect: "NoExecute"}, []judge.Taint{{Key: "drain", Value: "now", Effect: "NoExecute"}}
	stamped := corev1.Taint{Key: "drain", TimeAdded: &metav1.Time{Time: start.Add(5 * time.Second)}}
	removed, stranger, shuttingDown := NodeSeen{node("2").Node, true}, node("2", drain), node("2")
	stranger.Name = "another"
	shuttingDown.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Message: mark.ShutdownMessage}}
	for name, c := range map[string]struct {
		events []Event
		want   versions
	}{
		"heartbeats and other nodes leave no trace": {[]Event{event(0, 100, unknown, node("1")), event(0, 200, unknown, stranger)}, nil},
		"the scenario taints it, and the subject takes that back": {
			[]Event{event(1000, 1050, byStep, Wrote{"n", "2"}), event(900, 1100, unknown, node("2", drain)),
				event(900, 1200, unknown, node("3", drain)), event(2000, 2100, bySubject, node("4"))},
			versions{{At: at(1000, 1050), Actor: byStep, Taints: shown}, {At: at(2000, 2100), Actor: bySubject}}},
		"a taint that was lifted before the start": {[]Event{event(-900, -800, unknown, node("1", drain)), event(-700, -600, unknown, node("2"))}, nil},
		"a taint that was left from before the start": {
			[]Event{event(-900, -800, unknown, node("1", drain)), event(-700, -600, unknown, node("2", drain))}, versions{{Taints: shown}}},
		"a stamp is on the cluster's clock": {
			[]Event{event(900, 1100, unknown, node("2", stamped))},
			versions{{At: at(900, 1100), Taints: []judge.Taint{{Key: "drain", TimeAdded: new(3 * time.Second)}}}}},
		"a shutdown": {[]Event{event(900, 1100, byCluster, shuttingDown)}, versions{{At: at(900, 1100), Actor: byCluster, ShuttingDown: true}}},
		"the scenario deletes it": {
			[]Event{event(1000, 1050, byStep, NodeDeleted(removed.UID)), event(900, 1100, unknown, removed)},
			versions{{At: at(1000, 1050), Actor: byStep, Deleted: true}}},
		"someone else deletes the version that the scenario wrote": {
			[]Event{event(1000, 1050, byStep, Wrote{"n", "2"}), event(900, 1100, unknown, removed)}, versions{{At: at(900, 1100), Deleted: true}}},
	} {
		t.Run(name, func(t *testing.T) { check(t, Build(setting(), c.events).Nodes[0].Versions, c.want) })
	}
}
