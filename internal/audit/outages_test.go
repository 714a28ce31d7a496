package audit

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/yaml"

	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/infra/kubelet"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
)

const (
	// agreement is how far a rehearsal's time may be from the real one.
	agreement = 15 * time.Second
	// watched ends between the second and the third taint of a large unhealthy zone.
	watched  = 200 * time.Second
	outageID = "outage"
)

// sharedRate is one request rate for all the outages that share a control plane. Node lifecycle's own settings are stock.
var sharedRate = scenario.Setting{Name: "kube-api-qps", Value: "200"}

// realOutage has nodes of its own. Each of its workloads has a pod on each struck node, and the spare nodes come after them.
type realOutage struct {
	name string
	// struck, spare and failed nodes are in one zone, and those elsewhere in another.
	struck, spare, failed, elsewhere int
	failedLabels                     map[string]string
	// smallSpares have no room for a pod.
	smallSpares bool
	// workloads are a kind and its tolerations.
	workloads [][2]string
	// ask turns the struck nodes into the question. The default loses them.
	ask func(nodes []string, zone string) Question
}

func TestOutagesAgreeWithKubernetes(t *testing.T) {
	if testing.Short() || os.Getenv("EVICTCHECK_TEST_OUTAGES") == "" {
		t.Skip("takes five minutes; run make test-outages")
	}
	brief := func(seconds int64) string { return limited(notReadyKey, seconds) + limited(unreachable, seconds) }
	web, db := [2]string{"Deployment", brief(20)}, [2]string{"StatefulSet", brief(20)}
	usual, everyKind := [][2]string{web}, [][2]string{web, db, {"DaemonSet", ""}, {"Job", brief(30)}, {"Deployment", anyNoExecute}}
	wholeZone := func(_ []string, zone string) Question { return Question{LostZones: []string{zone}} }
	planes := [][]realOutage{{
		{name: "one-node", struck: 1, spare: 2, workloads: everyKind},
		{name: "two-nodes", struck: 2, spare: 3, workloads: [][2]string{web, db}},
		{name: "zone-wholly-down", struck: 3, elsewhere: 3, workloads: [][2]string{web, db}, ask: wholeZone},
		{name: "small-zone-unhealthy", struck: 1, spare: 1, failed: 3, workloads: usual},
		{name: "large-zone-unhealthy", struck: 30, spare: 22, workloads: usual},
		{name: "nodes-that-do-not-count", struck: 1, spare: 1, failed: 3, failedLabels: map[string]string{mark.UncountedLabel: ""}, workloads: usual},
		{name: "older-zone-label", struck: 1, spare: 1, failed: 3, failedLabels: map[string]string{corev1.LabelFailureDomainBetaZone: "older"}, workloads: usual},
		{name: "no-room", struck: 1, spare: 2, smallSpares: true, workloads: usual},
		{name: "taint", struck: 1, spare: 1, workloads: [][2]string{web, db, {"DaemonSet", ""}, {"Deployment", forEver("drain")}, {"StatefulSet", limited("drain", 40)}},
			ask: func(nodes []string, _ string) Question {
				return Question{Taints: []corev1.Taint{stock.NoExecute("drain")}, Nodes: nodes, ReturnAfter: 30 * time.Second}
			}},
		{name: "shutdown", struck: 1, spare: 1, workloads: everyKind,
			ask: func(nodes []string, _ string) Question {
				return Question{ShutDownNodes: nodes, ShutdownGrace: 30 * time.Second}
			}},
		{name: "return", struck: 1, spare: 1, workloads: [][2]string{web, db, {"Deployment", brief(90)}},
			ask: func(nodes []string, _ string) Question {
				return Question{LostNodes: nodes, ReturnAfter: 100 * time.Second}
			}},
	}, {
		{name: "every-zone-down", struck: 2, workloads: usual, ask: wholeZone},
	}}
	var running sync.WaitGroup
	for i, outages := range planes {
		running.Go(func() { t.Run(fmt.Sprint("plane-", i), func(t *testing.T) { playOutages(t, outages) }) })
	}
	running.Wait()
}

