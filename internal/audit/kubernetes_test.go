package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// TestOnKubernetes follows the audit's advice, and puts its what-if answers to the proof, all side by side on one control plane.
func TestOnKubernetes(t *testing.T) {
	plane := startPlane(t)
	cases := map[string]func(stage){}
	for _, more := range []map[string]func(stage){whatIfCases(), countdownCases(), manifestCases(), incidentCases(), deviceCases()} {
		maps.Copy(cases, more)
	}
	open := func() stage {
		box, err := plane.Open(t.Context(), 1)
		must(t, err)
		return stage{box, t, plane}
	}
	// A pod that stays proves nothing until the evictor is known to be at work.
	canary := open()
	canary.createPod("canary", "")
	canary.goes("canary", canary.taint("drain:NoExecute"), 0)
	stages := map[string]stage{}
	for name := range cases {
		stages[name] = open()
	}
	var running sync.WaitGroup
	for name, s := range stages {
		running.Go(func() { // t.Parallel would run only as many as there are cores
			t.Run(name, func(t *testing.T) {
				s.t = t
				cases[name](s)
			})
		})
	}
	running.Wait()
}

const drain = "drain:NoExecute"

func whatIfCases() map[string]func(stage) {
	cases := map[string]func(stage){}
	for name, c := range map[string]struct {
		before, taints string
		pods           []string
	}{
		"untolerated":              {"", drain, []string{"", forEver("other"), "{key: drain, operator: Exists, effect: NoSchedule}"}},
		"limits":                   {"", drain, []string{limited("drain", 0), limited("drain", 3), limited("", 6), limited("drain", 600)}},
		"for ever":                 {"", drain, []string{forEver("drain"), "{operator: Exists}", anyNoExecute + limited("drain", 2)}},
		"values":                   {"", "drain=a:NoExecute", []string{"{key: drain, value: a}", "{key: drain, value: b}", "{key: drain}"}},
		"a limit before catch-all": {"", drain, []string{limited("drain", 4) + anyNoExecute}},
		"two limits":               {"", drain, []string{limited("drain", 3) + limited("", 600), limited("drain", 600) + limited("", 3)}},
		"overflow":                 {"", drain, []string{limited("drain", 18446744078), limited("drain", 9223372037), limited("drain", -1)}},
		"two taints":               {"", drain + " b:NoExecute", []string{limited("drain", 600) + limited("b", 4), forEver("drain"), anyNoExecute}},
		"a timer that runs":        {"b:NoExecute", drain, []string{limited("b", 600) + limited("drain", 2), limited("b", 600), forEver("b") + limited("drain", 3)}},
		"a lost node":              {"", "", []string{"", limited(unreachable, 3), anyNoExecute, "{key: " + unreachable + ", value: a, effect: NoExecute, tolerationSeconds: 600}"}},
	} {
		cases["what if/"+name] = func(s stage) {
			for i, tolerations := range c.pods {
				s.createPod(fmt.Sprint("p", i), tolerations)
			}
			if c.before != "" {
				s.startTimers(c.before)
			}
			s.prove(strings.Fields(c.taints))
		}
	}
	cases["what if/a workload loses every replica"] = func(s stage) {
		s.run("Deployment", "")
		if lost := s.prove([]string{drain}).LoseEveryReplica; len(lost) != 1 || lost[0].Workload.Kind != "Deployment" {
			s.t.Errorf("got %v", lost)
		}
		s.replacementWaits()
	}
	return cases
}

// startTimers taints the node, and returns once the evictor has seen that with the pods that are there.
func (s stage) startTimers(taint string) {
	s.createPod("witness", limited("", 1))
	s.goes("witness", s.taint(taint), time.Second)
}

// prove asks about taints, or with none about losing the node, and then does it.
func (s stage) prove(taints []string) *Answer {
	question, delay := Question{LostNodes: s.Nodes()}, 40*time.Second
	if len(taints) > 0 {
		question, delay = Question{Nodes: s.Nodes()}, 0
	}
	for _, taint := range taints {
		question.Taints = append(question.Taints, parseTaint(taint))
	}
	r := s.audit(Options{WhatIf: question})
	var e event
	if len(taints) > 0 {
		e = s.taint(taints...)
	} else { // this control plane is set to notice sooner, so times count from the taint
		e = s.fail(scenario.Silent)
	}
	if len(r.WhatIf.Pods) == 0 {
		s.t.Fatal("the answer has no pod")
	}
	for _, pod := range r.WhatIf.Pods { // in order of time
		if after := pod.Kubernetes.Earliest.Sub(r.Now) - delay; pod.Kubernetes.Evicted && after < watch {
			s.goes(pod.Pod.Name, e, after)
		} else {
			s.stays(pod.Pod.Name, e.seen.Add(watch))
		}
	}
	return r.WhatIf
}

