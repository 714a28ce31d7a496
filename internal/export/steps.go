package export

import (
	"cmp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

const (
	ownLabel     = "evictcheck.io/export"
	refusalLabel = "evictcheck.io/refuse-deletes"
	account      = "pods"
	mergePatch   = " --type merge --patch-file /dev/stdin"
)

// play writes one step, or says why it cannot.
func (w *script) play(step scenario.Step) (whyNot string) {
	old := w.pods[scenario.PartsOf(step.Action).Pod]
	change := w.state.Apply(step)
	for _, node := range change.Remade {
		w.createNode(node.Name)
	}
	switch a := step.Action.(type) {
	case scenario.CreatePod:
		if w.pods[a.Name] = w.state.Pods[len(w.state.Pods)-1]; a.Shape != nil || a.DisruptionBudget {
			return "the script makes only plain pods; no shape changes a deadline, so try the scenario without it"
		}
		if old != nil {
			w.line("remove %s", quoted(label(old)))
		}
		w.createPod(w.pods[a.Name])
	case scenario.BindPod:
		w.say("bind pod %s", label(old))
		w.send("unless_gone "+quoted(label(old))+" create --filename -", corev1.Binding{
			TypeMeta: kind("v1", "Binding"), ObjectMeta: metav1.ObjectMeta{Name: a.Pod}, Target: corev1.ObjectReference{Kind: "Node", Name: nodeName(a.Node)},
		})
	case scenario.DeletePod:
		w.say("delete pod %s", label(old))
		w.line("remove %s", quoted(label(old)))
	case scenario.SetTolerations:
		w.say("edit the tolerations of pod %s", label(old))
		var patch specPatch[tolerationsPatch]
		patch.Spec.Tolerations = old.Tolerations
		w.send("unless_gone "+quoted(label(old))+" patch pod "+a.Pod+mergePatch, patch)
	case scenario.AddTaint, scenario.RemoveTaint, scenario.SetTaints:
		w.setTaints(change.Node)
	case scenario.DeleteNode:
		w.say("delete node %s", a.Node)
		w.line(`k delete node "$ns-%s"`, a.Node)
	case scenario.CreateNode:
	case scenario.APIFault:
		w.refuseDeletes(true)
	case scenario.AllocateClaim:
		if a.ByScheduler {
			return "the scheduler binds nothing to the script's nodes"
		}
		w.allocate(change.Claim)
	case scenario.TaintDevice, scenario.UntaintDevice:
		if _, lifts := a.(scenario.UntaintDevice); w.published || !lifts {
			w.publish()
		}
	case scenario.DeleteSlice:
		w.withdraw()
	case scenario.SetTaintRule:
		w.setRule(a)
	case scenario.DeleteTaintRule:
		w.say("delete rule %s", a.Name)
		w.line(`k delete devicetaintrule "$ns.%s"`, a.Name)
	case scenario.FinishPod, scenario.SetNode, scenario.SetNodeReady, scenario.ShutdownNode, scenario.BootNode,
		scenario.CreateDeployment, scenario.CreateStatefulSet, scenario.CreateDaemonSet, scenario.CreateJob:
		return "it needs a kubelet on the node"
	case scenario.SetZone, scenario.OnlyNodes:
		return "it needs a cluster with no other nodes"
	case scenario.RestartController:
		return "it stops a process of the control plane"
	case scenario.WatchFault, scenario.WriteFault:
		return "it needs a proxy between the controller and the API server"
	}
	return ""
}

// A typed object would clear, in a merge patch, the fields that it cannot leave out.
type (
	specPatch[T any] struct {
		Spec T `json:"spec"`
	}
	statusPatch[T any] struct {
		Status T `json:"status"`
	}
	tolerationsPatch struct {
		Tolerations []corev1.Toleration `json:"tolerations"`
	}
	taintsPatch struct {
		Taints []corev1.Taint `json:"taints"`
	}
)

func quoted(word string) string { return report.ShellQuote([]string{word}) }

func kind(apiVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
}

// owned is for what lies outside the namespace, and has to be found again to be removed.
func owned(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{ownLabel: namespace}}
}

func nodeName(name string) string { return namespace + "-" + name }

func (w *script) refusesDeletes() bool {
	return slices.ContainsFunc(w.scenario.Steps, scenario.Is[scenario.APIFault])
}

func (w *script) clusterKinds() []string {
	kinds := []string{"namespaces", "nodes"}
	if w.refusesDeletes() {
		kinds = append(kinds, "validatingadmissionpolicies", "validatingadmissionpolicybindings")
	}
	if w.sliceWrites > 0 {
		kinds = append(kinds, "resourceslices")
	}
	if slices.ContainsFunc(w.scenario.Steps, scenario.Is[scenario.SetTaintRule]) {
		kinds = append(kinds, "devicetaintrules")
	}
	return kinds
}

