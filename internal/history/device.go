package history

import (
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/judge"
)

// Only steps write slices, claims and a rule's spec, so their replies tell all. A rule's status takes a watch.
type (
	// SliceWritten is a request that left the slice so, or deleted it if that is nil.
	SliceWritten struct{ *resourcev1.ResourceSlice }
	// RuleWritten is a request that left a rule so, or deleted it if Rule is nil.
	RuleWritten struct {
		Name string
		Rule *resourcev1.DeviceTaintRule
	}
	// RuleSeen is a watch event.
	RuleSeen struct{ *resourcev1.DeviceTaintRule }
	// Allocated is the requests that gave a claim its devices, or that asked the scheduler to.
	Allocated judge.Allocation
	// Reserved is the request that let a pod use a claim as it was last allocated.
	Reserved struct {
		Pod   types.UID
		Claim string
	}
)

func (SliceWritten) fact() {}
func (RuleWritten) fact()  {}
func (RuleSeen) fact()     {}
func (Allocated) fact()    {}
func (Reserved) fact()     {}

func (b *builder) deviceTaint(taint resourcev1.DeviceTaint) judge.Taint {
	return b.taint(corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect), TimeAdded: taint.TimeAdded})
}

func (b *builder) addSlice(slice SliceWritten, at judge.Interval) {
	for i := range b.h.Devices {
		device := &b.h.Devices[i]
		version := judge.NodeVersion{At: at, Actor: judge.Actor{ByStep: true}, Deleted: slice.ResourceSlice == nil}
		if !version.Deleted && i < len(slice.Spec.Devices) { // It lists them in the scenario's order.
			for _, taint := range slice.Spec.Devices[i].Taints {
				version.Taints = append(version.Taints, b.deviceTaint(taint))
			}
		}
		var last judge.NodeVersion
		if n := len(device.Versions); n > 0 {
			last = device.Versions[n-1]
		}
		if last.At, last.Actor = version.At, version.Actor; !reflect.DeepEqual(last, version) {
			device.Versions = append(device.Versions, version)
		}
	}
}

func (b *builder) addRule(written RuleWritten, at judge.Interval) {
	version := judge.RuleVersion{At: at, Deleted: written.Rule == nil}
	if !version.Deleted {
		version.Taint = b.deviceTaint(written.Rule.Spec.Taint)
		if selector := written.Rule.Spec.DeviceSelector; selector != nil && selector.Device != nil {
			version.Device = *selector.Device
		}
	}
	rule := b.h.Rule(written.Name)
	rule.Versions = append(rule.Versions, version)
}

// addReport dates a status by its arrival. No probe follows that watch; its delay is within the slack.
func (b *builder) addReport(seen RuleSeen, at judge.Interval) {
	report := judge.RuleReport{At: judge.Interval{From: at.To, To: at.To}}
	if condition := meta.FindStatusCondition(seen.Status.Conditions, resourcev1.DeviceTaintConditionEvictionInProgress); condition != nil {
		report.InProgress = condition.Status
	}
	rule := b.h.Rule(strings.TrimPrefix(seen.Name, seen.Labels[mark.HomeLabel]+"."))
	if n := len(rule.Reports); n == 0 || rule.Reports[n-1].InProgress != report.InProgress {
		rule.Reports = append(rule.Reports, report)
	}
}

func (b *builder) addReservation(reserved Reserved, at judge.Interval) {
	latest := len(b.h.Allocations) - 1
	for latest > 0 && b.h.Allocations[latest].Claim != reserved.Claim {
		latest--
	}
	b.reserved[reserved.Pod] = append(b.reserved[reserved.Pod], judge.Reservation{Allocation: latest, At: at})
}
