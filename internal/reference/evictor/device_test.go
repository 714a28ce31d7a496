package evictor

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// These are the cases that no scenario can make.
func TestWhatTiesAPodToATaint(t *testing.T) {
	type world struct {
		pod    corev1.Pod
		claim  resourcev1.ResourceClaim
		slices []resourcev1.ResourceSlice
		rule   resourcev1.DeviceTaintRule
	}
	hot := resourcev1.DeviceTaint{Key: "hot", Effect: resourcev1.DeviceTaintEffectNoExecute, TimeAdded: &metav1.Time{Time: time.Now()}}
	sliceOf := func(name string, generation int64, taints ...resourcev1.DeviceTaint) resourcev1.ResourceSlice {
		return resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: resourcev1.ResourceSliceSpec{
			Driver: "d", Pool: resourcev1.ResourcePool{Name: "p", Generation: generation}, Devices: []resourcev1.Device{{Name: "gpu", Taints: taints}},
		}}
	}
	byRule := func(selector *resourcev1.DeviceTaintSelector) func(*world) {
		return func(w *world) {
			w.slices, w.rule.Spec = nil, resourcev1.DeviceTaintRuleSpec{DeviceSelector: selector, Taint: hot}
		}
	}
	for name, c := range map[string]struct {
		change func(*world)
		due    bool
	}{
		"a claim by name": {func(*world) {}, true},
		"a claim from a template": {func(w *world) {
			w.pod.Spec.ResourceClaims, w.pod.Status.ResourceClaimStatuses = nil, []corev1.PodResourceClaimStatus{{ResourceClaimName: new("c")}}
		}, true},
		"a claim for extended resources": {func(w *world) {
			w.pod.Spec.ResourceClaims, w.pod.Status.ExtendedResourceClaimStatus = nil, &corev1.PodExtendedResourceClaimStatus{ResourceClaimName: "c"}
		}, true},
		"a claim reserved for a namesake": {func(w *world) { w.claim.Status.ReservedFor[0].UID = "other" }, false},
		"a claim in another namespace":    {func(w *world) { w.claim.Namespace = "other" }, false},
		"seconds without an effect": {func(w *world) {
			w.claim.Status.Allocation.Devices.Results[0].Tolerations = []resourcev1.DeviceToleration{{Operator: "Exists", TolerationSeconds: new(int64(1))}}
		}, false},
		"an outdated slice":       {func(w *world) { w.slices = append(w.slices, sliceOf("new", 2)) }, false},
		"an outdated clean slice": {func(w *world) { w.slices = append(w.slices, sliceOf("old", 0)) }, true},
		"an empty selector":       {byRule(&resourcev1.DeviceTaintSelector{}), true},
		"no selector":             {byRule(nil), false},
		"another pool":            {byRule(&resourcev1.DeviceTaintSelector{Pool: new("other")}), false},
	} {
		w := world{slices: []resourcev1.ResourceSlice{sliceOf("s", 1, hot)}}
		w.pod.UID, w.pod.Spec = "uid", corev1.PodSpec{NodeName: "n", ResourceClaims: []corev1.PodResourceClaim{{ResourceClaimName: new("c")}}}
		w.claim.Name, w.claim.Status.ReservedFor = "c", []resourcev1.ResourceClaimConsumerReference{{UID: "uid"}}
		w.claim.Status.Allocation = &resourcev1.AllocationResult{}
		w.claim.Status.Allocation.Devices.Results = []resourcev1.DeviceRequestAllocationResult{{Driver: "d", Pool: "p", Device: "gpu"}}
		c.change(&w)

		controller, err := New(&rest.Config{}, Options{Devices: true})
		if err != nil {
			t.Fatal(err)
		}
		how := sighting{at: controller.clock.now()}
		controller.observePod(&w.pod, how)
		controller.observeClaim(&w.claim, how)
		controller.observeRule(&w.rule, how)
		for i := range w.slices {
			controller.observeSlice(&w.slices[i], how)
		}
		if controller.Pending() > 0 {
			t.Errorf("%s: a deadline came before the lists were complete", name)
		}
		for _, f := range controller.deviceFeeds() {
			f.listed(0)
		}
		if due := controller.Pending() == 1; due != c.due {
			t.Errorf("%s: due is %t", name, due)
		}
	}
}

// withoutDevices is an API server that has nothing, and counts the requests for devices.
type withoutDevices struct{ asked atomic.Int32 }

func (s *withoutDevices) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasPrefix(request.URL.Path, "/api/") {
		<-request.Context().Done()
		return nil, request.Context().Err()
	}
	if strings.HasPrefix(request.URL.Path, "/apis/resource.k8s.io/") {
		s.asked.Add(1)
	}
	return &http.Response{StatusCode: http.StatusNotFound, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(""))}, nil
}

func TestDevicesAreAskedForOnlyIfWantedAndThenRarelyIfAbsent(t *testing.T) {
	for devices, want := range map[bool]int32{false: 0, true: 3} {
		synctest.Test(t, func(t *testing.T) {
			server := &withoutDevices{}
			controller, err := New(&rest.Config{Transport: server}, Options{Devices: devices, Failed: func(o Operation) { t.Errorf("%s failed", o) }})
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			if controller.Run(ctx); server.asked.Load() != want || controller.devices.complete() != devices {
				t.Errorf("with Devices %t: %d requests, want %d", devices, server.asked.Load(), want)
			}
		})
	}
}
