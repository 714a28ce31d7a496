package apiserver_test

import (
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim/apiserver"
)

type connected struct {
	*session
	server      *apiserver.Server
	connection  *apiserver.Connection
	unsupported []string
}

// withPod runs test in a bubble, on a server that has the pod "a".
func withPod(t *testing.T, test func(*testing.T, *connected)) {
	synctest.Test(t, func(t *testing.T) {
		c := &connected{}
		c.server = apiserver.New(apiserver.Options{Settings: scenario.Stock(), Unsupported: func(err *apiserver.UnsupportedError) {
			c.unsupported = append(c.unsupported, err.Error())
		}})
		c.connection = c.server.Connect()
		client := dial(c.connection, runtime.ContentTypeProtobuf)
		c.session = &session{t: t, ctx: t.Context(), client: client, pods: client.CoreV1().Pods("default")}
		c.create(newPod("a", "n"))
		test(t, c)
	})
}

func TestUnsupportedRequestsAreNamed(t *testing.T) {
	dryRun := []string{metav1.DryRunAll}
	for want, send := range map[string]func(*connected) error{
		"GET /api/v1/secrets: it does not support that path": func(c *connected) error {
			return errorOf(c.client.CoreV1().Secrets("").List(c.ctx, metav1.ListOptions{}))
		},
		"GET /api/v1/namespaces/default/pods/a/log": func(c *connected) error {
			return c.pods.GetLogs("a", &corev1.PodLogOptions{}).Do(c.ctx).Error()
		},
		"DELETE /api/v1/namespaces/default/pods: it does not support that verb": func(c *connected) error {
			return c.pods.DeleteCollection(c.ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
		},
		"dry runs": func(c *connected) error { return c.pods.Delete(c.ctx, "a", metav1.DeleteOptions{DryRun: dryRun}) },
		"the parameter dryRun": func(c *connected) error {
			return errorOf(c.pods.Create(c.ctx, newPod("b", "n"), metav1.CreateOptions{DryRun: dryRun}))
		},
		"writing services": func(c *connected) error {
			return c.client.CoreV1().Services("default").Delete(c.ctx, "d", metav1.DeleteOptions{})
		},
		"deleting namespaces": func(c *connected) error {
			return c.client.CoreV1().Namespaces().Delete(c.ctx, "default", metav1.DeleteOptions{})
		},
		"the media type application/json;as=Table": func(c *connected) error {
			return c.client.CoreV1().RESTClient().Get().Resource("pods").SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1").Do(c.ctx).Error()
		},
	} {
		withPod(t, func(t *testing.T, c *connected) {
			err := send(c)
			if err == nil || !strings.Contains(err.Error(), want) || len(c.unsupported) != 1 || c.unsupported[0] != err.Error() {
				t.Errorf("got the error %v and the reports %q; want one of each with %q", err, c.unsupported, want)
			}
		})
	}
}

func TestARemovedNamespaceStaysAway(t *testing.T) {
	withPod(t, func(t *testing.T, c *connected) {
		c.server.RemoveNamespace("default")
		late := &corev1.Event{ObjectMeta: metav1.ObjectMeta{Name: "late"}}
		if _, err := c.client.CoreV1().Events("default").Create(c.ctx, late, metav1.CreateOptions{}); !apierrors.IsNotFound(err) {
			t.Errorf("got %v", err)
		}
	})
}

func TestCutEndsRequestsAndWatches(t *testing.T) {
	withPod(t, func(t *testing.T, c *connected) {
		w := c.watch(metav1.ListOptions{})
		c.noteEvents(w, 1)
		c.connection.Cut()
		if e, open := <-w.ResultChan(); open {
			t.Errorf("the watch went on with %v", e)
		}
		if err := c.pods.Delete(c.ctx, "a", metav1.DeleteOptions{}); err == nil {
			t.Error("a delete went through")
		}
	})
}

func TestRefusalSparesTheHarness(t *testing.T) {
	withPod(t, func(t *testing.T, c *connected) {
		c.create(newPod("b", "n"))
		c.server.RefuseDeletes("default", true)
		if err := c.pods.Delete(c.ctx, "a", metav1.DeleteOptions{}); !apierrors.IsForbidden(err) {
			t.Errorf("delete: %v", err)
		}
		if err := c.pods.EvictV1(c.ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: "a"}}); !apierrors.IsForbidden(err) {
			t.Errorf("eviction: %v", err)
		}
		c.must(c.server.Client().CoreV1().Pods("default").Delete(c.ctx, "b", metav1.DeleteOptions{}))
		c.server.RefuseDeletes("default", false)
		c.must(c.pods.Delete(c.ctx, "a", metav1.DeleteOptions{}))
	})
}

func TestRetryingWithoutAPauseLetsTimePass(t *testing.T) {
	withPod(t, func(t *testing.T, c *connected) {
		c.server.RefuseDeletes("default", true)
		time.AfterFunc(time.Second, func() { c.server.RefuseDeletes("default", false) })
		for tries := 0; c.pods.Delete(c.ctx, "a", metav1.DeleteOptions{}) != nil; tries++ {
			if tries > 5000 {
				t.Fatal("the clock stands still")
			}
		}
	})
}

func TestWatchTimesOutWithABookmark(t *testing.T) {
	withPod(t, func(t *testing.T, c *connected) {
		start := time.Now()
		var kinds []watch.EventType
		for e := range c.watch(metav1.ListOptions{TimeoutSeconds: new(int64(300)), AllowWatchBookmarks: true}).ResultChan() {
			kinds = append(kinds, e.Type)
		}
		if len(kinds) != 2 || kinds[1] != watch.Bookmark || time.Since(start) != 300*time.Second {
			t.Errorf("got %v in %s", kinds, time.Since(start))
		}
	})
}

func TestWatchFromAForgottenVersionExpires(t *testing.T) {
	withPod(t, func(t *testing.T, c *connected) {
		first := c.get("a").ResourceVersion
		for i := range 3000 {
			pod := c.get("a")
			pod.Status.Message = strconv.Itoa(i)
			c.must(errorOf(c.pods.UpdateStatus(c.ctx, pod, metav1.UpdateOptions{})))
		}
		// As the real server does, it accepts the watch and ends it with an event.
		events := c.watch(metav1.ListOptions{ResourceVersion: first}).ResultChan()
		if e := <-events; e.Type != watch.Error || !apierrors.IsResourceExpired(apierrors.FromObject(e.Object)) {
			t.Errorf("got %v", e)
		}
		if e, open := <-events; open {
			t.Errorf("then got %v", e)
		}
	})
}
