package live

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/observe"
)

const (
	pageSize = "500"
	// cacheLag is how long a write may take to reach a watch that is not behind.
	cacheLag = 500 * time.Millisecond
	// A round that brings crowded events, or ends over cacheLag late, may have left some behind.
	crowded = 2000
	// deadAfter is how long past its end a round may last before its connection is given up.
	deadAfter = 10 * time.Second
)

var errEndedEarly = errors.New("the server ended a watch early")

// stream follows one resource in rounds. Each is a watch that the server ends after a second, and that the next takes up.
// A round that runs its course shows that all writes until then have been seen, which dates the next ones without writing a probe.
type stream struct {
	*Watcher
	resource observe.Resource
	path     string
	selector string

	// version is where to go on from, or "" if it must list.
	version string
	known   map[objectName]string
	// complete is the time up to which every write has been seen. The watcher's lock guards it.
	complete time.Time
}

type objectName struct{ namespace, name string }

func (s *stream) query(pairs ...string) url.Values {
	query := url.Values{}
	for pairs = append(pairs, "fieldSelector", s.selector); len(pairs) > 0; pairs = pairs[2:] {
		if pairs[1] != "" {
			query.Set(pairs[0], pairs[1])
		}
	}
	return query
}

// list tells of each object that is not as it was last seen. Those that are have not been written to, so a gap leaves them in no doubt.
func (s *stream) list(ctx context.Context) error {
	asked, gap := s.now(), observe.Span{From: s.complete}
	listed := make(map[objectName]string, len(s.known))
	for token := ""; ; {
		var page struct {
			Metadata metav1.ListMeta   `json:"metadata"`
			Items    []*observe.Object `json:"items"`
		}
		if _, err := s.client.get(ctx, s.path, s.query("limit", pageSize, "continue", token), &page); err != nil {
			return err
		}
		if token == "" {
			gap.To = s.now()
		}
		for _, o := range page.Items {
			if o == nil {
				continue
			}
			name := objectName{o.Namespace, o.Name}
			if listed[name] = o.Version; s.known[name] != o.Version {
				s.known[name] = o.Version
				s.see(observe.Listed, gap, name, o)
			}
		}
		if token = page.Metadata.Continue; token == "" {
			s.version = page.Metadata.ResourceVersion
			break
		}
	}
	for name := range s.known {
		if _, there := listed[name]; !there {
			s.see(observe.Vanished, gap, name, nil)
		}
	}
	s.known = listed
	s.completeTo(asked)
	return nil
}

func (s *stream) round(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.options.Round+deadAfter)
	defer cancel()
	opened := s.now()
	response, err := s.client.open(ctx, s.path, s.query(
		"watch", "true", "allowWatchBookmarks", "true", "resourceVersion", s.version, "timeoutSeconds", strconv.Itoa(int(s.options.Round.Seconds()))))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	events, err := s.read(response.Body)
	switch took := s.now().Sub(opened); {
	case err != nil:
		return err
	case took < s.options.Round && events == 0:
		return errEndedEarly
	case took < s.options.Round: // The server drops a watcher that a burst outruns. The next round has the rest.
	case events == 0 || events < crowded*int(s.options.Round.Seconds()) && took < s.options.Round+cacheLag:
		s.completeTo(opened.Add(s.options.Round - cacheLag))
	}
	return nil
}

var verbs = map[string]observe.Verb{"ADDED": observe.Created, "MODIFIED": observe.Watched, "DELETED": observe.Vanished}

// read takes a watch's events until its end, and counts them.
func (s *stream) read(body io.Reader) (events int, err error) {
	in := jsontext.NewDecoder(body, observe.Lenient)
	for ; ; events++ {
		var event struct {
			Type   string         `json:"type"`
			Object jsontext.Value `json:"object"`
		}
		if err := json.UnmarshalDecode(in, &event); errors.Is(err, io.EOF) {
			return events, nil
		} else if err != nil {
			return events, err
		}
		if event.Type == "ERROR" {
			failure := &apierrors.StatusError{}
			return events, errors.Join(json.Unmarshal(event.Object, &failure.ErrStatus, observe.Lenient), failure)
		}
		o := &observe.Object{}
		if err := json.Unmarshal(event.Object, o, observe.Lenient); err != nil {
			return events, err
		}
		name, verb := objectName{o.Namespace, o.Name}, verbs[event.Type]
		if s.version = o.Version; verb == 0 || o.Name == "" {
			continue
		}
		if s.known[name] = o.Version; verb == observe.Vanished {
			delete(s.known, name)
		}
		s.see(verb, observe.Span{From: s.complete, To: s.now()}, name, o)
	}
}

func (s *stream) see(verb observe.Verb, at observe.Span, name objectName, o *observe.Object) {
	if o != nil {
		o.Trim(s.resource)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledger.See(observe.Sighting{Span: at, Resource: s.resource, Verb: verb, Namespace: name.namespace, Name: name.name, Object: o})
}

func (s *stream) completeTo(t time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.complete = t
	s.ledger.Advance(s.allComplete())
}
