package apiserver

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"
)

var (
	specPath        = field.NewPath("spec")
	tolerationsPath = specPath.Child("tolerations")
)

func admitPod(obj, previous object, subresource string) field.ErrorList {
	pod := obj.(*corev1.Pod)
	old, _ := previous.(*corev1.Pod)
	if subresource == "status" {
		pod.Spec = old.Spec
		return nil
	}
	// A container's own defaults bear on nothing here, and every watcher would pay to decode them.
	coredefaults.SetDefaults_Pod(pod)
	coredefaults.SetDefaults_PodSpec(&pod.Spec)
	problems := validateTolerations(pod.Spec.Tolerations)
	if old == nil {
		if pod.Generation = 1; pod.Spec.NodeName != "" && len(pod.ManagedFields) == 0 {
			pod.ManagedFields = []metav1.ManagedFieldsEntry{bornBound}
		}
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: corev1.PodQOSBestEffort}
		if len(pod.Spec.Containers) == 0 {
			problems = append(problems, field.Required(specPath.Child("containers"), ""))
		}
		return problems
	}
	pod.Status = old.Status
	if !sameEncoding(&pod.Spec, &old.Spec) {
		pod.Generation++
		problems = append(problems, validateSpecEdit(pod.Spec, &old.Spec)...)
	}
	return problems
}

// addDefaultTolerations is the admission plugin DefaultTolerationSeconds, whose own settings are the process's.
func (s *Server) addDefaultTolerations(spec *corev1.PodSpec) {
	seconds := [...]int64{s.options.Settings.NotReadySeconds, s.options.Settings.UnreachableSeconds}
	for i, key := range [...]string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		covered := slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		})
		if !covered {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
				Key: key, Operator: corev1.TolerationOpExists,
				Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(seconds[i]),
			})
		}
	}
}

func validateTolerations(tolerations []corev1.Toleration) field.ErrorList {
	var problems field.ErrorList
	for i, t := range tolerations {
		path := item{tolerationsPath, i}
		problems = append(problems, validateKeyValue(t.Key, t.Value, path)...)
		switch exists := t.Operator == corev1.TolerationOpExists; {
		case !exists && t.Operator != corev1.TolerationOpEqual && t.Operator != "":
			problems = append(problems, field.NotSupported(path.child("operator"), t.Operator, []string{"Equal", "Exists"}))
		case !exists && t.Key == "":
			problems = append(problems, field.Invalid(path.child("operator"), t.Operator, "must be Exists when the key is empty"))
		case exists && t.Value != "":
			problems = append(problems, field.Invalid(path.child("value"), t.Value, "must be empty when the operator is Exists"))
		}
		if t.Effect != "" && !slices.Contains(effects, t.Effect) {
			problems = append(problems, field.NotSupported(path.child("effect"), t.Effect, effects))
		}
		if t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute {
			problems = append(problems, field.Invalid(path.child("effect"), t.Effect, "must be NoExecute when tolerationSeconds is set"))
		}
	}
	return problems
}

func validateSpecEdit(spec corev1.PodSpec, old *corev1.PodSpec) field.ErrorList {
	for _, before := range old.Tolerations {
		if !slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&before) }) {
			return field.ErrorList{field.Forbidden(tolerationsPath, "existing toleration can not be modified except its tolerationSeconds")}
		}
	}
	// Put back what may change; any difference that remains is forbidden.
	spec.Tolerations, spec.ActiveDeadlineSeconds = old.Tolerations, old.ActiveDeadlineSeconds
	spec.Containers = slices.Clone(spec.Containers)
	for i := range min(len(spec.Containers), len(old.Containers)) {
		spec.Containers[i].Image = old.Containers[i].Image
	}
	if !sameEncoding(&spec, old) {
		return field.ErrorList{field.Forbidden(specPath, "pod updates may change only images, activeDeadlineSeconds and tolerations")}
	}
	return nil
}

// bind is the binding subresource.
func (s *Server) bind(at address, binding *corev1.Binding) error {
	if binding.Target.Name == "" {
		return invalid(pods, at.name, field.Required(field.NewPath("target", "name"), ""))
	}
	old, err := s.lookUp(pods, at.namespace, at.name)
	if err != nil {
		return err
	}
	var want metav1.Preconditions
	if binding.UID != "" {
		want.UID = &binding.UID
	}
	if binding.ResourceVersion != "" {
		want.ResourceVersion = &binding.ResourceVersion
	}
	if err := checkPreconditions(at, old.obj, &want); err != nil {
		return err
	}
	pod := shallowCopy(old.obj).(*corev1.Pod)
	switch {
	case pod.DeletionTimestamp != nil:
		return conflict(at, "pod %s is being deleted, cannot be assigned to a host", pod.Name)
	case pod.Spec.NodeName != "":
		return conflict(at, "pod %s is already assigned to node %q", pod.Name, pod.Spec.NodeName)
	}
	pod.Spec.NodeName = binding.Target.Name
	setCondition(pod, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue})
	s.put(pods, old, pod)
	return nil
}

// setCondition leaves the pod's old list of conditions as it was, since versions share it.
func setCondition(pod *corev1.Pod, condition corev1.PodCondition) {
	conditions := slices.Clone(pod.Status.Conditions)
	condition.LastTransitionTime = now()
	if i := slices.IndexFunc(conditions, func(c corev1.PodCondition) bool { return c.Type == condition.Type }); i < 0 {
		conditions = append(conditions, condition)
	} else {
		if conditions[i].Status == condition.Status {
			condition.LastTransitionTime = conditions[i].LastTransitionTime
		}
		conditions[i] = condition
	}
	pod.Status.Conditions = conditions
}
