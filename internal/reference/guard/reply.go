package guard

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

const (
	// heldBack is how much of a reply waits for the rest, so that a short one can still get an error's status.
	heldBack = 64 << 10
	// maxHeld bounds a reply that cannot be streamed.
	maxHeld = 32 << 20
)

// reply is the extender protocol's result, written as it becomes known.
type reply struct {
	to http.ResponseWriter
	// duplex means that writing does not end the reading of the request.
	duplex, begun bool
	pending       bytes.Buffer
	passed        int
	rejected      map[string]string
}

func newReply(w http.ResponseWriter) *reply {
	r := &reply{to: w, duplex: http.NewResponseController(w).EnableFullDuplex() == nil, rejected: map[string]string{}}
	w.Header().Set("Content-Type", "application/json")
	r.pending.WriteString(`{"Nodes":{"items":[`)
	return r
}

func (r *reply) reject(name string) { r.rejected[name] = "node(s) were shutting down" }

func (r *reply) pass(node json.RawMessage) error {
	if r.passed++; r.passed > 1 {
		r.pending.WriteByte(',')
	}
	r.pending.Write(node)
	if r.pending.Len() > maxHeld {
		return fmt.Errorf("%w: this server cannot stream a reply, and holds %d MiB of one", errTooLarge, maxHeld>>20)
	}
	if !r.duplex || r.pending.Len() < heldBack {
		return nil
	}
	r.begun = true
	_, err := r.pending.WriteTo(r.to)
	return err
}

func (r *reply) end(err error) {
	rest := struct {
		// Schedulers before 1.21 know only the first; later ones learn from the second that preemption cannot help.
		FailedNodes, FailedAndUnresolvableNodes map[string]string
		// Error makes the scheduler disregard the nodes that were sent before it.
		Error string `json:",omitempty"`
	}{FailedNodes: r.rejected, FailedAndUnresolvableNodes: r.rejected}
	if err != nil {
		if rest.Error = "filter request: " + err.Error(); !r.begun {
			http.Error(r.to, rest.Error, statusOf(err))
			return
		}
	}
	fields, _ := json.Marshal(rest) // strings cannot fail
	r.pending.WriteString("]},")
	r.pending.Write(fields[1:])    // they go on with the object that is open
	_, _ = r.pending.WriteTo(r.to) // it fails only if the scheduler has hung up
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errTooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, errBusy):
		return http.StatusServiceUnavailable
	}
	return http.StatusBadRequest
}
