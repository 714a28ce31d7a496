package apiserver

import (
	"reflect"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	appsdefaults "k8s.io/kubernetes/pkg/apis/apps/v1"
	batchdefaults "k8s.io/kubernetes/pkg/apis/batch/v1"
)

var budgets = workload(policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget"), "poddisruptionbudgets")

// The resources of the workload controllers. They get Kubernetes' own defaults, and are not validated.
var workloadResources = []*resource{
	workload(appsv1.SchemeGroupVersion.WithKind("DaemonSet"), "daemonsets"),
	workload(appsv1.SchemeGroupVersion.WithKind("Deployment"), "deployments"),
	workload(appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), "replicasets"),
	workload(appsv1.SchemeGroupVersion.WithKind("StatefulSet"), "statefulsets"),
	workload(batchv1.SchemeGroupVersion.WithKind("Job"), "jobs"),
	{kind: appsv1.SchemeGroupVersion.WithKind("ControllerRevision"), plural: "controllerrevisions", namespaced: true},
	budgets,

	// The scheduler watches these too, and finds none.
	{kind: corev1.SchemeGroupVersion.WithKind("Service"), plural: "services", namespaced: true, readOnly: true},
	{kind: corev1.SchemeGroupVersion.WithKind("ReplicationController"), plural: "replicationcontrollers", namespaced: true, readOnly: true},
	{kind: corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"), plural: "persistentvolumeclaims", namespaced: true, readOnly: true},
	{kind: corev1.SchemeGroupVersion.WithKind("PersistentVolume"), plural: "persistentvolumes", readOnly: true},
	{kind: storagev1.SchemeGroupVersion.WithKind("StorageClass"), plural: "storageclasses", readOnly: true},
	{kind: storagev1.SchemeGroupVersion.WithKind("CSINode"), plural: "csinodes", readOnly: true},
	{kind: storagev1.SchemeGroupVersion.WithKind("CSIDriver"), plural: "csidrivers", readOnly: true},
	{kind: storagev1.SchemeGroupVersion.WithKind("CSIStorageCapacity"), plural: "csistoragecapacities", namespaced: true, readOnly: true},
	{kind: storagev1.SchemeGroupVersion.WithKind("VolumeAttachment"), plural: "volumeattachments", readOnly: true},
}

func workload(kind schema.GroupVersionKind, plural string) *resource {
	return &resource{kind: kind, plural: plural, namespaced: true, subresources: []string{"status"}, admit: admitWorkload}
}

var workloadDefaults = sync.OnceValue(func() runtime.ObjectDefaulter {
	defaults := runtime.NewScheme()
	utilruntime.Must(appsdefaults.RegisterDefaults(defaults))
	utilruntime.Must(batchdefaults.RegisterDefaults(defaults))
	return defaults
})

func admitWorkload(obj, old object, subresource string) field.ErrorList {
	part := func(o object, name string) reflect.Value { return reflect.ValueOf(o).Elem().FieldByName(name) }
	if subresource == "status" {
		part(obj, "Spec").Set(part(old, "Spec"))
		return nil
	}
	if workloadDefaults().Default(obj); old == nil {
		part(obj, "Status").SetZero()
	} else {
		part(obj, "Status").Set(part(old, "Status"))
	}
	if old == nil || !equality.Semantic.DeepEqual(part(obj, "Spec").Interface(), part(old, "Spec").Interface()) {
		nextGeneration(obj, old)
	}
	return nil
}
