package link

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ReadFault is a fault on the subject's reads of some nodes, each asked for by name.
type ReadFault struct {
	link   *Link
	nodes  []*corev1.Node
	fails  bool
	failed atomic.Int64
}

// FreezeReads gives the nodes as they are now to a read that accepts any version, as a watch cache
// that lags does, until [ReadFault.End]. If fails, any other read of them gets 500.
func (l *Link) FreezeReads(nodes []*corev1.Node, fails bool) *ReadFault {
	l.mu.Lock()
	defer l.mu.Unlock()
	f := &ReadFault{link: l, nodes: nodes, fails: fails}
	l.reads = append(l.reads, f)
	return f
}

// End lets reads through again.
func (f *ReadFault) End() {
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	f.link.reads = slices.DeleteFunc(f.link.reads, func(other *ReadFault) bool { return other == f })
}

// Failed counts the reads that got 500.
func (f *ReadFault) Failed() int { return int(f.failed.Load()) }

func (t transport) read(request *http.Request, at address) (*http.Response, error) {
	switch f, node := t.link.frozen(at); {
	case f == nil:
	case request.URL.Query().Get("resourceVersion") == "0":
		node.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}
		body, _ := json.Marshal(node) // It came from the API server. Every client takes JSON.
		return reply(request, http.StatusOK, runtime.ContentTypeJSON, body), nil
	case f.fails:
		f.failed.Add(1)
		return refuse(request, apierrors.NewInternalError(errors.New("evictcheck fails this read for now"))), nil
	}
	return t.next.RoundTrip(request)
}

func (l *Link) frozen(at address) (*ReadFault, corev1.Node) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range l.reads {
		if i := slices.IndexFunc(f.nodes, func(n *corev1.Node) bool { return at.resource == "nodes" && n.Name == at.name }); i >= 0 {
			return f, *f.nodes[i]
		}
	}
	return nil, corev1.Node{}
}
