package live

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/observe"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// server lists and watches pods and nodes, in a bubble. It can be down, and can forget its past.
type server struct {
	mu      sync.Mutex
	version int
	tables  map[string]*table
	down    bool
	// standing is how many more pods it lists, which it makes up as it goes.
	standing int
}

type table struct {
	objects map[string]string
	// events are those that no watch has taken, and oldest is the version before them.
	events bytes.Buffer
	oldest int
	news   chan struct{}
}

func newServer() *server {
	s := &server{version: 1, tables: map[string]*table{}}
	for _, name := range []string{"pods", "nodes"} {
		s.tables[name] = &table{objects: map[string]string{}, news: make(chan struct{}, 1)}
	}
	return s
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// write takes the object's metadata and the rest of it as members of JSON.
func (s *server) write(resource, how, name, meta, rest string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version++
	t, object := s.tables[resource], fmt.Sprintf(`{"metadata":{"name":%q,"uid":%[1]q,"resourceVersion":"%d"%s},%s}`, name, s.version, meta, rest)
	if t.objects[name] = object; how == "DELETED" {
		delete(t.objects, name)
	}
	fmt.Fprintf(&t.events, `{"type":%q,"object":%s}`+"\n", how, object)
	select {
	case t.news <- struct{}{}:
	default:
	}
}

func (s *server) setNode(name string, tainted bool) {
	taints, how := "", "MODIFIED"
	if tainted {
		taints = `{"key":"drain","effect":"NoExecute"}`
	}
	if s.tables["nodes"].objects[name] == "" {
		how = "ADDED"
	}
	s.write("nodes", how, name, "", `"spec":{"taints":[`+taints+`]}`)
}

func podBody(node, conditions string) string {
	toleration := func(key string, seconds int) string {
		return fmt.Sprintf(`{"key":%q,"operator":"Exists","effect":"NoExecute","tolerationSeconds":%d}`, key, seconds)
	}
	return fmt.Sprintf(`"spec":{"nodeName":%q,"terminationGracePeriodSeconds":30,"tolerations":[%s,%s,%s]},"status":{"phase":"Running","conditions":[%s]}`,
		node, toleration("drain", 100), toleration("node.kubernetes.io/not-ready", 300), toleration("node.kubernetes.io/unreachable", 300), conditions)
}

const evictorsMark = `{"type":"DisruptionTarget","status":"True","reason":"` + observe.NodeMark + `"}`

const podMeta = `,"namespace":"app","ownerReferences":[{"kind":"ReplicaSet","name":"web-5d8f7c9b6d","controller":true}]`

func (s *server) addPod(name, node string) {
	s.write("pods", "ADDED", name, podMeta, podBody(node, ""))
}

func (s *server) evict(name, node string, gone bool) {
	meta := podMeta + `,"deletionGracePeriodSeconds":30,"deletionTimestamp":"` + stamp(time.Now().Add(30*time.Second)) + `"`
	body := podBody(node, evictorsMark)
	if s.write("pods", "MODIFIED", name, meta, body); gone {
		s.write("pods", "DELETED", name, meta, body)
	}
}

// setDown takes the server down, or brings it back. If it has forgotten, no watch can go on from where it was.
func (s *server) setDown(down, forgotten bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
	for _, t := range s.tables {
		if forgotten {
			s.version++
			t.events.Reset()
			t.oldest = s.version
		}
	}
}

func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	query, t := r.URL.Query(), s.tables[strings.TrimPrefix(r.URL.Path, "/api/v1/")]
	from, _ := strconv.Atoi(query.Get("resourceVersion"))
	var body io.Reader
	switch {
	case s.down || r.Method != http.MethodGet:
		return nil, errors.New("connection refused")
	case t == nil:
		body = strings.NewReader(`{"gitVersion":"v1.37.2"}`)
	case !query.Has("watch"):
		body = s.page(t, query.Get("continue"))
	case from < t.oldest:
		body = strings.NewReader(`{"type":"ERROR","object":{"kind":"Status","code":410,"reason":"Expired"}}`)
	default:
		seconds, _ := strconv.Atoi(query.Get("timeoutSeconds"))
		body = &watch{s, t, r.Context(), time.After(time.Duration(seconds) * time.Second)}
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}, nil
}

func (s *server) page(t *table, token string) io.Reader {
	first, _ := strconv.Atoi(token)
	var items []string
	if token = ""; first == 0 {
		items = slices.Collect(maps.Values(t.objects))
		t.events.Reset()
	}
	for i := first; t == s.tables["pods"] && i < min(first+500, s.standing); i++ {
		items = append(items, fmt.Sprintf(`{"metadata":{"name":"web-5d8f7c9b6d-%06d","uid":"00000000-0000-4000-8000-%012[1]d","resourceVersion":"1"%s},%s}`,
			i, podMeta, podBody(fmt.Sprint("node", i%5000), "")))
		if token = ""; i+1 < s.standing {
			token = strconv.Itoa(i + 1)
		}
	}
	return strings.NewReader(fmt.Sprintf(`{"metadata":{"resourceVersion":"%d","continue":%q},"items":[%s]}`, s.version, token, strings.Join(items, ",")))
}

type watch struct {
	*server
	*table
	ctx  context.Context
	over <-chan time.Time
}

func (w *watch) Read(p []byte) (n int, err error) {
	for {
		w.mu.Lock()
		if w.down {
			err = errors.New("connection reset")
		} else {
			n, _ = w.events.Read(p)
		}
		if w.mu.Unlock(); n > 0 || err != nil {
			return n, err
		}
		select {
		case <-w.news:
		case <-w.over:
			return 0, io.EOF
		case <-w.ctx.Done():
			return 0, w.ctx.Err()
		}
	}
}

// watchWhile watches the server for as long as play runs.
func (s *server) watchWhile(t testing.TB, o Options, play func()) *observe.Results {
	o.Waivers, _ = judge.NewWaivers(oracle.ProfileCore, nil, nil)
	watcher, err := Start(t.Context(), &rest.Config{Host: "http://server.invalid", Transport: s}, o)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		defer stop()
		play()
	}()
	results := watcher.Run(ctx)
	t.Cleanup(func() { results.Close() })
	return results
}
