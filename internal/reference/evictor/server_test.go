package evictor

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	restwatch "k8s.io/client-go/rest/watch"
)

// server is an API server in memory that speaks protobuf, and whose watches
// and requests a test can hold up or break.
type server struct {
	mu       sync.Mutex
	version  int
	stores   map[string]*store
	requests []request
	events   []*corev1.Event
	// deleted holds each pod as it was when the controller deleted it.
	deleted []deletion
	// intercept sees each request first. It may sleep, change the server, or return an error to reply with.
	intercept func(request) error
	// ahead is how far its clock is ahead of the controller's. If it is nil, replies have no Date.
	ahead *time.Duration
}

type object interface {
	runtime.Object
	metav1.Object
}

// store holds one resource. Stored objects are never changed.
type store struct {
	objects map[string]object
	log     []change
	// oldest is the first version that a watch may start from.
	oldest int
	// frozen holds watches up; epoch ends those of an earlier one.
	frozen  bool
	epoch   int
	changed chan struct{}
	// listing is the names in order, as of the last first page.
	listing []string
}

type change struct {
	version int
	event   watch.Event
}

type request struct {
	at time.Time
	// what is such as "list pods" or "patch nodes".
	what, name string
}

type deletion struct {
	at  time.Time
	pod *corev1.Pod
}

var protobufInfo, _ = runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), runtime.ContentTypeProtobuf)

var protobufEncoder = scheme.Codecs.WithoutConversion().EncoderForVersion(protobufInfo.Serializer, corev1.SchemeGroupVersion)

func newServer() *server {
	s := &server{version: 1, stores: map[string]*store{}}
	for _, resource := range []string{"pods", "nodes"} {
		s.stores[resource] = &store{objects: map[string]object{}, changed: make(chan struct{})}
	}
	return s
}

func (st *store) notify() {
	close(st.changed)
	st.changed = make(chan struct{})
}

// write needs the lock.
func (s *server) write(resource string, kind watch.EventType, o object) {
	st := s.stores[resource]
	s.version++
	o.SetResourceVersion(strconv.Itoa(s.version))
	if kind == watch.Deleted {
		delete(st.objects, o.GetName())
	} else {
		st.objects[o.GetName()] = o
	}
	st.log = append(st.log, change{s.version, watch.Event{Type: kind, Object: o}})
	st.notify()
}

// dated answers the controller's look at the clock, which is not among the requests on record.
func (s *server) dated() (*http.Response, error) {
	s.mu.Lock()
	intercept := s.intercept
	s.mu.Unlock()
	if intercept != nil {
		if err := intercept(request{at: time.Now(), what: "get version"}); err != nil {
			return reply(nil, err)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	response := respond(http.StatusOK, http.NoBody)
	if s.ahead != nil {
		response.Header.Set("Date", s.now().UTC().Format(http.TimeFormat))
	}
	return response, nil
}

func (s *server) now() time.Time {
	if s.ahead == nil {
		return time.Now()
	}
	return time.Now().Add(*s.ahead)
}

func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Path == "/version" {
		return s.dated()
	}
	path := strings.Split(strings.TrimPrefix(r.URL.Path, "/api/v1/"), "/")
	if path[0] == "namespaces" {
		path = path[2:]
	}
	verb, resource, name := strings.ToLower(r.Method), path[0], ""
	switch {
	case len(path) > 1:
		name = path[1]
	case r.URL.Query().Has("watch"):
		verb = "watch"
	case verb == "get":
		verb = "list"
	}
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body)
	}
	req := request{time.Now(), verb + " " + resource, name}

	s.mu.Lock()
	s.requests = append(s.requests, req)
	intercept := s.intercept
	s.mu.Unlock()
	if intercept != nil {
		if err := intercept(req); err != nil {
			return reply(nil, err)
		}
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	switch verb {
	case "watch":
		return s.watch(r, s.stores[resource])
	case "list":
		response, err := reply(s.list(r, resource))
		if err == nil && s.ahead != nil {
			response.Header.Set("Date", s.now().UTC().Format(http.TimeFormat))
		}
		return response, err
	case "post":
		event := &corev1.Event{}
		s.events = append(s.events, event)
		return reply(event, runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), body, event))
	}
	stored := s.stores[resource].objects[name]
	switch {
	case stored == nil:
		return reply(nil, apierrors.NewNotFound(corev1.Resource(resource), name))
	case verb == "patch":
		return reply(s.patch(resource, stored, body))
	case verb == "delete":
		return reply(s.delete(stored.(*corev1.Pod), body))
	}
	return reply(stored, nil)
}

