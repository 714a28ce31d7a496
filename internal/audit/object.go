package audit

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"
)

const (
	kindNode      = "Node"
	kindPod       = "Pod"
	kindDaemonSet = "DaemonSet"
	kindCronJob   = "CronJob"
)

// resource is a kind of object that an audit reads.
type resource struct{ apiVersion, kind, plural string }

var resources = []resource{
	{"v1", kindNode, "nodes"},
	{"v1", kindPod, "pods"},
	{"v1", "ReplicationController", "replicationcontrollers"},
	{"apps/v1", "Deployment", "deployments"},
	{"apps/v1", "ReplicaSet", "replicasets"},
	{"apps/v1", "StatefulSet", "statefulsets"},
	{"apps/v1", kindDaemonSet, "daemonsets"},
	{"batch/v1", "Job", "jobs"},
	{"batch/v1", kindCronJob, "cronjobs"},
}

// typeMeta says what an object is.
type typeMeta struct {
	APIVersion string `json:"apiVersion" yaml:"apiVersion"`
	Kind       string `json:"kind" yaml:"kind"`
}

// audited tells the built-in kinds from custom resources of the same name, whose groups have a dot.
func (t typeMeta) audited() bool {
	return !strings.Contains(t.APIVersion, ".") && slices.ContainsFunc(resources, func(r resource) bool { return r.kind == t.Kind })
}

// misspelt reports whether a built-in kind is written as no API server knows it, and would be passed over.
func (t typeMeta) misspelt() bool {
	if t.APIVersion == "" || strings.Contains(t.APIVersion, ".") {
		return false
	}
	return strings.ContainsFunc(t.Kind, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) }) ||
		slices.ContainsFunc(resources, func(r resource) bool { return r.kind != t.Kind && strings.EqualFold(r.kind, t.Kind) })
}

// ofItems is the type of a list's items that name none, as the API server sends them.
func (t typeMeta) ofItems() typeMeta {
	return typeMeta{t.APIVersion, strings.TrimSuffix(t.Kind, "List")}
}

// object has the few fields that matter, of all the audited kinds at once, so
// that it can be decoded before its kind is known. Times stay text till then too.
type object struct {
	typeMeta `yaml:",inline"`
	Metadata struct {
		Name              string `json:"name" yaml:"name"`
		GenerateName      string `json:"generateName" yaml:"generateName"`
		Namespace         string `json:"namespace" yaml:"namespace"`
		CreationTimestamp string `json:"creationTimestamp" yaml:"creationTimestamp"`
		DeletionTimestamp string `json:"deletionTimestamp" yaml:"deletionTimestamp"`
		OwnerReferences   []struct {
			Kind       string `json:"kind" yaml:"kind"`
			Name       string `json:"name" yaml:"name"`
			Controller bool   `json:"controller" yaml:"controller"`
		} `json:"ownerReferences" yaml:"ownerReferences"`
	} `json:"metadata" yaml:"metadata"`
	Spec struct {
		podSpec     `yaml:",inline"`
		Replicas    *int64      `json:"replicas" yaml:"replicas"`
		Template    podTemplate `json:"template" yaml:"template"`
		JobTemplate struct {
			Spec struct {
				Template podTemplate `json:"template" yaml:"template"`
			} `json:"spec" yaml:"spec"`
		} `json:"jobTemplate" yaml:"jobTemplate"`
		Taints []struct {
			Key       string             `json:"key" yaml:"key"`
			Value     string             `json:"value" yaml:"value"`
			Effect    corev1.TaintEffect `json:"effect" yaml:"effect"`
			TimeAdded string             `json:"timeAdded" yaml:"timeAdded"`
		} `json:"taints" yaml:"taints"`
	} `json:"spec" yaml:"spec"`
	Status struct {
		Phase      string `json:"phase" yaml:"phase"`
		StartTime  string `json:"startTime" yaml:"startTime"`
		Conditions []struct {
			Type               string `json:"type" yaml:"type"`
			Status             string `json:"status" yaml:"status"`
			LastTransitionTime string `json:"lastTransitionTime" yaml:"lastTransitionTime"`
		} `json:"conditions" yaml:"conditions"`
	} `json:"status" yaml:"status"`
}

type podTemplate struct {
	Spec podSpec `json:"spec" yaml:"spec"`
}

type podSpec struct {
	NodeName    string       `json:"nodeName" yaml:"nodeName"`
	Tolerations []toleration `json:"tolerations" yaml:"tolerations"`
}

// bare reports whether it has none of an object's fields, like a step of a JSON patch.
func (o *object) bare() bool { return reflect.ValueOf(o).Elem().IsZero() }

func (o *object) ref() Ref {
	ref := Ref{Kind: o.Kind, Namespace: o.Metadata.Namespace, Name: o.Metadata.Name}
	if ref.Name == "" {
		ref.Name = o.Metadata.GenerateName
	}
	return ref
}

// controller returns the workload that made the object. A static pod's owner, its Node, is none.
func (o *object) controller() (Ref, bool) {
	for _, owner := range o.Metadata.OwnerReferences {
		if owner.Controller && owner.Kind != kindNode && (typeMeta{Kind: owner.Kind}).audited() {
			return Ref{Kind: owner.Kind, Namespace: o.Metadata.Namespace, Name: owner.Name}, true
		}
	}
	return Ref{}, false
}

func (o *object) podSpec() podSpec {
	switch o.Kind {
	case kindPod:
		return o.Spec.podSpec
	case kindCronJob:
		return o.Spec.JobTemplate.Spec.Template.Spec
	}
	return o.Spec.Template.Spec
}

// ended reports whether a pod has finished or is already on its way out.
func (o *object) ended() bool {
	phase := corev1.PodPhase(o.Status.Phase)
	return o.Metadata.DeletionTimestamp != "" || phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

// boundAt is when a pod came to its node; zero for a manifest that has not been applied.
func (o *object) boundAt() (time.Time, error) {
	for _, c := range o.Status.Conditions {
		if c.Type == string(corev1.PodScheduled) && c.Status == string(corev1.ConditionTrue) && c.LastTransitionTime != "" {
			return parseTime("lastTransitionTime", c.LastTransitionTime)
		}
	}
	if o.Status.StartTime != "" {
		return parseTime("startTime", o.Status.StartTime)
	}
	return parseTime("creationTimestamp", o.Metadata.CreationTimestamp)
}

func (o *object) noExecuteTaints() ([]taint, error) {
	var taints []taint
	for _, t := range o.Spec.Taints {
		if err := checkEffect(t.Effect); err != nil {
			return nil, err
		}
		if t.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		added, err := parseTime("timeAdded", t.TimeAdded)
		if err != nil {
			return nil, err
		}
		taints = append(taints, taint{key: t.Key, value: t.Value, added: added})
	}
	return taints, nil
}

func parseTime(field, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	// Python's YAML writer puts a space for the T.
	at, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
	if err != nil {
		return time.Time{}, fmt.Errorf("%s %q is not a time like 2026-01-02T15:04:05Z", field, text)
	}
	return at.UTC(), nil
}
