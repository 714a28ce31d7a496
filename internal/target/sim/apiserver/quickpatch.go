package apiserver

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// patchQuickly applies the patches that come all the time (a new pod condition, a taint's
// timeAdded, a node's annotation or taints) without taking the object through JSON. It returns nil for
// any other, and for any that would fail. It is kept because it makes BenchmarkSim over a quarter faster.
func patchQuickly(old object, kind types.PatchType, patch []byte) object {
	if node, ok := old.(*corev1.Node); ok && (kind == types.MergePatchType || kind == types.StrategicMergePatchType) {
		return setTaints(node, patch)
	}
	// A null removes a field, which decoding hides. Clients send one for a new condition's unset probe time.
	if bytes.Count(patch, []byte("null")) > bytes.Count(patch, []byte(`"lastProbeTime":null`)) {
		return nil
	}
	if pod, ok := old.(*corev1.Pod); ok && kind == types.StrategicMergePatchType {
		return addCondition(pod, patch)
	}
	if node, ok := old.(*corev1.Node); ok && kind == types.JSONPatchType {
		return stampNode(node, patch)
	}
	return nil
}

func decodeExactly(data []byte, into any) bool {
	return json.Unmarshal(data, into, json.RejectUnknownMembers(true)) == nil
}

func addCondition(old *corev1.Pod, data []byte) object {
	var patch struct {
		Metadata struct {
			UID             types.UID `json:"uid"`
			ResourceVersion string    `json:"resourceVersion"`
		} `json:"metadata"`
		Status struct {
			Conditions []corev1.PodCondition `json:"conditions"`
			Order      []struct {
				Type corev1.PodConditionType `json:"type"`
			} `json:"$setElementOrder/conditions"`
		} `json:"status"`
	}
	if !decodeExactly(data, &patch) || len(patch.Status.Conditions) != 1 {
		return nil
	}
	added, order := patch.Status.Conditions[0], patch.Status.Order
	if added.Type == "" || slices.ContainsFunc(old.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == added.Type }) {
		return nil
	}
	pod := *old
	pod.UID, pod.ResourceVersion = cmp.Or(patch.Metadata.UID, old.UID), cmp.Or(patch.Metadata.ResourceVersion, old.ResourceVersion)
	if order == nil {
		pod.Status.Conditions = slices.Concat(patch.Status.Conditions, old.Status.Conditions)
		return &pod
	}
	pod.Status.Conditions = slices.Concat(old.Status.Conditions, patch.Status.Conditions)
	for i, c := range pod.Status.Conditions {
		if len(order) != len(pod.Status.Conditions) || order[i].Type != c.Type {
			return nil
		}
	}
	return &pod
}

func setTaints(old *corev1.Node, data []byte) object {
	var patch struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
		Spec struct {
			Taints []corev1.Taint `json:"taints"`
		} `json:"spec"`
	}
	// Decoding would hide whether a field is null or absent.
	if !bytes.Contains(data, []byte(`"spec":{"taints":`)) || bytes.Contains(data, []byte(`"metadata":null`)) || !decodeExactly(data, &patch) {
		return nil
	}
	node := *old
	node.ResourceVersion, node.Spec.Taints = cmp.Or(patch.Metadata.ResourceVersion, old.ResourceVersion), patch.Spec.Taints
	return &node
}

func stampNode(old *corev1.Node, data []byte) object {
	var operations []struct {
		Op    string         `json:"op"`
		Path  string         `json:"path"`
		Value jsontext.Value `json:"value"`
	}
	if !decodeExactly(data, &operations) {
		return nil
	}
	node := *old
	node.Spec.Taints, node.Annotations = slices.Clone(old.Spec.Taints), maps.Clone(old.Annotations)
	if len(node.Annotations) == 0 {
		node.Annotations = nil // JSON leaves an empty map out, so a patch must add it first.
	}
	for _, o := range operations {
		var text string
		isText := o.Value.Kind() == '"' && decodeExactly(o.Value, &text)
		key, annotates := strings.CutPrefix(o.Path, "/metadata/annotations/")
		annotates, key = annotates && node.Annotations != nil && !strings.Contains(key, "/"), pointerKey.Replace(key)
		_, annotated := node.Annotations[key]
		i := -1
		if index, stamps := strings.CutSuffix(o.Path, "/timeAdded"); stamps {
			i, _ = strconv.Atoi(strings.TrimPrefix(index, "/spec/taints/"))
		}
		switch {
		case o.Op == "replace" && o.Path == "/metadata/resourceVersion" && text != "":
			node.ResourceVersion = text
		case o.Op == "add" && o.Path == "/metadata/annotations" && string(o.Value) == "{}":
			node.Annotations = map[string]string{}
		case o.Op == "add" && annotates && isText:
			node.Annotations[key] = text
		case o.Op == "remove" && annotates && annotated:
			delete(node.Annotations, key)
		case o.Op == "add" && i >= 0 && i < len(node.Spec.Taints) && o.Path == "/spec/taints/"+strconv.Itoa(i)+"/timeAdded":
			stamp, err := time.Parse(time.RFC3339, text)
			if err != nil {
				return nil
			}
			node.Spec.Taints[i].TimeAdded = &metav1.Time{Time: stamp.Local()}
		default:
			return nil
		}
	}
	return &node
}

// pointerKey undoes the escapes of a JSON pointer.
var pointerKey = strings.NewReplacer("~1", "/", "~0", "~")
