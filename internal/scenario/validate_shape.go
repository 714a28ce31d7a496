package scenario

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// harnessPrefix begins the labels and annotations by which the harness knows its objects.
const harnessPrefix = "evictcheck.io/"

// maxUserPriority is the most that a PriorityClass other than the built-in two may give.
const maxUserPriority = 1_000_000_000

// SystemPriorities are the priority classes that every cluster has.
var SystemPriorities = map[string]int32{"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}

// The fields that a shape may set. A pod's spec is not listed: it takes all but those that a step sets.
var (
	podTraits = map[string][]string{
		"metadata": {"namespace", "labels", "annotations", "ownerReferences", "finalizers"},
		"status":   {"phase", "conditions", "message", "reason", "initContainerStatuses", "containerStatuses", "nominatedNodeName", "extendedResourceClaimStatus"},
	}
	nodeTraits = map[string][]string{
		"metadata": {"labels", "annotations"},
		"spec":     {"unschedulable", "providerID"},
		"status":   {"conditions", "nodeInfo"},
	}
	setElsewhere = map[string]string{
		"spec.nodeName":            `use the step's "node"`,
		"spec.tolerations":         `use the step's "tolerations"`,
		"spec.taints":              "use a taint step",
		"spec.ephemeralContainers": "the API lets no new pod have them",
	}
)

func (s *State) traits(traits []string, allowed map[string][]string) {
	for _, trait := range traits {
		section, name, _ := strings.Cut(trait, ".")
		if fix := setElsewhere[trait]; fix != "" {
			s.fail(trait, "a scenario cannot set %s; %s", trait, fix)
		} else if names := allowed[section]; names != nil && !slices.Contains(names, name) {
			s.fail(trait, "a scenario cannot set %s; remove it, as %s takes only %s", trait, section, strings.Join(names, ", "))
		}
	}
}

func (s *State) metadata(meta metav1.ObjectMeta) {
	key := func(path, of, key, spelt string) {
		if len(content.IsLabelKey(spelt)) > 0 {
			s.fail(path, "%s is not a valid %s; use %s, after an optional prefix such as example.com/", quote(key), of, labelSyntax)
		} else if strings.HasPrefix(spelt, harnessPrefix) {
			s.fail(path, "the %s %s is the harness's own; use another prefix, such as example.com/", of, quote(key))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(meta.Labels)) {
		if key("metadata.labels", "label", name, name); len(content.IsLabelValue(meta.Labels[name])) > 0 {
			s.fail("metadata.labels", "%s is not a valid value for the label %s; use %s", quote(meta.Labels[name]), quote(name), labelSyntax)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(meta.Annotations)) {
		key("metadata.annotations", "annotation", name, strings.ToLower(name))
	}
	for i, name := range meta.Finalizers {
		path := "metadata.finalizers." + strconv.Itoa(i)
		if key(path, "finalizer", name, name); !strings.Contains(name, "/") {
			s.fail(path, "the finalizer %s needs a prefix, such as example.com/", quote(name))
		}
	}
}

func (s *State) podShape(a CreatePod) {
	pod := a.Shape
	if pod == nil || !s.checking {
		return
	}
	s.traits(Traits(pod), podTraits)
	s.metadata(pod.ObjectMeta)
	if pod.Namespace != "" && pod.Namespace != metav1.NamespaceSystem {
		s.fail("metadata.namespace", "a pod is in the scenario's own namespace, or in %s, not in %s", metav1.NamespaceSystem, quote(pod.Namespace))
	} else if pod.Namespace != "" && (a.DisruptionBudget || a.Node == "" || finishes(pod) || s.named[a.Name] != nil) {
		s.fail("metadata.namespace", "a pod in %s needs a node and a name of its own, and cannot finish or have a disruptionBudget", pod.Namespace)
	}
	if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; a.Node == "" && mirror {
		s.fail("metadata.annotations", "a mirror pod cannot be unbound")
	}
	s.owners(pod.OwnerReferences, a.Node)
	s.podSpec(&pod.Spec)
	s.podStatus(pod.Status, a.Node)
}

func (s *State) owners(owners []metav1.OwnerReference, node string) {
	controlled := false
	for i, owner := range owners {
		path, controls := "metadata.ownerReferences."+strconv.Itoa(i), owner.Controller != nil && *owner.Controller
		switch {
		case owner.APIVersion == "" || owner.Kind == "" || owner.Name == "" && owner.Kind != "Node":
			s.fail(path, "an owner needs apiVersion, kind and name")
		case owner.Kind == "Node" && node == "":
			s.fail(path, "an unbound pod has no Node to own it")
		case controls && controlled:
			s.fail(path, "only one owner can be the controller")
		}
		controlled = controlled || controls
	}
}

func (s *State) podSpec(spec *corev1.PodSpec) {
	if grace := spec.TerminationGracePeriodSeconds; grace != nil && (*grace < 0 || *grace > int64(maxDuration.Seconds())) {
		s.fail("spec.terminationGracePeriodSeconds", "terminationGracePeriodSeconds is %d; it must be from 0 to %.0f", *grace, maxDuration.Seconds())
	}
	switch value, builtIn := SystemPriorities[spec.PriorityClassName]; {
	case builtIn && spec.Priority != nil && *spec.Priority != value:
		s.fail("spec.priority", "the priority of %s is %d", spec.PriorityClassName, value)
	case builtIn:
	case spec.Priority == nil && spec.PriorityClassName != "":
		s.fail("spec.priorityClassName", "the class %s is not built in; %s", quote(spec.PriorityClassName),
			didYouMean(spec.PriorityClassName, slices.Sorted(maps.Keys(SystemPriorities)), `give its "priority" too`))
	case spec.Priority != nil && *spec.Priority > maxUserPriority:
		s.fail("spec.priority", "a priority over %d needs the class system-cluster-critical or system-node-critical", maxUserPriority)
	}
	s.oneOf("spec.restartPolicy", cmp.Or(string(spec.RestartPolicy), "Always"), "Always", "OnFailure", "Never")
	for i, volume := range spec.Volumes {
		s.name("spec.volumes."+strconv.Itoa(i)+".name", "volume", volume.Name)
	}
}

func (s *State) podStatus(status corev1.PodStatus, node string) {
	s.oneOf("status.phase", cmp.Or(string(status.Phase), "Running"), "Pending", "Running", "Succeeded", "Failed", "Unknown")
	if node == "" && (status.Phase == corev1.PodSucceeded || status.Phase == corev1.PodFailed) {
		s.fail("status.phase", "an unbound pod has not run; bind it, and then use finishPod")
	}
	if name := status.NominatedNodeName; name != "" && node != "" {
		s.fail("status.nominatedNodeName", `only a pod that waits for a node is nominated to one; add "unbound: true"`)
	} else if name != "" && s.nodes[name] == nil {
		s.fail("status.nominatedNodeName", "no earlier step names the node %s", quote(name))
	}
	if extended := status.ExtendedResourceClaimStatus; extended != nil && extended.ResourceClaimName == "" {
		s.fail("status.extendedResourceClaimStatus", "extendedResourceClaimStatus needs a resourceClaimName")
	}
	for i, c := range status.Conditions {
		path := "status.conditions." + strconv.Itoa(i)
		if s.condition(path, string(c.Type), c.Status); c.Type == corev1.PodScheduled || c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue {
			s.fail(path, "a scenario cannot set the condition %s, which bears on the verdict", c.Type)
		}
	}
}

func (s *State) nodeShape(node *corev1.Node) {
	if node == nil || !s.checking {
		return
	}
	s.traits(Traits(node), nodeTraits)
	s.metadata(node.ObjectMeta)
	for i, c := range node.Status.Conditions {
		path := "status.conditions." + strconv.Itoa(i)
		if s.condition(path, string(c.Type), c.Status); c.Type == corev1.NodeReady {
			s.fail(path, "the kubelet reports Ready; use a setNodeReady step")
		}
	}
}

func (s *State) condition(path, kind string, status corev1.ConditionStatus) {
	if kind == "" {
		s.fail(path, `a condition needs "type"`)
	}
	s.oneOf(path+".status", string(status), "True", "False", "Unknown")
}

func (s *State) oneOf(path, word string, choices ...string) {
	if !slices.Contains(choices, word) {
		s.fail(path, "%s cannot be %s; %s", path[strings.LastIndex(path, ".")+1:], quote(word), didYouMean(word, choices, "use one of "+strings.Join(choices, ", ")))
	}
}

func finishes(shape *corev1.Pod) bool {
	return shape != nil && (shape.Status.Phase == corev1.PodSucceeded || shape.Status.Phase == corev1.PodFailed)
}
