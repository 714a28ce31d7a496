package apiserver_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim/apiserver"
)

// An exchange is a series of requests and what Kubernetes answers. Each runs on
// this server in every encoding, and on a real one to show that it is true.
type exchange struct {
	name string
	run  func(*session)
	want []string
}

func TestExchanges(t *testing.T) {
	clients := map[string]func(*apiserver.Server) kubernetes.Interface{
		"direct":   (*apiserver.Server).Client,
		"json":     func(s *apiserver.Server) kubernetes.Interface { return dial(s.Connect(), runtime.ContentTypeJSON) },
		"protobuf": func(s *apiserver.Server) kubernetes.Interface { return dial(s.Connect(), runtime.ContentTypeProtobuf) },
	}
	for encoding, connect := range clients {
		for _, e := range slices.Concat(exchanges, collectorExchanges) {
			t.Run(encoding+"/"+e.name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					server := apiserver.New(apiserver.Options{Settings: scenario.Stock(), Unsupported: func(err *apiserver.UnsupportedError) { t.Error(err) }})
					if !strings.HasPrefix(e.name, installed) {
						createNamespace(t, server.Client(), e.name)
					}
					e.check(t, connect(server), e.name)
				})
			})
		}
	}
}

func createNamespace(t *testing.T, client kubernetes.Interface, name string) {
	if _, err := client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
}

func dial(c *apiserver.Connection, contentType string) kubernetes.Interface {
	cfg := c.Config()
	cfg.ContentType = contentType
	return kubernetes.NewForConfigOrDie(cfg)
}

func (e exchange) check(t *testing.T, client kubernetes.Interface, namespace string) {
	s := &session{t: t, ctx: t.Context(), client: client, namespace: namespace, pods: client.CoreV1().Pods(namespace)}
	e.run(s)
	if diff := cmp.Diff(e.want, s.transcript); diff != "" {
		t.Errorf("transcript (-want +got):\n%s", diff)
	}
}

type session struct {
	t          *testing.T
	ctx        context.Context
	client     kubernetes.Interface
	namespace  string
	pods       typedcorev1.PodInterface
	transcript []string
}

func (s *session) note(format string, args ...any) {
	s.transcript = append(s.transcript, fmt.Sprintf(format, args...))
}

func (s *session) outcome(what string, err error) {
	if err == nil {
		s.note("%s: ok", what)
	} else {
		s.note("%s: %s", what, apierrors.ReasonForError(err))
	}
}

func (s *session) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// newPod's node does not exist, so no kubelet touches it.
func newPod(name, node string, tolerations ...corev1.Toleration) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PodSpec{
			NodeName: node, Tolerations: tolerations, SchedulerName: "nobody",
			Containers: []corev1.Container{{Name: "pause", Image: "pause"}},
		},
	}
}

func (s *session) create(pod *corev1.Pod) *corev1.Pod {
	s.t.Helper()
	pod, err := s.pods.Create(s.ctx, pod, metav1.CreateOptions{})
	s.must(err)
	return pod
}

func (s *session) get(name string) *corev1.Pod {
	s.t.Helper()
	pod, err := s.pods.Get(s.ctx, name, metav1.GetOptions{})
	s.must(err)
	return pod
}

func (s *session) edit(name string, change func(*corev1.Pod)) error {
	pod := s.get(name)
	change(pod)
	return errorOf(s.pods.Update(s.ctx, pod, metav1.UpdateOptions{}))
}

func (s *session) notePod(name string) {
	pod, err := s.pods.Get(s.ctx, name, metav1.GetOptions{})
	if err != nil {
		s.outcome(name, err)
		return
	}
	s.note("%s", describe(pod))
}

func describe(pod *corev1.Pod) string {
	words := []string{pod.Name, string(pod.Status.Phase)}
	for _, c := range pod.Status.Conditions {
		words = append(words, string(c.Type)+"="+string(c.Status))
	}
	if grace := pod.DeletionGracePeriodSeconds; pod.DeletionTimestamp != nil {
		words = append(words, fmt.Sprintf("deleting(%d)", *grace))
	}
	return strings.Join(words, " ")
}

func (s *session) noteTolerations(name string) {
	var words []string
	for _, t := range s.get(name).Spec.Tolerations {
		word := strings.TrimPrefix(t.Key, "node.kubernetes.io/")
		if t.TolerationSeconds != nil {
			word += fmt.Sprintf("=%d", *t.TolerationSeconds)
		}
		words = append(words, word)
	}
	s.note("%s tolerates %q", name, words)
}

func (s *session) watch(options metav1.ListOptions) watch.Interface {
	w, err := s.pods.Watch(s.ctx, options)
	s.must(err)
	s.t.Cleanup(w.Stop)
	return w
}

func (s *session) noteEvents(w watch.Interface, count int) {
	for range count {
		select {
		case e := <-w.ResultChan():
			pod, ok := e.Object.(*corev1.Pod)
			if !ok {
				s.t.Fatalf("the watch gave %+v after %q", e, s.transcript)
			}
			if e.Type == watch.Bookmark {
				s.note("%s %v", e.Type, pod.Annotations)
			} else {
				s.note("%s %s", e.Type, describe(pod))
			}
		case <-time.After(30 * time.Second):
			s.t.Fatalf("no event after %q", s.transcript)
		}
	}
}

func toleration(key string, seconds int64) corev1.Toleration {
	return corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: &seconds}
}