func reply(o runtime.Object, err error) (*http.Response, error) {
	code := http.StatusOK
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		o, code = refusal.ErrStatus.DeepCopy(), int(refusal.ErrStatus.Code)
	} else if err != nil {
		return nil, err
	}
	// The encoder writes the kind into what it is given, hence the copy.
	body, err := runtime.Encode(protobufEncoder, o.DeepCopyObject())
	return respond(code, io.NopCloser(bytes.NewReader(body))), err
}

func respond(code int, body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {runtime.ContentTypeProtobuf}}, Body: body}
}

var errConflict = apierrors.NewConflict(schema.GroupResource{}, "", errors.New("a precondition failed"))

func (s *server) list(r *http.Request, resource string) (runtime.Object, error) {
	st := s.stores[resource]
	from, version := 0, strconv.Itoa(s.version)
	if offset, first, ok := strings.Cut(r.URL.Query().Get("continue"), "@"); ok {
		from, _ = strconv.Atoi(offset)
		version = first
	} else {
		st.listing = slices.Sorted(maps.Keys(st.objects))
	}
	names := st.listing
	if name, ok := strings.CutPrefix(r.URL.Query().Get("fieldSelector"), "metadata.name="); ok {
		names = []string{name}
	}
	limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
	to := min(from+max(limit, 1), len(names))
	position := metav1.ListMeta{ResourceVersion: version}
	if to < len(names) {
		position.Continue = strconv.Itoa(to) + "@" + version
	}
	var items []runtime.Object
	for _, name := range names[from:to] {
		if o := st.objects[name]; o != nil {
			items = append(items, o)
		}
	}
	var list runtime.Object = &corev1.NodeList{ListMeta: position}
	if resource == "pods" {
		list = &corev1.PodList{ListMeta: position}
	}
	return list, meta.SetList(list, items)
}

func (s *server) watch(r *http.Request, st *store) (*http.Response, error) {
	from, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	if from < st.oldest {
		return reply(nil, apierrors.NewResourceExpired("too old resource version"))
	}
	next, _ := slices.BinarySearchFunc(st.log, from+1, func(c change, version int) int { return c.version - version })
	epoch := st.epoch
	lifetime, _ := time.ParseDuration(r.URL.Query().Get("timeoutSeconds") + "s")
	timeout := time.After(lifetime)
	reader, writer := io.Pipe()
	stream := protobufInfo.StreamSerializer
	encoder := restwatch.NewEncoder(streaming.NewEncoder(stream.NewFrameWriter(writer), stream.Serializer), protobufEncoder)
	go func() {
		defer writer.Close()
		for {
			s.mu.Lock()
			pending, changed, ended := st.log[next:], st.changed, st.epoch != epoch
			if st.frozen {
				pending = nil
			}
			s.mu.Unlock()
			if ended {
				return
			}
			for _, c := range pending {
				if encoder.Encode(&watch.Event{Type: c.event.Type, Object: c.event.Object.DeepCopyObject()}) != nil {
					return
				}
				next++
			}
			select {
			case <-changed:
			case <-timeout:
				return
			case <-r.Context().Done():
				return
			}
		}
	}()
	return respond(http.StatusOK, reader), nil
}

func (s *server) patch(resource string, stored object, body []byte) (runtime.Object, error) {
	document, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	var patched object
	if resource == "pods" {
		patched = &corev1.Pod{}
		document, err = strategicpatch.StrategicMergePatch(document, body, patched)
	} else {
		patched = &corev1.Node{}
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(body); err == nil {
			document, err = operations.Apply(document)
		}
	}
	if err != nil || json.Unmarshal(document, patched) != nil {
		return nil, apierrors.NewInvalid(schema.GroupKind{}, stored.GetName(), nil)
	}
	if patched.GetResourceVersion() != stored.GetResourceVersion() {
		return nil, errConflict
	}
	s.write(resource, watch.Modified, patched)
	return patched, nil
}

func (s *server) delete(stored *corev1.Pod, body []byte) (runtime.Object, error) {
	var options metav1.DeleteOptions
	if err := runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), body, &options); err != nil {
		return nil, err
	}
	if p := options.Preconditions; p != nil &&
		(p.UID != nil && *p.UID != stored.UID || p.ResourceVersion != nil && *p.ResourceVersion != stored.ResourceVersion) {
		return nil, errConflict
	}
	s.deleted = append(s.deleted, deletion{time.Now(), stored})
	terminating := stored.DeepCopy()
	terminating.DeletionTimestamp = new(metav1.Now())
	s.write("pods", watch.Modified, terminating)
	return terminating, nil
}
