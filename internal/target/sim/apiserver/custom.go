package apiserver

import (
	"fmt"
	"maps"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// A custom object is stored unstructured and, like any other, without its kind. So one copy serves every version.

// decodeCustom returns the kind that data names.
func decodeCustom(data []byte, into *unstructured.Unstructured) (kind string, err error) {
	// Unstructured takes malformed metadata for absent, so that goes through its type, as on a real server.
	var head metav1.PartialObjectMetadata
	if err := utiljson.Unmarshal(data, &head); err != nil {
		return "", err
	}
	var content map[string]any
	if err := utiljson.Unmarshal(data, &content); err != nil {
		return "", err
	}
	head.ManagedFields = nil // They serve only server-side apply.
	into.Object = without(content, "apiVersion", "kind")
	into.Object["metadata"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&head.ObjectMeta)
	return head.Kind, err
}

// customList gives each item its kind, which the items of a built-in list lack.
func customList(r *resource, l listing) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{Items: make([]unstructured.Unstructured, len(l.items))}
	list.SetResourceVersion(l.ResourceVersion)
	list.SetContinue(l.Continue)
	for i, item := range l.items {
		list.Items[i].Object = maps.Clone(item.(*unstructured.Unstructured).Object)
		list.Items[i].SetGroupVersionKind(r.kind)
	}
	return list
}

// admitCustom is for a resource with no status subresource, whose status is a field like any other.
func admitCustom(obj, old object, _ string) field.ErrorList {
	if old == nil || !reflect.DeepEqual(without(contentOf(obj), "metadata"), without(contentOf(old), "metadata")) {
		nextGeneration(obj, old)
	}
	return nil
}

func admitCustomWithStatus(obj, old object, subresource string) field.ErrorList {
	if subresource == "status" {
		combine(obj, contentOf(shallowCopy(old)), contentOf(obj))
		return nil
	}
	combine(obj, contentOf(obj), contentOf(old))
	return admitCustom(obj, old, "")
}

// combine gives obj the status of one object, and the rest of another.
func combine(obj object, restFrom, statusFrom map[string]any) {
	content := without(restFrom, "status")
	if status, has := statusFrom["status"]; has {
		content["status"] = status
	}
	obj.(*unstructured.Unstructured).Object = content
}

func contentOf(obj object) map[string]any {
	if obj == nil {
		return nil
	}
	return obj.(*unstructured.Unstructured).Object
}

// without returns a shallow copy, which is never nil.
func without(content map[string]any, keys ...string) map[string]any {
	rest := make(map[string]any, len(content))
	maps.Copy(rest, content)
	for _, key := range keys {
		delete(rest, key)
	}
	return rest
}

func customField(obj *unstructured.Unstructured, path string) string {
	if value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, strings.Split(path, ".")...); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}
