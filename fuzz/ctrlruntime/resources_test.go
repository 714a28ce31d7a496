package ctrlruntime_test

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/evictcheck/evictcheck/fuzz"
	"github.com/evictcheck/evictcheck/fuzz/ctrlruntime"
)

func TestManagerThatWatchesOnlyMetadata(t *testing.T) {
	t.Setenv("EVICTCHECK_SCENARIOS", "40")
	fuzz.Check(t, func(ctx context.Context, cfg *rest.Config) error {
		mgr, err := ctrl.NewManager(cfg, ctrlruntime.ManagerOptions(ctx, ctrl.Options{}))
		if err != nil {
			return err
		}
		err = ctrl.NewControllerManagedBy(mgr).For(&corev1.Node{}, builder.OnlyMetadata).
			Complete(reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
				node := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}}
				return ctrl.Result{}, client.IgnoreNotFound(mgr.GetClient().Get(ctx, request.NamespacedName, node))
			}))
		if err != nil {
			return err
		}
		if err := setUp(ctx, mgr); err != nil {
			return err
		}
		return mgr.Start(ctx)
	})
}