func (w *script) setUp() {
	w.line("\n# The scenario %s begins here.", w.scenario.Name)
	w.create(corev1.Namespace{TypeMeta: kind("v1", "Namespace"), ObjectMeta: owned(namespace)})
	w.line("k create serviceaccount %s", account)
	for _, name := range w.scenario.Nodes() {
		w.createNode(name)
	}
	if w.refusesDeletes() {
		w.prepareRefusal()
	}
}

// preparations counts the first steps, which only make pods and claims. They are played before the clock starts, so they
// may take any time. That is safe unless a taint is dated before the start, when a pod's age could matter.
func preparations(s scenario.Scenario) (count int) {
	for _, step := range s.Steps {
		if slices.ContainsFunc(scenario.PartsOf(step.Action).Taints, func(t scenario.Taint) bool { return t.TimeAdded != nil && *t.TimeAdded < 0 }) {
			return 0
		}
	}
	for _, step := range s.Steps {
		if step.At > 0 || !scenario.Is[scenario.CreatePod](step) && !scenario.Is[scenario.AllocateClaim](step) {
			break
		}
		count++
	}
	return count
}

func (w *script) createNode(name string) {
	meta := owned(nodeName(name))
	meta.Labels[corev1.LabelNodeExcludeBalancers] = "true"
	w.create(metav1.PartialObjectMetadata{TypeMeta: kind("v1", "Node"), ObjectMeta: meta}) // corev1.Node would write out a page of empty status.
}

func (w *script) createPod(pod *scenario.PodState) {
	// The tolerations that admission would add are spelled out, since an edit has to repeat them.
	pod.Tolerations = judge.Admitted(pod.Tolerations, false, scenario.Stock())
	spec := corev1.PodSpec{
		Tolerations: pod.Tolerations, ServiceAccountName: account, AutomountServiceAccountToken: new(false),
		Containers: []corev1.Container{{Name: "pause", Image: "registry.k8s.io/pause:3.10"}},
	}
	if spec.NodeName = nodeName(pod.Node); pod.Node == "" {
		spec.NodeName, spec.SchedulerName = "", "none"
	}
	for _, claim := range pod.Claims {
		spec.ResourceClaims = append(spec.ResourceClaims, corev1.PodResourceClaim{Name: claim.Name, ResourceClaimName: &claim.Name})
	}
	w.say("create pod %s", label(pod))
	w.send(`uid=$(kubectl create --namespace "$ns" --output 'jsonpath={.metadata.uid}' --filename -`, corev1.Pod{
		TypeMeta: kind("v1", "Pod"), Spec: spec,
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Annotations: map[string]string{"pod": label(pod)}},
	})
	w.line(")")
	for _, claim := range pod.Claims {
		w.reserve(claim, pod)
	}
}

func apiTaint(t scenario.Taint) corev1.Taint {
	taint := corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}
	if t.TimeAdded != nil {
		taint.TimeAdded = new(metav1.NewTime(stampOrigin.Add(*t.TimeAdded)))
	}
	return taint
}

func (w *script) setTaints(node *scenario.NodeState) {
	var patch specPatch[taintsPatch]
	var names []string
	for _, t := range node.Taints {
		taint := apiTaint(t)
		patch.Spec.Taints, names = append(patch.Spec.Taints, taint), append(names, taint.ToString())
	}
	w.say("set the taints of node %s to %s", node.Name, cmp.Or(strings.Join(names, ", "), "none"))
	w.send(`k patch node "$ns-`+node.Name+`"`+mergePatch, patch)
}

// prepareRefusal makes a policy that a label on the namespace turns on. A new policy takes a while to be in force, and a label does not.
func (w *script) prepareRefusal() {
	group := admissionv1.SchemeGroupVersion.String()
	w.create(admissionv1.ValidatingAdmissionPolicy{
		TypeMeta: kind(group, "ValidatingAdmissionPolicy"), ObjectMeta: owned(namespace),
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{
				NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{ownLabel: namespace, refusalLabel: "true"}},
				ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Delete},
					Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
				}}},
			},
			// The script's own deletes are forced.
			Validations: []admissionv1.Validation{{Expression: "has(request.options.gracePeriodSeconds) && request.options.gracePeriodSeconds == 0"}},
		},
	})
	w.create(admissionv1.ValidatingAdmissionPolicyBinding{
		TypeMeta: kind(group, "ValidatingAdmissionPolicyBinding"), ObjectMeta: owned(namespace),
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: namespace, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	})
	w.line("sleep 2")
}

func (w *script) refuseDeletes(refuse bool) {
	if refuse {
		w.say("refuse deletes of pods")
	} else {
		w.say("allow deletes of pods again")
	}
	w.line(`k label namespace "$ns" --overwrite %s=%t`, refusalLabel, refuse)
}
