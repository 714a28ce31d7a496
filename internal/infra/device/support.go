package device

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// Support says why a cluster cannot be given device taints at all, or none by a rule. An empty reason means that it can.
type Support struct{ NoTaints, NoRules string }

// Unsupported is why a step on devices cannot be played, or "".
func (s Support) Unsupported(action scenario.Action) string {
	if _, rule := action.(scenario.SetTaintRule); rule {
		return cmp.Or(s.NoTaints, s.NoRules)
	}
	return s.NoTaints
}

// Probe asks the API server, and stores nothing. A version does not tell, since feature gates decide.
func Probe(ctx context.Context, client kubernetes.Interface, labels map[string]string) (s Support, err error) {
	version := resourcev1.SchemeGroupVersion.String()
	var served metav1.APIResourceList
	err = apiretry.Do(ctx, func() error {
		return client.Discovery().RESTClient().Get().AbsPath("/apis", version).Do(ctx).Into(&served)
	})
	if apierrors.IsNotFound(err) {
		return Support{NoTaints: "the API server does not serve " + version + ", which came with Kubernetes 1.34"}, nil
	} else if err != nil {
		return s, fmt.Errorf("asking whether %s is served: %w", version, err)
	}
	if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == string(scenario.WatchedRules) }) {
		s.NoRules = "the API server has no DeviceTaintRule in " + version + ", which came with Kubernetes 1.37"
	}
	slice := (&Driver{Namespace: "evictcheck-probe", Devices: []string{scenario.DefaultDevice}, Labels: labels}).newSlice()
	slice.Spec.Devices[0].Taints = []resourcev1.DeviceTaint{{Key: "probe", Effect: resourcev1.DeviceTaintEffectNoSchedule}}
	var stored *resourcev1.ResourceSlice
	err = apiretry.Do(ctx, func() (err error) {
		stored, err = client.ResourceV1().ResourceSlices().Create(ctx, slice, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
	switch {
	case apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		s.NoTaints = "the cluster refuses a ResourceSlice: " + err.Error()
	case err != nil:
		return s, fmt.Errorf("trying a device taint: %w", err)
	case len(stored.Spec.Devices) == 0 || len(stored.Spec.Devices[0].Taints) == 0:
		s.NoTaints = "the API server drops device taints; before Kubernetes 1.36 they need the feature gate DRADeviceTaints"
	}
	return s, nil
}
