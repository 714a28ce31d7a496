package scenario

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// MaxStretch bounds the factor of [Scenario.Stretched].
const MaxStretch = 10

// Stretched returns a valid scenario as a slow machine plays it, with every time in it that many times as long.
// Seconds that no run of it could see run out stay as they are, since their exact value may be what it tests.
func (s Scenario) Stretched(factor int) Scenario {
	if factor <= 1 {
		return s
	}
	z := stretcher{factor: time.Duration(factor)}
	s.Stretch, s.Until, s.Steps, s.Expect = factor, z.length(s.Until), slices.Clone(s.Steps), nil
	for _, step := range s.Steps {
		// Taints come first: the oldest of them decides which tolerations may run out.
		z.taints(PartsOf(step.Action).Taints)
	}
	z.horizon = int64((s.Until + z.oldest + time.Hour) / time.Second)
	for i, step := range s.Steps {
		s.Steps[i] = Step{At: z.length(step.At), Action: z.action(step.Action)}
	}
	return s
}

type stretcher struct {
	factor, oldest time.Duration
	// horizon is the most seconds that could run out, with an hour for steps that are held back.
	horizon int64
}

func (z *stretcher) action(action Action) Action {
	switch a := action.(type) { //nolint:gochecksumtype // A test names each step that holds a time and is missing.
	case CreatePod:
		if a.Tolerations = z.tolerations(a.Tolerations); a.Shape != nil {
			a.Shape = a.Shape.DeepCopy()
			a.Shape.Spec.TerminationGracePeriodSeconds = z.seconds(a.Shape.Spec.TerminationGracePeriodSeconds)
		}
		return a
	case SetTolerations:
		a.Tolerations = z.tolerations(a.Tolerations)
		return a
	case CreateDeployment:
		a.Tolerations = z.tolerations(a.Tolerations)
		return a
	case CreateStatefulSet:
		a.Tolerations = z.tolerations(a.Tolerations)
		return a
	case CreateDaemonSet:
		a.Tolerations = z.tolerations(a.Tolerations)
		return a
	case CreateJob:
		a.Tolerations = z.tolerations(a.Tolerations)
		return a
	case AddTaint:
		a.Taint = z.taint(a.Taint)
		return a
	case SetTaints:
		a.Taints = z.taints(a.Taints)
		return a
	case AllocateClaim:
		a.Tolerations = z.tolerations(a.Tolerations)
		return a
	case TaintDevice:
		a.Taint = z.taint(a.Taint)
		return a
	case SetTaintRule:
		a.Taint = z.taint(a.Taint)
		return a
	case RestartController:
		a.Down = z.length(a.Down)
		return a
	case APIFault:
		a.RefuseDeletes = z.length(a.RefuseDeletes)
		return a
	case WatchFault:
		a.Hold = z.length(a.Hold)
		return a
	case WriteFault:
		a.For = z.length(a.For)
		return a
	default:
		return action
	}
}

func (z *stretcher) length(d time.Duration) time.Duration {
	limit := maxTimeAdded / z.factor
	return min(max(d, -limit), limit) * z.factor
}

func (z *stretcher) seconds(seconds *int64) *int64 {
	if seconds == nil || *seconds <= 0 || *seconds > z.horizon {
		return seconds
	}
	return new(*seconds * int64(z.factor))
}

func (z *stretcher) tolerations(all []corev1.Toleration) []corev1.Toleration {
	all = slices.Clone(all)
	for i := range all {
		all[i].TolerationSeconds = z.seconds(all[i].TolerationSeconds)
	}
	return all
}

func (z *stretcher) taint(t Taint) Taint {
	if t.TimeAdded != nil {
		t.TimeAdded = new(z.length(*t.TimeAdded))
		z.oldest = max(z.oldest, -*t.TimeAdded)
	}
	return t
}

func (z *stretcher) taints(all []Taint) []Taint {
	all = slices.Clone(all)
	for i := range all {
		all[i] = z.taint(all[i])
	}
	return all
}
