package shrink

import (
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// plainerDevices returns action less each one of its claims or devices, and a rule as a taint in the slice.
func plainerDevices(action scenario.Action) (plainer []scenario.Action) {
	switch a := action.(type) {
	case scenario.CreatePod:
		for i := range a.Claims {
			less := a
			less.Claims = without(a.Claims, i)
			plainer = append(plainer, less)
		}
	case scenario.AllocateClaim:
		for i := 0; len(a.Devices) > 1 && i < len(a.Devices); i++ {
			less := a
			less.Devices = without(a.Devices, i)
			plainer = append(plainer, less)
		}
	case scenario.SetTaintRule:
		if a.Device == "" {
			return []scenario.Action{scenario.TaintDevice{Device: scenario.DefaultDevice, Taint: a.Taint}}
		}
		plainer = append(plainer, scenario.TaintDevice{Device: a.Device, Taint: a.Taint}, scenario.SetTaintRule{Name: a.Name, Taint: a.Taint})
	default:
	}
	return plainer
}

// heldClaims drops from a pod the claims that no step has allocated.
func heldClaims(action scenario.Action, state *scenario.State) scenario.Action {
	if pod, ok := action.(scenario.CreatePod); ok && len(pod.Claims) > 0 {
		pod.Claims = edited(pod.Claims, func(name *string) bool { return state.Claim(*name) != nil })
		return pod
	}
	return action
}

func (d draft) renameDevices(devices renaming) draft {
	return d.editParts(func(p *scenario.Parts) { p.Devices = devices.ofAll(p.Devices) })
}
