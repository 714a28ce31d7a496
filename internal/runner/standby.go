package runner

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// The standby is a Deployment whose one pod fits no node. Each time that the pod is deleted, the
// controller manager makes another and the scheduler turns it down. That costs the subject nothing.
const (
	standbyLabel = "evictcheck.io/standby"
	clusterQuiet = time.Second
	// warmUp is what a controller manager gets on top of the usual patience, once it has been started again.
	warmUp = 5 * time.Second
)

// watchesCluster reports whether a scenario rests on the cluster's own controllers, and those can be watched. Virtual time has no pauses.
func (w *witness) watchesCluster(s scenario.Scenario) bool {
	return !w.info.Virtual && restsOnManager(s) && w.target.Unsupported(scenario.CreateDeployment{Replicas: 1}) == ""
}

// followCluster keeps the controller manager and the scheduler at work for as long as a scenario rests on them.
func (w *witness) followCluster(ctx context.Context, restarted bool) {
	var needed bool
	w.update(func() { needed, w.manager.last, w.scheduler.last = w.onCluster > 0, time.Now(), time.Now() })
	for ; needed && ctx.Err() == nil; restarted = false {
		sent := time.Now()
		if err := w.renewStandby(ctx); err != nil && ctx.Err() == nil {
			w.recorder.pods.fail(err)
		}
		owed := time.Now()
		if restarted {
			owed = owed.Add(w.options.stretched(warmUp))
		}
		w.update(func() {
			for _, p := range []*pulse{&w.manager, &w.scheduler} {
				if p.last.Before(sent) && p.owedSince.IsZero() {
					p.owedSince = owed
				}
			}
		})
		w.await(ctx, func() (bool, time.Time) { return w.clusterWorkedSince(sent), owed.Add(2 * w.patience) })
		w.await(ctx, func() (bool, time.Time) {
			needed = w.onCluster > 0
			return !needed || w.playing == 0 && sent.Before(w.wanted), sent.Add(w.options.stretched(clusterQuiet))
		})
	}
}

func (w *witness) clusterWorkedSince(t time.Time) bool {
	return !w.manager.last.Before(t) && !w.scheduler.last.Before(t)
}

func (w *witness) vouchForCluster(ctx context.Context, s scenario.Scenario, since time.Time) (stalls []history.Event) {
	if !w.watchesCluster(s) {
		return nil
	}
	w.await(ctx, func() (bool, time.Time) {
		var stalled time.Time
		for _, p := range []*pulse{&w.manager, &w.scheduler} {
			if !p.owedSince.IsZero() {
				stalled = later(stalled, p.owedSince.Add(w.patience))
			}
		}
		return w.clusterWorkedSince(since), stalled
	})
	w.update(func() {
		w.onCluster--
		stalls = slices.Concat(w.manager.stalls(history.Manager, w.patience), w.scheduler.stalls(history.Scheduler, w.patience))
	})
	return stalls
}

// renewStandby deletes the standby's pod or, the first time, makes the standby.
func (r *Runner) renewStandby(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	client, namespace := r.target.Client(), r.own.Namespace()
	if r.hasStandby {
		return client.CoreV1().Pods(namespace).DeleteCollection(ctx, *metav1.NewDeleteOptions(0), metav1.ListOptions{LabelSelector: standbyLabel})
	}
	labels := map[string]string{mark.RunLabel: r.info.RunID, standbyLabel: "true"}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels},
		Spec:       corev1.PodSpec{Affinity: onlyOn(r.own.Nodes()), NodeSelector: map[string]string{mark.NodeLabel: "none"}},
	}
	r.own.Shape(&template.ObjectMeta, &template.Spec)
	meta := metav1.ObjectMeta{Name: "standby", Labels: template.Labels}
	if !r.info.Shared { // There this would open the node to the scheduler, and so to strangers' pods.
		r.own.Shape(&meta, nil)
	}
	_, err := client.AppsV1().Deployments(namespace).Create(ctx, &appsv1.Deployment{
		ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: template},
	}, metav1.CreateOptions{})
	if r.hasStandby = err == nil || apierrors.IsAlreadyExists(err); r.hasStandby {
		return nil
	}
	return err
}
