package apiserver

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// Requests take no time, so a client that retries without a pause would hold
// the clock for ever, though it works on a real server. After busyRequests in a
// row in which no pod is written, each takes busyLatency until the client rests.
const (
	busyRequests = 2000
	busyLatency  = 20 * time.Millisecond
)

var errCut = errors.New("the process has been killed")

// lacking is the error for a request that needs something the server does not have.
type lacking string

func (l lacking) Error() string { return "the simulated API server does not support " + string(l) }

// Connection is one process's way to the server. The server's lock guards it.
type Connection struct {
	server *Server
	// exempt lets its deletes through a refusal, and is never taken for busy.
	exempt      bool
	cut         bool
	muted       bool
	lastWatch   time.Time
	watchers    map[*watcher]bool
	lastRequest time.Time
	podWrites   uint64
	streak      int
}

// Connect returns a new connection.
func (s *Server) Connect() *Connection {
	return &Connection{server: s, watchers: map[*watcher]bool{}, lastWatch: time.Now()}
}

// Config returns a configuration whose requests are answered in memory, with no rate limit.
func (c *Connection) Config() *rest.Config {
	// The host can never resolve, so a client that drops the transport reaches nothing.
	return &rest.Config{Host: "http://sim.invalid", Transport: c, QPS: -1}
}

// Mute makes every write fail from now on. It returns how long ago the connection was made or last began a watch.
func (c *Connection) Mute() time.Duration {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.muted = true
	return time.Since(c.lastWatch)
}

// Cut makes every request fail from now on, and ends the open watches.
func (c *Connection) Cut() {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.cut = true
	for w := range c.watchers {
		w.queue = nil
		w.end()
	}
}

// RoundTrip answers a request on the caller's goroutine.
func (c *Connection) RoundTrip(req *http.Request) (*http.Response, error) {
	var body []byte
	if req.Body != nil {
		var err error
		if req.ContentLength > 0 {
			body = make([]byte, req.ContentLength)
			_, err = io.ReadFull(req.Body, body)
		} else {
			body, err = io.ReadAll(req.Body)
		}
		if errors.Join(err, req.Body.Close()) != nil {
			return nil, errors.Join(errors.New("reading the request's body"), err)
		}
	}
	// Or an evictor could meet a new pod before the change of taints that let it be scheduled,
	// and the scheduler a replacement before the taint that evicted its predecessor.
	if path := req.URL.Path; c.server.options.Settle && req.Method == http.MethodPost && (strings.HasSuffix(path, "/binding") || strings.HasSuffix(path, "/pods")) {
		time.Sleep(time.Nanosecond)
	}
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.slowIfBusy()
	if c.cut || c.muted && req.Method != http.MethodGet {
		return nil, errCut
	}
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	response, err := c.serve(req, body)
	if err != nil {
		response = c.failure(req, err)
	}
	response.Request = req
	return response, nil
}

func (c *Connection) slowIfBusy() {
	if time.Now().Equal(c.lastRequest) && c.podWrites == c.server.podWrites {
		c.streak++
	} else {
		c.streak = 0
	}
	if c.streak > busyRequests && !c.exempt {
		c.server.mu.Unlock()
		time.Sleep(busyLatency)
		c.server.mu.Lock()
	}
	c.lastRequest, c.podWrites = time.Now(), c.server.podWrites
}

func (c *Connection) failure(req *http.Request, err error) *http.Response {
	status := apierrors.NewInternalError(err).Status()
	if lacks, ok := errors.AsType[lacking](err); ok {
		unsupported := &UnsupportedError{Method: req.Method, URL: req.URL.RequestURI(), Lacks: string(lacks)}
		if report := c.server.options.Unsupported; report != nil {
			report(unsupported)
		}
		status = metav1.Status{Status: metav1.StatusFailure, Code: http.StatusNotImplemented, Message: unsupported.Error()}
	} else if known, ok := errors.AsType[*apierrors.StatusError](err); ok {
		status = known.Status()
	}
	accept, _ := negotiate(req.Header.Get("Accept"), false) // It gives JSON if there is none that will do.
	return respondStatus(status, accept.format)
}

func respondStatus(status metav1.Status, f format) *http.Response {
	return respond(int(status.Code), f, encode(&status, metav1.Unversioned.WithKind("Status"), f))
}

func respond(code int, f format, body []byte) *http.Response {
	return &http.Response{
		StatusCode: code, Status: http.StatusText(code), ProtoMajor: 1, ProtoMinor: 1,
		Header:        http.Header{"Content-Type": {f.mediaType()}},
		ContentLength: int64(len(body)),
		Body:          io.NopCloser(bytes.NewReader(body)),
	}
}

// stream is the body of a watch. Its reader does the encoding, so it needs no goroutine.
type stream struct {
	connection *Connection
	watcher    *watcher
	accept     media
	events     []event
	buffer     []byte
	unread     []byte
}

func (c *Connection) respondStream(w *watcher, accept media) *http.Response {
	c.watchers[w], c.lastWatch = true, time.Now()
	response := respond(http.StatusOK, accept.format, nil)
	if accept.format == formatProtobuf {
		response.Header.Set("Content-Type", accept.format.mediaType()+";stream=watch")
	}
	response.ContentLength, response.Body = -1, &stream{connection: c, watcher: w, accept: accept}
	return response
}

func (s *stream) Read(p []byte) (int, error) {
	if len(s.unread) == 0 {
		s.fill()
	}
	if len(s.unread) == 0 {
		return 0, io.EOF
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *stream) fill() {
	s.connection.server.mu.Lock()
	defer s.connection.server.mu.Unlock()
	s.events, s.buffer = s.watcher.take(s.events), s.buffer[:0]
	for _, e := range s.events {
		s.buffer = appendEvent(s.buffer, e, s.watcher.filter.resource, s.accept)
	}
	s.unread = s.buffer
}

func (s *stream) Close() error {
	s.connection.server.mu.Lock()
	defer s.connection.server.mu.Unlock()
	s.watcher.end()
	delete(s.connection.watchers, s.watcher)
	return nil
}
