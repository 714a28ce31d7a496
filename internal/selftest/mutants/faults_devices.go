package mutants

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// deviceSeams are the decisions of a deviceEvictor.
type deviceSeams struct {
	holds         func(*corev1.Pod, []resourcev1.ResourceClaimConsumerReference) bool
	selects       func(*resourcev1.DeviceTaintSelector, resourcev1.DeviceRequestAllocationResult) bool
	matchesEffect func(resourcev1.DeviceTaintEffect) bool
	start         func(resourcev1.DeviceTaint, *corev1.Pod) time.Time
	duration      func(seconds int64) time.Duration
	status        func(rule resourcev1.DeviceTaintRule, pending bool) metav1.Condition
}

func soundDeviceSeams() deviceSeams {
	return deviceSeams{
		holds: reservedFor,
		selects: func(s *resourcev1.DeviceTaintSelector, device resourcev1.DeviceRequestAllocationResult) bool {
			return s != nil && unsetOr(s.Driver, device.Driver) && unsetOr(s.Pool, device.Pool) && unsetOr(s.Device, device.Device)
		},
		matchesEffect: func(effect resourcev1.DeviceTaintEffect) bool {
			return effect == "" || effect == resourcev1.DeviceTaintEffectNoExecute
		},
		start:    func(t resourcev1.DeviceTaint, _ *corev1.Pod) time.Time { return t.TimeAdded.Time },
		duration: soundSeams().duration,
		status:   inProgress,
	}
}

func reservedFor(p *corev1.Pod, consumers []resourcev1.ResourceClaimConsumerReference) bool {
	return slices.ContainsFunc(consumers, func(c resourcev1.ResourceClaimConsumerReference) bool { return c.UID == p.UID })
}

func unsetOr(wanted *string, name string) bool { return wanted == nil || *wanted == name }

func inProgress(_ resourcev1.DeviceTaintRule, pending bool) metav1.Condition {
	condition := metav1.Condition{Type: resourcev1.DeviceTaintConditionEvictionInProgress, Status: metav1.ConditionFalse, Reason: "Counted"}
	if pending {
		condition.Status = metav1.ConditionTrue
	}
	return condition
}

var deviceMutants = []Mutant{
	{Name: "device-first-sharer-only", Blame: blame{oracle.Untolerated, oracle.TolerationSeconds},
		deviceFault: func(s *deviceSeams) {
			s.holds = func(p *corev1.Pod, consumers []resourcev1.ResourceClaimConsumerReference) bool {
				return reservedFor(p, consumers[:min(len(consumers), 1)])
			}
		}},
	{Name: "device-rule-selects-whole-driver", Blame: blame{oracle.NoCollateral}, Also: tooSoon, deviceFault: func(s *deviceSeams) {
		s.selects = func(s *resourcev1.DeviceTaintSelector, device resourcev1.DeviceRequestAllocationResult) bool {
			return unsetOr(s.Driver, device.Driver)
		}
	}},
	{Name: "device-needs-an-effect", Blame: blame{oracle.EmptyEffect}, deviceFault: func(s *deviceSeams) {
		s.matchesEffect = func(effect resourcev1.DeviceTaintEffect) bool { return effect == resourcev1.DeviceTaintEffectNoExecute }
	}},
	{Name: "device-counts-from-binding", Blame: blame{oracle.TimeAdded}, deviceFault: func(s *deviceSeams) {
		s.start = func(t resourcev1.DeviceTaint, p *corev1.Pod) time.Time {
			return later(t.TimeAdded.Time, bindingTime(p))
		}
	}},
	{Name: "device-seconds-wrap", Blame: blame{oracle.Overflow}, deviceFault: func(s *deviceSeams) {
		s.duration = func(seconds int64) time.Duration { return time.Duration(max(seconds, 0)) * time.Second }
	}},
	{Name: "device-status-sticks", Blame: blame{oracle.RuleStatus}, deviceFault: func(s *deviceSeams) {
		s.status = func(rule resourcev1.DeviceTaintRule, pending bool) metav1.Condition {
			return inProgress(rule, pending || meta.IsStatusConditionTrue(rule.Status.Conditions, resourcev1.DeviceTaintConditionEvictionInProgress))
		}
	}},
}

// Devices reports whether the fault is in evicting for device taints. Only such a mutant does that at all.
func (m Mutant) Devices() bool { return m.deviceFault != nil }

// CorrectWithDevices is [Correct], and an evictor for device taints with no fault.
func CorrectWithDevices(ctx context.Context, config *rest.Config) error {
	return runWithDevices(ctx, config, func(*deviceSeams) {})
}

func runWithDevices(ctx context.Context, config *rest.Config, fault func(*deviceSeams)) error {
	s := soundDeviceSeams()
	fault(&s)
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return Correct(ctx, config) })
	both.Go(func() error { return runDevices(ctx, config, s) })
	return both.Wait()
}
