package apiserver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Manifests are objects that a server holds from its start, and the custom resources that they define.
// They never change, so any number of servers may share them.
type Manifests struct {
	resources []*resource
	objects   []manifest
}

type manifest struct {
	at        address
	obj       object
	hasStatus bool
}

// ReadManifests reads YAML and JSON files, and those directly in folders, in any order. Each object must be a
// CustomResourceDefinition, of a kind that one of those defines, or of a built-in kind that the server has.
// The error names every document that cannot be installed.
func ReadManifests(paths ...string) (*Manifests, error) {
	documents, err := readDocuments(paths)
	if err != nil {
		return nil, err
	}
	m := &Manifests{resources: slices.Concat(resources, []*resource{definitions})}
	var problems []error
	for _, d := range documents {
		if d.GroupVersionKind() != definitions.kind {
			continue
		}
		if served, err := define(m.resources, d.Unstructured); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", d.place, err))
		} else {
			m.resources = served
		}
	}
	if problems != nil {
		return nil, errors.Join(problems...) // Their objects would only add noise.
	}

	// A trial now means that New cannot fail. Namespaces go first, or what is in them would make them bare.
	trial := newEmpty(Options{Install: m})
	for _, first := range []bool{true, false} {
		for _, d := range documents {
			if (d.GroupVersionKind() == namespaces.kind) != first {
				continue
			}
			parsed, err := m.parse(d)
			if err == nil {
				err = trial.install(parsed)
			}
			if err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", d.place, err))
			}
			m.objects = append(m.objects, parsed)
		}
	}
	if problems != nil {
		return nil, errors.Join(problems...)
	}
	return m, nil
}

func (m *Manifests) parse(d document) (manifest, error) {
	kind := d.GroupVersionKind()
	i := slices.IndexFunc(m.resources, func(r *resource) bool { return r.kind == kind })
	switch {
	case kind.Kind == "" || kind.Version == "" || d.GetName() == "":
		return manifest{}, errors.New("apiVersion, kind and metadata.name are required")
	case i < 0:
		return manifest{}, fmt.Errorf("the simulated API server does not serve %s in %s; leave it out or, if it is a custom resource, "+
			"add a CustomResourceDefinition that serves this version without a conversion webhook", kind.Kind, d.GetAPIVersion())
	}
	r := m.resources[i]
	obj := r.newObject()
	err := decode(must(json.Marshal(d.Object)), formatJSON, kind.Kind, obj)
	if err == nil && !r.custom {
		// The decoder names a field of the wrong type, and the converter an unknown one.
		err = runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(d.Object, r.newObject(), true)
	}
	// A file that was saved from a cluster has these.
	obj.SetUID("")
	obj.SetResourceVersion("")
	obj.SetManagedFields(nil)
	obj.SetDeletionTimestamp(nil)
	at := address{resource: r, name: obj.GetName()}
	if r.namespaced {
		at.namespace = cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault)
	}
	status, _ := d.Object["status"].(map[string]any)
	return manifest{at, obj, len(status) > 0 && slices.Contains(r.subresources, "status")}, err
}

// install creates a copy of an object, and then writes the status that creation drops.
func (s *Server) install(m manifest) error {
	if m.at.resource.namespaced {
		s.assumeInstalled(m.at.namespace)
	}
	v, err := s.create(m.at, m.obj.DeepCopyObject().(object))
	if err == nil && m.hasStatus {
		m.at.subresource = "status"
		_, err = s.replace(m.at, v, m.obj.DeepCopyObject().(object))
	}
	return err
}
