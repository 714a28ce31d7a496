package scenario

import (
	"fmt"
	"strings"
	"testing"
)

// endless counts the bytes that it has given.
type endless struct{ given int }

func (e *endless) Read(p []byte) (int, error) {
	e.given += len(p)
	return len(p), nil
}

func TestAHugeFileIsRefusedUnread(t *testing.T) {
	var file endless
	_, err := Read("f", &file)
	wantErrors(t, err, "f: ...limit of 1 MiB")
	if file.given > maxFileBytes+1 {
		t.Errorf("read %d bytes", file.given)
	}
}

// bomb has nine uses of the level below on each of its levels.
func bomb(format string) string {
	text := "a0: &a0 {k: v}\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%d "+format+"\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

func manySteps(n int) string {
	var text strings.Builder
	text.WriteString("apiVersion: evictcheck/v1\nname: long\nuntil: 24h\nsteps:\n")
	for i := range n {
		if i%5 == 0 {
			fmt.Fprintf(&text, "- {at: %d, createPod: {name: p%d, tolerations: [{key: a, operator: Exists}]}}\n", i, i)
		} else {
			fmt.Fprintf(&text, "- {at: %d, taint: {key: k%d, effect: NoExecute}}\n", i, i%maxTaints)
		}
	}
	return text.String()
}

func manyTaints(n int) string {
	var text strings.Builder
	text.WriteString(manySteps(1))
	for i := range n {
		fmt.Fprintf(&text, "- {at: 1, taint: {key: k%d, effect: NoExecute}}\n", i)
	}
	return text.String()
}

func TestLimits(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"alias bomb":     {bomb("[%s]"), "once its aliases are expanded"},
		"merge bomb":     {bomb("{<<: [%s]}"), "once its aliases are expanded"},
		"long text":      {"a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a,", 1000) + "]", "once its aliases are expanded"},
		"alias cycle":    {"a: &a [*a]", "inside its own anchor"},
		"nesting":        {strings.Repeat("[", 40) + strings.Repeat("]", 40), "nested deeper"},
		"deep nesting":   {strings.Repeat("[", 100_000), "nested deeper"},
		"nested aliases": {"a: &a " + strings.Repeat("[", 30) + strings.Repeat("]", 30) + "\nb: [[[[*a]]]]", "nested deeper"},
		"steps":          {manySteps(maxSteps + 1), "5001 steps are more than the limit"},
		"taints":         {manyTaints(maxTaints + 1), "more taints at once"},
		"duration":       {edited("100s", "9000h"), "limit of 8760h"},
		"tolerations":    {edited("      tolerations:\n", "      tolerations:\n"+strings.Repeat("        - {key: a}\n", 200)), "more tolerations than the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Read("f", strings.NewReader(c.text))
			wantErrors(t, err, "f:..."+c.want)
		})
	}
	mustRead(t, manySteps(maxSteps))
	mustRead(t, manyTaints(maxTaints))
}

func TestErrorsAreCapped(t *testing.T) {
	_, err := Read("f", strings.NewReader(strings.ReplaceAll(manySteps(1000), "NoExecute", "Evict")))
	if lines := strings.Split(fmt.Sprint(err), "\n"); len(lines) != maxProblems+1 || lines[maxProblems] != "f: stopped after 100 errors" {
		t.Errorf("got %d lines, ending in %s", len(lines), lines[len(lines)-1])
	}
}

func BenchmarkRead(b *testing.B) {
	for _, steps := range []int{50, 500, 5000} {
		text := manySteps(steps)
		b.Run(fmt.Sprintf("steps=%d", steps), func(b *testing.B) {
			for b.Loop() {
				mustRead(b, text)
			}
		})
	}
}
