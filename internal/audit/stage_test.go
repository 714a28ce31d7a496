package audit

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/yaml"

	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
)

const (
	// lateness is how late an eviction may be. Every other time that a case could give is minutes away.
	lateness = 30 * time.Second
	// watch is how long a pod that should stay is watched. It is well past each limit that a case could wrongly obey.
	watch = 10 * time.Second
)

func startPlane(t *testing.T) *envtest.Target {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	plane, err := launch.Envtest(t.Context(), assets.Options{Version: os.Getenv("K8S_VERSION")}, envtest.Options{RequestRate: 500, NodeGracePeriod: 12 * time.Second})
	must(t, err)
	t.Cleanup(func() { must(t, launch.Close(plane)) })
	return plane
}

// stage is one case's own namespace and node.
type stage struct {
	target.Sandbox
	t     *testing.T
	plane *envtest.Target
}

func (s stage) ctx() context.Context { return s.t.Context() }
func (s stage) node() string         { return s.Nodes()[0] }

func (s stage) eventually(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(2 * lateness); !holds(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("never saw that %s", what)
		}
	}
}

func (s stage) template(tolerations string) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "w"}}}
	template.Spec.NodeSelector = map[string]string{mark.NodeLabel: s.node()}
	must(s.t, yaml.Unmarshal([]byte("["+tolerations+"]"), &template.Spec.Tolerations))
	s.Shape(&template.ObjectMeta, &template.Spec)
	return template
}

func (s stage) createPod(name, tolerations string, finalizers ...string) {
	template := s.template(tolerations)
	template.Name, template.Finalizers, template.Spec.NodeName = name, finalizers, s.node()
	delete(template.Labels, "app")
	_, err := s.plane.Client().CoreV1().Pods(s.Namespace()).Create(s.ctx(), &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, metav1.CreateOptions{})
	must(s.t, err)
}

// run creates a Deployment or a DaemonSet, and returns the name of its pod once that runs.
func (s stage) run(kind, tolerations string) string {
	meta, selector := metav1.ObjectMeta{Name: "w"}, &metav1.LabelSelector{MatchLabels: map[string]string{"app": "w"}}
	apps := s.plane.Client().AppsV1()
	var err error
	if kind == "DaemonSet" {
		_, err = apps.DaemonSets(s.Namespace()).Create(s.ctx(), &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: s.template(tolerations)}}, metav1.CreateOptions{})
	} else {
		_, err = apps.Deployments(s.Namespace()).Create(s.ctx(), &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: selector, Template: s.template(tolerations)}}, metav1.CreateOptions{})
	}
	must(s.t, err)
	return s.await("its pod runs", func(p corev1.Pod) bool { return p.Labels["app"] == "w" && p.Status.Phase == corev1.PodRunning })
}

func (s stage) pods() []corev1.Pod {
	list, err := s.plane.Client().CoreV1().Pods(s.Namespace()).List(s.ctx(), metav1.ListOptions{})
	must(s.t, err)
	return list.Items
}

// await returns the name of the first pod that is so.
func (s stage) await(what string, is func(corev1.Pod) bool) (name string) {
	s.t.Helper()
	s.eventually(what, func() bool {
		return slices.ContainsFunc(s.pods(), func(p corev1.Pod) bool { name = p.Name; return is(p) })
	})
	return name
}

func hasCondition(reason string) func(corev1.Pod) bool {
	return func(p corev1.Pod) bool {
		return slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == reason })
	}
}

func (s stage) replacementWaits() {
	s.t.Helper()
	s.await("the replacement waits for another node", hasCondition(corev1.PodReasonUnschedulable))
}

func (s stage) evicted(name string) bool {
	return !slices.ContainsFunc(s.pods(), func(p corev1.Pod) bool { return p.Name == name && p.DeletionTimestamp == nil })
}

// vanishes waits for a pod to leave the API, which is more than being evicted.
func (s stage) vanishes(name string) {
	s.t.Helper()
	s.eventually(name+" is gone", func() bool { return !slices.ContainsFunc(s.pods(), func(p corev1.Pod) bool { return p.Name == name }) })
}

// event is when something happened: between began and seen.
type event struct{ began, seen time.Time }

