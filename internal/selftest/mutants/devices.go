package mutants

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

// deviceEvictor runs beside the controller for nodes, as Kubernetes' does. It trusts
// no cache: a watch only wakes it, and each pass lists all that it needs.
type deviceEvictor struct {
	deviceSeams
	client kubernetes.Interface
}

func runDevices(ctx context.Context, config *rest.Config, s deviceSeams) error {
	config = rest.CopyConfig(config)
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	e, api, bell := deviceEvictor{s, client}, client.ResourceV1(), make(chan struct{}, 1)
	for _, open := range []func(context.Context, metav1.ListOptions) (watch.Interface, error){
		client.CoreV1().Pods("").Watch, api.ResourceClaims("").Watch, api.ResourceSlices().Watch, api.DeviceTaintRules().Watch,
	} {
		watching.Go(func() { ringOnChange(ctx, open, bell) })
	}
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for failingSince := never; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-bell:
		case <-alarm.C:
		}
		settle()
		next, err := e.pass(ctx)
		if err == nil {
			failingSince = never
		} else {
			failingSince = earlier(failingSince, time.Now())
			next = earlier(next, time.Now().Add(min(max(100*time.Millisecond, time.Since(failingSince)/2), 5*time.Second)))
		}
		alarm.Reset(min(time.Until(next), 24*time.Hour))
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func ringOnChange(ctx context.Context, open func(context.Context, metav1.ListOptions) (watch.Interface, error), bell chan<- struct{}) {
	ring := func() {
		select {
		case bell <- struct{}{}:
		default:
		}
	}
	for ; ctx.Err() == nil; _ = sleep.For(ctx, 100*time.Millisecond) {
		if w, err := open(ctx, metav1.ListOptions{}); err == nil {
			stop := context.AfterFunc(ctx, w.Stop)
			ring()
			for range w.ResultChan() {
				ring()
			}
			stop()
			w.Stop()
		}
	}
}

// pass evicts the pods that are due, and brings the rules' status up to date. It returns when to look again.
func (e deviceEvictor) pass(ctx context.Context) (next time.Time, err error) {
	api, all := e.client.ResourceV1(), metav1.ListOptions{}
	pods, err1 := e.client.CoreV1().Pods("").List(ctx, all)
	claims, err2 := api.ResourceClaims("").List(ctx, all)
	published, err3 := api.ResourceSlices().List(ctx, all)
	rules, err4 := api.DeviceTaintRules().List(ctx, all)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return never, err
	}
	next, listed, pending := never, time.Now(), map[string]bool{}
	for i := range pods.Items {
		p, due := &pods.Items[i], never
		if p.DeletionTimestamp != nil || p.Spec.NodeName == "" {
			continue
		}
		for _, device := range e.devicesOf(p, claims.Items) {
			for _, t := range inSlices(device, published.Items) {
				due = earlier(due, e.deadline(t, device, p))
			}
			for _, rule := range rules.Items {
				if at := e.deadline(rule.Spec.Taint, device, p); at.Before(never) && e.selects(rule.Spec.DeviceSelector, device) {
					due, pending[rule.Name] = earlier(due, at), true
				}
			}
		}
		if due.After(listed) || time.Since(listed) > 0 { // After a slow write, the lists are old.
			next = earlier(next, due)
		} else {
			err = errors.Join(err, e.evict(ctx, p, listed))
		}
	}
	for _, rule := range rules.Items {
		if meta.SetStatusCondition(&rule.Status.Conditions, e.status(rule, pending[rule.Name])) {
			_, failed := api.DeviceTaintRules().UpdateStatus(ctx, &rule, metav1.UpdateOptions{})
			err = errors.Join(err, failed)
		}
	}
	return next, err
}

func (e deviceEvictor) devicesOf(p *corev1.Pod, claims []resourcev1.ResourceClaim) (devices []resourcev1.DeviceRequestAllocationResult) {
	for _, claim := range claims {
		if claim.Status.Allocation != nil && e.holds(p, claim.Status.ReservedFor) {
			devices = append(devices, claim.Status.Allocation.Devices.Results...)
		}
	}
	return devices
}

func inSlices(device resourcev1.DeviceRequestAllocationResult, published []resourcev1.ResourceSlice) []resourcev1.DeviceTaint {
	for _, slice := range published {
		i := slices.IndexFunc(slice.Spec.Devices, func(d resourcev1.Device) bool { return d.Name == device.Device })
		if i >= 0 && slice.Spec.Driver == device.Driver && slice.Spec.Pool.Name == device.Pool {
			return slice.Spec.Devices[i].Taints
		}
	}
	return nil
}

func (e deviceEvictor) deadline(t resourcev1.DeviceTaint, device resourcev1.DeviceRequestAllocationResult, p *corev1.Pod) time.Time {
	if t.Effect != resourcev1.DeviceTaintEffectNoExecute {
		return never
	}
	deadline := atOnce
	for _, toleration := range device.Tolerations {
		switch {
		case !e.matchesEffect(toleration.Effect), toleration.Key != "" && toleration.Key != t.Key:
		case toleration.Operator != resourcev1.DeviceTolerationOpExists && toleration.Value != t.Value:
		case toleration.TolerationSeconds == nil:
			return never
		default:
			deadline = later(deadline, e.start(t, p).Add(e.duration(*toleration.TolerationSeconds)))
		}
	}
	return deadline
}

func (e deviceEvictor) evict(ctx context.Context, p *corev1.Pod, listed time.Time) error {
	send := func(r *rest.Request) error {
		return r.Namespace(p.Namespace).Resource("pods").Name(p.Name).MaxRetries(0).Do(ctx).Error()
	}
	api := e.client.CoreV1().RESTClient()
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"conditions":[{"type":"DisruptionTarget","status":"True"}]}}`, p.UID)
	if err := send(api.Patch(types.StrategicMergePatchType).SubResource("status").Body(patch)); err != nil {
		return err
	} else if time.Since(listed) > 0 {
		return errOutdated
	}
	return send(api.Delete().Body(metav1.NewPreconditionDeleteOptions(string(p.UID))))
}
