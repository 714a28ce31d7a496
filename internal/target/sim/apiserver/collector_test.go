package apiserver_test

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// collectorExchanges need a garbage collector beside the real server.
var collectorExchanges = []exchange{
	{"foreground", func(s *session) {
		s.deleteOwner(metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)})
		s.awaitDependent("gone")
	}, []string{"MODIFIED deleting(30) [foregroundDeletion]", "MODIFIED deleting(30) []", "the dependent is gone"}},

	{"orphan", func(s *session) {
		s.deleteOwner(metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan), GracePeriodSeconds: new(int64(0))})
		s.awaitDependent("free")
	}, []string{"MODIFIED deleting(0) [orphan]", "DELETED deleting(0) [orphan]", "the dependent is free"}},

	{"background", func(s *session) {
		s.deleteOwner(metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground), GracePeriodSeconds: new(int64(0))})
		s.awaitDependent("gone")
	}, []string{"MODIFIED deleting(0) []", "DELETED deleting(0) []", "the dependent is gone"}},

	{"foreground-eviction", func(s *session) {
		pod := newPod("a", "n")
		pod.Finalizers = []string{"example.com/hold"}
		pod = s.create(pod)
		s.outcome("no such policy", s.pods.Delete(s.ctx, "a", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletionPropagation("Sideways"))}))
		s.must(s.pods.EvictV1(s.ctx, &policyv1.Eviction{
			ObjectMeta: metav1.ObjectMeta{Name: "a"}, DeleteOptions: &metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)},
		}))
		s.noteDeletion(pod)
	}, []string{"no such policy: Invalid", "MODIFIED deleting(30) [example.com/hold foregroundDeletion]", "MODIFIED deleting(30) [example.com/hold]"}},
}

// deleteOwner deletes a pod that owns a ConfigMap.
func (s *session) deleteOwner(options metav1.DeleteOptions) {
	pod := s.create(newPod("a", "n"))
	s.must(errorOf(s.client.CoreV1().ConfigMaps(s.namespace).Create(s.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Name: "dependent", OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}},
	}}, metav1.CreateOptions{})))
	s.awaitCollector()
	s.must(s.pods.Delete(s.ctx, pod.Name, options))
	s.noteDeletion(pod)
}

// awaitCollector returns once the collector has seen every ConfigMap so far. It orphans only those that it knows of.
func (s *session) awaitCollector() {
	maps := s.client.CoreV1().ConfigMaps(s.namespace)
	s.must(errorOf(maps.Create(s.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "marker"}}, metav1.CreateOptions{})))
	s.must(maps.Delete(s.ctx, "marker", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}))
	s.await(func() bool { return s.configMap("marker") == "gone" })
}

func (s *session) noteDeletion(pod *corev1.Pod) {
	w := s.watch(metav1.ListOptions{ResourceVersion: pod.ResourceVersion})
	for events := 2; events > 0; {
		select {
		case e := <-w.ResultChan():
			if pod := e.Object.(*corev1.Pod); pod.DeletionTimestamp != nil {
				s.note("%s deleting(%d) %s", e.Type, *pod.DeletionGracePeriodSeconds, pod.Finalizers)
				events--
			}
		case <-time.After(time.Minute):
			s.t.Fatalf("no event after %q", s.transcript)
		}
	}
}

func (s *session) awaitDependent(state string) {
	s.await(func() bool { return s.configMap("dependent") == state })
	s.note("the dependent is %s", state)
}

func (s *session) configMap(name string) string {
	list, err := s.client.CoreV1().ConfigMaps(s.namespace).List(s.ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name})
	s.must(err)
	switch {
	case len(list.Items) == 0:
		return "gone"
	case len(list.Items[0].OwnerReferences) == 0:
		return "free"
	}
	return "owned"
}

func (s *session) await(done func() bool) {
	s.t.Helper()
	s.must(wait.PollUntilContextTimeout(s.ctx, 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return done(), nil }))
}
