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
		if err := r.WriteText(&text); err != nil {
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

func TestAPodWithoutItsNodeIsNotCalledSafe(t *testing.T) {
	var text strings.Builder
	if err := auditOf(t, "{kind: Pod, spec: {nodeName: n}}").WriteText(&text); err != nil || !strings.Contains(text.String(), "unknown for 1 pod") {
		t.Errorf("got %s, %v", &text, err)
	}
}

func TestNamesCannotDriveTheTerminal(t *testing.T) {
	var text strings.Builder
	r := auditOf(t, strings.Replace(workload("Deployment", "{operator: Exists}"), "name: w", `name: "\e[2J"`, 1))
	if err := r.WriteText(&text); err != nil || !strings.Contains(text.String(), `Deployment \x1b[2J`) {
		t.Errorf("got %q, %v", &text, err)
	}
}
