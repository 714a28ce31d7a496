package envtest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	filterVerb = "filter"
	unreached  = "the scheduler could not reach the shutdown guard at --extender-url: "
)

// serveGuard returns the URL at which the scheduler finds the shutdown guard, if there is one.
func (t *Target) serveGuard() (string, error) {
	if !t.options.guarded() {
		return "", nil
	}
	handler := t.options.Guard
	if handler == nil {
		t.relay.url, handler = t.options.ExtenderURL, &t.relay
	}
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return "", err
	}
	t.guard = &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() {
		if err := t.guard.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			t.fail(fmt.Errorf("serving the shutdown guard: %w", err))
		}
	}()
	return "http://" + listener.Addr().String(), nil
}

// relay passes the scheduler's requests on to a guard at a URL, and remembers those that did not get there.
// The scheduler goes on in silence without its guard, and the subject would get the blame for the loop.
//
// A check at the start would not do: the subject may serve the guard, and come up late or be restarted.
type relay struct {
	url string

	mu sync.Mutex
	// missed holds why the guard had no say about a node that was not Ready. Only such a node puts it to the test.
	missed map[string]error
	// stalled is when the scheduler last gave up waiting. It places one pod at a time, so every workload waited too.
	stalled time.Time
}

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	args, err := io.ReadAll(request.Body)
	if err != nil {
		return // The scheduler has gone.
	}
	status, answer, err := r.ask(request.Context(), args)
	if err != nil {
		r.miss(args, err, request.Context().Err() != nil)
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	w.WriteHeader(status)
	_, _ = w.Write(answer) // Only a scheduler that has gone makes this fail.
}

// ask returns the guard's answer, however wrong, or an error if there is no guard at the URL.
func (r *relay) ask(ctx context.Context, args []byte) (status int, answer []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(r.url, "/")+"/"+filterVerb, bytes.NewReader(args))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header["Idempotency-Key"] = nil // This is not sent. It allows a second try if the guard closed an idle connection.
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusNotFound {
		return 0, nil, fmt.Errorf("%s for POST %s", reply.Status, request.URL.EscapedPath())
	}
	answer, err = io.ReadAll(reply.Body)
	return reply.StatusCode, answer, err
}

func (r *relay) miss(args []byte, err error, stalled bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if stalled {
		r.stalled = time.Now()
		return
	}
	var asked struct{ Nodes corev1.NodeList }
	_ = json.Unmarshal(args, &asked) // What is not the scheduler's request names no nodes.
	if r.missed == nil {
		r.missed = map[string]error{}
	}
	for _, node := range asked.Nodes.Items {
		if !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			r.missed[node.Name] = causeOf(err)
		}
	}
}

// causeOf leaves out the URL, which may hold a secret, and what differs from one broken connection to the next.
func causeOf(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Source != nil || errors.Is(err, io.EOF) {
		return errors.New("it hung up")
	}
	return err
}

// doubts says whether a lost request bore on a sandbox.
func (r *relay) doubts(nodes []string, hadWorkloadsBy func(time.Time) bool) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, node := range nodes {
		if err := r.missed[node]; err != nil {
			return []string{unreached + err.Error()}
		}
	}
	if hadWorkloadsBy(r.stalled) {
		return []string{unreached + "no answer in time"}
	}
	return nil
}
