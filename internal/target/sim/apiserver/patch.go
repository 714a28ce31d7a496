package apiserver

import (
	"encoding/json"
	"net/http"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// patch applies a JSON, merge or strategic merge patch.
func (s *Server) patch(at address, kind types.PatchType, patch []byte, manager string) (*version, error) {
	old, err := s.lookUp(at.resource, at.namespace, at.name)
	if err != nil {
		return nil, err
	}
	obj := patchQuickly(old.obj, kind, patch)
	if obj == nil {
		if obj, err = patchWhole(at.resource, old.obj, kind, patch); err != nil {
			return nil, err
		}
	}
	return s.replace(at, old, trackUpdate(at, old.obj, obj, manager))
}

func patchWhole(r *resource, old object, kind types.PatchType, patch []byte) (object, error) {
	document, obj := must(json.Marshal(old)), r.newObject()
	var err error
	switch kind {
	case types.StrategicMergePatchType:
		if r.custom {
			return nil, statusError(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType, "a custom resource takes no strategic merge patch")
		}
		document, err = strategicpatch.StrategicMergePatch(document, patch, obj)
	case types.MergePatchType:
		document, err = jsonpatch.MergePatch(document, patch)
	case types.JSONPatchType:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(patch); err != nil {
			break
		}
		if document, err = operations.Apply(document); err != nil {
			return nil, apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", err.Error(), 0, false)
		}
	default:
		return nil, lacking("patches of type " + string(kind))
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return obj, decode(document, formatJSON, r.kind.Kind, obj)
}
