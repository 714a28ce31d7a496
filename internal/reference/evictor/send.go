package evictor

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes/scheme"
)

// call is any request but a watch. A rest.Request would cost more than the rest of an eviction, mostly for building its URL three times.
type call struct {
	method                                 string
	resource, namespace, name, subresource string
	query                                  url.Values
	contentType                            string
	body                                   []byte
}

var replies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// send makes one try, since a retry would repeat a delete without a new look at the node. use, if set, must keep no part of the reply.
func (c *client) send(ctx context.Context, r call, use func(reply []byte) error) error {
	if r.name == "" && r.method == http.MethodDelete { // it would delete them all
		return fmt.Errorf("a delete among %s has no name", r.resource)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, r.method, c.urlOf(r), bytes.NewReader(r.body))
	if err != nil {
		return err
	}
	request.Header.Set("Accept", c.accept)
	request.Header.Set("User-Agent", c.userAgent) // or the transport would copy the request to add it
	if r.contentType != "" {
		request.Header.Set("Content-Type", r.contentType)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	warnings, _ := utilnet.ParseWarningHeaders(response.Header["Warning"]) // a malformed one is dropped
	for _, w := range warnings {
		c.warn(ctx, w.Code, w.Agent, w.Text)
	}

	reply := replies.Get().(*bytes.Buffer)
	defer replies.Put(reply)
	reply.Reset()
	switch _, err := reply.ReadFrom(response.Body); {
	case err != nil:
		return fmt.Errorf("reading the reply: %w", err)
	case response.StatusCode < http.StatusOK || response.StatusCode > http.StatusPartialContent:
		return r.refusal(response, reply.Bytes())
	case use != nil:
		return use(reply.Bytes())
	}
	return nil
}

// sendObject is send for a body that is no patch.
func (c *client) sendObject(ctx context.Context, r call, body runtime.Object) (err error) {
	r.contentType = c.contentType
	if r.body, err = runtime.Encode(c.encoder, body); err != nil {
		return err
	}
	return c.send(ctx, r, nil)
}

// fetch returns an object, or a list if the call has no name.
func (c *client) fetch(ctx context.Context, r call) (object runtime.Object, err error) {
	r.method = http.MethodGet
	err = c.send(ctx, r, func(reply []byte) error {
		object, err = runtime.Decode(scheme.Codecs.UniversalDeserializer(), reply)
		if status, ok := object.(*metav1.Status); ok {
			return apierrors.FromObject(status)
		}
		return err
	})
	return object, err
}

func (c *client) urlOf(r call) string {
	address := append(make([]byte, 0, 256), c.coreURL...)
	if ofDevices(r.resource) {
		address = append(address[:0], c.devicesURL...)
	}
	if r.namespace != "" {
		address = append(address, "/namespaces"...)
	}
	for _, segment := range [...]string{r.namespace, r.resource, r.name, r.subresource} {
		if segment != "" {
			address = append(append(address, '/'), url.PathEscape(segment)...)
		}
	}
	if len(r.query) > 0 {
		address = append(append(address, '?'), r.query.Encode()...)
	}
	return string(address)
}

// refusal is the error that client-go would give. A load balancer's reply, or a throttled request's, holds no Status.
func (r call) refusal(response *http.Response, reply []byte) error {
	object, _, _ := scheme.Codecs.UniversalDeserializer().Decode(reply, &schema.GroupVersionKind{Version: "v1"}, nil)
	if status, ok := object.(*metav1.Status); ok && status.Status == metav1.StatusFailure {
		return apierrors.FromObject(status)
	}
	const longestText = 2048
	text := "unknown"
	if format := response.Header.Get("Content-Type"); format == "" || strings.HasPrefix(format, "text/") {
		text = strings.TrimSpace(string(reply[:min(len(reply), longestText)]))
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // zero if there is none
	return apierrors.NewGenericServerResponse(response.StatusCode, r.method, schema.GroupResource{Resource: r.resource}, r.name, text, seconds, true)
}
