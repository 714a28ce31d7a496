package ctrlruntime_test

import (
	"cmp"
	"context"
	"os"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/healthz"

	"github.com/evictcheck/evictcheck/fuzz"
	"github.com/evictcheck/evictcheck/fuzz/ctrlruntime"
)

func TestMain(m *testing.M) {
	os.Setenv("EVICTCHECK_SEED", cmp.Or(os.Getenv("EVICTCHECK_SEED"), "1"))
	os.Setenv("EVICTCHECK_SCENARIOS", cmp.Or(os.Getenv("EVICTCHECK_SCENARIOS"), "500"))
	m.Run()
}

// This is the example of docs/controller.md.
func TestEviction(t *testing.T) {
	fuzz.Check(t, func(ctx context.Context, cfg *rest.Config) error {
		mgr, err := ctrl.NewManager(cfg, ctrlruntime.ManagerOptions(ctx, ctrl.Options{}))
		if err != nil {
			return err
		}
		if err := setUp(ctx, mgr); err != nil {
			return err
		}
		return mgr.Start(ctx)
	})
}

func TestManagersSideBySide(t *testing.T) {
	t.Setenv("EVICTCHECK_SCENARIOS", "40")
	fuzz.Check(t, func(ctx context.Context, cfg *rest.Config) error {
		mgr, err := ctrl.NewManager(cfg, ctrlruntime.ManagerOptions(ctx, ctrl.Options{
			LeaderElection: true, LeaderElectionID: "evictor", LeaderElectionNamespace: "evictor-system",
		}))
		if err != nil {
			return err
		}
		if err := setUp(ctx, mgr); err != nil {
			return err
		}
		return mgr.Start(ctx)
	}, fuzz.Alone(), fuzz.Parallel())
}

// A manager that is cancelled before its caches have synced spins until they have.
func TestKilledWhileStarting(t *testing.T) {
	t.Setenv("EVICTCHECK_REPLAY", "testdata/restart-while-starting.yaml")
	TestEviction(t)
}

func TestManagerWithPortsLeaderElectionAndWebhooks(t *testing.T) {
	t.Setenv("EVICTCHECK_SCENARIOS", "40")
	fuzz.Check(t, func(ctx context.Context, cfg *rest.Config) error {
		mgr, err := ctrl.NewManager(cfg, ctrlruntime.ManagerOptions(ctx, ctrl.Options{
			HealthProbeBindAddress: "127.0.0.1:8081", LeaderElection: true, LeaderElectionID: "evictor",
		}))
		if err != nil {
			return err
		}
		if err := mgr.AddReadyzCheck("ping", healthz.Ping); err != nil {
			return err
		}
		mgr.GetWebhookServer().Register("/validate", &healthz.Handler{})
		if err := setUp(ctx, mgr); err != nil {
			return err
		}
		return mgr.Start(ctx)
	})
}

const byNode = "spec.nodeName"

// evictor counts from when it first sees a pod and a taint together, which the core profile allows.
type evictor struct {
	client.Client
	seen map[client.ObjectKey]map[countdown]time.Time
}

type countdown struct{ pod, key, value string }

func setUp(ctx context.Context, mgr ctrl.Manager) error {
	err := mgr.GetFieldIndexer().IndexField(ctx, &corev1.Pod{}, byNode, func(pod client.Object) []string {
		return []string{pod.(*corev1.Pod).Spec.NodeName}
	})
	if err != nil {
		return err
	}
	e := &evictor{Client: mgr.GetClient(), seen: map[client.ObjectKey]map[countdown]time.Time{}}
	return ctrl.NewControllerManagedBy(mgr).For(&corev1.Pod{}).Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(e.podsOn)).Complete(e)
}

func (e *evictor) podsOn(ctx context.Context, node client.Object) (requests []ctrl.Request) {
	var pods corev1.PodList
	if err := e.List(ctx, &pods, client.MatchingFields{byNode: node.GetName()}); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "listing pods")
	}
	for _, pod := range pods.Items {
		requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&pod)})
	}
	return requests
}

func (e *evictor) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	before := e.seen[request.NamespacedName]
	delete(e.seen, request.NamespacedName)
	var pod corev1.Pod
	var node corev1.Node
	if err := e.Get(ctx, request.NamespacedName, &pod); err != nil || pod.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if err := e.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &node); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}

	starts := map[countdown]time.Time{}
	e.seen[request.NamespacedName] = starts
	var waits []time.Duration
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		id := countdown{string(pod.UID), taint.Key, taint.Value}
		if starts[id] = before[id]; starts[id].IsZero() {
			starts[id] = time.Now()
		}
		if limit, finite := tolerance(ctx, &pod, &taint); finite {
			waits = append(waits, limit-time.Since(starts[id]))
		}
	}
	switch {
	case len(waits) == 0:
		return ctrl.Result{}, nil
	case slices.Min(waits) > 0:
		return ctrl.Result{RequeueAfter: slices.Min(waits)}, nil
	}
	return ctrl.Result{}, client.IgnoreNotFound(e.SubResource("eviction").Create(ctx, &pod, &policyv1.Eviction{}))
}

func tolerance(ctx context.Context, pod *corev1.Pod, taint *corev1.Taint) (limit time.Duration, finite bool) {
	const century = 100 * 365 * 24 * 3600
	for _, t := range pod.Spec.Tolerations {
		if !t.ToleratesTaint(ctrl.LoggerFrom(ctx), taint, false) {
			continue
		}
		if t.TolerationSeconds == nil {
			return 0, false
		}
		limit = max(limit, time.Duration(min(max(*t.TolerationSeconds, 0), century))*time.Second)
	}
	return limit, true
}
