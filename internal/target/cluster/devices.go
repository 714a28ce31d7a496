package cluster

import (
	"context"
	"strings"

	"github.com/evictcheck/evictcheck/internal/infra/device"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

const deviceRole = "evictcheck-devices"

// checkDevices finds out whether device taints can be played. It stores nothing.
func (t *Target) checkDevices(ctx context.Context) error {
	if !t.options.needs(scenario.OnDevices) {
		return nil
	}
	lacking, err := t.missing(ctx, deviceRole)
	if len(lacking) > 0 || err != nil {
		t.devices.NoTaints = "device taints take permissions that this user lacks: " + strings.Join(lacking, "; ")
		return err
	}
	if t.devices, err = device.Probe(ctx, t.client, t.options.Labels); err == nil && t.devices.NoTaints == "" {
		t.info.Components.DeviceEviction = target.Kubernetes
	}
	return err
}
