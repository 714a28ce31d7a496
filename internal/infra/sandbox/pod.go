package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/infra/kubelet"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

// image is what pods name. A simulated node never pulls it.
const image = "registry.k8s.io/pause:3.10"

const serviceAccountTimeout = time.Minute

// Shape implements target.Sandbox. Unless the cluster is bare, its plain pods meet the restricted Pod Security level.
func (s *Sandbox) Shape(meta *metav1.ObjectMeta, spec *corev1.PodSpec) {
	options := s.factory.options
	s.factory.label(meta)
	if spec == nil {
		s.firstWorkload.CompareAndSwap(nil, new(time.Now()))
	} else {
		fillIn(spec, !options.Bare)
		if options.Fleet != nil {
			kubelet.MarkIfSlowToStop(meta, spec)
		}
		if metav1.HasLabel(*meta, mark.HomeLabel) {
			s.hasOutsiders.Store(true)
		}
		for _, taint := range options.ReservedTaints {
			spec.Tolerations = append(spec.Tolerations,
				corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists, Effect: taint.Effect})
		}
	}
	if options.ShapePod != nil {
		options.ShapePod(meta, spec)
	}
}

// fillIn gives a pod what its scenario has not.
func fillIn(spec *corev1.PodSpec, restricted bool) {
	if len(spec.Containers) == 0 {
		spec.Containers = []corev1.Container{{Name: kubelet.PauseContainer}}
		if restricted {
			spec.Containers[0].SecurityContext = &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false),
				Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			}
		}
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			containers[i].Image = cmp.Or(containers[i].Image, image)
		}
	}
	if !restricted {
		return
	}
	spec.SecurityContext = cmp.Or(spec.SecurityContext, &corev1.PodSecurityContext{
		RunAsNonRoot:   new(true),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	})
	spec.AutomountServiceAccountToken = cmp.Or(spec.AutomountServiceAccountToken, new(false))
}

// probePod is a pod for dry runs.
func (s *Sandbox) probePod() *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "probe"},
		Spec:       corev1.PodSpec{NodeSelector: map[string]string{mark.NodeLabel: "none"}},
	}
	s.Shape(&pod.ObjectMeta, &pod.Spec)
	return pod
}

// awaitServiceAccount waits until admission accepts pods, which needs the namespace's default account.
func (s *Sandbox) awaitServiceAccount(ctx context.Context) error {
	pods, probe := s.factory.options.Client.CoreV1().Pods(s.namespace), s.probePod()
	deadline := time.Now().Add(serviceAccountTimeout)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := apiretry.Do(ctx, func() error {
			_, err := pods.Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return err
		})
		if err == nil {
			return nil
		}
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "error looking up service account") || time.Now().After(deadline) {
			return fmt.Errorf("namespace %s does not accept pods: %w", s.namespace, err)
		}
		if err := sleep.For(ctx, pause); err != nil {
			return err
		}
	}
}
