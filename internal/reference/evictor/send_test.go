package evictor

import (
	"context"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// canned gives one reply to every request, and notes what it is asked and what the client warns of.
type canned struct {
	code         int
	format, body string
	heard        []string
}

func (c *canned) RoundTrip(r *http.Request) (*http.Response, error) {
	c.heard = append(c.heard, r.Method, r.URL.String(), r.Header.Get("Accept"), r.UserAgent())
	header := http.Header{"Content-Type": {c.format}, "Retry-After": {"7"}, "Warning": {`299 - "mind"`}}
	return &http.Response{StatusCode: c.code, Header: header, Body: io.NopCloser(strings.NewReader(c.body)), Request: r}, nil
}

func (c *canned) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	if c.format == runtime.ContentTypeJSON { // client-go passes on none with a refusal that it cannot decode
		c.heard = append(c.heard, text)
	}
}

func TestRequestsAndErrorsAreClientGos(t *testing.T) {
	const failure = `{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Conflict","code":409}`
	for _, server := range []*canned{
		{code: 200, format: runtime.ContentTypeJSON, body: `{"kind":"Pod","apiVersion":"v1"}`},
		{code: 200, format: runtime.ContentTypeJSON, body: failure},
		{code: 409, format: runtime.ContentTypeJSON, body: failure},
		{code: 404, format: runtime.ContentTypeJSON, body: `{}`},
		{code: 429, format: "text/plain", body: "Too many requests\n"},
		{code: 502, format: "text/html", body: "<p>Bad gateway"},
	} {
		c, err := newClient(&rest.Config{Host: "https://api.invalid/prefix", Transport: server, WarningHandlerWithContext: server})
		if err != nil {
			t.Fatal(err)
		}
		_, want := c.get("pods").Namespace("n").Name("a").MaxRetries(0).Do(t.Context()).Get()
		half := len(server.heard)
		_, got := c.fetch(t.Context(), call{resource: "pods", namespace: "n", name: "a"})
		if (got == nil) != (want == nil) || got != nil && !reflect.DeepEqual(statusOf(got), statusOf(want)) {
			t.Errorf("%d %s gave %#v, want %#v", server.code, server.body, got, want)
		}
		if !reflect.DeepEqual(server.heard[half:], server.heard[:half]) {
			t.Errorf("heard %q, want %q", server.heard[half:], server.heard[:half])
		}
	}
}

func TestAMarkTakesItsVersionFromAReplyInJSON(t *testing.T) {
	server := &canned{code: 200, format: runtime.ContentTypeJSON, body: `{"kind":"Pod","apiVersion":"v1","metadata":{"resourceVersion":"7"},"spec":{}}`}
	c, err := newClient(&rest.Config{Host: "https://api.invalid", Transport: server, WarningHandlerWithContext: server})
	if err != nil {
		t.Fatal(err)
	}
	if version, err := c.markPod(t.Context(), eviction{namespace: "n", name: "a"}, time.Now()); version != "7" || err != nil {
		t.Errorf("got %q, %v", version, err)
	}
}

func statusOf(err error) metav1.Status {
	status := err.(interface{ Status() metav1.Status }).Status()
	status.TypeMeta = metav1.TypeMeta{}
	return status
}

func TestARecycledObjectKeepsNothingOfAnEarlierOne(t *testing.T) {
	meta := metav1.ObjectMeta{Name: "full", Labels: map[string]string{"a": "b"}, DeletionGracePeriodSeconds: new(int64(1))}
	pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{Tolerations: []corev1.Toleration{{Key: "a", TolerationSeconds: new(int64(1))}, {Key: "b"}}}}
	node := &corev1.Node{ObjectMeta: meta, Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: "a", Value: "b"}}}}
	forEver := &corev1.Pod{Spec: corev1.PodSpec{Tolerations: []corev1.Toleration{{Key: "c"}}}}
	sent := []runtime.Object{pod, pod, forEver, &corev1.Pod{}, node, node, &corev1.Node{}, &corev1.Node{}}
	decoder := recycling{scheme.Codecs.WithoutConversion()}.DecoderToVersion(protobufInfo.Serializer, nil)
	var last runtime.Object
	for i, want := range sent {
		got, err := runtime.Decode(decoder, []byte(runtime.EncodeOrDie(protobufEncoder, want)))
		if err != nil || !equality.Semantic.DeepEqual(got, want) {
			t.Errorf("object %d is %v (%v), want %v", i, got, err, want)
		}
		if i > 0 && !equality.Semantic.DeepEqual(last, sent[i-1]) {
			t.Errorf("object %d was decoded over the one that is being observed", i)
		}
		last = got
	}
}
