package envtest

import (
	"context"
	"regexp"
	"strings"

	"github.com/evictcheck/evictcheck/internal/infra/device"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

const deviceEvictionName = "device-taint-eviction-controller"

// earlyDeviceAPIs have DeviceTaintRule before 1.37. With its gate on and without them, the controller never starts to work.
const earlyDeviceAPIs = "resource.k8s.io/v1alpha3=true,resource.k8s.io/v1beta2=true"

var deviceGateOn = regexp.MustCompile(`\bDRADeviceTaint(s|Rules)\s*=\s*(?i:t|1)`)

// findDevices settles who evicts for device taints: Kubernetes if it is the subject, or a subject that says so.
func (t *Target) findDevices(ctx context.Context, manager binary) (err error) {
	o := t.options
	if !o.Subject.BuiltIn() && !o.replaces(DeviceEviction) {
		t.devices.NoTaints = target.NoDeviceEvictor
		return nil
	}
	switch t.devices, err = device.Probe(ctx, t.client, nil); {
	case err != nil || t.devices.NoTaints != "":
	case o.Subject.BuiltIn() && !strings.Contains(manager.help, deviceEvictionName):
		t.devices.NoTaints = "this kube-controller-manager has no " + deviceEvictionName
	default:
		t.info.Components.DeviceEviction = o.Subject.String()
	}
	return err
}

// ownDeviceEvictor is the controllers that Kubernetes' evictor needs beside it.
func (t *Target) ownDeviceEvictor() []string {
	if t.options.Subject.BuiltIn() && t.devices.NoTaints == "" {
		return []string{deviceEvictionName}
	}
	return nil
}

// unprovenRestart is why a restart cannot be played for a subject that evicts for devices alone.
func (t *Target) unprovenRestart(action scenario.Action) string {
	if _, restarts := action.(scenario.RestartController); restarts && t.options.replaces(DeviceEviction) && !t.options.replaces(TaintEviction) {
		return "a restart ends when the subject evicts a canary from a tainted node, and this subject does not stand in for taint eviction"
	}
	return ""
}
