package reference

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	// maxFilterRequest has room for the 500 nodes that a scheduler considers in the largest cluster, at 64 KiB each.
	maxFilterRequest = 32 << 20

	// shutdownMessage is the only sign of a shutdown that a kubelet gives: it sets no taint and no reason of its own.
	shutdownMessage = "node is shutting down"
)

// The extender protocol, with nodes left as they came. The scheduler scores the
// objects that it gets back, so they must keep fields that this build does not know.
type (
	rawNodeList struct {
		Items []json.RawMessage `json:"items"`
	}
	filterRequest struct {
		Nodes *rawNodeList
	}
	filterResult struct {
		Nodes rawNodeList
		// Schedulers before 1.21 know only the first; later ones learn from the second that preemption cannot help.
		FailedNodes, FailedAndUnresolvableNodes map[string]string
	}
)

// ShutdownGuard returns a scheduler extender that filters out nodes whose kubelet
// reports that it is shutting down. It answers POST on any path that ends in /filter.
//
// It has no state and needs no API access. Register it with filterVerb "filter",
// nodeCacheCapable false, and ignorable true so that scheduling goes on without it.
func ShutdownGuard() http.Handler { return http.HandlerFunc(serveFilter) }

func serveFilter(w http.ResponseWriter, r *http.Request) {
	if path.Base(r.URL.Path) != "filter" {
		http.Error(w, "the shutdown guard serves only the filter verb", http.StatusNotFound)
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "the filter verb takes POST", http.StatusMethodNotAllowed)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxFilterRequest))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, fmt.Sprintf("the request is larger than %d MiB", maxFilterRequest>>20), http.StatusRequestEntityTooLarge)
		return
	}
	var result filterResult
	if err == nil {
		result, err = filter(body)
	}
	if err != nil {
		http.Error(w, "filter request: "+err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(result) // it fails only if the scheduler has hung up
}

func filter(body []byte) (filterResult, error) {
	var request filterRequest
	if err := json.Unmarshal(body, &request); err != nil {
		return filterResult{}, err
	}
	if request.Nodes == nil {
		return filterResult{}, errors.New("it has no Node objects; set nodeCacheCapable to false")
	}
	failed := map[string]string{}
	result := filterResult{Nodes: rawNodeList{Items: []json.RawMessage{}}, FailedNodes: failed, FailedAndUnresolvableNodes: failed}
	for i, raw := range request.Nodes.Items {
		var n nodeHealth
		if err := json.Unmarshal(raw, &n); err != nil {
			return filterResult{}, fmt.Errorf("node %d: %w", i+1, err)
		}
		if n.shuttingDown() {
			failed[n.Metadata.Name] = "node(s) were shutting down"
		} else {
			result.Nodes.Items = append(result.Nodes.Items, raw)
		}
	}
	return result, nil
}

// nodeHealth is the part of a Node that the guard reads.
type nodeHealth struct {
	Metadata struct{ Name string }
	Status   struct{ Conditions []corev1.NodeCondition }
}

func (n nodeHealth) shuttingDown() bool {
	for _, c := range n.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status != corev1.ConditionTrue && strings.Contains(c.Message, shutdownMessage)
		}
	}
	return false
}
