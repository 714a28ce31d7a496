// Package link is the fault layer between the subject and the API server.
//
// A [Link] is a transport. It serves as it is on sim, where it lets a bubble's
// clock run, and behind a [Proxy] for a real API server. It decodes no object that passes.
//
// The subject's kubeconfig holds a token that the proxy exchanges for its credentials, and the harness's own requests
// never pass through. While a watch is held, lists and reads still get fresh answers, except for a read of a node
// with resourceVersion=0. A server may cut into pages only a list that has a limit, so a subject that sets none meets
// an expiry alone.
package link

import (
	"net/http"
	"strings"
	"sync"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// Link passes every request on until it is given a fault. Make it with [New].
type Link struct {
	// mu is never held while anything waits.
	mu    sync.Mutex
	feeds map[scenario.Watched]*feed
	// writes has the fault in force in each namespace.
	writes map[string]*WriteFault
	reads  []*ReadFault
}

// New returns a link with no fault.
func New() *Link {
	l := &Link{feeds: map[scenario.Watched]*feed{}, writes: map[string]*WriteFault{}}
	for _, resource := range (scenario.WatchFault{}).Resources() {
		l.feeds[resource] = newFeed()
	}
	return l
}

// Wrap puts the link in front of next.
func (l *Link) Wrap(next http.RoundTripper) http.RoundTripper { return transport{l, next} }

type transport struct {
	link *Link
	next http.RoundTripper
}

func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	at := addressOf(request.URL.Path)
	feed := t.link.feeds[scenario.Watched(at.resource)]
	if feed == nil {
		return t.next.RoundTrip(request)
	}
	if request.Method != http.MethodGet {
		return t.write(request, at)
	}
	if at.name != "" && !at.watch {
		return t.read(request, at)
	}
	query := request.URL.Query()
	if at.watch || isTrue(query, "watch") {
		return t.watch(request, query, feed)
	}
	return t.list(request, query, feed)
}

// address is what a path in the core API group, or in that of devices, names.
type address struct {
	namespace, resource, name, subresource string
	// watch is set by the old form of a watch's path.
	watch bool
}

func addressOf(path string) (at address) {
	path, known := strings.CutPrefix(path, "/api/v1/")
	if versioned, devices := strings.CutPrefix(path, "/apis/resource.k8s.io/"); devices {
		_, path, known = strings.Cut(versioned, "/")
	}
	if !known {
		return at
	}
	path, at.watch = strings.CutPrefix(path, "watch/")
	if inside, ok := strings.CutPrefix(path, "namespaces/"); ok {
		at.namespace, path, _ = strings.Cut(inside, "/")
	}
	at.resource, path, _ = strings.Cut(path, "/")
	at.name, at.subresource, _ = strings.Cut(path, "/")
	return at
}
