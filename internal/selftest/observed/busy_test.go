package observed_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/observe"
	"github.com/evictcheck/evictcheck/internal/observe/live"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
)

// busy does to a cluster what its users do. Kubernetes' own controllers and scheduler do the rest.
type busy struct {
	ctx    context.Context
	client kubernetes.Interface
	box    target.Sandbox
	dice   *rand.Rand
	// err is the first of a request that must not fail.
	err error
}

func (b *busy) check(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *busy) template(app string, seconds int64) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app}}}
	template.Spec.Tolerations = []corev1.Toleration{{Key: "maintenance", Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: &seconds}}
	b.box.Shape(&template.ObjectMeta, &template.Spec)
	return template
}

func (b *busy) deploy() {
	apps, ns := b.client.AppsV1(), b.box.Namespace()
	meta := func(name string) (metav1.ObjectMeta, *metav1.LabelSelector) {
		return metav1.ObjectMeta{Name: name}, &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
	}
	for i := range 4 {
		name, selector := meta("web" + strconv.Itoa(i))
		_, err := apps.Deployments(ns).Create(b.ctx, &appsv1.Deployment{ObjectMeta: name, Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(8)), Selector: selector, Template: b.template(name.Name, int64(i*20)),
		}}, metav1.CreateOptions{})
		b.check(err)
	}
	name, selector := meta("db")
	_, err := apps.StatefulSets(ns).Create(b.ctx, &appsv1.StatefulSet{ObjectMeta: name, Spec: appsv1.StatefulSetSpec{Replicas: new(int32(3)), Selector: selector, Template: b.template("db", 45)}}, metav1.CreateOptions{})
	b.check(err)
	name, selector = meta("agent")
	_, err = apps.DaemonSets(ns).Create(b.ctx, &appsv1.DaemonSet{ObjectMeta: name, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: b.template("agent", 3600)}}, metav1.CreateOptions{})
	b.check(err)
}

func (b *busy) patchDeployment(patch string) {
	_, err := b.client.AppsV1().Deployments(b.box.Namespace()).Patch(b.ctx, "web"+strconv.Itoa(b.dice.IntN(4)), types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	b.check(err)
}

func (b *busy) setMaintenance(name string, on bool) {
	node, err := b.client.CoreV1().Nodes().Get(b.ctx, name, metav1.GetOptions{})
	if b.check(err); err != nil {
		return
	}
	if node.Spec.Taints = nil; on {
		node.Spec.Taints = []corev1.Taint{{Key: "maintenance", Effect: corev1.TaintEffectNoExecute}}
	}
	_, err = b.client.CoreV1().Nodes().Update(b.ctx, node, metav1.UpdateOptions{})
	b.check(err)
}

func (b *busy) running(options metav1.ListOptions) (pods []corev1.Pod) {
	list, err := b.client.CoreV1().Pods(b.box.Namespace()).List(b.ctx, options)
	if b.check(err); err != nil {
		return nil
	}
	for _, pod := range list.Items {
		if pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (b *busy) drain(node string) {
	for _, pod := range b.running(metav1.ListOptions{FieldSelector: "spec.nodeName=" + node, LabelSelector: "app!=agent"}) {
		b.check(b.client.PolicyV1().Evictions(pod.Namespace).Evict(b.ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace}}))
	}
}

func (b *busy) runJob(name string) {
	for _, pod := range b.running(metav1.ListOptions{LabelSelector: "app=job"}) {
		b.check(b.box.FinishPod(b.ctx, pod.Name, corev1.PodSucceeded))
	}
	template := b.template("job", 10)
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	_, err := b.client.BatchV1().Jobs(b.box.Namespace()).Create(b.ctx, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: batchv1.JobSpec{
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"job": name}}, Template: withLabel(template, "job", name),
	}}, metav1.CreateOptions{})
	b.check(err)
}

func withLabel(template corev1.PodTemplateSpec, key, value string) corev1.PodTemplateSpec {
	template.Labels[key] = value
	return template
}

// claim makes a pod that needs the whole of one node, so that the scheduler preempts the last one.
func (b *busy) claim(priority int32) {
	node, err := b.client.CoreV1().Nodes().Get(b.ctx, b.box.Nodes()[0], metav1.GetOptions{})
	if b.check(err); err != nil {
		return
	}
	template := b.template("greedy", 3600)
	template.Name, template.Spec.Priority = fmt.Sprint("greedy", priority), &priority
	template.Spec.NodeSelector = node.Labels
	template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(node.Status.Allocatable.Cpu().MilliValue()*2/3, resource.DecimalSI)}
	_, err = b.client.CoreV1().Pods(b.box.Namespace()).Create(b.ctx, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, metav1.CreateOptions{})
	b.check(err)
}

