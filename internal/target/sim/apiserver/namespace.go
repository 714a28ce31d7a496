package apiserver

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func admitNamespace(obj, _ object, _ string) field.ErrorList {
	namespace := obj.(*corev1.Namespace)
	metav1.SetMetaDataLabel(&namespace.ObjectMeta, corev1.LabelMetadataName, namespace.Name)
	namespace.Status = corev1.NamespaceStatus{Phase: corev1.NamespaceActive}
	var problems field.ErrorList
	for _, problem := range validation.ValidateNamespaceName(obj.GetName(), false) {
		problems = append(problems, field.Invalid(metadataPath.Child("name"), obj.GetName(), problem))
	}
	return problems
}

// assumeInstalled makes a namespace that a controller takes for granted. On a
// cluster its manifests would have made it, and here nothing tells its name beforehand.
func (s *Server) assumeInstalled(name string) {
	if s.table(namespaces).find("", name) == nil && !s.removedNamespaces[name] {
		_, _ = s.create(address{resource: namespaces}, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}) // One with a bad name stays absent.
	}
}
