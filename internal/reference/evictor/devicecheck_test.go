package evictor

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// deviceServer adds a claim and a slice to a server. Their watches never bring anything.
type deviceServer struct {
	*server
	claim resourcev1.ResourceClaim
	slice atomic.Pointer[resourcev1.ResourceSlice]
	// unreadable are the resources that can be listed only as a whole.
	unreadable []string
}

func (s *deviceServer) RoundTrip(r *http.Request) (*http.Response, error) {
	path, ok := strings.CutPrefix(r.URL.Path, "/apis/resource.k8s.io/v1/")
	if !ok {
		return s.server.RoundTrip(r)
	}
	if r.URL.Query().Has("watch") {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	resource, name, _ := strings.Cut(strings.TrimPrefix(path, "namespaces/default/"), "/")
	if slices.Contains(s.unreadable, resource) && !r.URL.Query().Has("limit") {
		return reply(nil, errBroken)
	}
	body, kind := map[string]any{}, "DeviceTaintRule"
	var item any
	switch resource {
	case claimsResource:
		item, kind = s.claim, "ResourceClaim"
	case slicesResource:
		item, kind = s.slice.Load(), "ResourceSlice"
	}
	if name == "" {
		items := slices.DeleteFunc([]any{item}, func(item any) bool { return item == nil })
		item, kind = map[string]any{"metadata": metav1.ListMeta{ResourceVersion: "1"}, "items": items}, kind+"List"
	}
	text, _ := json.Marshal(item)
	_ = json.Unmarshal(text, &body)
	body["apiVersion"], body["kind"] = "resource.k8s.io/v1", kind
	text, err := json.Marshal(body)
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(text))}, err
}

// countingOnADevice starts a countdown that ends at 10 s.
func (c *cluster) countingOnADevice(unreadable ...string) *deviceServer {
	s := &deviceServer{server: c.server, unreadable: unreadable}
	c.addPod("pod")
	c.editPod("pod", func(p *corev1.Pod) {
		p.Spec.ResourceClaims = []corev1.PodResourceClaim{{ResourceClaimName: new("c")}}
		s.claim.Status.ReservedFor = []resourcev1.ResourceClaimConsumerReference{{UID: p.UID}}
	})
	s.claim.Namespace, s.claim.Name, s.claim.Status.Allocation = "default", "c", &resourcev1.AllocationResult{}
	s.claim.Status.Allocation.Devices.Results = []resourcev1.DeviceRequestAllocationResult{{
		Driver: "d", Pool: "p", Device: "gpu",
		Tolerations: []resourcev1.DeviceToleration{{Operator: "Exists", Effect: resourcev1.DeviceTaintEffectNoExecute, TolerationSeconds: new(int64(10))}},
	}}
	s.publish(1, c.zero)
	c.options.Devices, c.config.Transport = true, s
	c.start()
	return s
}

// publish writes a generation of the slice, with a taint for each timeAdded.
func (s *deviceServer) publish(generation int64, added ...time.Time) {
	device := resourcev1.Device{Name: "gpu"}
	for _, at := range added {
		device.Taints = append(device.Taints, resourcev1.DeviceTaint{Key: "hot", Effect: resourcev1.DeviceTaintEffectNoExecute, TimeAdded: &metav1.Time{Time: at}})
	}
	s.slice.Store(&resourcev1.ResourceSlice{
		ObjectMeta: metav1.ObjectMeta{Name: "s", Generation: generation},
		Spec:       resourcev1.ResourceSliceSpec{Driver: "d", Pool: resourcev1.ResourcePool{Name: "p"}, Devices: []resourcev1.Device{device}},
	})
}

func TestDeviceReadsThatFailForEverOnlyPutAnEvictionOff(t *testing.T) {
	for _, resource := range []string{claimsResource, slicesResource} {
		inCluster(t, func(c *cluster) {
			c.countingOnADevice(resource)
			c.expectBetween("pod", 40, 60)
		})
	}
}

func TestSliceIsHeededThoughTheClaimCannotBeRead(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.countingOnADevice(claimsResource).publish(2)
		c.expect(evictions{})
	})
}

func TestSliceThatHasChangedUnseenIsJudgedAsItIs(t *testing.T) {
	for added, want := range map[float64]float64{0: 10, 100: 110} {
		inCluster(t, func(c *cluster) {
			c.countingOnADevice().publish(2, c.time(added))
			c.expectBetween("pod", want, want+longestRetry.Seconds())
		})
	}
}
