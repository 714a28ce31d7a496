package link

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// WriteFault is a fault on the subject's writes to the pods of one namespace.
type WriteFault struct {
	link      *Link
	namespace string
	step      scenario.WriteFault
	struck    chan struct{}
	over      chan struct{}
	report    WriteReport
}

// WriteReport says what a [WriteFault] has done so far. Ended is zero while it holds.
type WriteReport struct {
	Began, Ended time.Time
	Hits         []Hit
}

// Hit is the writes to pods of one name that met a fault.
type Hit struct {
	Pod         string
	First, Last time.Time
	Count       int
	// Deletes is whether one of them would have removed the pod.
	Deletes bool
}

// Disturb does to writes what the step says, until [WriteFault.End]. A namespace has one such fault at a time.
func (l *Link) Disturb(namespace string, step scenario.WriteFault) *WriteFault {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writes[namespace] = &WriteFault{
		link: l, namespace: namespace, step: step, struck: make(chan struct{}), over: make(chan struct{}), report: WriteReport{Began: time.Now()},
	}
	return l.writes[namespace]
}

// Struck is closed once a write has been applied after which the subject is to
// be killed. It gets no reply, and no later write passes, until [WriteFault.End].
func (f *WriteFault) Struck() <-chan struct{} { return f.struck }

// End lets writes through again, those that were delayed first.
func (f *WriteFault) End() {
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	delete(f.link.writes, f.namespace)
	f.report.Ended = time.Now()
	close(f.over)
}

// Report returns what the fault has done so far.
func (f *WriteFault) Report() WriteReport {
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	report := f.report
	report.Hits = slices.Clone(report.Hits)
	return report
}

// meet returns the fault that a write meets, if any, and whether it is the first to.
func (l *Link) meet(at address, deletes bool) (f *WriteFault, first bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if f = l.writes[at.namespace]; f == nil || at.resource != "pods" || (f.step.DeletesOnly && !deletes) {
		return nil, false
	}
	hits := f.report.Hits
	i := slices.IndexFunc(hits, func(h Hit) bool { return h.Pod == at.name })
	if i < 0 {
		i, f.report.Hits = len(hits), append(hits, Hit{Pod: at.name, First: time.Now()})
	}
	f.report.Hits[i].Last = time.Now()
	f.report.Hits[i].Count++
	f.report.Hits[i].Deletes = f.report.Hits[i].Deletes || deletes
	return f, len(hits) == 0
}

func (t transport) write(request *http.Request, at address) (*http.Response, error) {
	if at.name == "" && request.Method == http.MethodPost {
		return t.next.RoundTrip(request) // A subject that stands in for a workload controller makes pods.
	}
	f, first := t.link.meet(at, request.Method == http.MethodDelete || at.subresource == "eviction")
	if f == nil {
		return t.next.RoundTrip(request)
	}
	switch f.step.Fault {
	case scenario.Throttle:
		seconds := int(scenario.RetryAfter / time.Second)
		response := refuse(dropped(request), apierrors.NewTooManyRequests("Too many requests, please try again later.", seconds))
		response.Header.Set("Retry-After", strconv.Itoa(seconds))
		return response, nil
	case scenario.ServerError:
		return refuse(dropped(request), apierrors.NewInternalError(errors.New("evictcheck fails this write for now"))), nil
	case scenario.Delay:
		return t.delay(request, f)
	case scenario.Drop:
		dropped(request)
	case scenario.LoseReply:
		t.applyUnheard(request)
	case scenario.Kill:
		if first {
			t.applyUnheard(request)
			close(f.struck)
		} else {
			dropped(request)
		}
		_ = f.await(request) // The reply is lost either way.
	}
	return nil, io.ErrUnexpectedEOF // as from a connection that drops
}

// delay delivers a write when the fault ends, even if the subject has given it up: it is on its way.
func (t transport) delay(request *http.Request, f *WriteFault) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		var err error
		body, err = io.ReadAll(request.Body)
		if dropped(request); err != nil {
			return nil, err
		}
	}
	sent := request.Clone(context.WithoutCancel(request.Context()))
	sent.Body = io.NopCloser(bytes.NewReader(body))
	if err := f.await(request); err != nil {
		go func() {
			<-f.over
			t.applyUnheard(sent)
		}()
		return nil, err
	}
	return t.next.RoundTrip(sent)
}

// await returns when the fault ends, or with an error once the subject has given up.
func (f *WriteFault) await(request *http.Request) error {
	select {
	case <-f.over:
	case <-request.Context().Done():
	}
	return request.Context().Err()
}

func (t transport) applyUnheard(request *http.Request) {
	if response, err := t.next.RoundTrip(request); err == nil {
		_, _ = io.Copy(io.Discard, response.Body) // Nobody is to hear of it.
		_ = response.Body.Close()
	}
}

// dropped closes the body of a request that goes no further, as a transport must.
func dropped(request *http.Request) *http.Request {
	if request.Body != nil {
		_ = request.Body.Close() // It was only to be read.
	}
	return request
}
