package device

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

const request = "devices"

// Claim creates a claim. Unless it is the scheduler's, it has no devices until [Driver.Allocate].
func (d *Driver) Claim(ctx context.Context, a scenario.AllocateClaim) error {
	wanted := &resourcev1.ExactDeviceRequest{DeviceClassName: d.Namespace, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: int64(len(a.Devices))}
	if a.ByScheduler { // The API server compiles each selector, which takes its time.
		wanted.Selectors = selecting(`device.attributes[%q].%s in ["%s"]`, d.Name(), nameAttribute, strings.Join(a.Devices, `", "`))
		if err := d.offer(ctx); err != nil {
			return err
		}
	}
	for _, t := range a.Tolerations {
		wanted.Tolerations = append(wanted.Tolerations, resourcev1.DeviceToleration{
			Key: t.Key, Operator: resourcev1.DeviceTolerationOperator(cmp.Or(t.Operator, corev1.TolerationOpEqual)), Value: t.Value,
			Effect: resourcev1.DeviceTaintEffect(t.Effect), TolerationSeconds: t.TolerationSeconds,
		})
	}
	claim := &resourcev1.ResourceClaim{ObjectMeta: d.meta(a.Name)}
	claim.Spec.Devices.Requests, d.claims = []resourcev1.DeviceRequest{{Name: request, Exactly: wanted}}, append(d.claims, a.Name)
	_, err := d.Client.ResourceClaims(d.Namespace).Create(ctx, claim, metav1.CreateOptions{})
	return err
}

func selecting(format string, args ...any) []resourcev1.DeviceSelector {
	return []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: fmt.Sprintf(format, args...)}}}
}

// offer creates the class by which the scheduler finds the devices.
func (d *Driver) offer(ctx context.Context) error {
	if d.class {
		return nil
	}
	d.class = true
	_, err := d.Client.DeviceClasses().Create(ctx, &resourcev1.DeviceClass{
		ObjectMeta: d.meta(d.Namespace), Spec: resourcev1.DeviceClassSpec{Selectors: selecting("device.driver == %q", d.Name())},
	}, metav1.CreateOptions{})
	return err
}

// Allocate gives a claim devices, as the scheduler would. Any that it had are taken back first, with their reservations.
func (d *Driver) Allocate(ctx context.Context, name string, devices []string) error {
	claims := d.Client.ResourceClaims(d.Namespace)
	claim, err := claims.Get(ctx, name, metav1.GetOptions{})
	if err == nil && claim.Status.Allocation != nil {
		claim.Status = resourcev1.ResourceClaimStatus{}
		claim, err = claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	}
	if err != nil {
		return err
	}
	allocation := &resourcev1.AllocationResult{}
	for _, device := range devices {
		allocation.Devices.Results = append(allocation.Devices.Results, resourcev1.DeviceRequestAllocationResult{
			Request: request, Driver: d.Name(), Pool: pool, Device: device, Tolerations: requested(claim),
		})
	}
	claim.Status.Allocation = allocation
	_, err = claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return err
}

func requested(claim *resourcev1.ResourceClaim) []resourcev1.DeviceToleration {
	return claim.Spec.Devices.Requests[0].Exactly.Tolerations
}

// Reserve lets a pod use an allocated claim. The resource claim controller may have done so already.
func (d *Driver) Reserve(ctx context.Context, name string, pod *corev1.Pod) error {
	claims := d.Client.ResourceClaims(d.Namespace)
	claim, err := claims.Get(ctx, name, metav1.GetOptions{})
	if err != nil || slices.ContainsFunc(claim.Status.ReservedFor, func(r resourcev1.ResourceClaimConsumerReference) bool { return r.UID == pod.UID }) {
		return err
	}
	claim.Status.ReservedFor = append(claim.Status.ReservedFor, resourcev1.ResourceClaimConsumerReference{Resource: "pods", Name: pod.Name, UID: pod.UID})
	_, err = claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return err
}

// Dedicate makes a claim the one that the scheduler would have made for a pod's extended resources, and returns the status that says so.
func (d *Driver) Dedicate(ctx context.Context, name string, pod *corev1.Pod) (*corev1.PodExtendedResourceClaimStatus, error) {
	claims := d.Client.ResourceClaims(d.Namespace)
	claim, err := claims.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, resourcev1.ExtendedResourceClaimAnnotation, "true")
	claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID, Controller: new(true)}}
	_, err = claims.Update(ctx, claim, metav1.UpdateOptions{})
	return &corev1.PodExtendedResourceClaimStatus{ResourceClaimName: name, RequestMappings: scenario.ExtendedRequests(&pod.Spec, request)}, err
}

// Inspect reports whether a claim is allocated, and if so whether the allocation lacks tolerations that it asked for.
func (d *Driver) Inspect(ctx context.Context, name string) (allocated, dropped bool, err error) {
	claim, err := d.Client.ResourceClaims(d.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil || claim.Status.Allocation == nil {
		return false, false, err
	}
	return true, slices.ContainsFunc(claim.Status.Allocation.Devices.Results, func(r resourcev1.DeviceRequestAllocationResult) bool {
		return !equality.Semantic.DeepEqual(r.Tolerations, requested(claim))
	}), nil
}
