package audit

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/rule"
)

// devices is the claims, slices and rules that were read, arranged to be looked up.
type devices struct {
	claimsOf map[string][]*manifest.Object
	// taints are keyed by what they select.
	taints map[manifest.Device][]deviceTaint
}

type deviceTaint struct {
	corev1.Taint
	source manifest.Ref
}

func (inv *inventory) indexDevices() devices {
	d := devices{claimsOf: map[string][]*manifest.Object{}, taints: map[manifest.Device][]deviceTaint{}}
	for _, claim := range inv.claims {
		for _, uid := range claim.Claim.Users {
			d.claimsOf[uid] = append(d.claimsOf[uid], claim)
		}
	}
	newest := map[manifest.Device]int64{}
	for _, o := range inv.deviceTaints {
		newest[o.DeviceTaints.Pool] = max(newest[o.DeviceTaints.Pool], o.DeviceTaints.Generation)
	}
	for _, o := range inv.deviceTaints {
		if o.DeviceTaints.Generation == newest[o.DeviceTaints.Pool] {
			for _, taint := range o.DeviceTaints.Taints {
				d.taints[taint.On] = append(d.taints[taint.On], deviceTaint{taint.Taint, o.Ref})
			}
		}
	}
	return d
}

func (d devices) taintsOn(device manifest.Device) (taints []deviceTaint) {
	for _, driver := range []string{device.Driver, ""} {
		for _, pool := range []string{device.Pool, ""} {
			for _, name := range []string{device.Name, ""} {
				taints = append(taints, d.taints[manifest.Device{Driver: driver, Pool: pool, Name: name}]...)
			}
		}
	}
	return taints
}

// threat is a taint on one of a pod's devices, and the deadlines that it gives, as offsets from now.
type threat struct {
	deviceTaint
	held                 manifest.Held
	byRule, byKubernetes stock.Span
}

func (s *survey) threats(p *pod) (threats []threat) {
	for _, claim := range s.devices.claimsOf[p.unusual.Pod.ClaimantUID] {
		for _, held := range claim.Claim.Holds {
			for _, taint := range s.devices.taintsOn(held.Device) {
				// A taint that has no timeAdded has yet to be applied.
				var added time.Duration
				if taint.TimeAdded != nil {
					added = min(max(taint.TimeAdded.Sub(s.now), -century), century)
				}
				t := threat{taint, held, deviceWindow(held.Tolerations, taint.Taint, added), stock.Unarmed}
				if wait := stock.DeviceWait(held.Tolerations, taint.Taint); wait <= century {
					t.byKubernetes = stock.At(added + max(wait, min(-added, 0)))
				}
				if t.byRule != stock.Unarmed || t.byKubernetes != stock.Unarmed {
					threats = append(threats, t)
				}
			}
		}
	}
	return threats
}

// deviceWindow applies the rule to one claim, and one taint on its device.
func deviceWindow(tolerations []corev1.Toleration, taint corev1.Taint, added time.Duration) stock.Span {
	tolerations = slices.Clone(tolerations)
	for i := range tolerations {
		if tolerations[i].Effect == "" { // The API accepts seconds with no effect on a claim, and ignores them.
			tolerations[i].TolerationSeconds = nil
		}
	}
	return foreseeable(spanOf(rule.GraceOf(taint, tolerations).Deadline(rule.Window{From: min(added, 0), To: added})))
}

func (s *survey) deviceCountdown(p *pod) (Countdown, bool) {
	if p.unusual == nil || p.unusual.Pod.ClaimantUID == "" || !p.placed() {
		return Countdown{}, false
	}
	threats := s.threats(p)
	if len(threats) == 0 {
		return Countdown{}, false
	}
	first := slices.MinFunc(threats, func(a, b threat) int { return cmp.Compare(a.byRule.To, b.byRule.To) })
	actual := slices.MinFunc(threats, func(a, b threat) int { return cmp.Compare(a.byKubernetes.To, b.byKubernetes.To) })
	due := first.byRule
	for _, t := range threats {
		due = due.Sooner(t.byRule)
	}
	c := Countdown{Pod: p.ref(), Node: p.node.Value(), Kubernetes: fateAt(actual.byKubernetes, s.now)}
	switch at := actual.byKubernetes.To; {
	case at < due.From && slices.ContainsFunc(actual.held.Tolerations, func(t corev1.Toleration) bool { return t.Effect == "" && stock.Tolerates(t, actual.Taint) }):
		c.Kubernetes.Why = "it passes over a toleration that names no effect"
	case at < due.From:
		c.Kubernetes.Why = "tolerationSeconds overflows its timer"
	case at < -patience:
		c.Kubernetes.Why = "it is late, so its device evictor is off or behind, or a delete was refused"
	}
	if due == stock.Unarmed {
		c.KeptByRule, due, first = true, actual.byKubernetes, actual
	}
	c.Device, c.Taint = first.held.Device.String(), first.ToString()
	c.Earliest, c.Latest, c.Overdue = s.now.Add(due.From), s.now.Add(due.To), due.To < 0
	if c.Fix, c.Commands = waysToKeepDevices(threats); actual.byKubernetes.To < -patience && actual.TimeAdded != nil && s.now.Sub(actual.TimeAdded.Time) > patience {
		// The pod cannot have been due before it came.
		if late := min(-actual.byKubernetes.To, s.now.Sub(actual.TimeAdded.Time), s.stayOf(p).age); late > patience {
			c.setLate(s.overdue(p, s.nodeOf(p), late, c.Taint+" on its device", "device-taint-eviction-controller"))
		}
	}
	return c, true
}

func waysToKeepDevices(threats []threat) (fix string, commands []string) {
	const fixed = "; a claim's tolerations cannot be edited, and the pod's own do not count"
	var rules []string
	for _, t := range threats {
		if t.source.Kind != manifest.KindTaintRule {
			return "the device's driver set this taint, in " + t.source.String() + ", so only the driver can take it back" + fixed, nil
		}
		rules = append(rules, t.source.Name)
	}
	slices.Sort(rules)
	return "to keep it, delete the rule, which keeps every other pod that it selects too" + fixed,
		[]string{kubectl(append([]string{"delete", "devicetaintrule"}, slices.Compact(rules)...)...)}
}
