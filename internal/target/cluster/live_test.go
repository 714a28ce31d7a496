package cluster_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/infra/kubelet"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/target/cluster"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
)

const (
	// bystanderRun is the run label of what stands in for real Nodes and pods. It makes the
	// simulated kubelet serve them, and tempts a clean-up that goes by labels alone.
	bystanderRun = "bystander"
	shop         = "shop"
	realNodes    = 3
)

// live is a control plane with default settings and someone else's workloads on it.
type live struct {
	*envtest.Target
	admin kubernetes.Interface
	// config and kubeconfig have exactly the shipped RBAC.
	config     *rest.Config
	kubeconfig string
}

func startLive(t *testing.T, zoned bool) *live {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	binaries, err := assets.Resolve(t.Context(), assets.Options{Version: os.Getenv("K8S_VERSION")})
	must(t, err)
	plane, err := envtest.Start(t.Context(), envtest.Options{Assets: binaries, Stock: true})
	must(t, err)
	t.Cleanup(func() { must(t, plane.Close(context.Background())) })
	l := &live{Target: plane, admin: plane.Client()}
	l.apply(t, cluster.RBAC)
	l.config, l.kubeconfig, err = plane.AddUser("system:serviceaccount:evictcheck:evictcheck")
	must(t, err)

	fleet, err := kubelet.Start(t.Context(), l.admin, kubelet.Options{RunID: bystanderRun})
	must(t, err)
	t.Cleanup(fleet.Stop)
	for i := range realNodes {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("real-", i)}}
		// Node lifecycle would add the beta label in its own time, and that would count as a write to a bystander.
		node.Labels = map[string]string{corev1.LabelHostname: node.Name, corev1.LabelOSStable: "linux", "beta.kubernetes.io/os": "linux"}
		if zoned {
			node.Labels[corev1.LabelTopologyZone] = fmt.Sprint("zone-", i)
		}
		_, err := fleet.Register(t.Context(), node)
		must(t, err)
	}
	// envtest's own Node would otherwise give the simulated Nodes' zone a member that counts.
	_, err = l.admin.CoreV1().Nodes().Patch(t.Context(), "anchor", types.MergePatchType,
		[]byte(`{"metadata":{"labels":{"node.kubernetes.io/exclude-disruption":"true"}}}`), metav1.PatchOptions{})
	must(t, err)
	l.startWorkloads(t)
	return l
}

func (l *live) apply(t *testing.T, manifest string) {
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		var object unstructured.Unstructured
		must(t, yaml.Unmarshal([]byte(document), &object))
		kind, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		_, err := dynamic.NewForConfigOrDie(l.Config()).Resource(kind).Namespace(object.GetNamespace()).
			Create(t.Context(), &object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
		must(t, err)
	}
}

func (l *live) startWorkloads(t *testing.T) {
	l.apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: "+shop+"}}")
	eventually(t, "the shop has its service account", func() bool {
		_, err := l.admin.CoreV1().ServiceAccounts(shop).Get(t.Context(), "default", metav1.GetOptions{})
		return err == nil
	})
	// Each tolerates every taint, so that only the simulated Nodes' other defences keep it off them.
	workload := func(name string, shape func(*corev1.PodSpec, *metav1.LabelSelector)) (metav1.ObjectMeta, *metav1.LabelSelector, corev1.PodTemplateSpec) {
		labels := map[string]string{"app": name, mark.RunLabel: bystanderRun}
		selector := &metav1.LabelSelector{MatchLabels: labels}
		spec := corev1.PodSpec{
			Containers:  []corev1.Container{{Name: name, Image: name}},
			Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		}
		shape(&spec, selector)
		return metav1.ObjectMeta{Name: name}, selector, corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec}
	}
	for name, nodeSelector := range map[string]map[string]string{"match-all": nil, "linux-only": {corev1.LabelOSStable: "linux"}} {
		meta, selector, template := workload(name, func(spec *corev1.PodSpec, _ *metav1.LabelSelector) { spec.NodeSelector = nodeSelector })
		_, err := l.admin.AppsV1().DaemonSets(shop).Create(t.Context(), &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{
			Selector: selector, Template: template, UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType},
		}}, metav1.CreateOptions{})
		must(t, err)
	}
	for name, shape := range map[string]func(*corev1.PodSpec, *metav1.LabelSelector){
		"spread": func(spec *corev1.PodSpec, selector *metav1.LabelSelector) {
			spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
				{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selector},
			}
		},
		"anywhere": func(spec *corev1.PodSpec, _ *metav1.LabelSelector) {
			spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m")}
		},
	} {
		meta, selector, template := workload(name, shape)
		_, err := l.admin.AppsV1().Deployments(shop).Create(t.Context(), &appsv1.Deployment{
			ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: new(int32(realNodes)), Selector: selector, Template: template},
		}, metav1.CreateOptions{})
		must(t, err)
	}
	eventually(t, "the shop runs", func() bool { return len(l.runningPods(t, "")) == 4*realNodes })
}

