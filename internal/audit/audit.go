// Package audit applies the rule to real objects, from manifests or a live
// cluster: which pods are under a countdown, and which workloads are exposed to
// a known deviation of Kubernetes.
//
// Objects stream through an [Auditor], which keeps only a short record of each pod.
package audit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Auditor gathers objects in any order. The zero value is not usable; see [New].
type Auditor struct {
	counts Counts
	nodes  map[string][]taint
	pods   map[Ref]boundPod
	// owners leads from a workload to its controller, such as from a ReplicaSet to its Deployment.
	owners   map[Ref]Ref
	warnings map[Warning]string
	// tolerations holds each distinct list once, since most pods share theirs with many others.
	tolerations map[string]*[]corev1.Toleration
	unread      []string
}

// New returns an Auditor that has read nothing.
func New() *Auditor {
	return &Auditor{
		nodes:       map[string][]taint{},
		pods:        map[Ref]boundPod{},
		owners:      map[Ref]Ref{},
		warnings:    map[Warning]string{},
		tolerations: map[string]*[]corev1.Toleration{},
	}
}

// maxTolerations bounds the work of comparing each toleration with the others.
const maxTolerations = 500

// add takes one object; source says where it stands, for its warnings.
func (a *Auditor) add(o *object, source string) error {
	switch {
	case !o.audited():
		a.counts.Other++
		return nil
	case o.Kind == kindNode:
		a.counts.Nodes++
		taints, err := o.noExecuteTaints()
		a.nodes[o.Metadata.Name] = taints
		return err
	case len(o.podSpec().Tolerations) > maxTolerations:
		return fmt.Errorf("it has more tolerations than the limit of %d", maxTolerations)
	}
	tolerations, err := o.podSpec().apiTolerations()
	if err != nil {
		return err
	}
	subject := o.ref()
	owner, owned := o.controller()
	if o.Kind == kindPod {
		a.counts.Pods++
		if o.ended() {
			return nil
		}
		if err := a.addPod(o, tolerations); err != nil {
			return err
		}
		if owned {
			subject = owner
		}
	} else {
		a.counts.Workloads++
		if owned {
			a.owners[subject] = owner
		}
		if owned && o.Spec.Replicas != nil && *o.Spec.Replicas == 0 {
			return nil // an old revision, kept for a rollback
		}
	}
	for _, warning := range check(subject, o, tolerations) {
		// The workload's own file is the one to edit, so it wins over its pods'.
		if _, known := a.warnings[warning]; !known || !owned {
			a.warnings[warning] = source
		}
	}
	return nil
}

func (a *Auditor) addPod(o *object, tolerations []corev1.Toleration) error {
	if o.Spec.NodeName == "" {
		return nil
	}
	bound, err := o.boundAt()
	if err != nil {
		return err
	}
	key, err := json.Marshal(tolerations)
	if err != nil {
		return err
	}
	shared := a.tolerations[string(key)]
	if shared == nil {
		shared = &tolerations
		a.tolerations[string(key)] = shared
	}
	a.pods[o.ref()] = boundPod{node: o.Spec.NodeName, bound: bound, tolerations: shared}
	return nil
}

// Report sums up what has been read, with countdowns as they stand at now.
func (a *Auditor) Report(now time.Time) Report {
	r := Report{Now: now.UTC().Truncate(time.Second), Read: a.counts, Countdowns: []Countdown{}, Warnings: a.mergedWarnings(), Unread: a.unread}
	for ref, pod := range a.pods {
		taints, known := a.nodes[pod.node]
		if !known {
			r.PodsOnUnknownNodes++
		} else if countdown, counting := pod.countdown(taints, r.Now); counting {
			countdown.Pod = ref
			r.Countdowns = append(r.Countdowns, countdown)
		}
	}
	slices.SortFunc(r.Countdowns, func(a, b Countdown) int { return cmp.Or(a.Latest.Compare(b.Latest), a.Pod.compare(b.Pod)) })
	return r
}

// mergedWarnings gives each warning once, for the workload that a user would edit.
func (a *Auditor) mergedWarnings() []Warning {
	sources := map[Warning]string{}
	for warning, source := range a.warnings {
		owner, owned := a.owners[warning.Object]
		if owned {
			warning.Object = owner
		}
		if own, found := a.warnings[warning]; found {
			source = own
		} else if other, found := sources[warning]; found {
			source = min(source, other)
		}
		sources[warning] = source
	}
	warnings := make([]Warning, 0, len(sources))
	for warning, source := range sources {
		warning.Source = source
		warnings = append(warnings, warning)
	}
	slices.SortFunc(warnings, func(a, b Warning) int {
		return cmp.Or(a.Object.compare(b.Object), cmp.Compare(a.Check, b.Check), cmp.Compare(a.Message, b.Message))
	})
	return warnings
}
