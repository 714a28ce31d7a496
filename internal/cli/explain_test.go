package cli

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestExplainFollowsTheRestOfKubernetes(t *testing.T) {
	for name, want := range map[string]string{
		"testdata/cancelled-countdown-earns-no-back-off.yaml": `web +45s +it does not tolerate broken`,
		"testdata/unreachable-added-by-hand.yaml":             `web +21s, or kept +node lifecycle takes \S+unreachable off a healthy node`,
		"testdata/waits-for-a-start-up-taint.yaml":            `web +16s +it does not tolerate drain\nagent +16s +it does`,
		"shutdown-without-tolerations":                        `web +killed at 4s +its node's shutdown ended it at 4s\n`,
		"loop-finite-toleration":                              `web +7s; replacements at 10s, 13s, 16s `,
		"loop-node-name":                                      `web +4s; replacements at 4s and so on `,
	} {
		if status, out, diagnostics := call(t, "", "explain", name); status != 0 || !regexp.MustCompile(want).MatchString(out) {
			t.Errorf("%s: status %d, and no %s in\n%s%s", name, status, want, out, diagnostics)
		}
	}
}

func TestExplainRefusesTooMuchWork(t *testing.T) {
	write := func(pods, taints int, taint func(i int) string) string {
		var text strings.Builder
		text.WriteString("apiVersion: evictcheck/v1\nname: large\nuntil: 10h\nsteps:\n")
		for i := range pods {
			fmt.Fprintf(&text, "- {at: 0s, createPod: {name: p%d}}\n", i)
		}
		for i := range taints {
			fmt.Fprintf(&text, "- {at: %ds, %s}\n", 1+5*i, taint(i))
		}
		return text.String()
	}
	flip := func(i int) string { return []string{"taint: a:NoExecute", "untaint: a"}[i%2] }
	distinct := func(i int) string { return fmt.Sprintf("taint: k%d:NoExecute", i) }
	for _, c := range []struct{ scenario, refusal string }{
		{write(2000, 4, flip), ""},
		{write(2000, 3000, flip), "<stdin>:1:1: pods times the changes that each meets"},
		{write(1, 1001, distinct), "more taints at once than the limit of 1000"},
	} {
		if status, _, diagnostics := call(t, c.scenario, "explain", "-"); (status == 2) != (c.refusal != "") || !strings.Contains(diagnostics, c.refusal) {
			t.Errorf("status %d and %q, want %q", status, diagnostics, c.refusal)
		}
	}
}