// site is an outage's part of a real control plane.
type site struct {
	realOutage
	plane    *envtest.Target
	fleet    *kubelet.Fleet
	kubelets map[string]*kubelet.Node
	question Question
	nodes    []string
}

func playOutages(t *testing.T, outages []realOutage) {
	ctx, settings := t.Context(), append(scenario.Stock().List(), sharedRate)
	plane, err := launch.Envtest(ctx, assets.Options{Version: os.Getenv("K8S_VERSION")}, envtest.Options{Settings: settings})
	must(t, err)
	t.Cleanup(func() { must(t, launch.Close(plane)) })
	// The node that envtest keeps Ready must not stand in the way of every zone being down.
	anchors, err := plane.Client().CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	must(t, err)
	for _, node := range anchors.Items {
		_, err := plane.Client().CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:""}}}`, mark.UncountedLabel), metav1.PatchOptions{})
		must(t, err)
	}
	fleet, err := kubelet.Start(ctx, plane.Client(), kubelet.Options{RunID: outageID, Minor: target.MinorOf(plane.Info().KubernetesVersion), GracePeriod: scenario.Stock().GracePeriod})
	must(t, err)
	t.Cleanup(fleet.Stop)

	// Each is rehearsed on the cluster as it is before any of them begins.
	var built, rehearsed, running sync.WaitGroup
	built.Add(len(outages))
	rehearsed.Add(len(outages))
	for _, outage := range outages {
		running.Go(func() {
			isBuilt, isRehearsed := sync.OnceFunc(built.Done), sync.OnceFunc(rehearsed.Done)
			defer isBuilt()
			defer isRehearsed()
			t.Run(outage.name, func(t *testing.T) {
				s := &site{realOutage: outage, plane: plane, fleet: fleet, kubelets: map[string]*kubelet.Node{}}
				s.build(t)
				isBuilt()
				built.Wait()
				a := New()
				a.Detailed = true
				must(t, a.ReadCluster(ctx, plane.Config(), s.name))
				r := reportOf(t, a, Options{Now: time.Now(), WhatIf: s.question, Settings: []scenario.Setting{sharedRate}})
				isRehearsed()
				rehearsed.Wait()
				s.compare(t, r, s.happen(t))
			})
		})
	}
	running.Wait()
}

func (s *site) addNodes(t *testing.T, role string, count int, zone, cpu string, labels map[string]string) (names []string) {
	for i := range count {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(s.name, "-", role, "-", i)}}
		node.Labels = map[string]string{"site": s.name, corev1.LabelHostname: node.Name, corev1.LabelTopologyZone: zone}
		maps.Copy(node.Labels, labels)
		node.Status.Capacity = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourcePods: resource.MustParse("110")}
		var err error
		s.kubelets[node.Name], err = s.fleet.Register(t.Context(), node)
		must(t, err)
		names = append(names, node.Name)
	}
	return names
}

func (s *site) build(t *testing.T) {
	ctx, began := t.Context(), time.Now()
	_, err := s.plane.Client().CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name}}, metav1.CreateOptions{})
	must(t, err)
	s.nodes = s.addNodes(t, "struck", s.struck, s.name, "8", nil)
	for i, w := range s.workloads {
		must(t, s.create(ctx, t, fmt.Sprint("w", i), w[0], w[1]))
	}
	s.awaitReady(t, s.struck*len(s.workloads))
	s.addNodes(t, "spare", s.spare, s.name, map[bool]string{false: "8", true: "10m"}[s.smallSpares], nil)
	s.addNodes(t, "elsewhere", s.elsewhere, s.name+"-elsewhere", "8", nil)
	for _, name := range s.addNodes(t, "failed", s.failed, s.name, "8", s.failedLabels) {
		must(t, s.kubelets[name].SetHealth(ctx, scenario.NotReady))
		began = time.Now()
	}
	// The failed nodes get their taints, and the DaemonSets their further pods.
	time.Sleep(time.Until(began.Add(time.Duration(15+10*s.failed) * time.Second)))
	if s.question = (Question{LostNodes: s.nodes}); s.ask != nil {
		s.question = s.ask(s.nodes, s.name)
	}
}

func (s *site) create(ctx context.Context, t *testing.T, name, kind, tolerations string) (err error) {
	labels := map[string]string{"app": name, mark.RunLabel: outageID}
	meta, selector, replicas := metav1.ObjectMeta{Name: name}, &metav1.LabelSelector{MatchLabels: labels}, new(int32(s.struck))
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
		NodeSelector: map[string]string{"site": s.name},
		Containers:   []corev1.Container{{Name: "main", Image: "image", Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}}}},
		Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: selector, TopologyKey: corev1.LabelHostname}},
		}},
	}}
	must(t, yaml.Unmarshal([]byte("["+tolerations+"]"), &template.Spec.Tolerations))
	apps, options := s.plane.Client().AppsV1(), metav1.CreateOptions{}
	switch kind {
	case "Deployment":
		_, err = apps.Deployments(s.name).Create(ctx, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: replicas, Selector: selector, Template: template}}, options)
	case "StatefulSet":
		_, err = apps.StatefulSets(s.name).Create(ctx, &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: replicas, Selector: selector, Template: template}}, options)
	case "DaemonSet":
		_, err = apps.DaemonSets(s.name).Create(ctx, &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}}, options)
	default:
		template.Spec.RestartPolicy = corev1.RestartPolicyNever
		_, err = s.plane.Client().BatchV1().Jobs(s.name).Create(ctx, &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{Parallelism: replicas, Template: template}}, options)
	}
	return err
}

func (s *site) pods(t *testing.T) []corev1.Pod {
	list, err := s.plane.Client().CoreV1().Pods(s.name).List(t.Context(), metav1.ListOptions{})
	must(t, err)
	return list.Items
}

func (s *site) awaitReady(t *testing.T, count int) {
	for deadline := time.Now().Add(2 * time.Minute); len(slices.DeleteFunc(s.pods(t), func(p corev1.Pod) bool { return !podutil.IsPodReady(&p) })) < count; time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			t.Fatal("the workloads never came up")
		}
	}
}

// happening is what a real outage did: when each pod went, and when each workload was last seen short of replicas.
type happening struct {
	went, lastShort map[string]time.Duration
	workloadOf      map[string]string
}

func (s *site) happen(t *testing.T) happening {
	ctx, q, dark := t.Context(), s.question, false
	each := func(act func(name string, k *kubelet.Node) error) {
		for _, name := range s.nodes {
			must(t, act(name, s.kubelets[name]))
		}
	}
	taint := func(taints string) {
		each(func(name string, _ *kubelet.Node) error {
			_, err := s.plane.Client().CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, []byte(`{"spec":{"taints":`+taints+`}}`), metav1.PatchOptions{})
			return err
		})
	}
	silence := func() { // just after a heartbeat, as in the rehearsal
		each(func(_ string, k *kubelet.Node) error { return k.SetHealth(ctx, scenario.Ready) })
		each(func(_ string, k *kubelet.Node) error { return k.SetHealth(ctx, scenario.Silent) })
		dark = true
	}
	serving := func(pods []corev1.Pod) map[string]int {
		ready := map[string]int{}
		for _, p := range pods {
			if podutil.IsPodReady(&p) && p.DeletionTimestamp == nil && (!dark || !slices.Contains(s.nodes, p.Spec.NodeName)) {
				ready[p.Labels["app"]]++
			}
		}
		return ready
	}
	originals := s.pods(t)
	whole, began := serving(originals), time.Now()
	var later func()
	laterAt := max(q.ReturnAfter, q.ShutdownGrace)
	switch {
	case len(q.Taints) > 0:
		taint(`[{"key":"drain","effect":"NoExecute"}]`)
		later = func() { taint("null") }
	case len(q.ShutDownNodes) > 0:
		each(func(_ string, k *kubelet.Node) error { k.Shutdown(); return nil })
		later = silence
	default:
		silence()
		later = func() {
			each(func(_ string, k *kubelet.Node) error { return k.Boot(ctx, false) })
			dark = false
		}
	}
	h := happening{map[string]time.Duration{}, map[string]time.Duration{}, map[string]string{}}
	for ; time.Since(began) < watched; time.Sleep(time.Second) {
		if laterAt > 0 && time.Since(began) >= laterAt {
			later()
			laterAt = 0
		}
		pods := s.pods(t)
		for _, original := range originals {
			h.workloadOf[original.Name] = original.Labels["app"]
			alive := func(p corev1.Pod) bool {
				return p.UID == original.UID && p.DeletionTimestamp == nil && !podutil.IsPodTerminal(&p)
			}
			if _, known := h.went[original.Name]; !known && !slices.ContainsFunc(pods, alive) {
				h.went[original.Name] = time.Since(began)
			}
		}
		for name, count := range whole {
			if serving(pods)[name] < count {
				h.lastShort[name] = time.Since(began)
			}
		}
	}
	return h
}

// compare pairs a workload's evictions in order of time, since node lifecycle takes a zone's nodes in the order of a Go map.
// For the same reason, where the outage outlasts the watch, it is chance which of the pods have gone by then.
func (s *site) compare(t *testing.T, r Report, h happening) {
	played, happened, unfinished := map[string][]time.Duration{}, map[string][]time.Duration{}, false
	var going []string
	for _, pod := range r.WhatIf.Pods {
		workload := h.workloadOf[pod.Pod.Name]
		switch {
		case pod.PlayedSeconds == nil:
		case seconds(*pod.PlayedSeconds) > watched:
			unfinished = true
		default:
			played[workload], going = append(played[workload], seconds(*pod.PlayedSeconds)), append(going, pod.Pod.Name)
		}
		if at, went := h.went[pod.Pod.Name]; went && r.Now.Add(at).Before(pod.Kubernetes.Earliest) {
			t.Errorf("%s went after %s, though the answer is that it %s", pod.Pod.Name, at, pod.Kubernetes.brief(r.Now))
		}
	}
	for pod, at := range h.went {
		happened[h.workloadOf[pod]] = append(happened[h.workloadOf[pod]], at)
	}
	if slices.Sort(going); len(going) != len(h.went) || !unfinished && !slices.Equal(going, slices.Sorted(maps.Keys(h.went))) {
		t.Fatalf("in the rehearsal %v went, and on Kubernetes %v", going, h.went)
	}
	var worstPod, worstWorkload time.Duration
	for workload, times := range played {
		slices.Sort(times)
		slices.Sort(happened[workload])
		for i, at := range times {
			worstPod = max(worstPod, (at - happened[workload][i]).Abs())
		}
	}
	whole := map[string]time.Duration{}
	for _, w := range r.WhatIf.Workloads {
		if whole[w.Workload.Name] = watched; w.WholeAfterSeconds != nil {
			whole[w.Workload.Name] = min(seconds(*w.WholeAfterSeconds), watched)
		}
	}
	for _, workload := range h.workloadOf {
		worstWorkload = max(worstWorkload, (whole[workload] - h.lastShort[workload]).Abs())
	}
	t.Logf("%d of %d pods went, each within %.1fs; workloads within %.1fs. %s", len(going), len(r.WhatIf.Pods), worstPod.Seconds(), worstWorkload.Seconds(), r.WhatIf.totals())
	if worstPod > agreement || worstWorkload > agreement || len(r.WhatIf.Workloads) == 0 {
		t.Errorf("on Kubernetes the pods went at %v, and the workloads were short until %v; the rehearsal says\n%s", h.went, h.lastShort, textOf(t, r))
	}
}
