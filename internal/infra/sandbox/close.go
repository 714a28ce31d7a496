package sandbox

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
)

// Close implements target.Sandbox. Unless the cluster is bare, the emptied
// namespace is left Terminating, for the namespace controller to finish.
func (s *Sandbox) Close(ctx context.Context) error {
	if s.closed.Load() || !s.mayExist {
		s.markClosed()
		return nil
	}
	return s.factory.inTurn(ctx, func() error {
		errs := []error{s.removeNamespace(ctx)}
		for _, node := range s.nodes {
			errs = append(errs, node.Delete(ctx))
		}
		if err := errors.Join(errs...); err != nil {
			return fmt.Errorf("removing sandbox %s: %w", s.namespace, err)
		}
		s.markClosed()
		return nil
	})
}

func (s *Sandbox) markClosed() {
	s.closed.Store(true)
	s.factory.mu.Lock()
	defer s.factory.mu.Unlock()
	delete(s.factory.open, s)
}

type deleteCollection func(context.Context, metav1.DeleteOptions, metav1.ListOptions) error

func (s *Sandbox) removeNamespace(ctx context.Context) error {
	options := s.factory.options
	if options.Remove != nil {
		options.Remove(s.namespace)
		return nil
	}
	core, apps := options.Client.CoreV1(), options.Client.AppsV1()
	// The namespace goes first: once it is terminating, no controller can refill it.
	err := apiretry.Delete(ctx, func() error {
		err := core.Namespaces().Delete(ctx, s.namespace, metav1.DeleteOptions{})
		if apierrors.IsConflict(err) {
			return nil // How old releases say that it is terminating already.
		}
		return err
	})
	if err != nil {
		return err
	}

	var collections []deleteCollection
	if options.Bare && s.firstWorkload.Load() != nil {
		collections = append(collections,
			apps.Deployments(s.namespace).DeleteCollection, apps.ReplicaSets(s.namespace).DeleteCollection,
			apps.DaemonSets(s.namespace).DeleteCollection, apps.StatefulSets(s.namespace).DeleteCollection,
			apps.ControllerRevisions(s.namespace).DeleteCollection, options.Client.BatchV1().Jobs(s.namespace).DeleteCollection)
	}
	if s.hasBudgets.Load() {
		collections = append(collections, options.Client.PolicyV1().PodDisruptionBudgets(s.namespace).DeleteCollection)
	}
	// A Job would by default wait for the garbage collector to orphan its pods.
	atOnce := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	for _, remove := range collections {
		err := apiretry.Delete(ctx, func() error { return remove(ctx, atOnce, metav1.ListOptions{}) })
		if err != nil {
			return err
		}
	}
	// Pods are removed here on any cluster: a refusal may be in force, and their kubelets are about to go.
	err = RemovePods(ctx, core.Pods(s.namespace), "", options.Bare)
	if err == nil && s.hasOutsiders.Load() {
		err = RemovePods(ctx, core.Pods(metav1.NamespaceSystem), mark.HomeLabel+"="+s.namespace, options.Bare)
	}
	if err != nil || !options.Bare {
		return err
	}
	return apiretry.Delete(ctx, func() error {
		namespace, err := core.Namespaces().Get(ctx, s.namespace, metav1.GetOptions{})
		if err != nil {
			return err
		}
		namespace.Spec = corev1.NamespaceSpec{}
		_, err = core.Namespaces().Finalize(ctx, namespace, metav1.UpdateOptions{})
		return err
	})
}
