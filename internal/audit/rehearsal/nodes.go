package rehearsal

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// loadNodes adds the NoExecute taints last, or a kubelet would refuse the pods that it is supposed to have had all along.
func (l *loader) loadNodes(ctx context.Context) error {
	for _, o := range l.Nodes {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: o.Name, Labels: maps.Clone(o.Node.Labels)}}
		node.Spec.Taints = slices.DeleteFunc(slices.Clone(o.Node.Taints), isNoExecute)
		node.Spec.Unschedulable = slices.ContainsFunc(o.Node.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable })
		if node.Status.Capacity = o.Detail.Allocatable; len(node.Status.Capacity) == 0 {
			node.Status.Capacity = l.endless
		}
		if err := l.register(ctx, node); err != nil {
			return refused(o, err)
		}
	}
	// A node that was not read keeps its pods, takes no more, and counts in no zone.
	for name := range l.daemons {
		if name == "" || l.kubelets[name] != nil {
			continue
		}
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{mark.UncountedLabel: ""}}, Spec: corev1.NodeSpec{Unschedulable: true}}
		if err := l.register(ctx, node); err != nil {
			return refused(&manifest.Object{Ref: manifest.Ref{Kind: manifest.KindNode, Name: name}}, err)
		}
	}
	time.Sleep(time.Millisecond) // The kubelets notice their pods, and have no time to act.
	for _, o := range l.Nodes {
		if err := cmp.Or(l.restoreHealth(ctx, o), l.restoreTaints(ctx, o)); err != nil {
			return refused(o, err)
		}
	}
	return nil
}

func (l *loader) register(ctx context.Context, node *corev1.Node) (err error) {
	for _, id := range l.daemons[node.Name] {
		node.Labels[daemonLabel+id] = ""
	}
	l.kubelets[node.Name], err = l.target.Kubelets().Register(ctx, node)
	return err
}

func healthOf(node *manifest.Node) scenario.Health {
	switch node.Ready.Status {
	case corev1.ConditionFalse:
		return scenario.NotReady
	case corev1.ConditionUnknown:
		return scenario.Silent
	}
	return scenario.Ready
}

func (l *loader) restoreHealth(ctx context.Context, o *manifest.Object) error {
	if !o.Node.Failed() && len(o.Detail.Troubles) == 0 {
		return nil
	}
	if err := l.kubelets[o.Name].SetHealth(ctx, healthOf(o.Node)); err != nil {
		return err
	}
	nodes := l.target.Client().CoreV1().Nodes()
	node, err := nodes.Get(ctx, o.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: cmp.Or(o.Node.Ready.Status, corev1.ConditionTrue), LastHeartbeatTime: metav1.Now()}}
	for _, trouble := range o.Detail.Troubles {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: trouble, Status: corev1.ConditionTrue})
	}
	_, err = nodes.UpdateStatus(ctx, node, metav1.UpdateOptions{})
	return err
}

func (l *loader) restoreTaints(ctx context.Context, o *manifest.Object) error {
	if !slices.ContainsFunc(o.Node.Taints, isNoExecute) {
		return nil
	}
	return l.retaint(ctx, o.Name, nil, o.Node.Taints)
}

// retaint takes some taints off a node, and puts others in the place of any with their key and effect.
func (l *loader) retaint(ctx context.Context, name string, lift, add []corev1.Taint) error {
	nodes := l.target.Client().CoreV1().Nodes()
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := nodes.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		for i, taint := range slices.Concat(lift, add) {
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
			if i >= len(lift) {
				node.Spec.Taints = append(node.Spec.Taints, taint)
			}
		}
		_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
}

func isNoExecute(taint corev1.Taint) bool { return taint.Effect == corev1.TaintEffectNoExecute }

func isFailure(taint corev1.Taint) bool {
	return isNoExecute(taint) && slices.Contains(stock.FailureKeys, taint.Key)
}
