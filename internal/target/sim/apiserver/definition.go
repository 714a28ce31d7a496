package apiserver

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// definitions are read-only, since a server's resources are fixed when it is made.
var definitions = &resource{
	kind:   schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"},
	plural: "customresourcedefinitions", custom: true, readOnly: true,
}

// definitionSpec is as much of a CustomResourceDefinition as the server obeys.
type definitionSpec struct {
	Group string `json:"group"`
	Scope string `json:"scope"`
	Names struct {
		Kind   string `json:"kind"`
		Plural string `json:"plural"`
	} `json:"names"`
	Conversion struct {
		Strategy string `json:"strategy"`
	} `json:"conversion"`
	Versions []struct {
		Name         string         `json:"name"`
		Served       bool           `json:"served"`
		Storage      bool           `json:"storage"`
		Subresources map[string]any `json:"subresources"`
		Selectable   []struct {
			Path string `json:"jsonPath"`
		} `json:"selectableFields"`
	} `json:"versions"`
}

// define adds to served a resource for each version of a CustomResourceDefinition, and marks it established.
func define(served []*resource, crd *unstructured.Unstructured) ([]*resource, error) {
	var spec definitionSpec
	content, _ := crd.Object["spec"].(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, &spec); err != nil {
		return nil, fmt.Errorf("spec: %w", err)
	}
	switch name := spec.Names.Plural + "." + spec.Group; {
	case spec.Group == "" || spec.Names.Kind == "" || spec.Names.Plural == "":
		return nil, errors.New("spec.group, spec.names.kind and spec.names.plural are required")
	case crd.GetName() != name:
		return nil, fmt.Errorf("metadata.name is %q, and must be %q", crd.GetName(), name)
	case spec.Scope != "Namespaced" && spec.Scope != "Cluster":
		return nil, fmt.Errorf("spec.scope is %q, and must be Namespaced or Cluster", spec.Scope)
	case slices.ContainsFunc(served, func(r *resource) bool {
		return r.kind.Group == spec.Group && (r.kind.Kind == spec.Names.Kind || r.plural == spec.Names.Plural)
	}):
		return nil, fmt.Errorf("%s is already defined", name)
	}
	var first *resource
	for _, v := range spec.Versions {
		// Without its webhook, an object would have the wrong fields in any version but the stored one.
		if !v.Served || v.Name == "" || spec.Conversion.Strategy == "Webhook" && !v.Storage {
			continue
		}
		r := &resource{
			kind: schema.GroupVersionKind{Group: spec.Group, Version: v.Name, Kind: spec.Names.Kind}, plural: spec.Names.Plural,
			namespaced: spec.Scope == "Namespaced", needsVersion: true, admit: admitCustom, custom: true, storedAs: first,
		}
		if v.Subresources["status"] != nil {
			r.subresources, r.admit = []string{"status"}, admitCustomWithStatus
		}
		for _, selectable := range v.Selectable {
			r.selectable = append(r.selectable, strings.TrimPrefix(selectable.Path, "."))
		}
		served, first = append(served, r), cmp.Or(first, r)
	}
	if first == nil {
		return nil, errors.New("spec.versions has none that is served without a conversion webhook")
	}
	crd.Object["status"] = map[string]any{"acceptedNames": content["names"], "conditions": []any{
		map[string]any{"type": "NamesAccepted", "status": "True"}, map[string]any{"type": "Established", "status": "True"},
	}}
	return served, nil
}
