package manifest

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// Detail is what the scheduler and the workload controllers read of an object, beyond its taints and tolerations.
type Detail struct {
	// Allocatable is a node's, and Troubles are its conditions that are true, other than Ready.
	Allocatable corev1.ResourceList
	Troubles    []corev1.NodeConditionType
	// Shape is a pod's, or a workload's template.
	Shape *Shape
	// Unready marks a pod whose Ready condition is not true.
	Unready bool
	Scale   *Scale
}

// Shape is what decides where a pod fits. Objects that are alike share one, so it must not be changed.
type Shape struct {
	Labels map[string]string
	Spec   corev1.PodSpec
	// Volumes and Devices say whether it claims any. Spec leaves them out.
	Volumes, Devices bool
}

// Scale is how a workload's controller keeps its pods.
type Scale struct {
	Replicas             *int32
	MinReadySeconds      int32
	PodManagementPolicy  appsv1.PodManagementPolicyType
	Ordinals             *appsv1.StatefulSetOrdinals
	BackoffLimit         *int32
	BackoffLimitPerIndex *int32
	PodFailurePolicy     *batchv1.PodFailurePolicy
	PodReplacementPolicy *batchv1.PodReplacementPolicy
	// Failed counts the tries that a Job has used up.
	Failed int32
}

// The fields that are kept. The rest of a pod is most of its size, and bears on no outage.
var (
	podSpecFields = []string{
		"affinity", "hostNetwork", "nodeSelector", "overhead", "preemptionPolicy", "priority", "priorityClassName", "resources",
		"restartPolicy", "schedulerName", "schedulingGates", "topologySpreadConstraints",
	}
	containerFields = []string{"name", "ports", "resources", "restartPolicy"}
	scaleFields     = []string{
		"replicas", "minReadySeconds", "podManagementPolicy", "ordinals", "backoffLimit", "backoffLimitPerIndex", "podFailurePolicy", "podReplacementPolicy",
	}
)

// shapes holds each distinct shape once, under its JSON.
type shapes struct {
	known map[string]*Shape
	text  []byte
}

func (d *decoder) detail(n *yaml.Node, r resource, known *shapes) *Detail {
	var detail Detail
	spec, status := peek(n, "spec"), peek(n, "status")
	switch r.kind {
	case KindNode:
		room := peek(status, "allocatable")
		if isNull(room) {
			room = peek(status, "capacity")
		}
		d.unmarshal(n, "what it can hold", appendJSON(nil, room), &detail.Allocatable)
		for _, c := range peekList(status, "conditions") {
			if kind := corev1.NodeConditionType(peekText(c, "type")); kind != corev1.NodeReady && peekText(c, "status") == string(corev1.ConditionTrue) {
				detail.Troubles = append(detail.Troubles, kind)
			}
		}
	case KindPod:
		ready := d.condition(status, string(corev1.PodReady)).Status
		detail.Shape, detail.Unready = d.shape(n, false, known), ready != "" && ready != corev1.ConditionTrue
	default:
		detail.Shape, detail.Scale = d.shape(peek(spec, "template"), len(peekList(spec, "volumeClaimTemplates")) > 0, known), &Scale{}
		d.unmarshal(n, "its spec", closeJSON(appendFields([]byte("{"), spec, scaleFields), '}'), detail.Scale)
		if failed := d.integer(status, "failed"); failed != nil {
			detail.Scale.Failed = int32(*failed)
		}
	}
	return &detail
}

func (d *decoder) shape(pod *yaml.Node, volumes bool, s *shapes) *Shape {
	spec := peek(pod, "spec")
	volumes = volumes || slices.ContainsFunc(peekList(spec, "volumes"), func(v *yaml.Node) bool {
		return peek(v, "persistentVolumeClaim") != nil || peek(v, "ephemeral") != nil
	})
	text := strconv.AppendBool(append(s.text[:0], `{"volumes":`...), volumes)
	text = strconv.AppendBool(append(text, `,"devices":`...), len(peekList(spec, "resourceClaims")) > 0)
	text = appendFields(append(text, ','), peek(pod, "metadata"), []string{"labels"})
	text = appendFields(append(text, `"spec":{`...), spec, podSpecFields)
	for _, list := range []string{"initContainers", "containers"} {
		text = append(strconv.AppendQuote(text, list), ":["...)
		for _, container := range peekList(spec, list) {
			text = append(closeJSON(appendFields(append(text, '{'), container, containerFields), '}'), ',')
		}
		text = append(closeJSON(text, ']'), ',')
	}
	s.text = append(closeJSON(text, '}'), '}')
	if shape := s.known[string(s.text)]; shape != nil {
		return shape
	}
	shape := &Shape{}
	if d.unmarshal(pod, "its pod spec", s.text, shape); d.flaw == nil {
		if s.known == nil {
			s.known = map[string]*Shape{}
		}
		s.known[string(s.text)] = shape
	}
	return shape
}

func (d *decoder) unmarshal(n *yaml.Node, what string, text []byte, into any) {
	if err := json.Unmarshal(text, into); err != nil {
		d.refuse(n, "the API server would refuse %s: %s", what, strings.TrimPrefix(err.Error(), "json: "))
	}
}

// appendFields writes those of a mapping's fields as JSON, each with a comma after it.
func appendFields(text []byte, n *yaml.Node, names []string) []byte {
	for key, value := range entries(n) {
		if names == nil || slices.Contains(names, key.Value) {
			text = append(appendJSON(append(appendText(text, key.Value), ':'), value), ',')
		}
	}
	return text
}

func appendJSON(text []byte, n *yaml.Node) []byte {
	switch {
	case isNull(n):
		return append(text, "null"...)
	case isMapping(n):
		return closeJSON(appendFields(append(text, '{'), n, nil), '}')
	case isList(n):
		text = append(text, '[')
		for _, item := range n.Content {
			text = append(appendJSON(text, item), ',')
		}
		return closeJSON(text, ']')
	case n.Tag == tagBool:
		return append(text, strings.ToLower(n.Value)...)
	case (n.Tag == tagInt || n.Tag == tagFloat) && jsontext.Value(n.Value).IsValid():
		return append(text, n.Value...)
	}
	return appendText(text, n.Value)
}

func appendText(text []byte, s string) []byte {
	text, _ = jsontext.AppendQuote(text, s) // It mends invalid UTF-8, and only then complains of it.
	return text
}

func closeJSON(text []byte, bracket byte) []byte {
	if text[len(text)-1] == ',' {
		text = text[:len(text)-1]
	}
	return append(text, bracket)
}
