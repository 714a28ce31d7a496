package apiserver

import (
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
)

// filter picks the objects that a list or a watch is about.
type filter struct {
	resource  *resource
	namespace string
	labels    labels.Selector
	fields    fields.Requirements
}

func newFilter(at address, options *metav1.ListOptions) (filter, error) {
	byLabel, err := labels.Parse(options.LabelSelector)
	if err != nil {
		return filter{}, apierrors.NewBadRequest(err.Error())
	}
	byField, err := fields.ParseSelector(options.FieldSelector)
	if err != nil {
		return filter{}, apierrors.NewBadRequest(err.Error())
	}
	f := filter{resource: at.resource, namespace: at.namespace, labels: byLabel, fields: byField.Requirements()}
	for _, requirement := range f.fields {
		if _, known := at.resource.fieldValue(at.resource.newObject(), requirement.Field); !known {
			return filter{}, apierrors.NewBadRequest("field label not supported: " + requirement.Field)
		}
	}
	return f, nil
}

func (f filter) matches(v *version) bool {
	if v == nil || f.namespace != "" && f.namespace != v.obj.GetNamespace() {
		return false
	}
	for _, requirement := range f.fields {
		value, _ := f.resource.fieldValue(v.obj, requirement.Field)
		if (value == requirement.Value) == (requirement.Operator == selection.NotEquals) {
			return false
		}
	}
	return f.labels == nil || f.labels.Matches(labels.Set(v.obj.GetLabels()))
}

// list returns one page of the objects that options select.
func (s *Server) list(at address, options *metav1.ListOptions) (listing, error) {
	f, err := newFilter(at, options)
	if err != nil {
		return listing{}, err
	}
	if _, err := s.parseRevision(options.ResourceVersion); err != nil {
		return listing{}, err
	}
	if options.ResourceVersionMatch == metav1.ResourceVersionMatchExact && options.ResourceVersion != s.resourceVersion() {
		return listing{}, lacking("listing a past resourceVersion")
	}
	var items []runtime.Object
	for _, v := range s.table(at.resource).sorted(f) {
		items = append(items, v.obj)
	}
	return s.page(listing{metav1.ListMeta{ResourceVersion: s.resourceVersion()}, items}, options)
}

// parseRevision returns 0 for a resourceVersion that leaves the choice to the server.
func (s *Server) parseRevision(resourceVersion string) (uint64, error) {
	if resourceVersion == "" {
		return 0, nil
	}
	revision, err := strconv.ParseUint(resourceVersion, 10, 64)
	if err != nil {
		return 0, apierrors.NewBadRequest("invalid resource version " + strconv.Quote(resourceVersion))
	}
	if revision > s.revision {
		return 0, apierrors.NewTimeoutError("Too large resource version: "+resourceVersion+", current: "+s.resourceVersion(), 1)
	}
	return revision, nil
}
