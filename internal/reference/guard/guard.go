// Package guard is the scheduler extender that keeps pods off nodes that are shutting down.
//
// A request can hold thousands of whole Nodes, and the reply must repeat those that
// pass. So each is read (request.go), judged and written (reply.go) before the next.
//
// It holds one Node at a time, and begins its reply while the request is still coming, so a proxy in between must
// carry both at once or buffer both. It cannot stop pods that are bound in the first moments of a shutdown, or onto a
// node that has powered off, whose status no longer has the message.
package guard

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// shutdownMessage is the only sign of a shutdown that a kubelet gives: it sets no taint and no reason of its own.
const shutdownMessage = "node is shutting down"

type guard struct {
	// large has a place for each request that is reading a large object.
	large chan struct{}
}

// New returns the extender.
func New() http.Handler { return guard{large: make(chan struct{}, maxLargeRequests)} }

func (g guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if path.Base(r.URL.Path) != "filter" {
		http.Error(w, "the shutdown guard serves only the filter verb", http.StatusNotFound)
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "the filter verb takes POST", http.StatusMethodNotAllowed)
		return
	}
	body := &meteredBody{from: r.Body, large: g.large}
	defer body.release()
	answer := newReply(w)
	answer.end(eachNode(body, func(node json.RawMessage) error {
		name, down, err := shuttingDown(node)
		switch {
		case err != nil:
			return err
		case down:
			answer.reject(name)
			return nil
		}
		return answer.pass(node)
	}))
}

func shuttingDown(node json.RawMessage) (name string, down bool, err error) {
	if node[0] != '{' {
		return "", false, errors.New("it is not an object")
	}
	// Decoding every node would double the time of each request.
	if !bytes.Contains(node, []byte(shutdownMessage)) {
		return "", false, nil
	}
	var n struct {
		Metadata struct{ Name string }
		Status   struct {
			// A slice could grow to many times the size of its JSON.
			Conditions [256]struct{ Type, Status, Message string }
		}
	}
	if err := json.Unmarshal(node, &n); err != nil {
		return "", false, err
	}
	if len(n.Metadata.Name) > validation.DNS1123SubdomainMaxLength {
		return "", false, fmt.Errorf("its name is longer than %d bytes", validation.DNS1123SubdomainMaxLength)
	}
	for _, c := range &n.Status.Conditions {
		if c.Type == string(corev1.NodeReady) {
			return n.Metadata.Name, c.Status != string(corev1.ConditionTrue) && strings.Contains(c.Message, shutdownMessage), nil
		}
	}
	return "", false, nil
}