func countdownCases() map[string]func(stage) {
	// The limit leaves a slow machine time to follow the advice.
	const limit = 25
	const lift, patch = 0, 1
	cases := map[string]func(stage){}
	for name, c := range map[string]struct {
		taints, tolerations string
		command             int
	}{
		"lift the taint":      {drain, limited("drain", limit), lift},
		"take the limit off":  {drain, forEver("other") + limited("drain", limit), patch},
		"lift two taints":     {drain + " b:NoExecute", limited("drain", limit) + limited("b", 600), lift},
		"take two limits off": {drain + " b:NoExecute", limited("drain", limit) + limited("b", 600), patch},
		"a hidden infinite":   {drain, limited("drain", limit) + anyNoExecute, patch},
		"a failed node":       {"", limited(notReadyKey, limit), 0},
	} {
		cases["countdown/"+name] = func(s stage) {
			s.createPod("p", c.tolerations)
			var e event
			if c.taints == "" {
				e = s.fail(scenario.NotReady)
			} else {
				e = s.taint(strings.Fields(c.taints)...)
			}
			time.Sleep(time.Second) // for the timer to begin
			s.kubectl(s.audit(Options{}).Countdowns[0].Commands[c.command])
			s.stays("p", e.seen.Add((limit+3)*time.Second))
		}
	}
	cases["countdown/an added toleration is ignored"] = func(s stage) {
		s.createPod("p", limited("drain", limit))
		e := s.taint(drain)
		s.kubectl("kubectl patch pod p -n " + s.Namespace() + ` --type=json -p [{"op":"add","path":"/spec/tolerations/-","value":{"operator":"Exists"}}]`)
		s.goes("p", e, limit*time.Second)
	}
	return cases
}

// manifestCases each have a manifest, what its fix says, the tolerations that this leads to, and what must then happen.
func manifestCases() map[string]func(stage) {
	type outcome func(s stage, pod string)
	drained := func(s stage) event { return s.taint(drain, "drain:NoSchedule") }
	notReady := func(s stage) event { return s.fail(scenario.NotReady) }
	silent := func(s stage) event { return s.fail(scenario.Silent) }
	staysWhen := func(happens func(stage) event) outcome {
		return func(s stage, pod string) { s.stays(pod, happens(s).seen.Add(watch)) }
	}
	goesWhen := func(happens func(stage) event, seconds time.Duration) outcome {
		return func(s stage, pod string) {
			s.goes(pod, happens(s), seconds*time.Second)
			s.replacementWaits()
		}
	}
	failsOverLater := func(s stage, _ string) {
		notReady(s)
		if r := s.audit(Options{}); len(r.Countdowns) != 1 || r.Countdowns[0].Kubernetes.Latest.Sub(r.Now) < 4*time.Minute {
			s.t.Errorf("got\n%s", textOf(s.t, r))
		}
	}
	noLoop := func(s stage, _ string) {
		must(s.t, s.Shutdown(s.ctx(), s.node()))
		s.replacementWaits()
	}
	deployment := func(tolerations string) string { return workload("Deployment", tolerations) }
	daemon := func(tolerations string) string { return workload("DaemonSet", tolerations) }
	const unequal = "{key: " + notReadyKey + ", effect: NoExecute, tolerationSeconds: 3}"

	cases := map[string]func(stage){}
	for i, c := range []struct {
		manifest, fix, fixed string
		then                 outcome
	}{
		{deployment("{operator: Exists}"), "name the keys it needs; its pods then wait for a Ready node", forEver("gpu"), noLoop},
		{deployment("{key: " + notReadyKey + ", operator: Exists}"), `give it "effect: NoExecute"; its pods then wait`, forEver(notReadyKey), noLoop},
		{strings.Replace(deployment(""), "{tolerations", "{nodeName: a, tolerations", 1), "replace nodeName with a nodeSelector", "", noLoop},
		{deployment(limited(notReadyKey, 3) + anyNoExecute), "if the limit is meant, replace the infinite one", limited(notReadyKey, 3) + forEver("gpu"), goesWhen(notReady, 3)},
		{deployment(limited(notReadyKey, 3) + anyNoExecute), "remove the limited one, but that ends failover", anyNoExecute, staysWhen(notReady)},
		{deployment(limited("", 3) + forEver("drain")), "if the limit is meant, remove the infinite one", limited("", 3), goesWhen(drained, 3)},
		{deployment(limited("", 3) + forEver("drain")), "list the infinite one first", forEver("drain") + limited("", 3), staysWhen(drained)},
		{daemon(unequal), "remove it; its pods then stay", "", staysWhen(notReady)},
		{daemon(limited("", 3)), "list infinite NoExecute tolerations", forEver(notReadyKey) + forEver(unreachable) + limited("", 3), staysWhen(notReady)},
		{daemon(limited(notReadyKey, 3)), "remove it, which changes nothing", "", staysWhen(notReady)},
		{deployment(anyNoExecute + limited("drain", 3)), "remove the earlier one", limited("drain", 3), goesWhen(drained, 3)},
		{deployment(anyNoExecute + limited("drain", 3)), "remove the limit, which changes nothing", anyNoExecute, staysWhen(drained)},
		{deployment(limited("drain", 18446744074)), "leave tolerationSeconds out", forEver("drain"), staysWhen(drained)},
		{deployment(limited("drain", 18446744074)), "use at most 9223372036", limited("drain", 9223372036), staysWhen(drained)},
		{deployment(limited("drain", -1)), "write 0, which changes nothing", limited("drain", 0), goesWhen(drained, 0)},
		{deployment(anyNoExecute), "name the keys it needs, for the default of 300s", forEver("gpu"), failsOverLater},
		{deployment(forEver(notReadyKey)), `give it "effect: NoExecute" and tolerationSeconds`, limited(notReadyKey, 3), goesWhen(notReady, 3)},
		{deployment(limited(notReadyKey, 3)), "add {key: " + unreachable, limited(notReadyKey, 3) + limited(unreachable, 3), goesWhen(silent, 3)},
		{deployment(strings.Replace(unequal, "effect", "value: a, effect", 1)), "replace it with {key: " + notReadyKey, limited(notReadyKey, 3), goesWhen(notReady, 3)},
		{deployment(limited("node.alpha.kubernetes.io/notReady", 3)), "remove it for the default of 300s", "", failsOverLater},
		{deployment(limited("", 3)), "list {key: KEY, operator: Exists, effect: NoExecute} first", forEver("drain") + limited("", 3), staysWhen(drained)},
		{deployment(limited("drain", 3)), "take the seconds off", forEver("drain"), staysWhen(drained)},
		{"{kind: Deployment, spec: {tolerations: [" + forEver("drain") + "]}}", "move them to spec.template.spec.tolerations", forEver("drain"), staysWhen(drained)},
	} {
		cases[fmt.Sprint("manifest/", i, " ", c.fix)] = func(s stage) {
			kind := "Deployment"
			if strings.Contains(c.manifest, "DaemonSet") {
				kind = "DaemonSet"
			}
			if text := textOf(s.t, auditOf(s.t, c.manifest)); !strings.Contains(text, c.fix) {
				s.t.Fatalf("the advice has changed:\n%s", text)
			}
			if r := auditOf(s.t, workload(kind, c.fixed)); len(r.Warnings) > 0 {
				s.t.Fatalf("the advice leads to\n%s", textOf(s.t, r))
			}
			c.then(s, s.run(kind, c.fixed))
		}
	}
	return cases
}

