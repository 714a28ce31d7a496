package link

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// feed is the subject's lists and watches of one resource. The link's lock guards it.
type feed struct {
	open    map[*stream]bool
	watched bool
	// holds are the faults that keep events back, and broken those whose watches are not all open again.
	holds, broken []*WatchFault
	// owed counts the watches that a fault has ended, by what they selected.
	owed map[string]int
	// expired refuses a watch that would resume, until the subject lists again.
	expired bool
	// refusing fails the next try at a watch.
	refusing     bool
	expiredToken string
}

func newFeed() *feed { return &feed{open: map[*stream]bool{}, owed: map[string]int{}} }

// WatchFault is a fault on the watches of one resource.
type WatchFault struct {
	link            *Link
	feed            *feed
	released        chan struct{}
	paged, lostPage bool
	// pageSize is that of the last page served.
	pageSize int
	report   WatchReport
}

// WatchReport says what a [WatchFault] has done so far.
type WatchReport struct {
	// Ended is zero while events are held. Resumed is when the subject had its
	// watches back, and zero until then.
	Began, Ended, Resumed time.Time
	// Watches counts those that it held or ended, and Pages the pages that it cut short.
	Watches, Pages int
}

// Watches reports whether the subject has ever watched a resource.
func (l *Link) Watches(resource scenario.Watched) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.feeds[resource].watched
}

// Hold keeps back all that the watches of a resource would deliver, new ones too, until [WatchFault.End].
func (l *Link) Hold(resource scenario.Watched) *WatchFault {
	l.mu.Lock()
	defer l.mu.Unlock()
	feed := l.feeds[resource]
	f := &WatchFault{link: l, feed: feed, released: make(chan struct{}), report: WatchReport{Began: time.Now(), Watches: len(feed.open)}}
	feed.holds = append(feed.holds, f)
	return f
}

// End delivers what was held, or drops it and ends the watches. If paged, lists
// come in short pages until the subject watches again.
func (f *WatchFault) End(how scenario.WatchEnd, paged bool) {
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	feed := f.feed
	f.paged, f.report.Ended = paged, time.Now()
	if how != scenario.WatchResumes {
		for s := range feed.open {
			feed.owed[s.selection]++
			s.sever()
		}
		clear(feed.open)
		feed.expired = feed.expired || how == scenario.WatchExpires
		feed.refusing = feed.refusing || how == scenario.WatchRefused
	}
	feed.holds, feed.broken = slices.DeleteFunc(feed.holds, func(other *WatchFault) bool { return other == f }), append(feed.broken, f)
	feed.noteResumed()
	close(f.released)
}

// Report returns what the fault has done so far.
func (f *WatchFault) Report() WatchReport {
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	return f.report
}

// Forget drops what is left of past faults, for a subject that is about to start afresh.
func (l *Link) Forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, feed := range l.feeds {
		feed.broken, feed.expired, feed.refusing = nil, false, false
		clear(feed.owed)
	}
}

func (f *feed) noteResumed() {
	if len(f.owed) == 0 {
		for _, fault := range f.broken {
			fault.report.Resumed = time.Now()
		}
		f.broken = nil
	}
}

func (t transport) watch(request *http.Request, query url.Values, feed *feed) (*http.Response, error) {
	if t.link.refuses(feed) {
		return refuse(request, apierrors.NewInternalError(errors.New("evictcheck fails this watch for now"))), nil
	}
	// Any other watch begins with the present state, as a list does.
	version := query.Get("resourceVersion")
	resumes := version != "" && version != "0" && !isTrue(query, "sendInitialEvents")
	ctx, cancel := context.WithCancel(request.Context())
	s := &stream{
		link: t.link, feed: feed, ctx: ctx, cancel: cancel,
		selection: request.URL.Path + "?" + query.Get("fieldSelector") + "&" + query.Get("labelSelector"),
	}
	if !t.link.admit(s, resumes) {
		cancel()
		return expiredWatch(request), nil
	}
	upstream := request.Clone(ctx)
	upstream.Header.Del("Accept-Encoding") // A compressed stream could not be cut between two events.
	response, err := t.next.RoundTrip(upstream)
	if err != nil || response.StatusCode != http.StatusOK {
		s.leave()
		if err != nil {
			cancel()
			return nil, err
		}
		response.Body = cancelOnClose{response.Body, cancel}
		return response, nil
	}
	response.Body = s.reading(response)
	return response, nil
}

func (l *Link) refuses(feed *feed) (refusing bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	refusing, feed.refusing = feed.refusing, false
	return refusing
}

// admit opens a watch, unless it would resume from before an expiry.
func (l *Link) admit(s *stream, resumes bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	feed := s.feed
	if feed.expired && resumes {
		return false
	}
	feed.open[s], feed.watched, feed.expired = true, true, false
	for _, hold := range feed.holds {
		hold.report.Watches++
	}
	if feed.owed[s.selection]--; feed.owed[s.selection] <= 0 {
		delete(feed.owed, s.selection)
	}
	feed.noteResumed()
	return true
}

func (t transport) list(request *http.Request, query url.Values, feed *feed) (*http.Response, error) {
	if t.link.losesPage(feed, query.Get("continue")) {
		return refuse(request, apierrors.NewResourceExpired("the continue token is too old")), nil
	}
	if size := t.link.pageSize(feed, query); size > 0 {
		request = request.Clone(request.Context())
		query.Set("limit", strconv.Itoa(size))
		request.URL.RawQuery = query.Encode()
	}
	return t.next.RoundTrip(request)
}

// losesPage breaks off the first list after a fault that pages. Its token stays expired until a new list begins.
func (l *Link) losesPage(feed *feed, token string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if token == "" {
		feed.expiredToken = "" // A new list of the same objects may be given the same one.
		return false
	}
	if i := slices.IndexFunc(feed.broken, func(f *WatchFault) bool { return f.paged && !f.lostPage }); i >= 0 {
		feed.broken[i].lostPage, feed.expiredToken = true, token
	}
	return token == feed.expiredToken
}

// pageSize notes a list, and returns a limit that is lower than its own, or 0.
// A server may send fewer items than the limit, but must send all if there is none.
func (l *Link) pageSize(feed *feed, query url.Values) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	feed.expired = false
	limit, _ := strconv.Atoi(query.Get("limit")) // The server refuses one that is no number.
	for _, f := range feed.broken {
		if !f.paged {
			continue
		}
		// Pages double, so that a subject with a low request rate needs few.
		if f.pageSize = min(2*f.pageSize, limit); query.Get("continue") == "" {
			f.pageSize = 1
		}
		if f.pageSize < limit {
			f.report.Pages++
			return f.pageSize
		}
	}
	return 0
}

// isTrue reads a parameter as the API server does.
func isTrue(query url.Values, name string) (set bool) {
	values := query[name]
	_ = runtime.Convert_Slice_string_To_bool(&values, &set, nil) // It has no error to give.
	return set
}
