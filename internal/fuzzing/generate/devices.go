package generate

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// The names of what scenarios with devices use, plainest first.
var (
	DeviceNames = []string{scenario.DefaultDevice, "gpu-2", "nic"}
	claimNames  = []string{"train", "serve", "tune"}
	ruleNames   = []string{"repair", "upgrade"}
)

// ruleStatusTime is how long a rule's status may lag.
const ruleStatusTime = 10 * time.Second

var deviceMoves = []move{
	{16, (*author).taintDevice},
	{14, (*author).setTaintRule},
	{14, (*author).untaintDevice},
	{10, (*author).deleteTaintRule},
	{6, (*author).deleteSlice},
	{10, (*author).allocateAnew},
	{12, (*author).createPod},
	{8, onPod((*author).reuseName, func(_ *author, p *pod) bool { return p.due != never })},
	{8, onPod((*author).deletePod, func(*author, *pod) bool { return true })},
	{6, onPod((*author).bindPod, func(_ *author, p *pod) bool { return p.Node == "" })},
	{2, onPod((*author).finishPod, func(a *author, p *pod) bool { return p.Node != "" && a.running(p) })},
	{6, (*author).restart},
	{4, (*author).refuseDeletes},
}

func (a *author) hasDevices() bool { return len(a.style.devices) > 0 }

func (a *author) placeClaims() {
	for _, name := range claimNames[:a.between(1, len(claimNames))] {
		claim := scenario.AllocateClaim{Name: name, Devices: a.someDevices()}
		for _, t := range a.tolerations() {
			if t.Operator == corev1.TolerationOpGt || t.Operator == corev1.TolerationOpLt {
				t.Operator = corev1.TolerationOpEqual
			}
			if t.Effect == corev1.TaintEffectPreferNoSchedule {
				t.Effect = corev1.TaintEffectNoSchedule
			}
			claim.Tolerations = append(claim.Tolerations, t)
		}
		a.add(claim)
	}
}

func (a *author) someDevices() []string {
	return slices.Compact([]string{oneOf(a.dice, a.style.devices...), oneOf(a.dice, a.style.devices...)}[:oneOf(a.dice, 1, 1, 2)])
}

func (a *author) someClaims() (names []string) {
	for range oneOf(a.dice, 1, 1, 1, 1, 1, 2, 2, 0) {
		names = append(names, oneOf(a.dice, a.world.Claims...).Name)
	}
	return slices.Compact(names)
}

func (a *author) deviceTaint() scenario.Taint {
	t := a.taint()
	if t.Effect == corev1.TaintEffectPreferNoSchedule {
		t.Effect = scenario.EffectNone
	}
	return t
}

func (a *author) taintDevice() scenario.Action {
	return scenario.TaintDevice{Device: oneOf(a.dice, a.style.devices...), Taint: a.deviceTaint()}
}

func (a *author) setTaintRule() scenario.Action {
	return scenario.SetTaintRule{Name: oneOf(a.dice, ruleNames...), Device: oneOf(a.dice, append([]string{""}, a.style.devices...)...), Taint: a.deviceTaint()}
}

func (a *author) untaintDevice() scenario.Action {
	if device := oneOf(a.dice, a.world.Devices...); len(device.Taints) > 0 {
		return scenario.UntaintDevice{Device: device.Name, Key: oneOf(a.dice, device.Taints...).Key}
	}
	return nil
}

func (a *author) deleteTaintRule() scenario.Action {
	if len(a.world.Rules) == 0 {
		return nil
	}
	return scenario.DeleteTaintRule{Name: oneOf(a.dice, a.world.Rules...).Name}
}

func (a *author) deleteSlice() scenario.Action {
	if !a.world.Published() {
		return nil
	}
	return scenario.DeleteSlice{}
}

func (a *author) allocateAnew() scenario.Action {
	if claim := a.world.Claim(oneOf(a.dice, a.world.Claims...).Name); !claim.InUse() {
		return scenario.AllocateClaim{Name: claim.Name, Devices: a.someDevices()}
	}
	return nil
}

// reckonDevices is reckon for the taints of p's devices. It returns when those make p due.
func (w *world) reckonDevices(p *pod, recount time.Duration) time.Duration {
	due := never
	for _, claim := range p.Claims {
		for _, device := range claim.Devices {
			for _, t := range w.DeviceTaints(device) {
				if t.Effect != corev1.TaintEffectNoExecute {
					continue
				}
				w.exposed = true
				if *t.TimeAdded > w.Now {
					w.openEnded = true
					w.note(*t.TimeAdded)
				}
				due = min(due, w.tolerated(t, claim.Tolerations, *t.TimeAdded, max(*t.TimeAdded, p.Bound), recount))
			}
		}
	}
	return due
}
