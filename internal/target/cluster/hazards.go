package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Hazard is a harm that simulated Nodes would do to this cluster, and that no shape of theirs prevents.
type Hazard struct {
	// ID is what Options.Accept calls it.
	ID       string `json:"id"`
	Harm     string `json:"harm"`
	Accepted bool   `json:"accepted"`
}

const (
	hazardRouting    = "topology-routing"
	hazardAutoscaler = "autoscaler"
	hazardRoutes     = "cloud-routes"
	hazardCIDRs      = "pod-cidrs"
	hazardRollouts   = "daemonset-rollouts"
	// hazardStrays stops no run. Unless it is accepted, the scenarios that have it are skipped.
	hazardStrays = "stray-pods"

	// autoscalerStatus is the ConfigMap that Cluster Autoscaler writes, also where a cloud hides its pod.
	autoscalerStatus = "cluster-autoscaler-status"
	vclusterLabel    = "vcluster.loft.sh/fake-node"
)

// Hazards lists what Options.Accept may hold.
func Hazards() []string {
	return []string{hazardRouting, hazardAutoscaler, hazardRoutes, hazardCIDRs, hazardRollouts, hazardStrays}
}

var errNodesVanish = errors.New("this cluster deletes Nodes that have no machine, as a vcluster does; judge the cluster that hosts it")

func (o Options) accepts(id string) bool { return slices.Contains(o.Accept, id) }

func (t *Target) hazard(id, format string, args ...any) {
	t.hazards = append(t.hazards, Hazard{ID: id, Harm: fmt.Sprintf(format, args...), Accepted: t.options.accepts(id)})
}

// refuseHazards names all that have not been accepted.
func (t *Target) refuseHazards() error {
	var ids []string
	var harms strings.Builder
	for _, h := range t.hazards {
		if h.Accepted {
			t.say("Accepted %s: %s", h.ID, h.Harm)
			continue
		}
		ids = append(ids, h.ID)
		fmt.Fprintf(&harms, "\n  %s: %s", h.ID, h.Harm)
	}
	if len(ids) == 0 {
		return nil
	}
	return fmt.Errorf("simulated Nodes would disturb this cluster; to run all the same, add --accept %s%s", strings.Join(ids, ","), &harms)
}

func (t *Target) checkNodes(nodes []corev1.Node) error {
	if slices.ContainsFunc(nodes, func(n corev1.Node) bool { return n.Labels[vclusterLabel] != "" }) {
		return errNodesVanish
	}
	if i := slices.IndexFunc(nodes, hasCloudRoute); i >= 0 {
		t.hazard(hazardRoutes, "a route controller serves Node %s. It would keep asking the cloud for a route to each simulated Node, "+
			"and mark them NetworkUnavailable, which keeps Deployments off them", nodes[i].Name)
	}
	return nil
}

func hasCloudRoute(node corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeNetworkUnavailable && (c.Reason == "RouteCreated" || c.Reason == "NoRouteCreated")
	})
}

func (t *Target) checkDaemonSets(sets []appsv1.DaemonSet) {
	var rolling []string
	node := t.sampleNode()
	for _, set := range sets {
		if name := set.Namespace + "/" + set.Name; follows(set.Spec.Template.Spec, node) {
			if t.followers = append(t.followers, name); set.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType {
				rolling = append(rolling, name)
			}
		}
	}
	if len(rolling) > 0 {
		t.hazard(hazardRollouts, "a rollout of %s would stall on the pods made for simulated Nodes, which never run", some(rolling))
	}
}

// checkRouting looks for Services whose hints one Ready Node without a zone or CPU takes away. A zone and CPU
// would skew the hints instead, and the only label that exempts a Node marks it as part of the control plane.
func (t *Target) checkRouting(ctx context.Context) error {
	services, err := list(ctx, t.client.CoreV1().Services(corev1.NamespaceAll).List, "")
	if err != nil {
		return fmt.Errorf("listing Services: %w", err)
	}
	var hinted []string
	for _, s := range services.Items {
		if strings.EqualFold(cmp.Or(s.Annotations[corev1.DeprecatedAnnotationTopologyAwareHints], s.Annotations[corev1.AnnotationTopologyMode]), "auto") {
			hinted = append(hinted, s.Namespace+"/"+s.Name)
		}
	}
	if len(hinted) > 0 {
		t.hazard(hazardRouting, "topology-aware routing would be off for %s, so traffic would cross zones", some(hinted))
	}
	return nil
}

func (t *Target) checkAutoscaler(ctx context.Context) error {
	found, err := list(ctx, func(ctx context.Context, o metav1.ListOptions) (*corev1.ConfigMapList, error) {
		o.FieldSelector = metav1.ObjectNameField + "=" + autoscalerStatus
		return t.client.CoreV1().ConfigMaps(corev1.NamespaceAll).List(ctx, o)
	}, "")
	if err != nil {
		return fmt.Errorf("looking for an autoscaler: %w", err)
	}
	if len(found.Items) > 0 {
		t.hazard(hazardAutoscaler, "Cluster Autoscaler (ConfigMap %s/%s) would count simulated Nodes towards its limits on all Nodes "+
			"and on unready ones, and may stop scaling up", found.Items[0].Namespace, autoscalerStatus)
	}
	return nil
}

func some(names []string) string {
	const shown = 3
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
