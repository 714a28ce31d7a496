package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

// rehearse is the part of the preflight that needs a sandbox.
func (t *Target) rehearse(ctx context.Context) error {
	box, err := t.sandboxes.Open(ctx, 1)
	if refused(err) {
		return fmt.Errorf("the cluster refuses evictcheck's objects (--label adds a label that a policy demands): %w", err)
	}
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%w: %w", errNodesVanish, err)
	}
	if err != nil {
		return err
	}
	if err := cmp.Or(t.tryWorkloads(ctx, box), t.tryIdleNode(ctx, box.Nodes()[0])); err != nil {
		return err
	}
	if t.queue != nil {
		if err := t.tryNodeFailure(ctx, box); err != nil {
			return err
		}
	}
	return box.Close(ctx)
}

// tryIdleNode sees whether a Ready Node with no pods survives. What deletes those does so on sight.
func (t *Target) tryIdleNode(ctx context.Context, node string) error {
	if err := sleep.For(ctx, time.Second); err != nil {
		return err
	}
	_, err := t.unreachable(ctx, node)
	if apierrors.IsNotFound(err) {
		return errNodesVanish
	}
	return err
}

func (t *Target) tryWorkloads(ctx context.Context, box *sandbox.Sandbox) error {
	meta := t.meta("rehearsal")
	template := corev1.PodTemplateSpec{ObjectMeta: t.meta("")}
	box.Shape(&template.ObjectMeta, &template.Spec)
	selector := &metav1.LabelSelector{MatchLabels: template.Labels}

	var admitted *corev1.Pod
	err := try(ctx, "pods", func(ctx context.Context) (err error) {
		admitted, err = t.client.CoreV1().Pods(box.Namespace()).Create(ctx, &corev1.Pod{ObjectMeta: meta, Spec: template.Spec}, dryRun())
		return err
	})
	if err != nil {
		return err
	}
	misfit := misfit(template.Spec, admitted.Spec)

	apps := t.client.AppsV1()
	for _, kind := range []struct {
		name   string
		limit  *string
		create func(context.Context) error
	}{
		{"Deployments", &t.limits.deployments, func(ctx context.Context) error {
			_, err := apps.Deployments(box.Namespace()).Create(ctx,
				&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}}, dryRun())
			return err
		}},
		{"DaemonSets", &t.limits.daemonSets, func(ctx context.Context) error {
			_, err := apps.DaemonSets(box.Namespace()).Create(ctx,
				&appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}}, dryRun())
			return err
		}},
	} {
		switch err := try(ctx, kind.name, kind.create); {
		case refused(err):
			*kind.limit = err.Error()
		case err != nil:
			return err
		default:
			*kind.limit = misfit
		}
	}
	return nil
}

// misfit says what admission did to a pod that keeps the scheduler from putting it on a simulated Node.
func misfit(sent, admitted corev1.PodSpec) string {
	requests := func(c corev1.Container) bool { return len(c.Resources.Requests) > 0 }
	added := ""
	switch {
	case !maps.Equal(sent.NodeSelector, admitted.NodeSelector) || admitted.Affinity != nil && admitted.Affinity.NodeAffinity != nil:
		added = "a choice of nodes"
	case slices.ContainsFunc(slices.Concat(admitted.InitContainers, admitted.Containers), requests) || len(admitted.Overhead) > 0:
		added = "resource requests"
	case len(admitted.SchedulingGates) > 0 || cmp.Or(admitted.SchedulerName, corev1.DefaultSchedulerName) != corev1.DefaultSchedulerName:
		added = "a scheduling gate or another scheduler"
	default:
		return ""
	}
	return "admission gives pods " + added + ", so a workload's would not be scheduled onto a simulated Node"
}