func (l *live) pods(t *testing.T, selector string) []corev1.Pod {
	pods, err := l.admin.CoreV1().Pods(shop).List(t.Context(), metav1.ListOptions{LabelSelector: selector})
	must(t, err)
	return pods.Items
}

func (l *live) runningPods(t *testing.T, selector string) []corev1.Pod {
	return slices.DeleteFunc(l.pods(t, selector), func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning })
}

// scale returns once both Deployments run that many pods.
func (l *live) scale(t *testing.T, replicas int) {
	for _, name := range []string{"spread", "anywhere"} {
		_, err := l.admin.AppsV1().Deployments(shop).Patch(t.Context(), name, types.MergePatchType,
			fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas), metav1.PatchOptions{})
		must(t, err)
		eventually(t, name+" has scaled", func() bool { return len(l.runningPods(t, "app="+name)) == replicas })
	}
}

// rememberBystanders returns a check that the real Nodes and the running pods have not been written to.
func (l *live) rememberBystanders(t *testing.T) (unchanged func(*testing.T)) {
	versions := func(t *testing.T) map[string]string {
		found := map[string]string{}
		nodes, err := l.admin.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{LabelSelector: corev1.LabelHostname})
		must(t, err)
		for _, node := range nodes.Items {
			found[node.Name] = node.ResourceVersion
		}
		for _, pod := range l.runningPods(t, "") {
			found[pod.Name] = pod.ResourceVersion
		}
		return found
	}
	before := versions(t)
	return func(t *testing.T) {
		t.Helper()
		after := versions(t)
		for name, version := range before {
			if after[name] != version {
				t.Errorf("bystander %s went from version %s to %q", name, version, after[name])
			}
		}
	}
}

// leftovers lists, by name alone, all that runs have made. It spares envtest's own.
func (l *live) leftovers(t *testing.T) []string {
	var names []string
	note := func(list runtime.Object, err error) {
		must(t, err)
		must(t, meta.EachListItem(list, func(item runtime.Object) error {
			if name := item.(metav1.Object).GetName(); strings.HasPrefix(name, "evictcheck-") && !strings.Contains(name, l.Info().RunID) {
				names = append(names, fmt.Sprintf("%T %s", item, name))
			}
			return nil
		}))
	}
	ctx, all := t.Context(), metav1.ListOptions{}
	note(l.admin.CoreV1().Namespaces().List(ctx, all))
	note(l.admin.CoreV1().Nodes().List(ctx, all))
	note(l.admin.CoordinationV1().Leases(metav1.NamespaceAll).List(ctx, all))
	note(l.admin.AdmissionregistrationV1().ValidatingAdmissionPolicies().List(ctx, all))
	note(l.admin.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().List(ctx, all))
	return names
}

func (l *live) wantNothingLeft(t *testing.T) {
	t.Helper()
	if diff := cmp.Diff([]string(nil), l.leftovers(t)); diff != "" {
		t.Errorf("left on the cluster:\n%s", diff)
	}
}
