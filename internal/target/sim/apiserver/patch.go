package apiserver

import (
	"encoding/json"
	"net/http"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
	base := old.obj
	if pod, ok := base.(*corev1.Pod); ok && at.subresource == "status" && kind != types.JSONPatchType {
		// The spec cannot change, and taking it through JSON is most of the cost.
		base = &corev1.Pod{ObjectMeta: pod.ObjectMeta, Status: pod.Status}
	}
	obj := at.resource.newObject()
	patched, err := patchJSON(must(json.Marshal(base)), kind, patch, obj)
	if err != nil {
		return nil, err
	}
	if err := decode(patched, formatJSON, at.resource.kind.Kind, obj); err != nil {
		return nil, err
	}
	if base != old.obj {
		obj.(*corev1.Pod).Spec = old.obj.(*corev1.Pod).Spec
	}
	return s.replace(at, old, trackUpdate(at, old.obj, obj, manager))
}

func patchJSON(document []byte, kind types.PatchType, patch []byte, shape object) (patched []byte, err error) {
	switch kind {
	case types.StrategicMergePatchType:
		patched, err = strategicpatch.StrategicMergePatch(document, patch, shape)
	case types.MergePatchType:
		patched, err = jsonpatch.MergePatch(document, patch)
	case types.JSONPatchType:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(patch); err != nil {
			break
		}
		if patched, err = operations.Apply(document); err != nil {
			return nil, apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", err.Error(), 0, false)
		}
	default:
		return nil, lacking("patches of type " + string(kind))
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return patched, nil
}
