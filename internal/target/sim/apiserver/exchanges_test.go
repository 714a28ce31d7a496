package apiserver_test

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
)

var exchanges = slices.Concat(writeExchanges, deleteExchanges, readExchanges, housekeepingExchanges)

var writeExchanges = []exchange{
	{"versions", func(s *session) {
		first := s.create(newPod("a", "n"))
		s.outcome("create again", errorOf(s.pods.Create(s.ctx, newPod("a", "n"), metav1.CreateOptions{})))
		s.outcome("bad name", errorOf(s.pods.Create(s.ctx, newPod("A", "n"), metav1.CreateOptions{})))
		s.outcome("no namespace", errorOf(s.client.CoreV1().Pods("absent").Create(s.ctx, newPod("a", "n"), metav1.CreateOptions{})))
		s.must(s.edit("a", func(*corev1.Pod) {}))
		s.note("no-op keeps the version: %t", s.get("a").ResourceVersion == first.ResourceVersion)
		s.must(s.edit("a", func(p *corev1.Pod) { p.Labels = map[string]string{"k": "v"} }))
		s.outcome("stale", errorOf(s.pods.Update(s.ctx, first, metav1.UpdateOptions{})))
		s.outcome("unconditional", s.edit("a", func(p *corev1.Pod) { p.ResourceVersion, p.Labels = "", nil }))
		s.outcome("other UID", s.edit("a", func(p *corev1.Pod) { p.UID = "other" }))
		s.outcome("bad label", s.edit("a", func(p *corev1.Pod) { p.Labels = map[string]string{"k": "a:b"} }))
	}, []string{
		"create again: AlreadyExists", "bad name: Invalid", "no namespace: NotFound", "no-op keeps the version: true",
		"stale: Conflict", "unconditional: ok", "other UID: Conflict", "bad label: Invalid",
	}},

	{"tolerations", func(s *session) {
		s.create(newPod("a", "n", toleration("drain", 20)))
		s.create(newPod("own", "n", toleration(corev1.TaintNodeNotReady, 5)))
		s.create(newPod("all", "n", corev1.Toleration{Operator: corev1.TolerationOpExists}))
		s.outcome("seconds, defaults dropped", s.edit("a", func(p *corev1.Pod) { p.Spec.Tolerations = []corev1.Toleration{toleration("drain", 10)} }))
		s.note("generation %d", s.get("a").Generation)
		for _, name := range []string{"a", "own", "all"} {
			s.noteTolerations(name)
		}
		s.outcome("remove", s.edit("a", func(p *corev1.Pod) { p.Spec.Tolerations = nil }))
		s.outcome("move", s.edit("a", func(p *corev1.Pod) { p.Spec.NodeName = "m" }))
		for _, added := range []corev1.Toleration{
			{Key: "fine", Value: "V_1"},
			{Key: "no-effect", TolerationSeconds: new(int64(1))},
			{Key: "value", Operator: corev1.TolerationOpExists, Value: "v"},
			{Key: "a b"},
			{Value: "no-key"},
		} {
			s.outcome("add "+added.Key, s.edit("a", func(p *corev1.Pod) { p.Spec.Tolerations = append(p.Spec.Tolerations, added) }))
		}
	}, []string{
		"seconds, defaults dropped: ok", "generation 2",
		`a tolerates ["drain=10" "not-ready=300" "unreachable=300"]`, `own tolerates ["not-ready=5" "unreachable=300"]`, `all tolerates [""]`,
		"remove: Invalid", "move: Invalid", "add fine: ok", "add no-effect: Invalid", "add value: Invalid", "add a b: Invalid", "add : Invalid",
	}},

	{"status", func(s *session) {
		s.create(newPod("a", "n"))
		s.must(s.edit("a", func(p *corev1.Pod) { p.Status.Phase = corev1.PodRunning }))
		s.notePod("a")
		pod := s.get("a")
		pod.Status.Phase, pod.Spec.Tolerations = corev1.PodRunning, append(pod.Spec.Tolerations, toleration("ignored", 1))
		s.must(errorOf(s.pods.UpdateStatus(s.ctx, pod, metav1.UpdateOptions{})))
		s.notePod("a")
		s.noteTolerations("a")
	}, []string{"a Pending", "a Running", `a tolerates ["not-ready=300" "unreachable=300"]`}},

	{"patches", func(s *session) {
		s.create(newPod("a", "n"))
		patch := func(what string, kind types.PatchType, body string, subresource ...string) {
			s.outcome(what, errorOf(s.pods.Patch(s.ctx, "a", kind, []byte(body), metav1.PatchOptions{}, subresource...)))
		}
		patch("strategic", types.StrategicMergePatchType, `{"status":{"conditions":[{"type":"A","status":"True"}]}}`, "status")
		patch("strategic", types.StrategicMergePatchType, `{"status":{"conditions":[{"type":"B","status":"True"}]}}`, "status")
		s.notePod("a")
		patch("merge", types.MergePatchType, `{"status":{"conditions":[{"type":"C","status":"True"}]}}`, "status")
		s.notePod("a")
		patch("json", types.JSONPatchType, `[{"op":"replace","path":"/spec/tolerations/0/tolerationSeconds","value":9223372036854775807}]`)
		patch("label", types.StrategicMergePatchType, `{"metadata":{"labels":{"k":"v"}}}`)
		s.noteTolerations("a")
		patch("failed test", types.JSONPatchType, `[{"op":"test","path":"/metadata/uid","value":"other"}]`)
		patch("other UID", types.StrategicMergePatchType, `{"metadata":{"uid":"other"},"status":{"reason":"x"}}`, "status")
		patch("stale", types.MergePatchType, `{"metadata":{"resourceVersion":"1","labels":{"k":"w"}}}`)
		patch("malformed", types.StrategicMergePatchType, `{`)
	}, []string{
		"strategic: ok", "strategic: ok", "a Pending B=True A=True", "merge: ok", "a Pending C=True", "json: ok", "label: ok",
		`a tolerates ["not-ready=9223372036854775807" "unreachable=300"]`,
		"failed test: Invalid", "other UID: Invalid", "stale: Conflict", "malformed: BadRequest",
	}},

	{"apply", func(s *session) {
		s.create(newPod("a", "n"))
		apply := func(manager string, force bool, kind corev1.PodConditionType, status corev1.ConditionStatus) {
			pod := applycorev1.Pod("a", s.namespace).WithStatus(applycorev1.PodStatus().WithConditions(
				applycorev1.PodCondition().WithType(kind).WithStatus(status)))
			s.outcome(manager, errorOf(s.pods.ApplyStatus(s.ctx, pod, metav1.ApplyOptions{FieldManager: manager, Force: force})))
			s.notePod("a")
		}
		apply("one", false, "A", "True")
		s.must(s.edit("a", func(p *corev1.Pod) { p.Labels = map[string]string{"k": "v"} }))
		apply("two", false, "A", "False")
		apply("one", false, "B", "True")
		apply("two", true, "B", "False")
	}, []string{"one: ok", "a Pending A=True", "two: Conflict", "a Pending A=True", "one: ok", "a Pending B=True", "two: ok", "a Pending B=False"}},

	{"binding", func(s *session) {
		s.create(newPod("a", ""))
		bind := func(uid types.UID) error {
			binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: uid}, Target: corev1.ObjectReference{Kind: "Node", Name: "n"}}
			return s.pods.Bind(s.ctx, binding, metav1.CreateOptions{})
		}
		s.outcome("other UID", bind("other"))
		s.outcome("bind", bind(""))
		s.outcome("again", bind(""))
		s.notePod("a")
		s.note("on %s", s.get("a").Spec.NodeName)
	}, []string{"other UID: Conflict", "bind: ok", "again: Conflict", "a Pending PodScheduled=True", "on n"}},

	{"taints", func(s *session) {
		nodes := s.client.CoreV1().Nodes()
		added := metav1.NewTime(time.Date(2020, 1, 1, 0, 0, 1, 900e6, time.UTC))
		taint := corev1.Taint{Key: "drain", Effect: corev1.TaintEffectNoExecute, TimeAdded: &added}
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}, Spec: corev1.NodeSpec{Taints: []corev1.Taint{taint}}}
		node, err := nodes.Create(s.ctx, node, metav1.CreateOptions{})
		s.must(err)
		s.note("%s", node.Spec.Taints[0].TimeAdded.UTC().Format(time.RFC3339Nano))
		node.ResourceVersion, node.Spec.Taints = "", []corev1.Taint{taint, taint}
		s.outcome("twice", errorOf(nodes.Update(s.ctx, node, metav1.UpdateOptions{})))
		s.outcome("delete", nodes.Delete(s.ctx, node.Name, metav1.DeleteOptions{}))
	}, []string{"2020-01-01T00:00:01Z", "twice: Invalid", "delete: ok"}},

	{"leases", func(s *session) {
		leases := s.client.CoordinationV1().Leases(s.namespace)
		lease, err := leases.Create(s.ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "l"}}, metav1.CreateOptions{})
		s.must(err)
		lease.Spec.HolderIdentity = new("me")
		s.outcome("take", errorOf(leases.Update(s.ctx, lease, metav1.UpdateOptions{})))
		s.outcome("stale", errorOf(leases.Update(s.ctx, lease, metav1.UpdateOptions{})))
		lease.ResourceVersion = ""
		s.outcome("unconditional", errorOf(leases.Update(s.ctx, lease, metav1.UpdateOptions{})))
	}, []string{"take: ok", "stale: Conflict", "unconditional: Invalid"}},

	{"events", func(s *session) {
		about := corev1.ObjectReference{Kind: "Pod", Namespace: s.namespace, Name: "a"}
		core := s.client.CoreV1().Events(s.namespace)
		s.must(errorOf(core.Create(s.ctx, &corev1.Event{ObjectMeta: metav1.ObjectMeta{Name: "old"}, InvolvedObject: about}, metav1.CreateOptions{})))
		event, err := core.Patch(s.ctx, "old", types.StrategicMergePatchType, []byte(`{"count":2}`), metav1.PatchOptions{})
		s.must(err)
		s.note("count %d", event.Count)
		s.outcome("events.k8s.io", errorOf(s.client.EventsV1().Events(s.namespace).Create(s.ctx, &eventsv1.Event{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "new-"}, Regarding: about, EventTime: metav1.NowMicro(),
			Type: "Normal", Action: "Evict", Reason: "Taint", ReportingController: "example.com/evictor", ReportingInstance: "one",
		}, metav1.CreateOptions{})))
	}, []string{"count 2", "events.k8s.io: ok"}},
}