// goes fails only on what it has seen for sure, however slow the machine: a pod gone too soon, or still there too late.
func (s stage) goes(name string, e event, after time.Duration) {
	s.t.Helper()
	for asked := time.Now(); !s.evicted(name); asked = time.Now() {
		if asked.Sub(e.seen) > after+lateness {
			s.t.Fatalf("%s was to go after %s, and is still there", name, after)
		}
		time.Sleep(250 * time.Millisecond)
	}
	s.t.Logf("%s was to go after %s, and was gone %.1fs after the taint", name, after, time.Since(e.seen).Seconds())
	if took := time.Since(e.began); took < after {
		s.t.Errorf("%s was to go after %s, and was gone within %s", name, after, took)
	}
}

func (s stage) stays(name string, until time.Time) {
	s.t.Helper()
	if time.Sleep(time.Until(until)); s.evicted(name) {
		s.t.Errorf("%s was to stay, and was evicted", name)
	}
}

func (s stage) taints() (*corev1.Node, []string) {
	node, err := s.plane.Client().CoreV1().Nodes().Get(s.ctx(), s.node(), metav1.GetOptions{})
	must(s.t, err)
	var taints []string
	for _, taint := range node.Spec.Taints {
		taints = append(taints, taint.ToString())
	}
	return node, taints
}

func parseTaint(text string) corev1.Taint {
	rest, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(rest, "=")
	return corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
}

// taint takes kubectl's arguments, and like it makes one write.
func (s stage) taint(words ...string) event {
	began := time.Now()
	backoff := retry.DefaultBackoff
	backoff.Steps, backoff.Factor = 100, 1
	must(s.t, retry.RetryOnConflict(backoff, func() error {
		node, _ := s.taints()
		for _, word := range words {
			text, lift := strings.CutSuffix(word, "-")
			taint := parseTaint(text)
			if node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }); !lift {
				node.Spec.Taints = append(node.Spec.Taints, taint)
			}
		}
		_, err := s.plane.Client().CoreV1().Nodes().Update(s.ctx(), node, metav1.UpdateOptions{})
		return err
	}))
	return event{began, time.Now()}
}

// fail returns once the node has both of its taints.
func (s stage) fail(health scenario.Health) event {
	began := time.Now()
	must(s.t, s.SetHealth(s.ctx(), s.node(), health))
	s.eventually("the node is tainted", func() bool {
		_, taints := s.taints()
		return slices.Contains(taints, health.TaintKey()+":NoExecute") && slices.Contains(taints, health.TaintKey()+":NoSchedule")
	})
	return event{began, time.Now()}
}

func (s stage) audit(options Options) Report {
	a := New()
	a.Detailed = options.WhatIf.Asked()
	must(s.t, a.ReadCluster(s.ctx(), s.plane.Config(), s.Namespace()))
	if options.Now.IsZero() {
		options.Now = time.Now()
	}
	return reportOf(s.t, a, options)
}

// kubectl sends the request that kubectl would for a command that an audit printed.
func (s stage) kubectl(command string) {
	s.t.Helper()
	words, pods := strings.Fields(command), s.plane.Client().CoreV1().Pods
	switch verb := strings.Join(words[:3], " "); {
	case verb == "kubectl taint node" && words[3] == s.node():
		s.taint(words[4:]...)
	case verb == "kubectl patch pod":
		patchType := map[string]types.PatchType{"--type=json": types.JSONPatchType, "--type=merge": types.MergePatchType}[words[6]]
		_, err := pods(words[5]).Patch(s.ctx(), words[3], patchType, []byte(strings.Trim(words[8], "'")), metav1.PatchOptions{})
		must(s.t, err)
	case verb == "kubectl delete pod":
		var options metav1.DeleteOptions
		if slices.Contains(words, "--force") {
			options.GracePeriodSeconds = new(int64(0))
		}
		// The evictor's last try may have come first.
		if err := pods(words[5]).Delete(s.ctx(), words[3], options); !apierrors.IsNotFound(err) {
			must(s.t, err)
		}
	default:
		s.t.Fatalf("unknown command %s", command)
	}
}

// advice is the command of a warning, as an audit gives it a while from now.
func (s stage) advice(c check) string {
	s.t.Helper()
	r := s.audit(Options{Now: time.Now().Add(3 * patience)})
	i := slices.IndexFunc(r.Warnings, func(f Finding) bool { return f.Check == c.id })
	if i < 0 {
		s.t.Fatalf("no %s in\n%s", c.id, textOf(s.t, r))
	}
	return r.Warnings[i].Commands[0]
}
