package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const (
	trainer  = "{kind: Pod, metadata: {name: train, uid: u1, creationTimestamp: 2026-01-02T11:59:50Z}, spec: {nodeName: n, resourceClaims: [{name: gpu}]}}"
	hotTaint = "{key: hot, effect: NoExecute, timeAdded: 2026-01-02T11:59:00Z}"
	noEffect = "{key: hot, operator: Exists},"
)

func claim(driver, user, tolerations string) string {
	return fmt.Sprintf("{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: gpu}, "+
		"spec: {devices: {requests: [{name: r, exactly: {deviceClassName: c, tolerations: [%s]}}]}}, "+
		"status: {reservedFor: [{resource: pods, name: train, uid: %s}], "+
		"allocation: {devices: {results: [{request: r, driver: %s, pool: p, device: gpu-0, tolerations: [%[1]s]}]}}}}", tolerations, user, driver)
}

func taintRule(name, selector, taint string) string {
	return fmt.Sprintf("{apiVersion: resource.k8s.io/v1, kind: DeviceTaintRule, metadata: {name: %s}, spec: {deviceSelector: %s, taint: %s}}", name, selector, taint)
}

func slice(generation int, taints string) string {
	return fmt.Sprintf("{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: s%d}, "+
		"spec: {driver: d, pool: {name: p, generation: %[1]d}, devices: [{name: gpu-0, taints: [%s]}]}}", generation, taints)
}

func TestDeviceCountdowns(t *testing.T) {
	rule := taintRule("repair", "{driver: d}", hotTaint)
	for name, c := range map[string]struct {
		objects      []string
		want, checks string
	}{
		"from timeAdded, not the binding": {[]string{claim("d", "u1", limited("hot", 100)), rule}, "in 40s (2026-01-02T12:00:40Z), for hot:NoExecute on device d/p/gpu-0", ""},
		"the rule to delete":              {[]string{claim("d", "u1", ""), rule}, "run: kubectl delete devicetaintrule repair", ""},
		"a driver's taint":                {[]string{claim("d", "u1", ""), slice(1, hotTaint)}, "in ResourceSlice s1, so only the driver", ""},
		"an empty selector":               {[]string{claim("d", "u1", limited("hot", 100)), taintRule("all", "{}", hotTaint)}, "in 40s", "selects-every-device"},
		"long overdue":                    {[]string{claim("d", "u1", ""), strings.Replace(rule, "11:59", "11:00", 1), strings.Replace(trainer, "11:59:50", "10:00:00", 1)}, "due 1h0m0s ago", "overdue"},
		"no selector":                     {[]string{claim("d", "u1", ""), taintRule("none", "null", hotTaint)}, "0 pods under", ""},
		"an old generation":               {[]string{claim("d", "u1", ""), slice(1, hotTaint), slice(2, "")}, "0 pods under", ""},
		"another driver":                  {[]string{claim("e", "u1", ""), rule}, "0 pods under", ""},
		"an earlier pod's claim":          {[]string{claim("d", "u0", ""), rule}, "0 pods under", ""},
		"for ever, listed last":           {[]string{claim("d", "u1", limited("hot", 1)+forEver("hot")), rule}, "0 pods under", ""},
		"no effect":                       {[]string{claim("d", "u1", noEffect), rule}, "the rule keeps it: it passes over a toleration that names no effect", "empty-effect"},
		"seconds with no effect":          {[]string{claim("d", "u1", "{key: hot, operator: Exists, tolerationSeconds: 3600},"), rule}, "the rule keeps it", "empty-effect"},
		"no effect, mended":               {[]string{claim("d", "u1", noEffect+forEver("hot")), rule}, "0 pods under", ""},
		"overflow":                        {[]string{claim("d", "u1", limited("hot", 9223372037)), rule}, "the rule keeps it: tolerationSeconds overflows", "overflow"},
		"overflow behind a limit":         {[]string{claim("d", "u1", limited("hot", 9223372037)+limited("hot", 100))}, "0 pods under", ""},
		"negative":                        {[]string{claim("d", "u1", limited("hot", -1))}, "evicts at once", "negative-seconds"},
		"dropped on the way": {
			[]string{strings.Replace(claim("d", "u1", forEver("hot")), "gpu-0, tolerations", "gpu-0, other", 1), rule}, "overdue by 1m0s", "(tolerations-dropped)",
		},
		"beside its node's": {[]string{claim("d", "u1", ""), rule, node("n", "{key: a, effect: NoExecute}", "True")}, "1 pod under", ""},
	} {
		r := auditOf(t, append(c.objects, trainer)...)
		if text := textOf(t, r); !strings.Contains(text, c.want) || checksOf(r) != c.checks {
			t.Errorf("%s: want %q and the checks %q, got\n%s", name, c.want, c.checks, text)
		}
	}
}

