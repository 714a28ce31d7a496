package generate

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

var otherEffects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule}

// podNamed makes a pod that tolerates most of the scenario's keys in some way.
func (a *author) podNamed(name string) scenario.CreatePod {
	p := scenario.CreatePod{Name: name}
	if !a.chance(8) {
		p.Node = a.liveNode().Name
	}
	if !a.hasDevices() || a.style.bothKinds || a.chance(20) {
		p.Tolerations = a.tolerations()
	}
	if a.style.failures {
		p.Tolerations = a.withFailureTolerations(p.Tolerations)
	}
	if a.hasDevices() {
		p.Claims = a.someClaims()
	}
	return p
}

func (a *author) tolerations() (all []corev1.Toleration) {
	if a.style.clutter && !a.hasDevices() {
		all = a.clutter()
	}
	for _, key := range a.style.keys {
		if !a.chance(12) {
			all = append(all, a.toleration(key))
		}
	}
	for extra := 0; a.style.overlaps && extra < 2 && a.chance(60); extra++ {
		overlap := a.toleration(oneOf(a.dice, a.style.keys...))
		all = slices.Insert(all, a.below(len(all)+1), overlap)
	}
	return all
}

func (a *author) toleration(key string) corev1.Toleration {
	t := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute}
	switch {
	case a.style.values[0] == numericValues[0] && a.chance(70):
		t.Operator = oneOf(a.dice, corev1.TolerationOpGt, corev1.TolerationOpLt)
		t.Value = oneOf(a.dice, numericValues...)
	case a.chance(30):
		t.Operator = oneOf(a.dice, corev1.TolerationOpEqual, corev1.TolerationOpEqual, "")
		t.Value = oneOf(a.dice, a.style.values...)
		if a.style.mismatches && a.chance(40) {
			t.Value = oneOf(a.dice, TaintValues[1], "")
		}
	case a.chance(12):
		t.Key = ""
	}
	switch {
	case a.style.mismatches && a.chance(20):
		t.Effect = oneOf(a.dice, otherEffects...)
	case a.chance(8):
		t.Effect = ""
	default:
		t.TolerationSeconds = a.seconds()
	}
	return t
}

// seconds returns a tolerationSeconds; nil is for ever.
func (a *author) seconds() *int64 {
	unit := int64(a.style.unit / time.Second)
	switch {
	case a.chance(22):
		return nil
	case a.style.seconds != nil:
		return new(oneOf(a.dice, a.style.seconds...))
	case a.style.edgeSeconds && a.chance(45):
		return new(oneOf(a.dice, EdgeSeconds...))
	case a.RealTime:
		return new(unit * oneOf[int64](a.dice, 2, 1, 2, 3, 3, 4, 4, 5, 60))
	case a.chance(15):
		return new(int64(a.between(1, 10*int(unit))))
	}
	return new(unit * oneOf[int64](a.dice, 2, 1, 3, 4, 5, 6, 8, 12))
}

func (a *author) taint() scenario.Taint {
	t := scenario.Taint{
		Key:       oneOf(a.dice, a.style.keys...),
		Value:     oneOf(a.dice, a.style.values...),
		Effect:    corev1.TaintEffectNoExecute,
		TimeAdded: a.stamp(),
	}
	if a.style.otherEffects && a.chance(45) {
		t.Effect = oneOf(a.dice, otherEffects...)
	}
	return t
}

// taints returns up to n taints that one node can hold together.
func (a *author) taints(n int) []scenario.Taint {
	var taints []scenario.Taint
	for range n {
		taints = a.taint().Into(taints)
	}
	return taints
}

// stamp returns a timeAdded: none, now, in the past or in the future.
func (a *author) stamp() *time.Duration {
	if !a.style.stamps || a.chance(25) {
		return nil
	}
	unit := a.style.unit
	if a.style.seconds != nil && a.chance(25) {
		return new(oneOf(a.dice, -day, -30*day, -400*day))
	}
	return new(a.now.Truncate(time.Second) + oneOf(a.dice, 0, 0, 0, -unit, -2*unit, -time.Hour, unit, time.Hour))
}
