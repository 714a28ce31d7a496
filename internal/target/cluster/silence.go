package cluster

import (
	"net/http"
	"sync/atomic"
	"time"
)

// saidSilence is how long a request may go unanswered before the user is told.
const saidSilence = 5 * time.Second

// silence says once that the API server does not answer, while a run starts. From then on, the runner does.
type silence struct {
	say func()
	// hushed is set once it has been said, or the start is over.
	hushed atomic.Bool
	// alarm runs from the first request after the last answer.
	alarm atomic.Pointer[time.Timer]
}

type listening struct {
	*silence
	next http.RoundTripper
}

func (s *silence) wrap(next http.RoundTripper) http.RoundTripper { return listening{s, next} }

func (l listening) RoundTrip(request *http.Request) (*http.Response, error) {
	alarm := time.AfterFunc(saidSilence, func() {
		if !l.hushed.Swap(true) {
			l.say()
		}
	})
	if !l.alarm.CompareAndSwap(nil, alarm) {
		alarm.Stop()
	}
	response, err := l.next.RoundTrip(request)
	if err == nil && response.StatusCode < http.StatusInternalServerError {
		if running := l.alarm.Swap(nil); running != nil {
			running.Stop()
		}
	}
	return response, err
}

func (l listening) WrappedRoundTripper() http.RoundTripper { return l.next }