var deleteExchanges = []exchange{
	{"graceful", func(s *session) {
		pod := s.create(newPod("a", "n"))
		w := s.watch(metav1.ListOptions{ResourceVersion: pod.ResourceVersion})
		s.outcome("other UID", s.pods.Delete(s.ctx, "a", *metav1.NewPreconditionDeleteOptions("other")))
		s.outcome("stale", s.pods.Delete(s.ctx, "a", *metav1.NewRVDeletionPrecondition("1")))
		s.must(s.pods.Delete(s.ctx, "a", *metav1.NewPreconditionDeleteOptions(string(pod.UID))))
		for _, grace := range []int64{60, 20, 0} {
			s.must(s.pods.Delete(s.ctx, "a", *metav1.NewDeleteOptions(grace)))
		}
		s.noteEvents(w, 4)
		s.outcome("again", s.pods.Delete(s.ctx, "a", metav1.DeleteOptions{}))
	}, []string{
		"other UID: Conflict", "stale: Conflict", "MODIFIED a Pending deleting(30)", "MODIFIED a Pending deleting(20)",
		"MODIFIED a Pending deleting(0)", "DELETED a Pending deleting(0)", "again: NotFound",
	}},

	{"immediate", func(s *session) {
		s.create(newPod("unbound", ""))
		failed := s.create(newPod("failed", "n"))
		failed.Status.Phase = corev1.PodFailed
		s.must(errorOf(s.pods.UpdateStatus(s.ctx, failed, metav1.UpdateOptions{})))
		for _, name := range []string{"unbound", "failed"} {
			s.must(s.pods.Delete(s.ctx, name, metav1.DeleteOptions{}))
			s.notePod(name)
		}
	}, []string{"unbound: NotFound", "failed: NotFound"}},

	{"finalizers", func(s *session) {
		pod := newPod("a", "n")
		pod.Finalizers = []string{"example.com/hold"}
		s.create(pod)
		s.must(s.pods.Delete(s.ctx, "a", *metav1.NewDeleteOptions(0)))
		s.notePod("a")
		s.outcome("add", s.edit("a", func(p *corev1.Pod) { p.Finalizers = append(p.Finalizers, "example.com/late") }))
		s.outcome("release", s.edit("a", func(p *corev1.Pod) { p.Finalizers = nil }))
		s.notePod("a")
	}, []string{"a Pending deleting(0)", "add: Invalid", "release: ok", "a: NotFound"}},

	{"eviction", func(s *session) {
		s.create(newPod("a", "n"))
		evict := func(name string, options *metav1.DeleteOptions) error {
			return s.pods.EvictV1(s.ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: name}, DeleteOptions: options})
		}
		s.outcome("absent", evict("b", nil))
		s.outcome("other UID", evict("a", metav1.NewPreconditionDeleteOptions("other")))
		s.notePod("a")
		s.outcome("evict", evict("a", nil))
		s.notePod("a")
	}, []string{"absent: NotFound", "other UID: Conflict", "a Pending", "evict: ok", "a Pending DisruptionTarget=True deleting(30)"}},
}

