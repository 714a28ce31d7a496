package cluster

import (
	"io"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

func surveyed(t *testing.T, noPolicies string, accept []string, objects ...runtime.Object) (*Target, error) {
	run := &Target{
		connection: &connection{client: fake.NewClientset(objects...), progress: io.Discard},
		options:    Options{Accept: accept}, info: target.Info{RunID: "x", MaxNodes: DefaultMaxNodes}, noPolicies: noPolicies,
	}
	if err := run.survey(t.Context()); err != nil {
		return run, err
	}
	return run, run.refuseHazards()
}

func nodeWithCIDRs(cidrs ...string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: cidrs[0]}, Spec: corev1.NodeSpec{PodCIDRs: cidrs}}
}

func managerWith(args ...string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Labels: map[string]string{"component": "kube-controller-manager"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Command: args}}},
	}
}

func TestHazardsAreRefusedUnlessAccepted(t *testing.T) {
	service := func(key, value string) *corev1.Service {
		return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{key: value}}}
	}
	networked := func(reason string) *corev1.Node {
		return &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeNetworkUnavailable, Reason: reason}}}}
	}
	daemonSet := func(spec string, strategy appsv1.DaemonSetUpdateStrategyType) *appsv1.DaemonSet {
		return &appsv1.DaemonSet{Spec: appsv1.DaemonSetSpec{
			Template: corev1.PodTemplateSpec{Spec: podSpec(t, spec)}, UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: strategy},
		}}
	}
	const all = "tolerations: [{operator: Exists}]"
	for name, c := range map[string]struct {
		object runtime.Object
		want   string
	}{
		"hints":               {service(corev1.AnnotationTopologyMode, "Auto"), hazardRouting},
		"hints by old name":   {service(corev1.DeprecatedAnnotationTopologyAwareHints, "auto"), hazardRouting},
		"hints off":           {service(corev1.AnnotationTopologyMode, "Disabled"), ""},
		"autoscaler":          {&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: autoscalerStatus}}, hazardAutoscaler},
		"route controller":    {networked("RouteCreated"), hazardRoutes},
		"network plugin":      {networked("CalicoIsUp"), ""},
		"unknown range":       {nodeWithCIDRs("10.0.0.0/24"), hazardCIDRs},
		"follower":            {daemonSet(all, appsv1.RollingUpdateDaemonSetStrategyType), hazardRollouts},
		"follower, on delete": {daemonSet(all, appsv1.OnDeleteDaemonSetStrategyType), ""},
		"no follower":         {daemonSet("{}", appsv1.RollingUpdateDaemonSetStrategyType), ""},
	} {
		if _, err := surveyed(t, "", nil, c.object); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), "--accept "+c.want+"\n") {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		if _, err := surveyed(t, "", []string{c.want}, c.object); err != nil {
			t.Errorf("%s, accepted: %v", name, err)
		}
	}
	virtual := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{vclusterLabel: "true"}}}
	if _, err := surveyed(t, "", Hazards(), virtual); err == nil || !strings.Contains(err.Error(), "vcluster") {
		t.Errorf("in a vcluster: %v", err)
	}
}

func TestHalfOfThePodCIDRsStayFree(t *testing.T) {
	const refused = 0
	for args, want := range map[string]int{
		"--cluster-cidr=10.0.0.0/16":                                         DefaultMaxNodes,
		"--cluster-cidr=10.0.0.0/20":                                         7,
		"--cluster-cidr=10.0.0.0/20 --service-cluster-ip-range=10.0.8.0/21":  3,
		"--cluster-cidr=10.0.0.0/20 --service-cluster-ip-range=10.96.0.0/12": 7,
		"--cluster-cidr=10.0.0.0/16,fd00::/61":                               3,
		"--cluster-cidr=10.0.0.0/22":                                         refused,
		"--cluster-cidr=192.168.0.0/16":                                      refused,
	} {
		run, err := surveyed(t, "", nil, managerWith(strings.Fields(args)...), nodeWithCIDRs("10.0.0.0/24", "fd00::/64"), nodeWithCIDRs("10.0.1.0/24", "fd00:0:0:1::/64"))
		if (err != nil) != (want == refused) || err == nil && run.info.MaxNodes != want {
			t.Errorf("%s: %d Nodes, want %d: %v", args, run.info.MaxNodes, want, err)
		}
	}
}

func TestWorkloadsNeedAFenceOrConsent(t *testing.T) {
	for _, c := range []struct {
		noPolicies string
		accept     []string
		played     bool
	}{{"", nil, true}, {"too old", nil, false}, {"too old", []string{hazardStrays}, true}} {
		run, err := surveyed(t, c.noPolicies, c.accept)
		if reason := run.Unsupported(scenario.CreateDaemonSet{}); err != nil || (reason == "") != c.played {
			t.Errorf("%+v: %q, %v", c, reason, err)
		}
	}
}
