package observe

import (
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
)

// These are the API's objects, less all that does not bear on an eviction. What is never read cannot leak into a report.

// Meta is an object's metadata.
type Meta struct {
	Name          string    `json:"name,omitzero"`
	Namespace     string    `json:"namespace,omitzero"`
	UID           string    `json:"uid,omitzero"`
	Version       string    `json:"resourceVersion,omitzero"`
	Created       time.Time `json:"creationTimestamp,omitzero"`
	Deletion      time.Time `json:"deletionTimestamp,omitzero"`
	DeletionGrace *int64    `json:"deletionGracePeriodSeconds,omitzero"`
	Finalizers    []string  `json:"finalizers,omitzero"`
	Owners        []Owner   `json:"ownerReferences,omitzero"`
	Labels        struct {
		// TemplateGeneration shows that a DaemonSet's controller made the pod.
		TemplateGeneration string `json:"pod-template-generation,omitzero"`
	} `json:"labels,omitzero"`
}

// Owner is an owner reference.
type Owner struct {
	Kind       string `json:"kind,omitzero"`
	Name       string `json:"name,omitzero"`
	Controller bool   `json:"controller,omitzero"`
}

// Condition is a pod's or a node's, or a patch to one.
type Condition struct {
	Type      string    `json:"type,omitzero"`
	Status    string    `json:"status,omitzero"`
	Reason    string    `json:"reason,omitzero"`
	Message   string    `json:"message,omitzero"`
	Since     time.Time `json:"lastTransitionTime,omitzero"`
	Heartbeat time.Time `json:"lastHeartbeatTime,omitzero"`
	Patch     string    `json:"$patch,omitzero"`
}

// Taint is a node's or a device's.
type Taint struct {
	Key       string             `json:"key,omitzero"`
	Value     string             `json:"value,omitzero"`
	Effect    corev1.TaintEffect `json:"effect,omitzero"`
	TimeAdded time.Time          `json:"timeAdded,omitzero"`
}

// DeviceTaints is a device as a slice lists it. Before v1beta2 its taints were under basic.
type DeviceTaints struct {
	Name   string  `json:"name"`
	Taints []Taint `json:"taints,omitzero"`
	Basic  struct {
		Taints []Taint `json:"taints,omitzero"`
	} `json:"basic,omitzero"`
}

// DeviceID names a device. In a selector, an empty part matches all.
type DeviceID struct {
	Driver string `json:"driver,omitzero"`
	Pool   string `json:"pool,omitzero"`
	Device string `json:"device,omitzero"`
}

// Allocated is a device that a claim holds.
type Allocated struct {
	DeviceID
	Tolerations []corev1.Toleration `json:"tolerations,omitzero"`
}

// Object is a Pod, a Node, a Lease, a ResourceSlice, a ResourceClaim or a DeviceTaintRule.
type Object struct {
	Meta `json:"metadata,omitzero"`
	Spec struct {
		NodeName    string              `json:"nodeName,omitzero"`
		Tolerations []corev1.Toleration `json:"tolerations,omitzero"`
		GracePeriod *int64              `json:"terminationGracePeriodSeconds,omitzero"`

		Taints []Taint `json:"taints,omitzero"`

		Holder string `json:"holderIdentity,omitzero"`

		Driver string `json:"driver,omitzero"`
		Pool   struct {
			Name       string `json:"name,omitzero"`
			Generation int64  `json:"generation,omitzero"`
		} `json:"pool,omitzero"`
		Devices sliceDevices `json:"devices,omitzero"`

		Selector *DeviceID `json:"deviceSelector,omitzero"`
		Taint    *Taint    `json:"taint,omitzero"`
	} `json:"spec,omitzero"`
	Status struct {
		Phase      corev1.PodPhase `json:"phase,omitzero"`
		Reason     string          `json:"reason,omitzero"`
		Conditions []Condition     `json:"conditions,omitzero"`

		Allocation struct {
			Devices struct {
				Results []Allocated `json:"results,omitzero"`
			} `json:"devices,omitzero"`
		} `json:"allocation,omitzero"`
		ReservedFor []struct {
			UID string `json:"uid"`
		} `json:"reservedFor,omitzero"`
	} `json:"status,omitzero"`
}

// sliceDevices passes over the field of the same name in a claim, which is not a list.
type sliceDevices []DeviceTaints

func (d *sliceDevices) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() != '[' {
		return in.SkipValue()
	}
	return json.UnmarshalDecode(in, (*[]DeviceTaints)(d))
}

// Lenient lets through what JSON forbids, and programs that handle logs still write.
var Lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Trim drops the conditions and messages that say nothing of an eviction, and the times that cannot be true.
func (o *Object) Trim(of Resource) {
	o.Status.Conditions = slices.DeleteFunc(o.Status.Conditions, func(c Condition) bool {
		if of == Nodes {
			return c.Type != string(corev1.NodeReady)
		}
		return c.Type != string(corev1.PodScheduled) && c.Type != string(corev1.DisruptionTarget)
	})
	for i := range o.Status.Conditions {
		c := &o.Status.Conditions[i]
		if shutdown := strings.Contains(c.Message, mark.ShutdownMessage); shutdown {
			c.Message = mark.ShutdownMessage
		} else if c.Message != "" {
			c.Message = "-" // A patch that has any message replaces the last one.
		}
		if c.Heartbeat = (time.Time{}); !Plausible(c.Since) {
			c.Since = time.Time{}
		}
	}
	if !Plausible(o.Created) {
		o.Created = time.Time{}
	}
}

// Plausible reports whether t can be when something happened in a cluster. Such times can be subtracted.
func Plausible(t time.Time) bool { return t.Year() >= 1990 && t.Year() < 2200 }

func (o *Object) condition(kind string) Condition {
	if i := slices.IndexFunc(o.Status.Conditions, func(c Condition) bool { return c.Type == kind }); i >= 0 {
		return o.Status.Conditions[i]
	}
	return Condition{}
}

// Leaving reports whether the object has a deletionTimestamp.
func (o *Object) Leaving() bool { return o != nil && !o.Deletion.IsZero() }

// deletionBegan is the latest second in which the object can have been deleted. It is exact unless the grace
// period is over or was cut to nothing, since the API then moves the stamp up to the time of that request.
func (o *Object) deletionBegan() (second time.Time, exact bool) {
	const century = 100 * 365 * 24 * 3600
	if o.DeletionGrace == nil || *o.DeletionGrace < 0 || *o.DeletionGrace > century {
		return o.Deletion, false
	}
	return o.Deletion.Add(-time.Duration(*o.DeletionGrace) * time.Second), *o.DeletionGrace > 1
}

// LatestStamp is a time by which the object was surely as it is, or later.
func (o *Object) LatestStamp() time.Time {
	last := o.Created
	if o.Leaving() && o.DeletionGrace != nil {
		began, _ := o.deletionBegan()
		last = later(last, began)
	}
	for _, c := range o.Status.Conditions {
		last = later(last, later(c.Since, c.Heartbeat))
	}
	return last
}

func (t Taint) api() corev1.Taint {
	taint := corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}
	if !t.TimeAdded.IsZero() {
		taint.TimeAdded = stamp(t.TimeAdded)
	}
	return taint
}

func (t Taint) same(o Taint) bool {
	return t.Key == o.Key && t.Value == o.Value && t.Effect == o.Effect && t.TimeAdded.Equal(o.TimeAdded)
}
