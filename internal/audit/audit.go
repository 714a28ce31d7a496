// Package audit applies the rule to real objects, from manifests or a live
// cluster: which pods are under a countdown or stuck, which workloads are
// exposed to a known deviation of Kubernetes, and what an outage would do,
// which package rehearsal plays.
//
// Objects stream through an [Auditor], which keeps only a short record of each
// pod. Nothing is judged until [Auditor.Report], so they may come in any order.
package audit

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/scenario"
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

	// WhatIf needs a reader that was Detailed. The fields below it are for its rehearsal.
	WhatIf   Question
	Settings []scenario.Setting
	// Partial says that the cluster has more than was read.
	Partial  bool
	Progress func(string)
}

// survey is one judgement of an inventory.
type survey struct {
	*inventory
	now      time.Time
	defaults stock.Defaults
	devices  devices
}

// Report sums up what has been read. It fails only if the question cannot be asked of that, or with a [*PlayError].
func (a *Auditor) Report(ctx context.Context, options Options) (Report, error) {
	r := Report{
		Now: options.Now.UTC().Truncate(time.Second), Read: a.Counts, Defaults: a.defaultsInForce(options.Defaults),
		Countdowns: []Countdown{}, Warnings: []Finding{}, Notes: []Finding{},
		PassedOver: a.PassedOver, Unexamined: a.Unexamined, Problems: problemsOf(a.Problems), Unread: a.Unread, DevicesUnread: a.DevicesUnread,
	}
	s := survey{inventory: &a.inventory, now: r.Now, defaults: r.Defaults.Defaults, devices: a.indexDevices()}
	ignore := options.Ignore.start()
	if options.WhatIf.Asked() {
		var err error
		options.Partial = options.Partial || len(a.Problems)+len(a.Unread) > 0
		if r.WhatIf, err = s.answer(ctx, options); err != nil {
			return r, err
		}
		r.WhatIf.gate(ignore)
	}
	r.examined = a.Counts.Workloads+a.Counts.Pods+a.Counts.Claims > 0 || slices.ContainsFunc(a.deviceTaints, func(o *manifest.Object) bool { return o.Kind == manifest.KindTaintRule })
	stuck := incidents{groups: map[incidentKey][]Finding{}}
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
		f, found := s.incident(p, node, counting)
		if late := cmp.Or(countdown.late, onDevice.late); !found && late != nil {
			f, found = *late, true
		}
		if !found {
			f, found = s.orphan(p, counting || countingDevice)
		}
		if f = f.about(p.ref(), p.place()); found && !ignore.lists(f) {
			stuck.add(s.workloadOf(p), f)
		}
	}
	slices.SortFunc(r.Countdowns, func(a, b Countdown) int { return cmp.Or(a.Latest.Compare(b.Latest), a.Pod.Compare(b.Pod)) })

	findings := slices.DeleteFunc(append(s.workloadFindings(), stuck.findings()...), ignore.lists)
	if r.Ignored = ignore.dropped; len(a.Problems)+len(a.Unread) == 0 {
		findings = append(findings, ignore.unused()...)
	}
	slices.SortFunc(findings, Finding.compare)
	for _, f := range findings {
		if f.note {
			r.Notes = append(r.Notes, f)
		} else {
			r.Warnings = append(r.Warnings, f)
		}
	}
	return r, nil
}
