package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/infra/refusal"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

// noScheduler is a scheduler that nobody runs, so that an unbound pod stays so.
const noScheduler = "evictcheck-none"

const alreadyEvicted = idle("the pod had already been evicted")

func (r *Runner) newPod(sandbox target.Sandbox, name, node string, tolerations []corev1.Toleration) *corev1.Pod {
	return r.complete(sandbox, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.PodSpec{NodeName: node, Tolerations: slices.Clone(tolerations)},
	})
}

// complete adds what the harness and the target need of every pod.
func (r *Runner) complete(sandbox target.Sandbox, pod *corev1.Pod) *corev1.Pod {
	pod.Namespace = cmp.Or(pod.Namespace, sandbox.Namespace())
	metav1.SetMetaDataLabel(&pod.ObjectMeta, mark.RunLabel, r.info.RunID)
	if pod.Spec.NodeName == "" {
		pod.Spec.SchedulerName = noScheduler
	}
	sandbox.Shape(&pod.ObjectMeta, &pod.Spec)
	return pod
}

func (p *player) podClient() typedcorev1.PodInterface {
	return p.target.Client().CoreV1().Pods(p.sandbox.Namespace())
}

func (p *player) createPod(ctx context.Context, a scenario.CreatePod) error {
	generation := 1
	for p.pods[scenario.PodLabel(a.Name, generation)] != "" {
		generation++
	}
	if generation > 1 {
		if err := p.deletePod(ctx, a.Name); err != nil && !errors.Is(err, alreadyEvicted) {
			return err
		}
	}
	node := ""
	if a.Node != "" {
		node = p.nodes[a.Node].apiName
	}
	pod, err := p.shapedPod(ctx, a, node)
	if err != nil {
		return err
	}
	if p.giveClaims(pod, a.Claims); a.ExtendedClaim() != "" {
		pod.Spec.NodeName, pod.Spec.SchedulerName = "", noScheduler // It is bound once it has its device.
	}
	sent := time.Now()
	if pod, err = p.sharing.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
		if a.Shape != nil {
			err = refusedShape(err, "the shape of pod "+a.Name)
		}
		return gatedOperator(err, a.Tolerations)
	}
	p.pods[scenario.PodLabel(a.Name, generation)] = pod.UID
	p.did(history.Wrote{UID: pod.UID, Version: pod.ResourceVersion}, sent)
	p.did(history.Requested{Pod: pod.UID, Tolerations: a.Tolerations}, sent)
	if err := p.reserve(ctx, pod, a.Claims); err != nil {
		return err
	}
	if claim := a.ExtendedClaim(); claim != "" {
		if err := p.giveExtended(ctx, pod, claim, a.Node); err != nil {
			return err
		}
	}
	if a.Shape != nil && history.Finished(a.Shape.Status.Phase) {
		return p.finishPod(ctx, scenario.FinishPod{Pod: a.Name, Phase: a.Shape.Status.Phase})
	}
	if a.Shape != nil && a.Shape.Status.NominatedNodeName != "" {
		return p.nominate(ctx, a.Name, a.Shape.Status.NominatedNodeName)
	}
	return nil
}

// deletePod frees a name at once, even of a pod that is being evicted. The lock on
// its version settles who deleted it, if the subject tries at the same moment.
func (p *player) deletePod(ctx context.Context, name string) error {
	return p.withPod(ctx, name, func(pod *corev1.Pod) error {
		options := refusal.OwnDelete()
		options.Preconditions = &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}
		sent := time.Now()
		err := p.podClient().Delete(ctx, name, options)
		if err != nil {
			return err
		}
		if len(pod.Finalizers) > 0 {
			err = p.release(ctx, name)
		}
		if pod.DeletionTimestamp != nil {
			p.did(history.PodReleased(pod.UID), sent)
			return cmp.Or[error](err, alreadyEvicted)
		}
		p.did(history.PodDeleted(pod.UID), sent)
		return err
	})
}

// withPod calls change with the pod as it is, unless it has gone.
func (p *player) withPod(ctx context.Context, name string, change func(*corev1.Pod) error) error {
	err := untilNoConflict(func() error {
		pod, err := p.podClient().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		return change(pod)
	})
	if apierrors.IsNotFound(err) {
		return alreadyEvicted
	}
	return err
}

// withLivePod passes over a pod that is being evicted too.
func (p *player) withLivePod(ctx context.Context, name string, change func(*corev1.Pod) error) error {
	return p.withPod(ctx, name, func(pod *corev1.Pod) error {
		if pod.DeletionTimestamp != nil {
			return alreadyEvicted
		}
		return change(pod)
	})
}

func (p *player) setTolerations(ctx context.Context, a scenario.SetTolerations) error {
	return p.withLivePod(ctx, a.Pod, func(pod *corev1.Pod) error {
		before := pod.ResourceVersion
		pod.Spec.Tolerations = a.Apply(pod.Spec.Tolerations)
		sent := time.Now()
		written, err := p.sharing.CoreV1().Pods(pod.Namespace).Update(ctx, pod, metav1.UpdateOptions{})
		if err == nil && written.ResourceVersion != before {
			p.did(history.Wrote{UID: written.UID, Version: written.ResourceVersion}, sent)
		}
		return gatedOperator(err, a.Tolerations)
	})
}

func (p *player) bindPod(ctx context.Context, a scenario.BindPod) error {
	return p.withLivePod(ctx, a.Pod, func(pod *corev1.Pod) error {
		return p.podClient().Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: p.nodes[a.Node].apiName},
		}, metav1.CreateOptions{})
	})
}

func (p *player) finishPod(ctx context.Context, a scenario.FinishPod) error {
	return p.withLivePod(ctx, a.Pod, func(pod *corev1.Pod) error {
		if history.Finished(pod.Status.Phase) {
			return idle("the pod had already finished")
		}
		p.did(history.PodFinished(pod.UID), time.Now())
		return p.sandbox.FinishPod(ctx, pod.Name, a.Phase)
	})
}

// gatedOperator turns the API's refusal of Gt or Lt, which are behind a feature gate, into a skip.
func gatedOperator(err error, tolerations []corev1.Toleration) error {
	if apierrors.IsInvalid(err) && slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool {
		return t.Operator == corev1.TolerationOpGt || t.Operator == corev1.TolerationOpLt
	}) {
		return unsupported("the API server refuses the operators Gt and Lt; they need the feature gate TaintTolerationComparisonOperators")
	}
	return err
}

// untilNoConflict tries again at once, since a step that waits runs late.
func untilNoConflict(write func() error) error {
	const tries = 20
	err := write()
	for try := 1; try < tries && apierrors.IsConflict(err); try++ {
		err = write()
	}
	return err
}
