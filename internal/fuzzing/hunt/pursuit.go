package hunt

import (
	"errors"
	"iter"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// request is scenarios that a pursuit wants played side by side, and what came of that.
type request struct {
	scenarios []scenario.Scenario
	// risky means that they are meant to bring the subject down, and logged that its log is wanted.
	risky, logged bool

	answered bool
	trials   []*conformance.Trial
	fault    error
	log      string
}

// stoppedError is the fault of a request that was not played. Its type is that of no other fault.
type stoppedError struct{}

func (stoppedError) Error() string { return "the pursuit has been stopped" }

// pursuit is the work on one failure. It is a coroutine, which waits whenever it wants something
// played. So it reads as plain steps, and yet the requests of many can share a wave.
type pursuit struct {
	*hunt
	tactics
	pursued oracle.Requirement
	found   *Counterexample
	stopped bool

	request *request
	yield   func(*request) bool
	next    func() (*request, bool)
	stop    func()
}

// start runs work up to its first request.
func (h *hunt) start(pursued oracle.Requirement, work func(*pursuit)) {
	p := &pursuit{hunt: h, tactics: h.stage.tactics(), pursued: pursued, found: new(Counterexample)}
	p.next, p.stop = iter.Pull(func(yield func(*request) bool) {
		p.yield = yield
		work(p)
		p.found.final = !p.stopped
	})
	if h.cases = append(h.cases, p.found); p.resume() {
		h.pursuits = append(h.pursuits, p)
	}
}

// resume runs the work up to its next request, and reports whether there is one.
func (p *pursuit) resume() (open bool) {
	p.request, open = p.next()
	return open
}

// ask waits for an answer. After a hang it gets no more: each would cost the whole timeout, and leave its goroutines behind.
func (p *pursuit) ask(r request) request {
	if p.stopped = p.stopped || !p.yield(&r); p.stopped {
		r.fault = stoppedError{}
	}
	if _, hung := errors.AsType[*bubble.HangError](r.fault); hung {
		p.stopped = true
	}
	return r
}
