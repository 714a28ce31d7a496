package sim

import (
	"context"
	"errors"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	realistic "github.com/evictcheck/evictcheck/internal/infra/kubelet"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/sim/apiserver"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

var errNoLifecycle = errors.New("sim cannot change a node's health")

type sandbox struct {
	server    *apiserver.Server
	namespace string
	nodes     []string
	// outsiders are its pods in kube-system.
	outsiders []string
}

// Open makes a namespace and its nodes.
func (t *Target) Open(_ context.Context, nodes int) (target.Sandbox, error) {
	s := &sandbox{server: t.server, namespace: "scenario-" + strconv.FormatInt(t.sandboxes.Add(1), 10)}
	t.server.AddNamespace(s.namespace, map[string]string{mark.RunLabel: runID})
	for i := range nodes {
		name := s.namespace + "-node-" + strconv.Itoa(i+1)
		s.nodes = append(s.nodes, name)
		t.server.AddNode(readyNode(name))
	}
	return s, nil
}

func readyNode(name string) *corev1.Node {
	now := metav1.Now().Rfc3339Copy()
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{mark.RunLabel: runID, mark.NodeLabel: name}},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{
			Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady",
			LastHeartbeatTime: now, LastTransitionTime: now,
		}}},
	}
}

func (s *sandbox) Namespace() string { return s.namespace }
func (s *sandbox) Nodes() []string   { return s.nodes }
func (s *sandbox) Doubts() []string  { return nil }

func (s *sandbox) Shape(meta *metav1.ObjectMeta, spec *corev1.PodSpec) {
	if spec == nil {
		return
	}
	if len(spec.Containers) == 0 {
		spec.Containers = []corev1.Container{{Name: "pause", Image: "pause"}}
	}
	if realistic.MarkIfSlowToStop(meta, spec); meta.Namespace == metav1.NamespaceSystem {
		s.outsiders = append(s.outsiders, meta.Name)
	}
}

func (s *sandbox) AddBudget(_ context.Context, budget *policyv1.PodDisruptionBudget) error {
	budget.Namespace = s.namespace
	s.server.AddBudget(budget)
	return nil
}

// AddPriorityClass has nothing to do, since this server takes a pod's priority as it comes.
func (s *sandbox) AddPriorityClass(context.Context, *schedulingv1.PriorityClass) error { return nil }

func (s *sandbox) SetHealth(context.Context, string, scenario.Health) error { return errNoLifecycle }
func (s *sandbox) Shutdown(context.Context, string) error                   { return errNoLifecycle }
func (s *sandbox) Boot(context.Context, string, bool) error                 { return errNoLifecycle }

func (s *sandbox) DeleteNode(_ context.Context, node string) error {
	s.server.RemoveNode(node)
	return nil
}

func (s *sandbox) FinishPod(_ context.Context, name string, phase corev1.PodPhase) error {
	return s.server.EditPodStatus(s.namespace, name, func(pod *corev1.Pod, _ *corev1.Node) { finish(pod, phase) })
}

func (s *sandbox) RefuseDeletes(_ context.Context, refuse bool) error {
	s.server.RefuseDeletes(s.namespace, refuse)
	return nil
}

func (s *sandbox) Close(context.Context) error {
	s.server.RemoveNamespace(s.namespace)
	for _, pod := range s.outsiders {
		s.server.RemovePod(metav1.NamespaceSystem, pod)
	}
	for _, node := range s.nodes {
		s.server.RemoveNode(node)
	}
	return nil
}
