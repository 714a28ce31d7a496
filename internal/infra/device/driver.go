// Package device stands in for a driver of dynamic resource allocation, and for the
// administrator who taints its devices. It writes API objects only: no kubelet hears of them.
package device

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedresourcev1 "k8s.io/client-go/kubernetes/typed/resource/v1"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
)

const (
	pool          = "pool"
	nameAttribute = "name"
)

// Driver has one sandbox's devices. Its name is made from that namespace's, and every rule and
// class that it writes selects by that name, so none can reach anybody else's device.
// Its methods make one try each, and are for one goroutine.
type Driver struct {
	Client    typedresourcev1.ResourceV1Interface
	Namespace string
	// Nodes can reach the Devices.
	Nodes, Devices []string
	Labels         map[string]string

	// What follows may exist, and is for Remove.
	slice, class  bool
	claims, rules []string
}

// Name is the driver's.
func (d *Driver) Name() string { return d.Namespace + ".evictcheck.io" }

func (d *Driver) meta(name string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Name: name, Labels: maps.Clone(d.Labels)}
	metav1.SetMetaDataLabel(&meta, mark.HomeLabel, d.Namespace)
	return meta
}

// Published reports whether the slice exists.
func (d *Driver) Published() bool { return d.slice }

// Publish writes the slice, with the taints of one device as edit leaves them.
func (d *Driver) Publish(ctx context.Context, device string, edit func([]resourcev1.DeviceTaint) []resourcev1.DeviceTaint) (*resourcev1.ResourceSlice, error) {
	change := func(slice *resourcev1.ResourceSlice) *resourcev1.ResourceSlice {
		slice.Spec.Pool.Generation++
		for i := range slice.Spec.Devices {
			if listed := &slice.Spec.Devices[i]; listed.Name == device {
				listed.Taints = edit(listed.Taints)
			}
		}
		return slice
	}
	if !d.slice {
		d.slice = true
		return d.Client.ResourceSlices().Create(ctx, change(d.newSlice()), metav1.CreateOptions{})
	}
	slice, err := d.Client.ResourceSlices().Get(ctx, d.Namespace, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return d.Client.ResourceSlices().Update(ctx, change(slice), metav1.UpdateOptions{})
}

func (d *Driver) newSlice() *resourcev1.ResourceSlice {
	slice := &resourcev1.ResourceSlice{ObjectMeta: d.meta(d.Namespace), Spec: resourcev1.ResourceSliceSpec{
		Driver: d.Name(), Pool: resourcev1.ResourcePool{Name: pool, ResourceSliceCount: 1},
		NodeSelector: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
			// The list cannot be empty, and no node has the namespace's name.
			{Key: mark.NodeLabel, Operator: corev1.NodeSelectorOpIn, Values: append([]string{d.Namespace}, d.Nodes...)},
		}}}},
	}}
	for _, name := range d.Devices {
		slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{
			Name: name, Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{nameAttribute: {StringValue: &name}},
		})
	}
	return slice
}

// Withdraw deletes the slice.
func (d *Driver) Withdraw(ctx context.Context) error {
	err := d.Client.ResourceSlices().Delete(ctx, d.Namespace, metav1.DeleteOptions{})
	d.slice = err != nil
	return err
}

func (d *Driver) ruleName(name string) string { return d.Namespace + "." + name }

// SetRule taints one of the devices, or all if it is "". An edit sends back the stored timeAdded unless it has another.
func (d *Driver) SetRule(ctx context.Context, name, device string, taint resourcev1.DeviceTaint) (*resourcev1.DeviceTaintRule, error) {
	spec := resourcev1.DeviceTaintRuleSpec{DeviceSelector: &resourcev1.DeviceTaintSelector{Driver: new(d.Name())}, Taint: taint}
	if device != "" {
		spec.DeviceSelector.Device = &device
	}
	rules := d.Client.DeviceTaintRules()
	if !slices.Contains(d.rules, name) {
		d.rules = append(d.rules, name)
		return rules.Create(ctx, &resourcev1.DeviceTaintRule{ObjectMeta: d.meta(d.ruleName(name)), Spec: spec}, metav1.CreateOptions{})
	}
	rule, err := rules.Get(ctx, d.ruleName(name), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if taint.TimeAdded == nil {
		spec.Taint.TimeAdded = rule.Spec.Taint.TimeAdded
	}
	rule.Spec = spec
	return rules.Update(ctx, rule, metav1.UpdateOptions{})
}

// DeleteRule deletes what SetRule made.
func (d *Driver) DeleteRule(ctx context.Context, name string) error {
	err := d.Client.DeviceTaintRules().Delete(ctx, d.ruleName(name), metav1.DeleteOptions{})
	if err == nil {
		d.rules = slices.DeleteFunc(d.rules, func(other string) bool { return other == name })
	}
	return err
}

// Remove deletes all that the driver made.
func (d *Driver) Remove(ctx context.Context) error {
	var errs []error
	remove := func(request func(context.Context, string, metav1.DeleteOptions) error, name string) {
		errs = append(errs, apiretry.Delete(ctx, func() error { return request(ctx, name, metav1.DeleteOptions{}) }))
	}
	for _, name := range d.rules {
		remove(d.Client.DeviceTaintRules().Delete, d.ruleName(name))
	}
	if d.slice {
		remove(d.Client.ResourceSlices().Delete, d.Namespace)
	}
	claims := d.Client.ResourceClaims(d.Namespace)
	for _, name := range d.claims {
		// The scheduler leaves a finalizer, for a controller that may not be running.
		if remove(claims.Delete, name); d.class {
			errs = append(errs, apiretry.Delete(ctx, func() error {
				_, err := claims.Patch(ctx, name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
				return err
			}))
		}
	}
	if d.class {
		remove(d.Client.DeviceClasses().Delete, d.Namespace)
	}
	return errors.Join(errs...)
}
