package generate

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// IsLinkFault reports whether a step puts a fault on the subject's link.
func IsLinkFault(step scenario.Step) bool {
	return scenario.Is[scenario.WatchFault](step) || scenario.Is[scenario.WriteFault](step)
}

// roughen may add a fault on the link, for the moves that follow to fall into. It reports whether it did.
func (a *author) roughen(percent int, fault func() scenario.Action) bool {
	// In real time only scenarios with the same faults can be lined up, and the wait for a retry comes on top.
	if !a.style.rough || a.disturbed() || (a.RealTime && (len(a.world.LinkFaults) > 0 || a.now > SetupGap+Margin)) {
		return false
	}
	return a.chance(percent) && a.add(fault())
}

func (a *author) linkFault() scenario.Action {
	// The wait for a retry is as long again as a write fault, so in real time only an opening has room for one.
	if !a.RealTime && a.chance(25) {
		return a.writeFault()
	}
	fault := scenario.WatchFault{
		Of:   oneOf(a.dice, scenario.WatchedNodes, scenario.WatchedPods, ""),
		Then: oneOf(a.dice, scenario.WatchExpires, scenario.WatchExpires, scenario.WatchResumes, oneOf(a.dice, scenario.WatchCloses, scenario.WatchCloses, scenario.WatchRefused)),
		Hold: 3 * Margin,
	}
	if a.hasDevices() && fault.Of == scenario.WatchedNodes && (!a.style.bothKinds || a.chance(50)) {
		fault.Of = scenario.WatchedDevices
	}
	if !a.RealTime {
		fault.Hold = a.faultLength()
	}
	if !a.RealTime && fault.Then != scenario.WatchResumes && a.chance(10) {
		fault.Hold = 0
	}
	fault.Paged = fault.Then == scenario.WatchExpires && (a.RealTime || a.chance(50))
	fault.ReadsFail = !a.RealTime && fault.Hold > 0 && slices.Contains(fault.Resources(), scenario.WatchedNodes) && a.chance(30)
	return fault
}

func (a *author) writeFault() scenario.Action {
	fault := scenario.WriteFault{
		Fault: oneOf(a.dice, scenario.Delay, scenario.Delay, scenario.Throttle, scenario.Throttle, scenario.ServerError,
			oneOf(a.dice, scenario.Drop, scenario.LoseReply), scenario.Kill),
		For: 3 * Margin, DeletesOnly: a.chance(50),
	}
	if fault.Fault == scenario.Kill && !a.Restarts {
		fault.Fault = scenario.LoseReply
	}
	if !a.RealTime {
		fault.For = a.faultLength()
	}
	// client-go sends a throttled write again for 10 s, so only a short throttle shows that it takes no new look.
	if fault.Fault == scenario.Throttle && !a.RealTime && a.chance(50) {
		fault.For, fault.DeletesOnly = min(fault.For, 3*Margin-SetupGap), true
	}
	return fault
}

func (a *author) faultLength() time.Duration {
	return a.style.unit * oneOf[time.Duration](a.dice, 3, 3, 6)
}

// noteLinkFault takes a fault for an outage, which may put every deadline off.
func (w *world) noteLinkFault(fault scenario.LinkFault) {
	w.recoveries, w.openEnded = append(w.recoveries, fault.To), true
	if watch, isWatch := fault.Action.(scenario.WatchFault); !isWatch || watch.ReadsFail {
		w.retried = max(w.retried, fault.To+max(leastRetryTime, fault.To-fault.From))
	}
}

// reprieve may, while a fault holds, make a change that spares a pod or its name:
// what a subject that is behind gets wrong. It reports whether it did.
func (a *author) reprieve() bool {
	faults := a.world.LinkFaults
	if len(faults) == 0 || faults[len(faults)-1].To <= a.now || !a.chance(60) {
		return false
	}
	if a.hasDevices() && (!a.style.bothKinds || a.chance(50)) {
		action := oneOf(a.dice, a.untaintDevice, a.deleteTaintRule, a.deleteSlice, a.allocateAnew)()
		return action != nil && a.add(action)
	}
	action := onPod(func(a *author, p *pod) scenario.Action {
		switch a.below(3) {
		case 0:
			return scenario.SetTaints{Node: p.Node}
		case 1:
			return scenario.SetTolerations{Pod: p.Name, Tolerations: slices.Concat([]corev1.Toleration{{Operator: corev1.TolerationOpExists}}, p.Tolerations)}
		}
		return a.reuseName(p)
	}, func(a *author, p *pod) bool { return p.due != never && a.running(p) })(a)
	return action != nil && a.add(action)
}
