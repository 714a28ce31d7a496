package runner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/infra/device"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

// devices is a sandbox with a driver of its own.
type devices struct {
	target.Sandbox
	device.Driver
	// claims are as their first step gave them.
	claims map[string]scenario.AllocateClaim
	// checking has the checks of the scheduler's work, which give up when over is closed.
	checking sync.WaitGroup
	over     chan struct{}
}

func (d *devices) Namespace() string { return d.Sandbox.Namespace() }
func (d *devices) Nodes() []string   { return d.Sandbox.Nodes() }

func (d *devices) Close(ctx context.Context) error {
	return errors.Join(d.Remove(ctx), d.Sandbox.Close(ctx))
}

// installDriver is for a scenario that uses devices.
func (p *player) installDriver() {
	meta := metav1.ObjectMeta{Labels: map[string]string{mark.RunLabel: p.info.RunID}}
	p.sandbox.Shape(&meta, &corev1.PodSpec{}) // for the labels that a cluster's policies ask for
	p.devices = &devices{Sandbox: p.sandbox, claims: map[string]scenario.AllocateClaim{}, over: make(chan struct{}), Driver: device.Driver{
		Client: p.target.Client().ResourceV1(), Namespace: p.sandbox.Namespace(), Nodes: p.sandbox.Nodes(), Devices: p.Scenario.Devices(), Labels: meta.Labels,
	}}
	p.sandbox = p.devices
}

func (p *player) allocateClaim(ctx context.Context, a scenario.AllocateClaim) (err error) {
	d := p.devices
	if !d.Published() {
		err = p.editSlice(ctx, "", nil)
	}
	sent := time.Now()
	if _, exists := d.claims[a.Name]; !exists && err == nil {
		d.claims[a.Name], err = a, d.Claim(ctx, a)
	}
	switch {
	case err != nil:
	case a.ByScheduler:
		p.sandbox.Shape(&metav1.ObjectMeta{}, nil) // as for a workload, this opens the nodes to the scheduler
	default:
		err = untilNoConflict(func() error { return d.Allocate(ctx, a.Name, a.Devices) })
	}
	p.did(history.Allocated{Claim: a.Name, Devices: a.Devices, Tolerations: d.claims[a.Name].Tolerations}, sent)
	return err
}

// giveClaims names a pod's claims in its spec. If one is the scheduler's to allocate, the pod is the scheduler's to bind.
func (p *player) giveClaims(pod *corev1.Pod, claims []string) {
	for _, name := range claims {
		pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims, corev1.PodResourceClaim{Name: name, ResourceClaimName: &name})
		if p.devices.claims[name].ByScheduler {
			p.devices.checking.Go(func() { p.checkScheduler(name) })
		}
	}
	if p.leftToScheduler(claims) {
		pod.Spec.Affinity, pod.Spec.NodeName = onlyOn([]string{pod.Spec.NodeName}), ""
	}
}

func (p *player) leftToScheduler(claims []string) bool {
	return slices.ContainsFunc(claims, func(name string) bool { return p.devices.claims[name].ByScheduler })
}

// reserve follows a pod's creation, since a reservation names its UID. The scheduler makes its own, before it binds the pod.
func (p *player) reserve(ctx context.Context, pod *corev1.Pod, claims []string) error {
	for _, name := range claims {
		sent := time.Now()
		if !p.leftToScheduler(claims) {
			if err := untilNoConflict(func() error { return p.devices.Reserve(ctx, name, pod) }); err != nil {
				return err
			}
		}
		p.did(history.Reserved{Pod: pod.UID, Claim: name}, sent)
	}
	return nil
}

