package evictor

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// recordAnnotation is where a tainted Node holds its record.
const recordAnnotation = "evictcheck.io/countdowns"

// record says when a node's countdowns began, for whoever runs next. Its times are the API server's.
type record struct {
	// Node keeps a copy of the object from passing for the original.
	Node   types.UID       `json:"node"`
	Taints []recordedTaint `json:"taints"`
	// Pods are those under a countdown that have ever been edited.
	Pods []recordedPod `json:"pods,omitempty"`
}

// recordedTaint holds for as long as the taint has that timeAdded.
type recordedTaint struct {
	TimeAdded time.Time `json:"timeAdded"`
	// Forms end with the present one.
	Forms []recordedForm `json:"forms"`
}

type recordedForm struct {
	Key   string    `json:"key"`
	Value string    `json:"value,omitempty"`
	Since time.Time `json:"since"`
}

// recordedPod holds for as long as the pod has that generation.
type recordedPod struct {
	UID        types.UID `json:"uid"`
	Generation int64     `json:"generation,omitempty"`
	// Limited says when its tolerations of those keys got their limits.
	Limited []recordedForm `json:"limited,omitempty"`
}

// recordOn returns nil if the node has no annotation, and an empty record if that is not its own or cannot be read.
func recordOn(seen *corev1.Node) *record {
	text, found := seen.Annotations[recordAnnotation]
	if !found {
		return nil
	}
	var r record
	formless := func(t recordedTaint) bool { return len(t.Forms) == 0 }
	if json.Unmarshal([]byte(text), &r) != nil || r.Node != seen.UID || slices.ContainsFunc(r.Taints, formless) {
		return &record{}
	}
	return &r
}

// taint returns what the record tells of the taint with that key, or nil. No time in it lies ahead.
func (r *record) taint(key string, now time.Time, clock *clock) *taint {
	if r == nil {
		return nil
	}
	for _, told := range r.Taints {
		last := len(told.Forms) - 1
		if told.Forms[last].Key != key {
			continue
		}
		forms := make([]form, len(told.Forms))
		for i, f := range told.Forms {
			forms[i] = form{f.Key, f.Value, earlier(clock.fromServer(f.Since), now)}
		}
		return &taint{form: forms[last], past: forms[:last], stamp: told.TimeAdded, seenAt: now}
	}
	return nil
}

func (r *record) pod(uid types.UID) *recordedPod {
	if r == nil {
		return nil
	}
	if i := slices.IndexFunc(r.Pods, func(p recordedPod) bool { return p.UID == uid }); i >= 0 {
		return &r.Pods[i]
	}
	return nil
}

// recordFor returns what the node's record should say once these taints have their stamps, or nil if it needs none.
func (c *Controller) recordFor(n *node) *record {
	var r record
	for i := range n.taints {
		t := &n.taints[i]
		told := recordedTaint{TimeAdded: t.stamp.UTC()}
		if n.needsStamp(t) {
			told.TimeAdded = c.stampFor(t)
		}
		if told.TimeAdded.IsZero() {
			continue // nothing would show that it is still the same taint
		}
		for _, f := range t.forms() {
			told.Forms = append(told.Forms, recordedForm{f.key, f.value, c.clock.toServer(f.since)})
		}
		r.Taints = append(r.Taints, told)
	}
	if len(r.Taints) == 0 {
		return nil
	}
	for p := range n.pods {
		if !p.edited() || !slices.ContainsFunc(n.taints, func(t taint) bool { return !nodeLimit(p.tolerations, t.form).forever }) {
			continue
		}
		told := recordedPod{UID: p.uid, Generation: p.generation}
		for _, l := range p.limitings {
			told.Limited = append(told.Limited, recordedForm{Key: l.key, Since: c.clock.toServer(l.at)})
		}
		r.Pods = append(r.Pods, told)
	}
	r.Node = n.uid
	return &r
}

// edited is false for a pod that changed unseen before Kubernetes 1.33, which gave pods no generation.
func (p *pod) edited() bool { return p.generation > 1 || len(p.limitings) > 0 }

// tells reports whether r says all that wanted does. Pods that have gone since do no harm in it.
func (r *record) tells(wanted *record) bool {
	return r.tellsStartsOf(wanted) && (r == nil ||
		slices.EqualFunc(r.Taints, wanted.Taints, func(a, b recordedTaint) bool { return a.TimeAdded.Equal(b.TimeAdded) }))
}

func (r *record) tellsStartsOf(wanted *record) bool {
	if r == nil || wanted == nil {
		return r == wanted
	}
	return slices.EqualFunc(r.Taints, wanted.Taints, func(a, b recordedTaint) bool { return sameForms(a.Forms, b.Forms) }) &&
		!slices.ContainsFunc(wanted.Pods, func(p recordedPod) bool {
			told := r.pod(p.UID)
			return told == nil || told.Generation != p.Generation || !sameForms(told.Limited, p.Limited)
		})
}

func sameForms(a, b []recordedForm) bool {
	return slices.EqualFunc(a, b, func(a, b recordedForm) bool {
		return a.Key == b.Key && a.Value == b.Value && a.Since.Sub(b.Since).Abs() < sameMoment
	})
}
