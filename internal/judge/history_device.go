package judge

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DeviceRecord is the part of a [History] that is about devices. It is empty for a scenario that has none.
type DeviceRecord struct {
	// Devices have the taints that the ResourceSlice gave each. A version is Deleted if the slice was.
	Devices     []Node       `json:"devices,omitempty"`
	TaintRules  []TaintRule  `json:"taintRules,omitempty"`
	Allocations []Allocation `json:"allocations,omitempty"`
}

// TaintRule is the record of the DeviceTaintRules that had one name.
type TaintRule struct {
	Name     string        `json:"name"`
	Versions []RuleVersion `json:"versions"`
	// Reports are the changes to its condition EvictionInProgress.
	Reports []RuleReport `json:"reports,omitempty"`
}

// RuleVersion is a rule as a step left it.
type RuleVersion struct {
	At Interval `json:"at"`
	// Device is empty if it selects them all.
	Device  string `json:"device,omitempty"`
	Taint   Taint  `json:"taint,omitzero"`
	Deleted bool   `json:"deleted,omitempty"`
}

// RuleReport is what a watch showed of a rule's status. InProgress is empty if it lacks the condition.
type RuleReport struct {
	At         Interval               `json:"at"`
	InProgress metav1.ConditionStatus `json:"inProgress,omitempty"`
}

// Allocation is the giving of devices to a claim. Tolerations are those that the claim asked for.
type Allocation struct {
	Claim       string              `json:"claim"`
	At          Interval            `json:"at"`
	Devices     []string            `json:"devices"`
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}

// Reservation is a pod's hold on a claim.
type Reservation struct {
	// Allocation indexes the history's.
	Allocation int      `json:"allocation"`
	At         Interval `json:"at"`
}

func (d DeviceRecord) hasDevices() bool { return len(d.Devices)+len(d.TaintRules) > 0 }

// AddDeviceVersion records what the slice says of one of Devices.
func (d *DeviceRecord) AddDeviceVersion(name string, version NodeVersion) {
	if i := slices.IndexFunc(d.Devices, func(n Node) bool { return n.Name == name }); i >= 0 {
		d.Devices[i].Versions = append(d.Devices[i].Versions, version)
	}
}

// Rule returns the record of a rule, which it adds if there is none.
func (d *DeviceRecord) Rule(name string) *TaintRule {
	i := slices.IndexFunc(d.TaintRules, func(r TaintRule) bool { return r.Name == name })
	if i < 0 {
		i, d.TaintRules = len(d.TaintRules), append(d.TaintRules, TaintRule{Name: name})
	}
	return &d.TaintRules[i]
}