// evictEarly does what a faulty evictor would, to a pod that has most of its minute left.
func (b *busy) evictEarly(node string) {
	template := b.template("victim", 60)
	template.Name, template.Spec.NodeName = "victim", node
	pods := b.client.CoreV1().Pods(b.box.Namespace())
	_, err := pods.Create(b.ctx, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, metav1.CreateOptions{})
	b.check(err)
	time.Sleep(5 * time.Second)
	b.setMaintenance(node, true)
	time.Sleep(54 * time.Second)
	mark := `{"status":{"conditions":[{"type":"DisruptionTarget","status":"True","reason":"DeletionByTaintManager"}]}}`
	_, err = pods.Patch(b.ctx, "victim", types.StrategicMergePatchType, []byte(mark), metav1.PatchOptions{}, "status")
	b.check(err)
	b.check(pods.Delete(b.ctx, "victim", metav1.DeleteOptions{}))
	time.Sleep(20 * time.Second)
	b.setMaintenance(node, false)
}

// hour has something happen every few seconds, on top of nodes that fail and are taken down for maintenance.
func (b *busy) hour() {
	nodes := b.box.Nodes()
	b.deploy()
	for step := 0; step < 240 && b.err == nil; step++ {
		time.Sleep(10*time.Second + time.Duration(b.dice.IntN(10_000))*time.Millisecond)
		failing, maintained := nodes[1+step/40%3], nodes[4+step/10%3]
		switch {
		case step == 125:
			b.evictEarly(nodes[7])
		case step%40 == 2:
			b.check(b.box.SetHealth(b.ctx, failing, []scenario.Health{scenario.Silent, scenario.NotReady}[step/40%2]))
		case step%40 == 32 && step%120 != 32 || step%120 == 12:
			b.check(b.box.SetHealth(b.ctx, failing, scenario.Ready))
		case step%10 == 1, step%10 == 4:
			b.setMaintenance(maintained, step%10 == 1)
		case step%10 == 3:
			b.patchDeployment(fmt.Sprintf(`{"spec":{"template":{"metadata":{"annotations":{"rollout":"%d"}}}}}`, step))
		case step%10 == 6:
			b.drain(nodes[1+b.dice.IntN(7)])
		case step%10 == 7:
			b.runJob(fmt.Sprint("job", step))
		case step%10 == 8:
			b.claim(int32(step))
		default:
			b.patchDeployment(fmt.Sprintf(`{"spec":{"replicas":%d}}`, 4+b.dice.IntN(8)))
		}
	}
}

func TestABusyHourHasOnlyThePlantedFinding(t *testing.T) {
	everything := scenario.Scenario{}
	for _, action := range []scenario.Action{
		scenario.SetNodeReady{}, scenario.DeleteNode{}, scenario.CreateDeployment{}, scenario.CreateStatefulSet{}, scenario.CreateDaemonSet{}, scenario.CreateJob{},
	} {
		everything.Steps = append(everything.Steps, scenario.Step{Action: action})
	}
	var config *rest.Config
	evictor := func(ctx context.Context, own *rest.Config) error {
		config = own
		return kube.TaintEviction(ctx, own)
	}
	results, err := bubble.Get(t, evictor, bubble.Options{For: []scenario.Scenario{everything}, Limited: true}, func(ctx context.Context, cluster *sim.Target) (*observe.Results, error) {
		box, err := cluster.Open(ctx, 8)
		if err != nil {
			return nil, err
		}
		// With a slack given, no doubt about the evictor's Lease can hide a false finding.
		watcher, err := live.Start(ctx, config, live.Options{Options: observe.Options{Waivers: core(), Slack: 3 * time.Second}})
		if err != nil {
			return nil, err
		}
		watching, stop := context.WithCancel(ctx)
		b := &busy{ctx: ctx, client: cluster.Client(), box: box, dice: rand.New(rand.NewPCG(1, 2))}
		go func() {
			defer stop()
			b.hour()
		}()
		return watcher.Run(watching), b.err
	})
	must(t, err)
	summary, took := results.Summary, results.Covered.To.Sub(results.Covered.From)
	t.Logf("%s: %+v", took.Round(time.Minute), summary)
	planted := 0
	for _, r := range recordsOf(t, results) {
		if r.Name == "victim" && r.Verdict == observe.Early && r.Broke() {
			planted++
		} else if len(r.Findings) > 0 || r.Verdict == observe.Unknown || r.Stayed() {
			t.Errorf("%+v", r)
		}
	}
	if planted != 1 {
		t.Error("the early eviction was not found")
	}
	for _, cause := range []observe.Cause{observe.ByTaint, observe.ByEvictionAPI, observe.ByPreemption, observe.ByDelete} {
		if summary.Causes[cause] < 10 || took < time.Hour {
			t.Errorf("the cluster was not busy enough: %d pods went by %s", summary.Causes[cause], cause)
		}
	}
}
