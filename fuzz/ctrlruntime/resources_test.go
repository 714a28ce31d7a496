package ctrlruntime_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/evictcheck/evictcheck/fuzz"
	"github.com/evictcheck/evictcheck/fuzz/ctrlruntime"
	"github.com/evictcheck/evictcheck/internal/target/sim/apiserver"
	"github.com/evictcheck/evictcheck/reference"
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

type EvictionRule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              limit `json:"spec"`
	Status            limit `json:"status"`
}

type limit struct {
	Seconds int `json:"seconds"`
}

type EvictionRuleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []EvictionRule `json:"items"`
}

func (r *EvictionRule) DeepCopyObject() runtime.Object {
	return &EvictionRule{r.TypeMeta, *r.DeepCopy(), r.Spec, r.Status}
}

func (l *EvictionRuleList) DeepCopyObject() runtime.Object {
	return &EvictionRuleList{l.TypeMeta, l.ListMeta, slices.Clone(l.Items)}
}

// acknowledger copies a rule's spec to its status, and holds a finalizer on it.
type acknowledger struct{ client.Client }

func (a acknowledger) Reconcile(ctx context.Context, rule *EvictionRule) (ctrl.Result, error) {
	const finalizer = "example.com/acknowledged"
	before := client.MergeFrom(rule.DeepCopyObject().(client.Object))
	if rule.DeletionTimestamp != nil {
		controllerutil.RemoveFinalizer(rule, finalizer)
		return ctrl.Result{}, a.Update(ctx, rule)
	}
	if controllerutil.AddFinalizer(rule, finalizer) {
		return ctrl.Result{}, a.Patch(ctx, rule, before)
	}
	rule.Status = rule.Spec
	return ctrl.Result{}, a.Status().Update(ctx, rule)
}

func TestManagerWithACustomResource(t *testing.T) {
	must := func(t *testing.T, err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	manifests, err := apiserver.ReadManifests("testdata/install")
	must(t, err)
	scheme, version := runtime.NewScheme(), schema.GroupVersion{Group: "example.com", Version: "v1"}
	scheme.AddKnownTypes(version, &EvictionRule{}, &EvictionRuleList{})
	metav1.AddToGroupVersion(scheme, version)

	synctest.Test(t, func(t *testing.T) {
		ctx := logr.NewContext(t.Context(), logr.Discard())
		server := apiserver.New(apiserver.Options{Install: manifests, Unsupported: func(err *apiserver.UnsupportedError) { t.Error(err) }})
		mgr, err := ctrl.NewManager(server.Connect().Config(), ctrlruntime.ManagerOptions(ctx, ctrl.Options{Scheme: scheme}))
		must(t, err)
		c := mgr.GetClient()
		must(t, ctrl.NewControllerManagedBy(mgr).For(&EvictionRule{}).Complete(reconcile.AsReconciler(c, acknowledger{c})))
		go func() { _ = mgr.Start(ctx) }() // If it fails, no rule is acknowledged.
		expect := func(want ...int) {
			t.Helper()
			time.Sleep(time.Second)
			var rules EvictionRuleList
			must(t, mgr.GetAPIReader().List(ctx, &rules))
			var got []int
			for _, rule := range rules.Items {
				got = append(got, rule.Status.Seconds)
			}
			names := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "example.com/v1", Kind: "EvictionRuleList"}}
			if must(t, c.List(ctx, names)); !slices.Equal(got, want) || len(names.Items) != len(want) {
				t.Errorf("got the statuses %v and the metadata of %d rules, want %v", got, len(names.Items), want)
			}
		}

		expect(30)
		made := &EvictionRule{ObjectMeta: metav1.ObjectMeta{Name: "made", Namespace: "default"}, Spec: limit{5}}
		must(t, c.Create(ctx, made))
		expect(5, 30)
		must(t, c.Delete(ctx, made))
		expect(30)
	})
}

func TestAControllerFindsWhatWasInstalled(t *testing.T) {
	rules := schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "evictionrules"}
	fuzz.Check(t, func(ctx context.Context, cfg *rest.Config) error {
		found, err := dynamic.NewForConfigOrDie(cfg).Resource(rules).List(ctx, metav1.ListOptions{})
		if err != nil || len(found.Items) != 1 {
			return fmt.Errorf("found %v: %w", found, err)
		}
		return reference.Run(ctx, cfg)
	}, fuzz.Install("testdata/install"), fuzz.Seed(1), fuzz.Scenarios(30))
}