func TestAClaimTemplateIsAuditedAlone(t *testing.T) {
	r := auditOf(t, "{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: gpu}, "+
		"spec: {spec: {devices: {requests: [{name: r, firstAvailable: [{name: big, tolerations: [{operator: Exists}]}]}]}}}}")
	if text := textOf(t, r); checksOf(r) != "empty-effect" || !strings.Contains(text, "1 warning") {
		t.Error(text)
	}
}

// taintDevice runs a pod on a device with these tolerations, and has a rule taint it.
func (s stage) taintDevice(tolerations string) event {
	api, driver := s.plane.Client(), s.Namespace()+".example.com"
	if _, err := api.ResourceV1().DeviceTaintRules().List(s.ctx(), metav1.ListOptions{}); err != nil {
		s.t.Skip("this release has no DeviceTaintRule:", err)
	}
	template := s.template("")
	template.Name, template.Spec.NodeName = "train", s.node()
	template.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new("gpu")}}
	pod, err := api.CoreV1().Pods(s.Namespace()).Create(s.ctx(), &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, metav1.CreateOptions{})
	must(s.t, err)
	var wanted resourcev1.ResourceClaim
	must(s.t, yaml.Unmarshal([]byte(claim(driver, string(pod.UID), tolerations)), &wanted))
	claims := api.ResourceV1().ResourceClaims(s.Namespace())
	created, err := claims.Create(s.ctx(), &wanted, metav1.CreateOptions{})
	must(s.t, err)
	created.Status = wanted.Status
	_, err = claims.UpdateStatus(s.ctx(), created, metav1.UpdateOptions{})
	must(s.t, err)

	var rule resourcev1.DeviceTaintRule
	must(s.t, yaml.Unmarshal([]byte(taintRule(s.Namespace(), "{driver: "+driver+"}", "{key: hot, effect: NoExecute}")), &rule))
	began := time.Now().Truncate(time.Second)
	_, err = api.ResourceV1().DeviceTaintRules().Create(s.ctx(), &rule, metav1.CreateOptions{})
	must(s.t, err)
	return event{began, time.Now()}
}

func deviceCases() map[string]func(stage) {
	const limit = 20
	warned := func(c check, tolerations string) func(stage) {
		return func(s stage) {
			s.goes("train", s.taintDevice(tolerations), 0)
			if r := s.audit(Options{}); !slices.ContainsFunc(r.Warnings, func(f Finding) bool { return f.Check == c.id }) {
				s.t.Errorf("no %s in\n%s", c.id, textOf(s.t, r))
			}
		}
	}
	return map[string]func(stage){
		"device/no effect":         warned(emptyEffect, noEffect),
		"device/overflow":          warned(overflow, limited("hot", 9223372037)),
		"device/no effect, mended": func(s stage) { s.stays("train", s.taintDevice(noEffect+forEver("hot")).seen.Add(watch)) },
		"device/the countdown": func(s stage) {
			e := s.taintDevice(limited("hot", 600) + limited("hot", limit))
			s.goes("train", e, s.onlyCountdown().Kubernetes.Latest.Sub(e.began))
		},
		"device/delete the rule": func(s stage) {
			e := s.taintDevice(limited("hot", limit))
			name, _ := strings.CutPrefix(s.onlyCountdown().Commands[0], "kubectl delete devicetaintrule ")
			must(s.t, s.plane.Client().ResourceV1().DeviceTaintRules().Delete(s.ctx(), name, metav1.DeleteOptions{}))
			s.stays("train", e.seen.Add((limit+5)*time.Second))
		},
	}
}

func (s stage) onlyCountdown() Countdown {
	r := s.audit(Options{})
	if len(r.Countdowns) != 1 {
		s.t.Fatal(textOf(s.t, r))
	}
	return r.Countdowns[0]
}
