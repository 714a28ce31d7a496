package export

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// The driver is the script's own, so that no rule can reach another's device.
const (
	driver        = namespace + ".evictcheck.io"
	pool, request = "pool", "devices"
	statusOfClaim = " --subresource status --patch-file /dev/stdin"
)

func resourceKind(name string) metav1.TypeMeta {
	return kind(resourcev1.SchemeGroupVersion.String(), name)
}

func deviceTaint(t scenario.Taint) resourcev1.DeviceTaint {
	return resourcev1.DeviceTaint{Key: t.Key, Value: t.Value, Effect: resourcev1.DeviceTaintEffect(t.Effect), TimeAdded: apiTaint(t).TimeAdded}
}

// publish writes the slice. The API server dates an undated taint at each write, so each is given the time at which it first came.
func (w *script) publish() {
	w.sliceWrites++
	spec := resourcev1.ResourceSliceSpec{
		Driver: driver, AllNodes: new(true), Pool: resourcev1.ResourcePool{Name: pool, Generation: int64(w.sliceWrites), ResourceSliceCount: 1},
	}
	for _, name := range w.scenario.Devices() {
		device := resourcev1.Device{Name: name}
		if i := slices.IndexFunc(w.state.Devices, func(d *scenario.NodeState) bool { return d.Name == name }); i >= 0 {
			for j := range w.state.Devices[i].Taints {
				taint := &w.state.Devices[i].Taints[j]
				taint.TimeAdded = cmp.Or(taint.TimeAdded, new(w.state.Now))
				device.Taints = append(device.Taints, deviceTaint(*taint))
			}
		}
		spec.Devices = append(spec.Devices, device)
	}
	w.say("publish the devices and their taints")
	w.send("k apply --server-side --filename -", resourcev1.ResourceSlice{TypeMeta: resourceKind("ResourceSlice"), ObjectMeta: owned(namespace), Spec: spec})
	w.published = true
}

func (w *script) withdraw() {
	w.say("delete the ResourceSlice")
	w.line(`k delete resourceslice "$ns"`)
	w.published = false
}

// allocate does what the scheduler would. A claim that is allocated anew gives its devices back first.
func (w *script) allocate(claim *scenario.ClaimState) {
	if !w.published {
		w.publish()
	}
	first := w.state.Claims[slices.IndexFunc(w.state.Claims, func(c *scenario.ClaimState) bool { return c.Name == claim.Name })]
	wanted := &resourcev1.ExactDeviceRequest{DeviceClassName: namespace, Count: int64(len(claim.Devices))}
	for _, t := range first.Tolerations {
		wanted.Tolerations = append(wanted.Tolerations, resourcev1.DeviceToleration{
			Key: t.Key, Operator: resourcev1.DeviceTolerationOperator(cmp.Or(t.Operator, corev1.TolerationOpEqual)), Value: t.Value,
			Effect: resourcev1.DeviceTaintEffect(t.Effect), TolerationSeconds: t.TolerationSeconds,
		})
	}
	if w.say("allocate claim %s", claim.Name); claim == first {
		created := resourcev1.ResourceClaim{TypeMeta: resourceKind("ResourceClaim"), ObjectMeta: metav1.ObjectMeta{Name: claim.Name}}
		created.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: request, Exactly: wanted}}
		w.create(created)
	} else {
		w.line(`k patch resourceclaim %s --subresource status --patch '{"status":{"allocation":null,"reservedFor":null}}'`, claim.Name)
	}
	var allocation resourcev1.AllocationResult
	for _, device := range claim.Devices {
		allocation.Devices.Results = append(allocation.Devices.Results, resourcev1.DeviceRequestAllocationResult{
			Request: request, Driver: driver, Pool: pool, Device: device, Tolerations: wanted.Tolerations,
		})
	}
	w.send("k patch resourceclaim "+claim.Name+statusOfClaim, statusPatch[resourcev1.ResourceClaimStatus]{resourcev1.ResourceClaimStatus{Allocation: &allocation}})
}

// reserve is merged by UID with what the resource claim controller may have written already.
func (w *script) reserve(claim *scenario.ClaimState, pod *scenario.PodState) {
	w.send("k patch resourceclaim "+claim.Name+statusOfClaim, statusPatch[resourcev1.ResourceClaimStatus]{resourcev1.ResourceClaimStatus{
		ReservedFor: []resourcev1.ResourceClaimConsumerReference{{Resource: "pods", Name: pod.Name, UID: podUID}},
	}})
}

func (w *script) setRule(a scenario.SetTaintRule) {
	spec := resourcev1.DeviceTaintRuleSpec{DeviceSelector: &resourcev1.DeviceTaintSelector{Driver: new(driver)}, Taint: deviceTaint(a.Taint)}
	if a.Device != "" {
		spec.DeviceSelector.Device = &a.Device
	}
	w.say("set rule %s to taint devices with %s", a.Name, a.Taint.Key)
	w.send("k apply --server-side --filename -", resourcev1.DeviceTaintRule{
		TypeMeta: resourceKind("DeviceTaintRule"), ObjectMeta: owned(namespace + "." + a.Name), Spec: spec,
	})
}
