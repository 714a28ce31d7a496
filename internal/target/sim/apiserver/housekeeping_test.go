package apiserver_test

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Nobody tells the simulated server of a namespace with this prefix. On the real one, the test installs it.
const installed = "installed-"

// housekeepingExchanges are what a controller asks for besides its evictions.
var housekeepingExchanges = []exchange{
	{installed + "write", func(s *session) {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "l"}}
		s.outcome("lease", errorOf(s.client.CoordinationV1().Leases(s.namespace).Create(s.ctx, lease, metav1.CreateOptions{})))
	}, []string{"lease: ok"}},

	{installed + "read", func(s *session) {
		namespace, err := s.client.CoreV1().Namespaces().Get(s.ctx, s.namespace, metav1.GetOptions{})
		s.must(err)
		s.note("%s %v", namespace.Status.Phase, namespace.Labels)
		s.outcome("bad name", errorOf(s.client.CoreV1().Namespaces().Get(s.ctx, "a.b", metav1.GetOptions{})))
	}, []string{"Active map[kubernetes.io/metadata.name:installed-read]", "bad name: NotFound"}},

	{"namespaces", func(s *session) {
		for _, name := range []string{"made", "made", "a.b", metav1.NamespacePublic} {
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
			s.outcome(name, errorOf(s.client.CoreV1().Namespaces().Create(s.ctx, namespace, metav1.CreateOptions{})))
		}
	}, []string{"made: ok", "made: AlreadyExists", "a.b: Invalid", "kube-public: AlreadyExists"}},

	{"create-by-put", func(s *session) {
		put := func(what, name string, object metav1.ObjectMeta) {
			var code int
			s.client.CoordinationV1().RESTClient().Put().Namespace(s.namespace).Resource("leases").Name(name).
				Body(&coordinationv1.Lease{ObjectMeta: object}).Do(s.ctx).StatusCode(&code)
			s.note("%s: %d", what, code)
		}
		put("new", "a", metav1.ObjectMeta{Name: "a"})
		put("again", "a", metav1.ObjectMeta{Name: "a"})
		put("with a version", "b", metav1.ObjectMeta{Name: "b", ResourceVersion: "1"})
		put("with a UID", "c", metav1.ObjectMeta{Name: "c", UID: "gone"})
		put("other name", "d", metav1.ObjectMeta{Name: "e"})
		named := metav1.ObjectMeta{Name: "a"}
		event := &corev1.Event{ObjectMeta: named, InvolvedObject: corev1.ObjectReference{Namespace: s.namespace}}
		s.outcome("event", errorOf(s.client.CoreV1().Events(s.namespace).Update(s.ctx, event, metav1.UpdateOptions{})))
		s.outcome("config map", errorOf(s.client.CoreV1().ConfigMaps(s.namespace).Update(s.ctx, &corev1.ConfigMap{ObjectMeta: named}, metav1.UpdateOptions{})))
	}, []string{"new: 201", "again: 422", "with a version: 201", "with a UID: 409", "other name: 400", "event: ok", "config map: NotFound"}},

	{"field-selectors", func(s *session) {
		pod := newPod("a", "n")
		pod.Spec.HostNetwork, pod.Spec.ServiceAccountName = true, "robot"
		pod = s.create(pod)
		pod.Status.PodIP = "192.0.2.1"
		s.must(errorOf(s.pods.UpdateStatus(s.ctx, pod, metav1.UpdateOptions{})))
		s.create(newPod("b", "m"))
		for _, selector := range []string{
			"spec.host=n", "spec.hostNetwork=true", "spec.serviceAccountName=robot", "status.podIP=192.0.2.1", "status.podIPs!=192.0.2.1", "spec.priority=0",
		} {
			s.noteCount(selector)(s.pods.List(s.ctx, metav1.ListOptions{FieldSelector: selector}))
		}
		for _, selector := range []string{"status.phase=Active,metadata.name=default", "metadata.namespace="} {
			s.noteCount("namespaces")(s.client.CoreV1().Namespaces().List(s.ctx, metav1.ListOptions{FieldSelector: selector}))
		}
		s.noteCount("nodes")(s.client.CoreV1().Nodes().List(s.ctx, metav1.ListOptions{FieldSelector: "metadata.namespace="}))
		s.noteCount("replica sets")(s.client.AppsV1().ReplicaSets(s.namespace).List(s.ctx, metav1.ListOptions{FieldSelector: "status.replicas=1"}))
	}, []string{
		"spec.host=n: 1", "spec.hostNetwork=true: 1", "spec.serviceAccountName=robot: 1", "status.podIP=192.0.2.1: 1", "status.podIPs!=192.0.2.1: 2",
		"spec.priority=0: BadRequest", "namespaces: 1", "namespaces: BadRequest", "nodes: BadRequest", "replica sets: BadRequest",
	}},

	{"event-selectors", func(s *session) {
		about := corev1.ObjectReference{Kind: "Pod", Namespace: s.namespace, Name: "a", UID: "u"}
		core, events := s.client.CoreV1().Events(s.namespace), s.client.EventsV1().Events(s.namespace)
		s.must(errorOf(core.Create(s.ctx, &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Name: "old"}, InvolvedObject: about, Reason: "Old", Type: "Normal", Source: corev1.EventSource{Component: "c"},
		}, metav1.CreateOptions{})))
		for _, selector := range []string{"involvedObject.kind=Pod,involvedObject.name=a,involvedObject.uid=u,reason=Old,type=Normal,source=c", "reason=New", "regarding.name=a"} {
			s.noteCount("core")(core.List(s.ctx, metav1.ListOptions{FieldSelector: selector}))
		}
		s.must(errorOf(events.Create(s.ctx, &eventsv1.Event{
			ObjectMeta: metav1.ObjectMeta{Name: "new"}, Regarding: about, EventTime: metav1.NowMicro(),
			Type: "Normal", Action: "Evict", Reason: "New", ReportingController: "example.com/evictor", ReportingInstance: "one",
		}, metav1.CreateOptions{})))
		for _, selector := range []string{"regarding.name=a,reason=New,reportingController=example.com/evictor", "regarding.name=b", "source=c"} {
			s.noteCount("events.k8s.io")(events.List(s.ctx, metav1.ListOptions{FieldSelector: selector}))
		}
	}, []string{"core: 1", "core: 0", "core: BadRequest", "events.k8s.io: 1", "events.k8s.io: 0", "events.k8s.io: BadRequest"}},
}

func (s *session) noteCount(what string) func(runtime.Object, error) {
	return func(list runtime.Object, err error) {
		if err != nil {
			s.outcome(what, err)
		} else {
			s.note("%s: %d", what, meta.LenList(list))
		}
	}
}