func incidentCases() map[string]func(stage) {
	return map[string]func(stage){
		"incident/eviction loop": func(s stage) {
			s.run("Deployment", limited("drain", 2))
			s.taint(drain)
			s.kubectl(s.advice(evictionLoop))
			s.replacementWaits()
		},
		"incident/out of service": func(s stage) {
			s.createPod("p", forEver(notReadyKey))
			e := s.fail(scenario.NotReady)
			s.kubectl(s.advice(staysOnDeadNode))
			s.goes("p", e, 0)
		},
		"incident/delete by force": func(s stage) {
			s.createPod("p", anyNoExecute)
			s.fail(scenario.Silent)
			s.kubectl(s.advice(staysOnDeadNode))
			s.vanishes("p")
		},
		"incident/a finalizer": func(s stage) {
			s.createPod("p", "", "example.com/hold")
			s.goes("p", s.taint(drain), 0)
			s.kubectl(s.advice(stuckTerminating))
			s.vanishes("p")
		},
		"incident/a refused eviction": func(s stage) {
			s.createPod("p", "")
			must(s.t, s.RefuseDeletes(s.ctx(), true))
			s.taint(drain)
			s.await("it is marked", hasCondition(reasonEvicted))
			command := s.advice(evictionRefused)
			must(s.t, s.RefuseDeletes(s.ctx(), false))
			s.kubectl(command)
			s.vanishes("p")
		},
		"incident/rejected": func(s stage) {
			must(s.t, s.Shutdown(s.ctx(), s.node()))
			s.eventually("the node is tainted", func() bool { _, taints := s.taints(); return slices.Contains(taints, notReadyKey+":NoSchedule") })
			s.createPod("p", "")
			s.await("it is refused", func(p corev1.Pod) bool { return p.Status.Phase == corev1.PodFailed })
			s.kubectl(s.advice(rejected))
			s.vanishes("p")
		},
		"incident/unschedulable": func(s stage) {
			s.run("Deployment", "")
			s.taint(drain)
			s.replacementWaits()
			if r := s.audit(Options{}); checksOf(r) != unschedulable.id {
				s.t.Errorf("got\n%s", textOf(s.t, r))
			}
			s.taint(drain + "-")
			s.await("the replacement runs", func(p corev1.Pod) bool { return p.DeletionTimestamp == nil && p.Status.Phase == corev1.PodRunning })
		},
	}
}