// giveExtended does what the scheduler does for a pod that asks for a device as an extended resource.
func (p *player) giveExtended(ctx context.Context, pod *corev1.Pod, claim, node string) error {
	err := p.withLivePod(ctx, pod.Name, func(pod *corev1.Pod) (err error) {
		if pod.Status.ExtendedResourceClaimStatus, err = p.devices.Dedicate(ctx, claim, pod); err != nil {
			return err
		}
		if pod, err = p.podClient().UpdateStatus(ctx, pod, metav1.UpdateOptions{}); err == nil && pod.Status.ExtendedResourceClaimStatus == nil {
			return unsupported("the API server drops extendedResourceClaimStatus; before Kubernetes 1.36 it needs the feature gate DRAExtendedResource")
		}
		return err
	})
	if err == nil {
		err = p.reserve(ctx, pod, []string{claim})
	}
	if err != nil {
		return err
	}
	return p.bindPod(ctx, scenario.BindPod{Pod: pod.Name, Node: node})
}

// checkScheduler keeps the scheduler's work from being held against another's evictor. Kubernetes answers for both.
// It looks as soon as it can, since a controller takes an allocation back once its pods have gone.
func (p *player) checkScheduler(claim string) {
	var allocated, dropped bool
	var err error
	_ = wait.PollUntilContextCancel(wait.ContextForChannel(p.devices.over), 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		allocated, dropped, err = p.devices.Inspect(ctx, claim)
		return allocated, nil
	}) // The last look tells how it ended.
	switch {
	case err != nil:
		p.record.doubt("reading claim " + claim + ": " + err.Error())
	case !allocated:
		p.record.doubt("the scheduler never allocated claim " + claim)
	case dropped && p.info.Components.DeviceEviction != target.Kubernetes:
		p.record.doubt("the scheduler left tolerations out of its allocation of claim " + claim)
	}
}

func (p *player) editSlice(ctx context.Context, name string, edit func([]resourcev1.DeviceTaint) []resourcev1.DeviceTaint) error {
	return untilNoConflict(func() error {
		sent := time.Now()
		slice, err := p.devices.Publish(ctx, name, edit)
		if err == nil {
			p.did(history.SliceWritten{ResourceSlice: slice}, sent)
		}
		return err
	})
}

func (p *player) taintDevice(ctx context.Context, a scenario.TaintDevice) error {
	taint := p.deviceTaint(a.Taint)
	err := p.editSlice(ctx, a.Device, func(taints []resourcev1.DeviceTaint) []resourcev1.DeviceTaint {
		return append(slices.DeleteFunc(taints, func(t resourcev1.DeviceTaint) bool { return t.Key == taint.Key && t.Effect == taint.Effect }), taint)
	})
	if apierrors.IsInvalid(err) && a.Taint.Effect == scenario.EffectNone {
		return unsupported("the API server refuses the effect None, which came with Kubernetes 1.35")
	}
	return err
}

func (p *player) untaintDevice(ctx context.Context, a scenario.UntaintDevice) error {
	if !p.devices.Published() {
		return idle("the slice had been deleted")
	}
	return p.editSlice(ctx, a.Device, func(taints []resourcev1.DeviceTaint) []resourcev1.DeviceTaint {
		return slices.DeleteFunc(taints, func(t resourcev1.DeviceTaint) bool { return t.Key == a.Key })
	})
}

func (p *player) deleteSlice(ctx context.Context) error {
	defer p.did(history.SliceWritten{}, time.Now())
	return p.devices.Withdraw(ctx)
}

func (p *player) setTaintRule(ctx context.Context, a scenario.SetTaintRule) error {
	p.lively = true // Its status is judged after its pods have gone.
	return untilNoConflict(func() error {
		sent := time.Now()
		rule, err := p.devices.SetRule(ctx, a.Name, a.Device, p.deviceTaint(a.Taint))
		if err == nil {
			p.did(history.RuleWritten{Name: a.Name, Rule: rule}, sent)
		}
		return err
	})
}

func (p *player) deleteTaintRule(ctx context.Context, a scenario.DeleteTaintRule) error {
	defer p.did(history.RuleWritten{Name: a.Name}, time.Now())
	return p.devices.DeleteRule(ctx, a.Name)
}

func (p *player) deviceTaint(taint scenario.Taint) resourcev1.DeviceTaint {
	t := p.apiTaint(taint)
	return resourcev1.DeviceTaint{Key: t.Key, Value: t.Value, Effect: resourcev1.DeviceTaintEffect(t.Effect), TimeAdded: t.TimeAdded}
}
