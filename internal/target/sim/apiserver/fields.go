package apiserver

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// fieldValue gives what a field selector sees. It knows the paths that the real server knows, and no others.
func (r *resource) fieldValue(obj object, path string) (value string, known bool) {
	switch path {
	case "metadata.name":
		return obj.GetName(), true
	case "metadata.namespace":
		return obj.GetNamespace(), r.namespaced
	}
	switch obj := obj.(type) {
	case *corev1.Pod:
		return podField(obj, path)
	case *corev1.Node:
		return strconv.FormatBool(obj.Spec.Unschedulable), path == "spec.unschedulable"
	case *corev1.Namespace:
		return string(obj.Status.Phase), path == "status.phase"
	case *corev1.Event:
		return coreEventField(obj, path)
	case *eventsv1.Event:
		return eventField(obj, path)
	case *unstructured.Unstructured:
		return customField(obj, path), slices.Contains(r.selectable, path)
	}
	return "", false
}

func podField(pod *corev1.Pod, path string) (string, bool) {
	switch path {
	case "spec.nodeName", "spec.host":
		return pod.Spec.NodeName, true
	case "spec.restartPolicy":
		return string(pod.Spec.RestartPolicy), true
	case "spec.schedulerName":
		return pod.Spec.SchedulerName, true
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, true
	case "spec.hostNetwork":
		return strconv.FormatBool(pod.Spec.HostNetwork), true
	case "status.phase":
		return string(pod.Status.Phase), true
	case "status.podIP":
		return pod.Status.PodIP, true
	case "status.podIPs":
		return "", true // The real server accepts it, and never gives it a value.
	case "status.nominatedNodeName":
		return pod.Status.NominatedNodeName, true
	}
	return "", false
}

func coreEventField(event *corev1.Event, path string) (string, bool) {
	switch path {
	case "reason":
		return event.Reason, true
	case "type":
		return event.Type, true
	case "reportingComponent":
		return event.ReportingController, true
	case "source":
		return cmp.Or(event.Source.Component, event.ReportingController), true
	}
	return referenceField(&event.InvolvedObject, "involvedObject.", path)
}

func eventField(event *eventsv1.Event, path string) (string, bool) {
	switch path {
	case "reason":
		return event.Reason, true
	case "type":
		return event.Type, true
	case "reportingController":
		return event.ReportingController, true
	}
	return referenceField(&event.Regarding, "regarding.", path)
}

func referenceField(to *corev1.ObjectReference, prefix, path string) (string, bool) {
	switch path {
	case prefix + "kind":
		return to.Kind, true
	case prefix + "namespace":
		return to.Namespace, true
	case prefix + "name":
		return to.Name, true
	case prefix + "uid":
		return string(to.UID), true
	case prefix + "apiVersion":
		return to.APIVersion, true
	case prefix + "resourceVersion":
		return to.ResourceVersion, true
	case prefix + "fieldPath":
		return to.FieldPath, true
	}
	return "", false
}
