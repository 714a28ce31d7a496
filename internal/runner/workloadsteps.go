package runner

import (
	"context"
	"math"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

func (p *player) createDeployment(ctx context.Context, a scenario.CreateDeployment) error {
	workload := judge.Workload{Name: a.Name, Replicas: int(a.Replicas), Nodes: a.Nodes, SetNodeName: a.SetNodeName, Tolerations: a.Tolerations}
	return p.createWorkload(workload, func(meta metav1.ObjectMeta, selector *metav1.LabelSelector, template corev1.PodTemplateSpec) error {
		_, err := p.target.Client().AppsV1().Deployments(meta.Namespace).Create(ctx, &appsv1.Deployment{
			// In the last second before a progress deadline its controller spins, to no effect on any pod.
			ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: &a.Replicas, Selector: selector, Template: template, ProgressDeadlineSeconds: new(int32(math.MaxInt32))},
		}, metav1.CreateOptions{})
		return err
	})
}

func (p *player) createDaemonSet(ctx context.Context, a scenario.CreateDaemonSet) error {
	workload := judge.Workload{Name: a.Name, DaemonSet: true, Nodes: a.Nodes, Tolerations: a.Tolerations}
	return p.createWorkload(workload, func(meta metav1.ObjectMeta, selector *metav1.LabelSelector, template corev1.PodTemplateSpec) error {
		_, err := p.target.Client().AppsV1().DaemonSets(meta.Namespace).Create(ctx, &appsv1.DaemonSet{
			ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template},
		}, metav1.CreateOptions{})
		return err
	})
}

func (p *player) createStatefulSet(ctx context.Context, a scenario.CreateStatefulSet) error {
	workload := judge.Workload{Name: a.Name, StatefulSet: true, Replicas: int(a.Replicas), Nodes: a.Nodes, Tolerations: a.Tolerations}
	return p.createWorkload(workload, func(meta metav1.ObjectMeta, selector *metav1.LabelSelector, template corev1.PodTemplateSpec) error {
		_, err := p.target.Client().AppsV1().StatefulSets(meta.Namespace).Create(ctx, &appsv1.StatefulSet{
			ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
				Replicas: &a.Replicas, Selector: selector, Template: template, ServiceName: a.Name, PodManagementPolicy: appsv1.ParallelPodManagement,
			},
		}, metav1.CreateOptions{})
		return err
	})
}

func (p *player) createJob(ctx context.Context, a scenario.CreateJob) error {
	workload := judge.Workload{Name: a.Name, Job: true, Replicas: int(a.Parallelism), Nodes: a.Nodes, Tolerations: a.Tolerations}
	return p.createWorkload(workload, func(meta metav1.ObjectMeta, selector *metav1.LabelSelector, template corev1.PodTemplateSpec) error {
		template.Spec.RestartPolicy = corev1.RestartPolicyNever
		job := &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{
			Parallelism: &a.Parallelism, Completions: &a.Parallelism, BackoffLimit: new(int32(math.MaxInt32)),
			ManualSelector: new(true), Selector: selector, Template: template,
		}}
		if a.PodReplacementPolicy != "" {
			job.Spec.PodReplacementPolicy = &a.PodReplacementPolicy
		}
		job, err := p.target.Client().BatchV1().Jobs(meta.Namespace).Create(ctx, job, metav1.CreateOptions{})
		if err == nil && a.PodReplacementPolicy != "" && job.Spec.PodReplacementPolicy == nil {
			return unsupported("the API server drops podReplacementPolicy, which came with Kubernetes 1.29")
		}
		return err
	})
}

func (p *player) createWorkload(workload judge.Workload, create func(metav1.ObjectMeta, *metav1.LabelSelector, corev1.PodTemplateSpec) error) error {
	labels := func() map[string]string {
		return map[string]string{mark.RunLabel: p.info.RunID, history.WorkloadLabel: workload.Name}
	}
	nodes := make([]string, len(workload.Nodes))
	for i, name := range workload.Nodes {
		nodes[i] = p.nodes[name].apiName
	}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels()},
		Spec:       corev1.PodSpec{Tolerations: slices.Clone(workload.Tolerations), Affinity: onlyOn(nodes)},
	}
	if workload.SetNodeName {
		template.Spec.NodeName = nodes[0]
	}
	p.sandbox.Shape(&template.ObjectMeta, &template.Spec)
	meta := metav1.ObjectMeta{Name: workload.Name, Namespace: p.sandbox.Namespace(), Labels: labels()}
	p.sandbox.Shape(&meta, nil)

	sent := time.Now()
	if err := create(meta, &metav1.LabelSelector{MatchLabels: labels()}, template); err != nil {
		return gatedOperator(err, workload.Tolerations)
	}
	p.did(history.WorkloadCreated(workload), sent)
	p.lively = true
	return nil
}

func onlyOn(nodes []string) *corev1.Affinity {
	term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: mark.NodeLabel, Operator: corev1.NodeSelectorOpIn, Values: nodes},
	}}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}},
	}}
}
