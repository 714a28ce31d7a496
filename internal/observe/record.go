package observe

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/judge"
)

// Verdict says whether a taint's eviction came when it should have.
type Verdict string

// The verdicts.
const (
	OnTime  Verdict = "on-time"
	Early   Verdict = "early"
	Late    Verdict = "late"
	Unknown Verdict = "unknown"
)

const unknownUser = "unknown"

// Record is a pod that went, or one that was due and stayed.
type Record struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid,omitempty"`
	Node      string `json:"node,omitempty"`
	// At is when it went, or until when it stayed.
	At time.Time `json:"at"`
	// Cause and By are empty for a pod that stayed.
	Cause Cause  `json:"cause,omitempty"`
	By    string `json:"by,omitempty"`

	// The rest is set only for a taint.
	Verdict Verdict `json:"verdict,omitempty"`
	// Reason says what is missing, if the verdict is unknown.
	Reason     string             `json:"reason,omitempty"`
	Taint      *TaintRecord       `json:"taint,omitempty"`
	Toleration *corev1.Toleration `json:"toleration,omitempty"`
	Deadline   time.Time          `json:"deadline,omitzero"`
	// Findings count their seconds from Start.
	Findings  []judge.Finding `json:"findings,omitempty"`
	Start     time.Time       `json:"start,omitzero"`
	Reference Comparison      `json:"reference,omitempty"`
	Story     []string        `json:"story,omitempty"`

	// Open means that the pod is overdue and still there, so that another record will follow.
	Open bool `json:"-"`
}

// TaintRecord is the taint that gave a pod its deadline.
type TaintRecord struct {
	Key    string             `json:"key"`
	Value  string             `json:"value,omitempty"`
	Effect corev1.TaintEffect `json:"effect"`
	Device string             `json:"device,omitempty"`
	SetBy  string             `json:"setBy,omitempty"`
	SetAt  time.Time          `json:"setAt,omitzero"`
}

// Stayed reports whether the record is of a pod that was due, and was not evicted.
func (r Record) Stayed() bool { return r.Cause == "" }

// Broke reports whether it has a finding that no waiver covers.
func (r Record) Broke() bool {
	for _, f := range r.Findings {
		if !f.Waived {
			return true
		}
	}
	return false
}

func (p *pod) record(at Span) Record {
	return Record{Namespace: p.namespace, Name: p.name, UID: p.uid, Node: p.current().node, At: at.shown()}
}

// departure tells who removed a pod. One that its kubelet had ended went then, whoever tidied it away.
func (l *Ledger) departure(p *pod) Record {
	if p.ended != nil {
		r := p.record(p.ended.Span)
		r.Cause, r.By = ByKubelet, cmp.Or(p.ended.by.User, unknownUser)
		return r
	}
	r := p.record(p.removal.Span)
	r.Cause, r.By = p.cause(), cmp.Or(p.removal.by.User, unknownUser)
	return r
}

func (l *Ledger) stay(t *trial) Record {
	r := t.record(Span{t.To, t.To})
	l.tell(&r, t)
	return r
}

// Filter narrows the records. Its zero value admits all.
type Filter struct {
	// Pod is NAME or NAMESPACE/NAME.
	Pod, Node    string
	Since, Until time.Time
}

// admits takes a pod that stayed if it was overdue at any time in the span.
func (f Filter) admits(r Record) bool {
	from := r.At
	if r.Stayed() && !r.Deadline.IsZero() {
		from = r.Deadline
	}
	return (f.Pod == "" || f.Pod == r.Name || f.Pod == r.Namespace+"/"+r.Name) && f.covers(r.Node, Span{from, r.At})
}

func (f Filter) covers(node string, during Span) bool {
	return (f.Node == "" || f.Node == node) && during.overlaps(Span{f.Since, cmp.Or(f.Until, endless)})
}
