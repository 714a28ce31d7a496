package envtest

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"

	"github.com/evictcheck/evictcheck/internal/infra/gate"
	"github.com/evictcheck/evictcheck/internal/infra/kubelet"
	"github.com/evictcheck/evictcheck/internal/infra/refusal"
	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/target"
)

const oldestMinor = 18

func (t *Target) start(ctx context.Context) error {
	o := t.options
	t.info = target.Info{Name: "envtest", RunID: sandbox.NewRunID()}
	t.plane = newPlane(t.supervisor, o, t.watch)

	var manager, scheduler binary
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return t.plane.start(groupCtx) })
	group.Go(func() (err error) {
		if manager, err = inspect(groupCtx, t.supervisor, managerName, cmp.Or(o.ControllerManager, o.Assets.ControllerManager)); err != nil {
			return err
		}
		if err := checkReplaceable(o, manager); err != nil {
			return err
		}
		scheduler, err = inspect(groupCtx, t.supervisor, schedulerName, o.Assets.Scheduler)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}

	minor, err := t.connect()
	if err != nil {
		return err
	}
	t.describe(minor, manager)
	if err := t.findDevices(ctx, manager); err != nil {
		return err
	}
	if o.Prepare != nil {
		if err := o.Prepare(ctx, t.Config()); err != nil {
			return fmt.Errorf("preparing the cluster: %w", err)
		}
	}
	if err := t.startScheduler(scheduler, minor); err != nil {
		return err
	}
	if err := t.startControllers(ctx, manager); err != nil {
		return err
	}
	if o.Subject.BuiltIn() {
		// Until the start is over, nobody else listens for the controller manager's death.
		defer t.failOnCrash()()
	}
	if err := t.startSandboxes(ctx, minor); err != nil {
		return err
	}
	return t.awaitScheduling(ctx)
}

// connect makes the harness's client and returns the API server's minor version.
func (t *Target) connect() (minor uint, err error) {
	if t.admin, err = t.plane.addUser(harnessUser, administrators); err != nil {
		return 0, err
	}
	t.admin.config.QPS = -1
	config := t.Config()
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.Wrap(gate.Until(t.alive))
	if t.client, err = kubernetes.NewForConfig(config); err != nil {
		return 0, err
	}
	served, err := t.client.Discovery().ServerVersion()
	if err != nil {
		return 0, fmt.Errorf("asking kube-apiserver for its version: %w", err)
	}
	t.info.KubernetesVersion = served.GitVersion
	if minor = target.MinorOf(served.GitVersion); minor < oldestMinor {
		return 0, fmt.Errorf("kube-apiserver is %s; the oldest that works is 1.%d", served.GitVersion, oldestMinor)
	}
	return minor, nil
}

func (t *Target) describe(minor uint, manager binary) {
	o, info := t.options, &t.info
	doneBy := func(replaced bool) string {
		if replaced {
			return o.Subject.String()
		}
		return target.Kubernetes
	}
	info.Components = o.Subject.Components(o.guarded())
	info.Components.TaintEviction = doneBy(o.replaces(TaintEviction))
	info.Components.NodeLifecycle = doneBy(o.replaces(NodeLifecycle))
	info.Components.DaemonSet = doneBy(o.replaces(DaemonSet))
	if o.replaces(TaintEviction) && !o.replaces(NodeLifecycle) && !manager.separatesEviction() {
		info.Components.NodeLifecycle = ""
	}

	info.DisruptionCondition = minor >= target.DisruptionConditionMinor && !gateOff(o.FeatureGates, "PodDisruptionConditions")
	info.RequestRate = o.rate()
	if o.Subject.Command != "" {
		info.RequestRate = cmp.Or(o.RequestRate, target.UsualRate)
	}
	info.Settings = new(o.Effective())
	info.ExpectLifecycle(o.Stretch)
	// More at once would queue behind the controller's rate limit for longer than the allowances.
	info.MaxFailedNodes = max(1, int(o.rate()*failuresShare.Seconds()/judge.RequestsPerFailure))
}

func (t *Target) startSandboxes(ctx context.Context, minor uint) (err error) {
	o, runID := t.options, t.info.RunID
	if minor >= refusal.PolicyMinor {
		t.refusal, err = refusal.InstallPolicy(ctx, t.client, runID, nil)
	} else {
		t.refusal, err = refusal.InstallWebhook(ctx, t.client, runID, harnessUser)
	}
	if err != nil {
		return err
	}
	fleet := kubelet.Options{RunID: runID, AnyPod: o.ByHand, Minor: minor, GracePeriod: o.NodeGrace(), Stretch: o.Stretch, LifecycleUnderTest: o.replaces(NodeLifecycle)}
	if o.NodeGracePeriod != 0 {
		fleet.Heartbeats = kubelet.FewHeartbeats
	}
	if t.fleet, err = kubelet.Start(ctx, t.client, fleet); err != nil {
		return err
	}
	t.sandboxes = sandbox.NewFactory(sandbox.Options{Client: t.client, RunID: runID, Fleet: t.fleet, Bare: !o.Stock, OwnRegions: true, Doubts: t.doubts})

	// With no Ready node at all, node lifecycle suspects itself and taints nothing.
	// This one stays Ready, and has room for no pod.
	_, err = t.fleet.Register(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: anchorNode},
		Status:     corev1.NodeStatus{Capacity: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}},
	})
	return err
}
