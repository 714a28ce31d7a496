package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/infra/refusal"
	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
	"github.com/evictcheck/evictcheck/internal/target"
)

const (
	// oldestMinor is the first release that honours the labels in shapeNode.
	oldestMinor = 19
	// maxFailedNodes can all have their turn within the five minutes that the runner gives a step.
	maxFailedNodes = 16
)

// inspect checks that the cluster would let a run start. Like survey, it writes nothing.
func inspect(ctx context.Context, options Options) (*Target, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	options = options.withDefaults()
	c, err := connect(ctx, options)
	if err != nil {
		return nil, err
	}
	minor := target.MinorOf(c.version)
	if minor < oldestMinor {
		return nil, fmt.Errorf("before Kubernetes 1.%d, simulated Nodes cannot be kept out of load balancers and disruption counts", oldestMinor)
	}

	const own = target.Kubernetes
	t := &Target{connection: c, options: options, info: target.Info{
		Name: "cluster", RunID: sandbox.NewRunID(), KubernetesVersion: c.version, Cluster: c.name,
		Components: target.Components{TaintEviction: own, NodeLifecycle: own, DaemonSet: own, Admission: own, ShutdownGuard: own},
		Shared:     true, DisruptionCondition: minor >= target.DisruptionConditionMinor, ReservedTaints: []string{reservedTaint},
		MaxNodes: options.MaxNodes, MaxFailedNodes: maxFailedNodes,
		NotReadyAllowance: notReadyAllowance, SilentAllowance: silentAllowance(cmp.Or(options.NodeGracePeriod, usualGracePeriod)),
	}}
	if err := t.checkPermissions(ctx, minor); err != nil {
		return nil, err
	}
	if err := t.checkAdmission(ctx); err != nil {
		return nil, err
	}
	return t, t.checkDevices(ctx)
}

func (t *Target) checkPermissions(ctx context.Context, minor uint) error {
	lacking, err := t.missing(ctx, mainRole)
	if err != nil {
		return err
	}
	if len(lacking) > 0 {
		return fmt.Errorf("this user lacks permissions; `evictcheck rbac` prints a manifest that grants them\n  %s", strings.Join(lacking, "\n  "))
	}
	if minor < refusal.PolicyMinor {
		t.noPolicies = fmt.Sprintf("a ValidatingAdmissionPolicy, which came with Kubernetes 1.%d", refusal.PolicyMinor)
	} else if lacking, err = t.missing(ctx, faultRole); len(lacking) > 0 {
		t.noPolicies = "permissions that this user lacks: " + strings.Join(lacking, "; ")
	}
	if t.noPolicies != "" {
		t.limits.apiFault = "refusing deletes takes " + t.noPolicies
	}
	return err
}

// checkAdmission tries what lies outside the run's namespaces, as dry runs.
func (t *Target) checkAdmission(ctx context.Context) error {
	namespace := &corev1.Namespace{ObjectMeta: t.meta(prefix(t.info.RunID) + "-1")}
	shapeNamespace(namespace)
	return errors.Join(
		try(ctx, "namespaces", func(ctx context.Context) error {
			_, err := t.client.CoreV1().Namespaces().Create(ctx, namespace, dryRun())
			return err
		}),
		try(ctx, "Nodes", func(ctx context.Context) error {
			_, err := t.client.CoreV1().Nodes().Create(ctx, t.sampleNode(), dryRun())
			return err
		}),
		try(ctx, "Leases", func(ctx context.Context) error {
			_, err := t.serverTime(ctx)
			return err
		}))
}

// try makes a dry run, and quotes a refusal.
func try(ctx context.Context, what string, create func(context.Context) error) error {
	err := persist(ctx, create)
	switch {
	case err == nil:
		return nil
	case refused(err):
		return fmt.Errorf("the cluster refuses evictcheck's %s (--label adds a label that a policy demands): %w", what, err)
	}
	return fmt.Errorf("trying out evictcheck's %s: %w", what, err)
}

func refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// survey looks at what is on the cluster already.
func (t *Target) survey(ctx context.Context) error {
	nodes, err := list(ctx, t.client.CoreV1().Nodes().List, "")
	if err != nil {
		return fmt.Errorf("listing Nodes: %w", err)
	}
	var all census
	for i := range nodes.Items {
		all.add(stateOf(&nodes.Items[i]), 1)
	}
	t.limits.nodeFailure = all.halted()

	daemonSets, err := list(ctx, t.client.AppsV1().DaemonSets(corev1.NamespaceAll).List, "!"+mark.RunLabel)
	if err != nil {
		return fmt.Errorf("listing DaemonSets: %w", err)
	}
	t.checkDaemonSets(daemonSets.Items)
	if err := cmp.Or(t.checkNodes(nodes.Items), t.checkCIDRs(ctx, nodes.Items), t.checkRouting(ctx), t.checkAutoscaler(ctx)); err != nil {
		return err
	}
	if !t.options.needs(makesWorkload) {
		return nil
	}
	if t.noPolicies != "" {
		t.lacksFence("that takes " + t.noPolicies)
	}
	return t.checkStrays(ctx)
}
