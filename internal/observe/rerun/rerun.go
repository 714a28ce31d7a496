// Package rerun shows the reference controller a pod's history, in virtual time, to learn what it would have done.
package rerun

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/reference"
)

const (
	// longest bounds the virtual time of one history, since even that is not free.
	longest = 2 * time.Hour
	// settle is ample for the reference to start, and to give a failed node its time to report.
	settle = 2 * time.Minute
	name   = "subject"
)

type write struct {
	at   time.Duration
	send func(context.Context, kubernetes.Interface, time.Time) error
}

// Reference returns when the reference would have evicted the pod, or [judge.Never].
func Reference(h judge.History, pod judge.Pod) (time.Duration, error) {
	last := pod.Versions[len(pod.Versions)-1]
	end := h.End + settle
	for _, t := range last.Tolerations {
		if t.TolerationSeconds != nil {
			end = max(end, h.End+settle+time.Duration(min(*t.TolerationSeconds, int64(longest.Seconds())))*time.Second)
		}
	}
	i := slices.IndexFunc(h.Nodes, func(n judge.Node) bool { return n.Name == last.Node })
	if i < 0 || len(pod.Claims) > 0 || h.End > longest {
		return 0, errors.New("only a short history of a pod on a node, with no device, can be played again")
	}
	writes := append(nodeWrites(h.Nodes[i]), podWrites(pod)...)
	slices.SortStableFunc(writes, func(a, b write) int { return cmp.Compare(a.at, b.at) })
	return bubble.Get(nil, reference.Run, bubble.Options{}, func(ctx context.Context, cluster *sim.Target) (time.Duration, error) {
		time.Sleep(settle)
		client, start := cluster.Client(), time.Now()
		for _, w := range writes {
			time.Sleep(max(time.Until(start.Add(w.at)), time.Millisecond))
			if err := w.send(ctx, client, start); err != nil {
				return 0, err
			}
		}
		for {
			stored, err := client.CoreV1().Pods(metav1.NamespaceDefault).Get(ctx, name, metav1.GetOptions{})
			switch {
			case err != nil:
				return 0, err
			case stored.DeletionTimestamp != nil:
				return stored.DeletionTimestamp.Sub(start) - time.Duration(*stored.DeletionGracePeriodSeconds)*time.Second, nil
			case time.Since(start) > end && end-h.End >= longest:
				return 0, errors.New("its toleration is too long to wait for")
			case time.Since(start) > end:
				return judge.Never, nil
			}
			time.Sleep(settle / 4)
		}
	})
}

func nodeWrites(n judge.Node) (writes []write) {
	var times []time.Duration
	for _, v := range n.Versions {
		times = append(times, v.At.To)
	}
	for _, change := range n.Health {
		times = append(times, change.At.To)
	}
	slices.Sort(times)
	for i, at := range slices.Compact(times) {
		writes = append(writes, write{at, func(ctx context.Context, client kubernetes.Interface, start time.Time) (err error) {
			nodes, object := client.CoreV1().Nodes(), nodeAt(n, at, start)
			if i == 0 {
				_, err = nodes.Create(ctx, object, metav1.CreateOptions{})
			} else if _, err = nodes.UpdateStatus(ctx, object, metav1.UpdateOptions{}); err == nil {
				_, err = nodes.Update(ctx, object, metav1.UpdateOptions{})
			}
			return err
		}})
	}
	return writes
}

func nodeAt(n judge.Node, at time.Duration, start time.Time) *corev1.Node {
	object := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	for _, v := range n.Versions {
		if v.At.To > at {
			break
		}
		object.Spec.Taints = nil
		for _, t := range v.Taints {
			taint := corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}
			if t.TimeAdded != nil {
				taint.TimeAdded = new(metav1.NewTime(start.Add(*t.TimeAdded)))
			}
			object.Spec.Taints = append(object.Spec.Taints, taint)
		}
	}
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue}
	for _, change := range n.Health {
		if change.At.To <= at && change.Health == scenario.Ready {
			ready.Status = corev1.ConditionTrue
		} else if change.At.To <= at {
			ready.Status = corev1.ConditionFalse
		}
	}
	object.Status.Conditions = []corev1.NodeCondition{ready}
	return object
}

// podWrites make the pod at its binding, and then edit its tolerations. Its finalizer keeps the time of its eviction readable.
func podWrites(pod judge.Pod) (writes []write) {
	for _, v := range pod.Versions {
		if v.Node == "" || v.Deleting || v.Gone {
			continue
		}
		first := len(writes) == 0
		writes = append(writes, write{v.At.To, func(ctx context.Context, client kubernetes.Interface, _ time.Time) error {
			pods := client.CoreV1().Pods(metav1.NamespaceDefault)
			if first {
				_, err := pods.Create(ctx, &corev1.Pod{
					ObjectMeta: metav1.ObjectMeta{Name: name, Finalizers: []string{"example.com/kept"}},
					Spec:       corev1.PodSpec{NodeName: name, Tolerations: v.Tolerations, Containers: []corev1.Container{{Name: name, Image: name}}},
				}, metav1.CreateOptions{})
				return err
			}
			stored, err := pods.Get(ctx, name, metav1.GetOptions{})
			if err == nil && stored.DeletionTimestamp == nil {
				stored.Spec.Tolerations = v.Tolerations
				_, err = pods.Update(ctx, stored, metav1.UpdateOptions{})
			}
			return err
		}})
	}
	return writes
}
