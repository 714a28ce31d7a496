// Package audit applies the rule to real objects, from manifests or a live
// cluster: which pods are under a countdown or stuck, which workloads are
// exposed to a known deviation of Kubernetes, and what a taint would do.
//
// Objects stream through an [Auditor], which keeps only a short record of each
// pod. Nothing is judged until [Auditor.Report], so they may come in any order.
package audit

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
)

// Auditor gathers what its Reader reads. The zero value is not usable; see [New].
type Auditor struct {
	manifest.Reader
	inventory
}

// New returns an Auditor that has read nothing.
func New() *Auditor {
	a := &Auditor{inventory: inventory{
		nodesNamed:     map[string][]*manifest.Object{},
		workloadsNamed: map[manifest.Ref][]*manifest.Object{},
		broods:         map[brood]*brood{},
		tolerations:    map[string]*[]corev1.Toleration{},
	}}
	a.Take = a.add
	return a
}

// Options say how to judge. Only Now is required.
type Options struct {
	// Now is when countdowns are taken.
	Now time.Time
	// Defaults, if set, are the cluster's, whatever its pods suggest.
	Defaults *stock.Defaults
	Ignore   IgnoreList
	WhatIf   Question
}

// survey is one judgement of an inventory.
type survey struct {
	*inventory
	now      time.Time
	defaults stock.Defaults
	health   health
	devices  devices
}

// Report sums up what has been read. It fails only if the question cannot be asked of that.
func (a *Auditor) Report(options Options) (Report, error) {
	r := Report{
		Now: options.Now.UTC().Truncate(time.Second), Read: a.Counts, Defaults: a.defaultsInForce(options.Defaults),
		Countdowns: []Countdown{}, Warnings: []Finding{}, Notes: []Finding{},
		PassedOver: a.PassedOver, Problems: problemsOf(a.Problems), Unread: a.Unread, DevicesUnread: a.DevicesUnread,
	}
	s := survey{inventory: &a.inventory, now: r.Now, defaults: r.Defaults.Defaults, health: healthOf(a.nodes, nil), devices: a.indexDevices()}
	findings := s.workloadFindings()
	for i := range a.pods {
		p := &a.pods[i]
		node := s.nodeOf(p)
		countdown, counting := s.countdown(p, node)
		if counting {
			r.Countdowns = append(r.Countdowns, countdown)
		} else if node == nil && p.placed() {
			r.PodsOnUnknownNodes++
		}
		onDevice, countingDevice := s.deviceCountdown(p)
		if countingDevice {
			r.Countdowns = append(r.Countdowns, onDevice)
		}
		if counting || countingDevice {
			r.counting++
		}
		if f, stuck := s.incident(p, node, counting); stuck {
			findings = append(findings, f.about(p.ref(), p.place()))
		}
	}
	slices.SortFunc(r.Countdowns, func(a, b Countdown) int { return cmp.Or(a.Latest.Compare(b.Latest), a.Pod.Compare(b.Pod)) })

	findings, r.Ignored = options.Ignore.apply(findings, len(a.Problems)+len(a.Unread) == 0)
	slices.SortFunc(findings, Finding.compare)
	for _, f := range findings {
		if f.note {
			r.Notes = append(r.Notes, f)
		} else {
			r.Warnings = append(r.Warnings, f)
		}
	}
	var err error
	if options.WhatIf.Asked() {
		r.WhatIf, err = s.answer(options.WhatIf)
	}
	return r, err
}
