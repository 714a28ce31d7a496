package scenario

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// CreatePod creates a pod on a node. A pod that still holds the name is removed first.
type CreatePod struct {
	Name string
	// Node is empty for a pod that stays unbound ("unbound: true" in a file).
	Node        string
	Tolerations []corev1.Toleration
	// Shape is the rest of the pod ("metadata", "spec" and "status" in a file).
	Shape *corev1.Pod
	// DisruptionBudget gives the pod a PodDisruptionBudget that allows nothing.
	DisruptionBudget bool
	// Claims name those whose devices it uses.
	Claims []string
}

func (CreatePod) Kind() string { return "createPod" }

func (a CreatePod) form(f *form) Action {
	f.pod("name", &a.Name)
	bind(f, &a.Node, func(o object) string {
		if !o.boolean(o.optional("unbound"), "unbound") {
			return o.nodeName()
		} else if node := o.optional("node"); node != nil {
			o.fail(node, "an unbound pod has no node; remove \"node\" or \"unbound\"")
		}
		return ""
	}, func() []field {
		return []field{nodeField(a.Node).when(a.Node != ""), field{"unbound", boolNode(true)}.when(a.Node == "")}
	})
	f.shareNode(&a.Node)
	f.tolerations(&a.Tolerations, false)
	f.names("claims", &a.Claims)
	f.flag("disruptionBudget", &a.DisruptionBudget)
	fragment(f, &a.Shape)
	return a
}

func (a CreatePod) apply(s *State) {
	s.name("name", "pod", a.Name)
	pod := &PodState{Name: a.Name, Generation: 1, Tolerations: a.Tolerations, Phase: corev1.PodPending, Budget: a.DisruptionBudget}
	if a.Node != "" {
		s.Bind(pod, s.liveNode("node", a.Node))
	}
	s.tolerations(a.Tolerations)
	s.podShape(a)
	if pod.outside = a.Shape != nil && a.Shape.Namespace != ""; finishes(a.Shape) {
		pod.Phase, pod.Finished = a.Shape.Status.Phase, true
	}
	s.reserve(pod, a)
	previous := s.named[a.Name]
	if s.addPod(pod, 1); previous == nil {
		return
	}
	if pod.Generation += previous.Generation; previous.Workload != nil {
		s.fail("name", "%s is already the name of a workload; choose another", quote(a.Name))
	} else if previous.outside {
		s.fail("name", "%s is already the name of a pod in kube-system; choose another", quote(a.Name))
	} else if !previous.Deleted() {
		previous.deletedBy, s.change.Pods = s.step, []*PodState{previous, pod}
	}
}

// BindPod binds an unbound pod to a node, as a scheduler would.
type BindPod struct{ Pod, Node string }

func (BindPod) Kind() string { return "bindPod" }

func (a BindPod) form(f *form) Action {
	f.pod("pod", &a.Pod)
	f.node(&a.Node, false)
	return a
}

func (a BindPod) apply(s *State) {
	node := s.liveNode("node", a.Node)
	if pod := s.writePod(a.Pod); pod != nil {
		if pod.Node != "" {
			s.fail("pod", "pod %s is already bound; create it with \"unbound: true\" and bind it once", quote(a.Pod))
		}
		s.Bind(pod, node)
	}
}

// DeletePod removes a pod at once, which frees its name.
type DeletePod struct{ Pod string }

func (DeletePod) Kind() string { return "deletePod" }

func (a DeletePod) form(f *form) Action {
	f.pod("pod", &a.Pod)
	return a
}

func (a DeletePod) apply(s *State) {
	if pod := s.writePod(a.Pod); pod != nil {
		pod.deletedBy = s.step
	}
}

// FinishPod ends a bound pod's containers, leaving it Succeeded or Failed.
type FinishPod struct {
	Pod   string
	Phase corev1.PodPhase
}

func (FinishPod) Kind() string { return "finishPod" }

func (a FinishPod) form(f *form) Action {
	f.pod("pod", &a.Pod)
	text(f, "phase", &a.Phase, object.requiredText)
	return a
}

func (a FinishPod) apply(s *State) {
	if a.Phase != corev1.PodSucceeded && a.Phase != corev1.PodFailed {
		s.fail("phase", "a pod cannot finish in phase %s; %s", quote(string(a.Phase)),
			didYouMean(string(a.Phase), []string{"Succeeded", "Failed"}, "use Succeeded or Failed"))
	}
	if pod := s.writePod(a.Pod); pod != nil {
		if pod.Node == "" {
			s.fail("pod", "pod %s is unbound, so it has not run; bind it first with bindPod", quote(a.Pod))
		} else if pod.Finished {
			s.fail("pod", "pod %s has already finished", quote(a.Pod))
		}
		pod.Phase, pod.Finished = a.Phase, true
	}
}

// SetTolerations edits a pod's tolerations. Those that admission added are kept unless named.
type SetTolerations struct {
	Pod         string
	Tolerations []corev1.Toleration
}

func (SetTolerations) Kind() string { return "setTolerations" }

func (a SetTolerations) form(f *form) Action {
	f.pod("pod", &a.Pod)
	f.tolerations(&a.Tolerations, true)
	return a
}

func (a SetTolerations) apply(s *State) {
	valid, pod := s.tolerations(a.Tolerations), s.writePod(a.Pod)
	if pod == nil || !valid || len(pod.created) > maxListed {
		return
	}
	edited := a.Apply(pod.Tolerations)
	for _, old := range edited[len(a.Tolerations):] {
		// A toleration that is itself wrong has been reported, and may well be put right here.
		if s.checking && !addedByAdmission(old, pod.created) && (&State{checking: true}).tolerations([]corev1.Toleration{old}) {
			s.fail("tolerations", "the API lets a pod gain tolerations or change their tolerationSeconds, and nothing else; keep %s in the list", formatToleration(old))
			return
		}
	}
	pod.Tolerations = edited
}

// Apply returns a pod's tolerations after the edit: those that the step lists,
// then those of the current ones that it does not name.
func (a SetTolerations) Apply(current []corev1.Toleration) []corev1.Toleration {
	edited := slices.Clone(a.Tolerations)
	for _, kept := range current {
		if !slices.ContainsFunc(a.Tolerations, func(named corev1.Toleration) bool { return named.MatchToleration(&kept) }) {
			edited = append(edited, kept)
		}
	}
	return edited
}
