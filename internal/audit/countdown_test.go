package audit

import (
	"strings"
	"testing"
)

func TestCountdowns(t *testing.T) {
	const (
		stamped   = "{key: a, effect: NoExecute, timeAdded: 2026-01-02T11:59:00Z}"
		unstamped = "{key: a, effect: NoExecute}"
		notReady  = "{key: node.kubernetes.io/not-ready, effect: NoExecute, timeAdded: 2026-01-02T11:59:00Z}"
		old       = "{conditions: [{type: PodScheduled, status: 'True', lastTransitionTime: 2026-01-02T10:00:00Z}], startTime: 2026-01-02T11:59:59Z}"
	)
	lasting := func(key, seconds string) string {
		return "{key: " + key + ", effect: NoExecute, tolerationSeconds: " + seconds + "}"
	}
	for name, c := range map[string]struct{ taints, tolerations, status, want string }{
		"from timeAdded":        {stamped, lasting("a", "300"), old, "in 4m0s (2026-01-02T12:04:00Z), for a:NoExecute"},
		"from a later binding":  {stamped, lasting("a", "300"), "{startTime: 2026-01-02T11:59:30Z}", "in 4m30s"},
		"run out":               {stamped, lasting("a", "10"), old, "overdue by 50s"},
		"untolerated":           {stamped, "", old, "overdue by 1m0s"},
		"untolerated, no stamp": {unstamped, "", old, "now, for"},
		"no stamp":              {unstamped, lasting("a", "300"), old, "within 5m0s (by 2026-01-02T12:05:00Z)"},
		"no stamp, a young pod": {unstamped, lasting("a", "300"), "{startTime: 2026-01-02T11:59:00Z}", "in 4m0s to 5m0s"},
		"a future stamp":        {"{key: a, effect: NoExecute, timeAdded: 2026-01-02T12:01:00Z}", lasting("a", "60"), old, "in 1m0s to 2m0s"},
		"an absurd stamp":       {"{key: a, effect: NoExecute, timeAdded: 0002-01-01T00:00:00Z}", lasting("a", "60"), old, "overdue by 1h59m0s"},
		"two tolerations":       {stamped, lasting("a", "300") + "," + lasting("a", "120"), old, "in 1m0s to 4m0s"},
		"two taints":            {stamped + ", {key: b, effect: NoExecute, timeAdded: 2026-01-02T11:59:00Z}", lasting("a", "300") + "," + lasting("b", "90"), old, "in 30s (2026-01-02T12:00:30Z), for b:"},
		"admitted, no defaults": {notReady, "", old, "overdue by 1m0s"},
		"not yet admitted":      {notReady, "", "{}", "in 5m0s"},
		"infinite":              {stamped, "{operator: Exists}", old, ""},
		"another effect":        {"{key: a, effect: NoSchedule}", "", old, ""},
		"finished":              {stamped, "", "{phase: Succeeded}", ""},
	} {
		var text strings.Builder
		r := auditOf(t,
			"{kind: Pod, metadata: {name: p}, spec: {nodeName: n, tolerations: ["+c.tolerations+"]}, status: "+c.status+"}",
			"{kind: Node, metadata: {name: n}, spec: {taints: ["+c.taints+"]}}")
		if err := r.WriteText(&text, false); err != nil {
			t.Fatal(err)
		}
		want := "DUE   Pod p on n: " + c.want
		if c.want == "" {
			want = "0 warnings, 0 pods under a countdown"
		}
		if !strings.HasPrefix(text.String(), want) {
			t.Errorf("%s:\ngot  %swant %s", name, &text, want)
		}
	}
}

func TestWhatKubernetesDoesIsShownWhereItDiffers(t *testing.T) {
	taint := func(key, at string) string {
		return "{key: " + key + ", effect: NoExecute, timeAdded: 2026-01-02T" + at + "Z},"
	}
	for name, c := range map[string]struct{ taints, tolerations, want string }{
		"the same":              {taint("a", "11:59:00"), limited("a", 300), "for a:NoExecute\n      fix:"},
		"the first of two":      {taint("a", "11:59:00"), limited("a", 300) + limited("a", 120), "what Kubernetes does: in 4m0s (2026-01-02T12:04:00Z); it reads only the first"},
		"a shorter second":      {taint("a", "11:58:00") + taint("b", "11:59:00"), limited("a", 300) + limited("b", 90), "what Kubernetes does: in 3m0s (2026-01-02T12:03:00Z); the first taint sets"},
		"an order that is open": {"{key: a, effect: NoExecute}," + taint("b", "11:59:00"), limited("a", 300) + limited("b", 90), "what Kubernetes does: within 4m0s"},
		"a future stamp":        {taint("a", "12:10:00"), limited("a", 60), "what Kubernetes does: within 1m0s (by 2026-01-02T12:01:00Z); it does not read timeAdded"},
		"hidden infinite":       {taint("a", "11:59:00"), limited("a", 300) + anyNoExecute, "in 4m0s (2026-01-02T12:04:00Z), for a:NoExecute\n      that is what Kubernetes does, and the rule keeps it"},
		"overflow":              {taint("a", "12:00:00"), limited("a", 18446744074), "the rule keeps it: tolerationSeconds overflows"},
		"late":                  {taint("a", "11:00:00"), limited("a", 60), "overdue by 59m0s (2026-01-02T11:01:00Z); it is late"},
	} {
		if text := textOf(t, auditOf(t, node("n", c.taints, "True"), livePod("p", "n", "", c.tolerations))); !strings.Contains(text, c.want) {
			t.Errorf("%s:\ngot  %swant %s", name, text, c.want)
		}
	}
}

func TestCommandsKeepNamesInert(t *testing.T) {
	r := auditOf(t, node("n", "{key: a, effect: NoExecute}", "True"), livePod("'a; $(b)'", "n", "", limited("a", 60)))
	if got := r.Countdowns[0].Commands[1]; !strings.HasPrefix(got, "kubectl patch pod 'a; $(b)' -n x ") {
		t.Errorf("got %s", got)
	}
}

func TestAPodWithoutItsNodeIsNotCalledSafe(t *testing.T) {
	var text strings.Builder
	if err := auditOf(t, "{kind: Pod, spec: {nodeName: n}}").WriteText(&text, false); err != nil || !strings.Contains(text.String(), "unknown for 1 pod") {
		t.Errorf("got %s, %v", &text, err)
	}
}

func TestNamesCannotDriveTheTerminal(t *testing.T) {
	var text strings.Builder
	r := auditOf(t, strings.Replace(workload("Deployment", "{operator: Exists}"), "name: w", `name: "\e[2J"`, 1))
	if err := r.WriteText(&text, false); err != nil || !strings.Contains(text.String(), `Deployment \x1b[2J`) {
		t.Errorf("got %q, %v", &text, err)
	}
}
