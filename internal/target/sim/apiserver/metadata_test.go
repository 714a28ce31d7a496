package apiserver_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"

	"github.com/evictcheck/evictcheck/internal/infra/link"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

var podsResource = corev1.SchemeGroupVersion.WithResource("pods")

// onlyJSON makes a metadata client, which always prefers protobuf, take its second choice.
type onlyJSON struct{ next http.RoundTripper }

func (o onlyJSON) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Accept", strings.ReplaceAll(request.Header.Get("Accept"), runtime.ContentTypeProtobuf, runtime.ContentTypeJSON))
	return o.next.RoundTrip(request)
}

func withMetadata(t *testing.T, test func(*connected, metadata.Interface, *link.Link)) {
	for _, encoding := range []string{"protobuf", "json"} {
		t.Run(encoding, func(t *testing.T) {
			withPod(t, func(t *testing.T, c *connected) {
				cfg, layer := c.connection.Config(), link.New()
				if cfg.Transport = layer.Wrap(cfg.Transport); encoding == "json" {
					cfg.Transport = onlyJSON{cfg.Transport}
				}
				if test(c, metadata.NewForConfigOrDie(cfg), layer); len(c.unsupported) > 0 {
					t.Error(c.unsupported)
				}
			})
		})
	}
}

func (s *session) expect(want ...string) {
	s.t.Helper()
	if diff := cmp.Diff(want, s.transcript); diff != "" {
		s.t.Errorf("transcript (-want +got):\n%s", diff)
	}
}

func TestMetadataOnly(t *testing.T) {
	withMetadata(t, func(c *connected, client metadata.Interface, _ *link.Link) {
		pods := client.Resource(podsResource).Namespace("default")
		c.create(newPod("b", "n"))
		for options := (metav1.ListOptions{Limit: 1}); ; {
			page, err := pods.List(c.ctx, options)
			c.must(err)
			c.note("page of %d from %s", len(page.Items), page.Items[0].Name)
			if options.Continue = page.Continue; page.Continue == "" {
				break
			}
		}
		w, err := pods.Watch(c.ctx, metav1.ListOptions{
			FieldSelector: "spec.nodeName=n", SendInitialEvents: new(true), AllowWatchBookmarks: true, ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
		})
		c.must(err)
		defer w.Stop()
		patched, err := pods.Patch(c.ctx, "a", types.MergePatchType, []byte(`{"metadata":{"annotations":{"k":"v"}}}`), metav1.PatchOptions{})
		c.must(err)
		got, err := pods.Get(c.ctx, "a", metav1.GetOptions{})
		c.must(err)
		c.note("patched %v, got %v", patched.Annotations, got.Annotations)
		c.outcome("delete", pods.Delete(c.ctx, "b", metav1.DeleteOptions{}))
		c.outcome("missing", errorOf(pods.Get(c.ctx, "c", metav1.GetOptions{})))
		for range 4 {
			e := <-w.ResultChan()
			pod := e.Object.(*metav1.PartialObjectMetadata)
			c.note("%s %s %v", e.Type, pod.Name, pod.Annotations)
		}
		c.outcome("a list as an object", c.client.CoreV1().RESTClient().Get().Resource("pods").
			SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1").Do(c.ctx).Error())
		c.expect("page of 1 from a", "page of 1 from b", "patched map[k:v], got map[k:v]", "delete: ok", "missing: NotFound",
			"ADDED a map[]", "ADDED b map[]", "BOOKMARK  map[k8s.io/initial-events-end:true]", "MODIFIED a map[k:v]", "a list as an object: NotAcceptable")
	})
}

func TestMetadataInformerThroughFaults(t *testing.T) {
	withMetadata(t, func(c *connected, client metadata.Interface, layer *link.Link) {
		informer := metadatainformer.NewFilteredMetadataInformer(client, podsResource, "", 0, nil, nil).Informer()
		// The default handler sleeps until a time on the real clock, which is years away in a bubble.
		c.must(informer.SetWatchErrorHandler(func(*cache.Reflector, error) {}))
		go informer.RunWithContext(c.ctx)
		time.Sleep(time.Minute)
		for _, how := range []scenario.WatchEnd{scenario.WatchResumes, scenario.WatchExpires, scenario.WatchRefused} {
			fault := layer.Hold("pods")
			c.create(newPod(strings.ToLower(string(how)), "n"))
			synctest.Wait()
			held := len(informer.GetStore().List())
			fault.End(how, true)
			time.Sleep(time.Minute)
			c.note("%d, then %d", held, len(informer.GetStore().List()))
		}
		layer.FreezeReads([]*corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "n", CreationTimestamp: metav1.Now()}}}, false)
		c.outcome("frozen", errorOf(client.Resource(corev1.SchemeGroupVersion.WithResource("nodes")).Get(c.ctx, "n", metav1.GetOptions{ResourceVersion: "0"})))
		c.expect("1, then 2", "2, then 3", "3, then 4", "frozen: ok")
	})
}
