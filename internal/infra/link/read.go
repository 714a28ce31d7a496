package link

import (
	"errors"
	"net/http"
	"slices"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// ReadFault fails the subject's reads of some nodes, each asked for by name.
type ReadFault struct {
	link   *Link
	nodes  []string
	failed atomic.Int64
}

// FailReads answers 500 to reads of the nodes, until [ReadFault.End].
func (l *Link) FailReads(nodes []string) *ReadFault {
	l.mu.Lock()
	defer l.mu.Unlock()
	f := &ReadFault{link: l, nodes: nodes}
	l.reads = append(l.reads, f)
	return f
}

// End lets reads through again.
func (f *ReadFault) End() {
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	f.link.reads = slices.DeleteFunc(f.link.reads, func(other *ReadFault) bool { return other == f })
}

// Failed counts the reads that have met the fault.
func (f *ReadFault) Failed() int { return int(f.failed.Load()) }

func (t transport) read(request *http.Request, at address) (*http.Response, error) {
	if at.resource == "nodes" && t.link.failsRead(at.name) {
		return refuse(request, apierrors.NewInternalError(errors.New("evictcheck fails this read for now"))), nil
	}
	return t.next.RoundTrip(request)
}

func (l *Link) failsRead(node string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.reads, func(f *ReadFault) bool { return slices.Contains(f.nodes, node) })
	if i >= 0 {
		l.reads[i].failed.Add(1)
	}
	return i >= 0
}
