package apiserver

import (
	"slices"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The resources of dynamic resource allocation. Only the harness writes their specs, so those are not validated.
var deviceResources = []*resource{
	{kind: resourcev1.SchemeGroupVersion.WithKind("ResourceClaim"), plural: "resourceclaims", namespaced: true, subresources: []string{"status"}, admit: admitClaim},
	{kind: resourcev1.SchemeGroupVersion.WithKind("ResourceSlice"), plural: "resourceslices", admit: admitSlice},
	{kind: resourcev1.SchemeGroupVersion.WithKind("DeviceTaintRule"), plural: "devicetaintrules", subresources: []string{"status"}, needsVersion: true, admit: admitRule},
	{kind: resourcev1.SchemeGroupVersion.WithKind("DeviceClass"), plural: "deviceclasses"},
	{kind: resourcev1.SchemeGroupVersion.WithKind("ResourceClaimTemplate"), plural: "resourceclaimtemplates", namespaced: true, readOnly: true},
}

func admitClaim(obj, previous object, subresource string) field.ErrorList {
	claim := obj.(*resourcev1.ResourceClaim)
	switch old, _ := previous.(*resourcev1.ResourceClaim); {
	case old == nil:
		claim.Status = resourcev1.ResourceClaimStatus{}
	case subresource == "":
		if claim.Status = old.Status; !sameEncoding(&claim.Spec, &old.Spec) {
			return field.ErrorList{field.Invalid(specPath, field.OmitValueType{}, "field is immutable")}
		}
	default:
		claim.Spec = old.Spec
		for i, user := range claim.Status.ReservedFor {
			if slices.ContainsFunc(claim.Status.ReservedFor[:i], func(other resourcev1.ResourceClaimConsumerReference) bool { return other.UID == user.UID }) {
				return field.ErrorList{field.Duplicate(field.NewPath("status", "reservedFor").Index(i), user.UID)}
			}
		}
		if was, is := old.Status.Allocation, claim.Status.Allocation; was != nil && is != nil && !sameEncoding(was, is) {
			return field.ErrorList{field.Invalid(field.NewPath("status", "allocation"), field.OmitValueType{}, "field is immutable")}
		}
	}
	return nil
}

func admitSlice(obj, previous object, _ string) field.ErrorList {
	slice := obj.(*resourcev1.ResourceSlice)
	for _, device := range slice.Spec.Devices {
		for i := range device.Taints {
			stamp(&device.Taints[i])
		}
	}
	if old, _ := previous.(*resourcev1.ResourceSlice); old == nil || !sameEncoding(&slice.Spec, &old.Spec) {
		nextGeneration(obj, previous)
	}
	return nil
}

func admitRule(obj, previous object, subresource string) field.ErrorList {
	rule := obj.(*resourcev1.DeviceTaintRule)
	old, _ := previous.(*resourcev1.DeviceTaintRule)
	if subresource == "status" {
		rule.Spec = old.Spec
		return nil
	}
	taint := &rule.Spec.Taint
	if stamp(taint); old == nil {
		rule.Status = resourcev1.DeviceTaintRuleStatus{}
	} else if rule.Status = old.Status; taint.Effect != old.Spec.Taint.Effect && taint.TimeAdded.Equal(old.Spec.Taint.TimeAdded) {
		taint.TimeAdded = new(now())
	}
	if old == nil || !equality.Semantic.DeepEqual(rule.Spec, old.Spec) {
		nextGeneration(obj, previous)
	}
	return nil
}

func stamp(taint *resourcev1.DeviceTaint) {
	if taint.TimeAdded == nil {
		taint.TimeAdded = new(now())
	}
	taint.TimeAdded = new(metav1.NewTime(taint.TimeAdded.Truncate(time.Second)))
}

func nextGeneration(obj, previous object) {
	if obj.SetGeneration(1); previous != nil {
		obj.SetGeneration(previous.GetGeneration() + 1)
	}
}
