package reference_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/reference"
)

// The oracle excuses any lateness behind a held watch, so this asks more than a verdict would.
func TestADeviceThatCannotBeConfirmedShieldsNoPodFromItsNode(t *testing.T) {
	scenarios, err := scenario.Read("shield.yaml", strings.NewReader(`
apiVersion: evictcheck/v1
name: shield
steps:
  - {at: 0s, allocateClaim: {name: train, tolerations: [{key: hot, operator: Exists, effect: NoExecute, tolerationSeconds: 8}]}}
  - {at: 0s, createPod: {name: web, claims: [train]}}
  - {at: 1s, taintDevice: {key: hot, effect: NoExecute}}
  - {at: 4s, watchFault: {of: devices, hold: 60s}}
  - {at: 5s, untaintDevice: {key: hot}}
  - {at: 15s, taint: {key: drain, effect: NoExecute}}
until: 70s
`))
	if err != nil {
		t.Fatal(err)
	}
	trials, err := bubble.Play(t, func(ctx context.Context, config *rest.Config) error {
		return reference.RunWithOptions(ctx, config, reference.Options{Devices: true})
	}, scenarios, bubble.Options{Devices: true})
	if err != nil {
		t.Fatal(err)
	}
	if at := trials[0].Result.Pods[0].EvictedAt; at == nil || *at < 15*time.Second || *at > 16*time.Second {
		t.Errorf("got %+v, want an eviction at 15s", trials[0].Result.Pods[0])
	}
}
