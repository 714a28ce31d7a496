package scenario

import (
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// Workload says where a Deployment, a DaemonSet, a StatefulSet or a Job puts its pods.
type Workload struct {
	DaemonSet, StatefulSet, Job, SetNodeName bool
	Replicas                                 int
	Nodes                                    []string
}

// CreatesWorkload reports whether a step makes one.
func CreatesWorkload(step Step) bool {
	return Is[CreateDeployment](step) || Is[CreateDaemonSet](step) || Is[CreateStatefulSet](step) || Is[CreateJob](step)
}

// CreateDeployment creates a Deployment whose pods may run only on Nodes.
type CreateDeployment struct {
	Name     string
	Replicas int32
	Nodes    []string
	// SetNodeName puts the one node in the template's nodeName, which bypasses the scheduler.
	SetNodeName bool
	Tolerations []corev1.Toleration
}

func (CreateDeployment) Kind() string { return "createDeployment" }

func (a CreateDeployment) form(f *form) Action {
	text(f, "name", &a.Name, object.requiredText)
	f.count("replicas", &a.Replicas)
	f.nodes(&a.Nodes)
	f.flag("setNodeName", &a.SetNodeName)
	f.tolerations(&a.Tolerations, false)
	return a
}

func (a CreateDeployment) apply(s *State) {
	if a.SetNodeName && len(a.Nodes) > 1 {
		s.fail("setNodeName", "setNodeName needs exactly one node, not %d", len(a.Nodes))
	}
	s.addWorkload(Workload{Replicas: int(a.Replicas), SetNodeName: a.SetNodeName, Nodes: a.Nodes}, a.Name, s.count("replicas", a.Replicas), a.Tolerations)
}

// CreateDaemonSet creates a DaemonSet that selects Nodes.
type CreateDaemonSet struct {
	Name        string
	Nodes       []string
	Tolerations []corev1.Toleration
}

func (CreateDaemonSet) Kind() string { return "createDaemonSet" }

func (a CreateDaemonSet) form(f *form) Action {
	text(f, "name", &a.Name, object.requiredText)
	f.nodes(&a.Nodes)
	f.tolerations(&a.Tolerations, false)
	return a
}

func (a CreateDaemonSet) apply(s *State) {
	s.addWorkload(Workload{DaemonSet: true, Nodes: a.Nodes}, a.Name, len(a.Nodes), a.Tolerations)
}

// CreateStatefulSet creates a StatefulSet whose pods may run only on Nodes, and start in any order.
type CreateStatefulSet struct {
	Name        string
	Replicas    int32
	Nodes       []string
	Tolerations []corev1.Toleration
}

func (CreateStatefulSet) Kind() string { return "createStatefulSet" }

func (a CreateStatefulSet) form(f *form) Action {
	text(f, "name", &a.Name, object.requiredText)
	f.count("replicas", &a.Replicas)
	f.nodes(&a.Nodes)
	f.tolerations(&a.Tolerations, false)
	return a
}

func (a CreateStatefulSet) apply(s *State) {
	const longest = 52 // its pods have a label of its name and a hash
	if len(a.Name) > longest || strings.Contains(a.Name, ".") {
		s.fail("name", "a StatefulSet's name has at most %d characters, and no \".\"", longest)
	}
	s.addWorkload(Workload{StatefulSet: true, Replicas: int(a.Replicas), Nodes: a.Nodes}, a.Name, s.count("replicas", a.Replicas), a.Tolerations)
}

// CreateJob creates a Job whose pods may run only on Nodes. They never end by themselves, and may fail any number of times.
type CreateJob struct {
	Name        string
	Parallelism int32
	Nodes       []string
	// PodReplacementPolicy is empty for the API's default.
	PodReplacementPolicy batchv1.PodReplacementPolicy
	Tolerations          []corev1.Toleration
}

func (CreateJob) Kind() string { return "createJob" }

func (a CreateJob) form(f *form) Action {
	text(f, "name", &a.Name, object.requiredText)
	f.count("parallelism", &a.Parallelism)
	f.nodes(&a.Nodes)
	text(f, "podReplacementPolicy", &a.PodReplacementPolicy, object.optionalText)
	f.tolerations(&a.Tolerations, false)
	return a
}

func (a CreateJob) apply(s *State) {
	if a.PodReplacementPolicy != "" {
		oneOf(s, "podReplacementPolicy", a.PodReplacementPolicy, batchv1.TerminatingOrFailed, batchv1.Failed)
	}
	s.addWorkload(Workload{Job: true, Replicas: int(a.Parallelism), Nodes: a.Nodes}, a.Name, s.count("parallelism", a.Parallelism), a.Tolerations)
}

// count is a number of pods, which is 1 unless given.
func (f *form) count(name string, count *int32) {
	bind(f, count, func(o object) int32 {
		if given := o.optional(name); given != nil {
			return int32(o.integer(given, name, 32))
		}
		return 1
	}, func() []field { return []field{{name, numberNode(int64(*count))}} })
}

func (s *State) count(name string, count int32) int {
	if count < 1 {
		s.fail(name, "%s is %d; it must be at least 1", name, count)
	}
	return max(int(count), 0)
}

func (s *State) addWorkload(w Workload, name string, pods int, tolerations []corev1.Toleration) {
	s.name("name", "workload", name)
	if s.named[name] != nil {
		s.fail("name", "%s is already the name of a pod or workload; choose another", quote(name))
	}
	s.addPod(&PodState{Name: name, Generation: 1, Workload: &w, Tolerations: tolerations, Phase: corev1.PodPending}, pods)
	s.tolerations(tolerations)
	if len(w.Nodes) == 0 {
		s.fail("nodes", "a workload needs at least one node")
	}
	listed := make(map[string]bool, len(w.Nodes))
	for i, node := range w.Nodes {
		path := "nodes." + strconv.Itoa(i)
		if s.liveNode(path, node); listed[node] {
			s.fail(path, "node %s is listed twice; remove one", quote(node))
		}
		listed[node] = true
	}
}

// MayLoop reports whether a node shuts down under a workload that a scheduler may go on sending there.
func (s Scenario) MayLoop() bool {
	return s.ShutsDown() && slices.ContainsFunc(s.Steps, func(step Step) bool {
		return CreatesWorkload(step) && slices.ContainsFunc(PartsOf(step.Action).Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == "" || t.Key == corev1.TaintNodeNotReady) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
		})
	})
}