var readExchanges = []exchange{
	{"lists", func(s *session) {
		s.create(newPod("b", "n"))
		s.create(newPod("a", ""))
		s.must(s.edit("b", func(p *corev1.Pod) { p.Labels = map[string]string{"k": "v"} }))
		for _, options := range []metav1.ListOptions{
			{}, {LabelSelector: "k=v"}, {LabelSelector: "!k"}, {FieldSelector: "spec.nodeName!="}, {FieldSelector: "metadata.name=a,status.phase=Pending"},
		} {
			list, err := s.pods.List(s.ctx, options)
			s.must(err)
			var names []string
			for _, pod := range list.Items {
				names = append(names, pod.Name)
			}
			s.note("%s%s: %s", options.LabelSelector, options.FieldSelector, names)
		}
	}, []string{": [a b]", "k=v: [b]", "!k: [a]", "spec.nodeName!=: [b]", "metadata.name=a,status.phase=Pending: [a]"}},

	{"filtered-watch", func(s *session) {
		pod := s.create(newPod("a", "n"))
		for _, value := range []string{"out", "in", "out"} {
			s.must(s.edit("a", func(p *corev1.Pod) { p.Labels = map[string]string{"k": value} }))
		}
		s.noteEvents(s.watch(metav1.ListOptions{LabelSelector: "k=in", ResourceVersion: pod.ResourceVersion}), 2)
	}, []string{"ADDED a Pending", "DELETED a Pending"}},

	{"watch-list", func(s *session) {
		s.create(newPod("a", "n"))
		w := s.watch(metav1.ListOptions{
			SendInitialEvents: new(true), AllowWatchBookmarks: true, ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
		})
		s.noteEvents(w, 2)
		s.create(newPod("b", "n"))
		s.noteEvents(w, 1)
	}, []string{"ADDED a Pending", "BOOKMARK map[k8s.io/initial-events-end:true]", "ADDED b Pending"}},

	{"discovery", func(s *session) {
		list, err := s.client.Discovery().ServerResourcesForGroupVersion("v1")
		s.must(err)
		for _, r := range list.APIResources {
			if r.Name == "pods/eviction" {
				s.note("%s/%s %s", r.Group, r.Version, r.Kind)
			}
		}
		s.outcome("all groups", errorOf(s.client.Discovery().ServerPreferredResources()))
		s.outcome("version", errorOf(s.client.Discovery().ServerVersion()))
	}, []string{"policy/v1 Eviction", "all groups: ok", "version: ok"}},
}
