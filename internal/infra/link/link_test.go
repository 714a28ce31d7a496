package link_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/evictcheck/evictcheck/internal/infra/link"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim/apiserver"
)

// bench is a link with the subject's pods on one side, and the same pods as the harness sees them.
type bench struct {
	*testing.T
	*link.Link
	subject, harness typedcorev1.PodInterface
}

func inEachFormat(t *testing.T, test func(bench)) {
	for _, format := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		t.Run(format, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server, layer := apiserver.New(apiserver.Options{}), link.New()
				config := server.Connect().Config()
				config.Transport, config.ContentType = layer.Wrap(config.Transport), format
				test(bench{t, layer, kubernetes.NewForConfigOrDie(config).CoreV1().Pods("default"), server.Client().CoreV1().Pods("default")})
			})
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (b bench) create(name string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "pause", Image: "pause"}}}}
	return must(b.harness.Create(b.Context(), pod, metav1.CreateOptions{}))
}

func (b bench) exists(name string) bool {
	_, err := b.harness.Get(b.Context(), name, metav1.GetOptions{})
	return err == nil
}

func (b bench) watch(from string) watch.Interface {
	w := must(b.subject.Watch(b.Context(), metav1.ListOptions{ResourceVersion: from}))
	b.Cleanup(w.Stop)
	return w
}

// next wants a pod's name, a status code, "closed" or "nothing".
func (b bench) next(w watch.Interface, want string) {
	b.Helper()
	got := "nothing"
	select {
	case event, open := <-w.ResultChan():
		switch object := event.Object.(type) {
		case *corev1.Pod:
			got = object.Name
		case *metav1.Status:
			got = fmt.Sprint(object.Code)
		}
		if !open {
			got = "closed"
		}
	case <-time.After(time.Minute):
	}
	if got != want {
		b.Errorf("the watch gave %s, want %s", got, want)
	}
}

func TestAHeldWatchDeliversLater(t *testing.T) {
	inEachFormat(t, func(b bench) {
		early := b.watch("")
		fault := b.Hold(scenario.WatchedPods)
		late := b.watch("")
		b.create("web")
		b.next(early, "nothing")
		b.next(late, "nothing")
		must(b.subject.Get(b.Context(), "web", metav1.GetOptions{}))
		fault.End(scenario.WatchResumes, false)
		b.next(early, "web")
		b.next(late, "web")
		if report := fault.Report(); report.Watches != 2 || report.Ended.Sub(report.Began) != 2*time.Minute {
			b.Errorf("got %+v", report)
		}
	})
}

func TestAClosedWatchCanResume(t *testing.T) {
	inEachFormat(t, func(b bench) {
		from := b.create("old").ResourceVersion
		w, fault := b.watch(from), b.Hold(scenario.WatchedPods)
		b.create("web")
		fault.End(scenario.WatchCloses, false)
		if b.next(w, "closed"); !fault.Report().Resumed.IsZero() {
			b.Error("it counts as resumed before the subject watches again")
		}
		if b.next(b.watch(from), "web"); fault.Report().Resumed.IsZero() {
			b.Error("it does not count as resumed")
		}
	})
}

func TestARefusedWatchOpensAtTheSecondTry(t *testing.T) {
	inEachFormat(t, func(b bench) {
		from := b.create("old").ResourceVersion
		w, fault := b.watch(from), b.Hold(scenario.WatchedPods)
		b.create("web")
		fault.End(scenario.WatchRefused, false)
		b.next(w, "closed")
		if _, err := b.subject.Watch(b.Context(), metav1.ListOptions{ResourceVersion: from}); !apierrors.IsInternalError(err) {
			b.Errorf("the first try got %v", err)
		}
		b.next(b.watch(from), "web")
	})
}

func TestAnExpiredWatchNeedsANewList(t *testing.T) {
	inEachFormat(t, func(b bench) {
		from := b.create("old").ResourceVersion
		w, fault := b.watch(from), b.Hold(scenario.WatchedPods)
		for i := range 5 {
			b.create(fmt.Sprint("web-", i))
		}
		fault.End(scenario.WatchExpires, true)
		b.next(w, "closed")
		b.next(b.watch(from), "410")
		b.next(b.watch(from), "410")

		if whole := must(b.subject.List(b.Context(), metav1.ListOptions{})); len(whole.Items) != 6 {
			b.Errorf("a list with no limit has %d pods of 6", len(whole.Items))
		}
		first := must(b.subject.List(b.Context(), metav1.ListOptions{Limit: 500}))
		for range 2 {
			if _, err := b.subject.List(b.Context(), metav1.ListOptions{Limit: 500, Continue: first.Continue}); !apierrors.IsResourceExpired(err) {
				b.Errorf("the first list in pages did not break off: %v", err)
			}
		}
		var sizes []int
		for options := (metav1.ListOptions{Limit: 500}); len(sizes) == 0 || options.Continue != ""; {
			page := must(b.subject.List(b.Context(), options))
			sizes, options.Continue, from = append(sizes, len(page.Items)), page.Continue, page.ResourceVersion
			b.create(fmt.Sprint("meanwhile-", len(sizes)))
		}
		if !slices.Equal(sizes, []int{1, 2, 3}) {
			b.Errorf("got pages of %v", sizes)
		}
		b.next(b.watch(from), "meanwhile-1")
		if page := must(b.subject.List(b.Context(), metav1.ListOptions{Limit: 500})); page.Continue != "" {
			b.Error("lists are paged after the subject has caught up")
		}
	})
}

func TestReadsOfAFrozenNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, layer := apiserver.New(apiserver.Options{}), link.New()
		config := server.Connect().Config()
		config.Transport, config.ContentType = layer.Wrap(config.Transport), runtime.ContentTypeProtobuf
		nodes := kubernetes.NewForConfigOrDie(config).CoreV1().Nodes()
		old := must(nodes.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker"}}, metav1.CreateOptions{}))
		cordoned := old.DeepCopy()
		cordoned.Spec.Unschedulable = true
		must(nodes.Update(t.Context(), cordoned, metav1.UpdateOptions{}))
		for _, fails := range []bool{false, true} {
			fault := layer.FreezeReads([]*corev1.Node{old}, fails)
			if must(nodes.Get(t.Context(), "worker", metav1.GetOptions{ResourceVersion: "0"})).Spec.Unschedulable {
				t.Error("a read from the cache was fresh")
			}
			if node, err := nodes.Get(t.Context(), "worker", metav1.GetOptions{}); apierrors.IsInternalError(err) != fails || node.Spec.Unschedulable == fails {
				t.Errorf("fails %t: got %+v, %v", fails, node.Spec, err)
			}
			fault.End()
		}
		if !must(nodes.Get(t.Context(), "worker", metav1.GetOptions{ResourceVersion: "0"})).Spec.Unschedulable {
			t.Error("reads stay frozen")
		}
	})
}

func TestWriteFaults(t *testing.T) {
	for mishap, want := range map[scenario.Mishap]struct {
		// applied is whether the pod is gone during the fault, and after it; failed tests the subject's error.
		during, after bool
		failed        func(error) bool
	}{
		scenario.Throttle:    {false, true, func(err error) bool { return err == nil }}, // client-go obeys Retry-After
		scenario.ServerError: {false, false, apierrors.IsInternalError},
		scenario.Delay:       {false, true, func(err error) bool { return err == nil }},
		scenario.LoseReply:   {true, true, unanswered},
		scenario.Drop:        {false, false, unanswered},
		scenario.Kill:        {true, true, unanswered},
	} {
		t.Run(string(mishap), func(t *testing.T) {
			inEachFormat(t, func(b bench) {
				pod := b.create("web")
				defer b.Disturb("other", scenario.WriteFault{Fault: scenario.ServerError}).End()
				fault := b.Disturb("default", scenario.WriteFault{Fault: mishap, DeletesOnly: true})
				must(b.subject.UpdateStatus(b.Context(), pod, metav1.UpdateOptions{}))
				reply := make(chan error, 1)
				go func() { reply <- b.subject.Delete(b.Context(), "web", metav1.DeleteOptions{}) }()
				time.Sleep(2500 * time.Millisecond)
				during := !b.exists("web")
				fault.End()
				if err := <-reply; during != want.during || b.exists("web") == want.after || !want.failed(err) {
					b.Errorf("gone during the fault: %t, after it: %t; the subject got %v", during, !b.exists("web"), err)
				}
				if hits := fault.Report().Hits; len(hits) != 1 || hits[0].Pod != "web" {
					b.Errorf("got the hits %+v", hits)
				}
			})
		})
	}
}

func unanswered(err error) bool {
	_, answered := errors.AsType[*apierrors.StatusError](err)
	return err != nil && !answered
}

func TestADelayedWriteArrivesThoughItWasGivenUp(t *testing.T) {
	inEachFormat(t, func(b bench) {
		b.create("web")
		fault := b.Disturb("default", scenario.WriteFault{Fault: scenario.Delay})
		ctx, cancel := context.WithTimeout(b.Context(), time.Second)
		defer cancel()
		err := b.subject.Delete(ctx, "web", metav1.DeleteOptions{})
		if synctest.Wait(); err == nil || !b.exists("web") {
			b.Errorf("got %v; the pod exists: %t", err, b.exists("web"))
		}
		fault.End()
		if synctest.Wait(); b.exists("web") {
			b.Error("the delete never arrived")
		}
	})
}

func TestTheProxyLendsItsIdentityOnlyToTheSubject(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, "%s|%s", r.Header.Get("Authorization"), r.Header.Get("Accept-Encoding"))
	}))
	defer server.Close()
	proxy := must(link.New().Serve(&rest.Config{Host: server.URL, BearerToken: "subject", TLSClientConfig: rest.TLSClientConfig{Insecure: true}}, t.TempDir()))
	defer proxy.Close()
	fromFile, other := must(clientcmd.BuildConfigFromFlags("", proxy.Kubeconfig)), rest.AnonymousClientConfig(proxy.Config)
	other.BearerToken = "other"
	for _, c := range []struct {
		config     *rest.Config
		path, want string
	}{
		{proxy.Config, "/api/v1/pods", "Bearer subject|gzip"},
		{fromFile, "/api/v1/pods?watch=1", "Bearer subject|"},
		{other, "/version", "Bearer other|gzip"},
		{rest.AnonymousClientConfig(proxy.Config), "/version", "|gzip"},
	} {
		response, err := must(rest.HTTPClientFor(c.config)).Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, c.config.Host+c.path, nil)))
		if err != nil {
			t.Fatal(err)
		}
		if got := string(must(io.ReadAll(response.Body))); response.Body.Close() != nil || got != c.want {
			t.Errorf("%s: the server saw %q, want %q", c.path, got, c.want)
		}
	}
}
