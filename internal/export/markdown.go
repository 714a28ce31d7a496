package export

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/text/plain"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// passage is what the API documents of one field. The words are read from k8s.io/api itself.
type passage struct{ field, words string }

func passagesFor(r oracle.Requirement, devices bool) []passage {
	seconds := passage{"Toleration.tolerationSeconds", corev1.Toleration{}.SwaggerDoc()["tolerationSeconds"]}
	taint := passage{"Taint", corev1.Taint{}.SwaggerDoc()[""]}
	added := passage{"Taint.timeAdded", corev1.Taint{}.SwaggerDoc()["timeAdded"]}
	if devices {
		seconds = passage{"DeviceToleration.tolerationSeconds", resourcev1.DeviceToleration{}.SwaggerDoc()["tolerationSeconds"]}
		taint = passage{"Device.taints", resourcev1.DeviceTaint{}.SwaggerDoc()[""]}
		added = passage{"DeviceTaint.timeAdded", resourcev1.DeviceTaint{}.SwaggerDoc()["timeAdded"]}
	}
	switch r {
	case oracle.EmptyEffect:
		return []passage{{"DeviceToleration.effect", resourcev1.DeviceToleration{}.SwaggerDoc()["effect"]}}
	case oracle.RuleStatus:
		return []passage{{"DeviceTaintRuleStatus.conditions", resourcev1.DeviceTaintRuleStatus{}.SwaggerDoc()["conditions"]}}
	case oracle.TimeAdded:
		return []passage{added, seconds}
	case oracle.Untolerated, oracle.NoCollateral, oracle.Retry:
		return []passage{taint}
	default:
		return []passage{seconds}
	}
}

// Markdown returns a report on a scenario that was played at a place, such as "Kubernetes v1.37.2 on envtest", with its script.
func Markdown(played report.Result, place, script string) string {
	var out strings.Builder
	block := func(language string, lines ...string) {
		// Users' text stays text inside a fence that is longer than any that it holds.
		text, fence := plain.Lines(strings.TrimSpace(strings.Join(lines, "\n"))), "```"
		for strings.Contains(text, fence) {
			fence += "`"
		}
		fmt.Fprintf(&out, "%s%s\n%s\n%s\n\n", fence, language, text, fence)
	}
	fmt.Fprintf(&out, "# Taint eviction: %s\n\n## What happened\n\n", played.Name)
	story := played.Story()
	if len(story) == 0 {
		story = []string{"Every pod went or stayed as expected."}
	}
	block("text", slices.Concat([]string{played.Description, ""}, story)...)

	out.WriteString("## What was expected\n\n")
	var fates []string
	for _, pod := range played.Pods {
		fates = append(fates, "pod "+pod.Name+": "+pod.Fate())
	}
	block("text", fates...)
	var quoted []passage
	for _, r := range played.Broke() {
		fmt.Fprintf(&out, "The expectation is that %s.\n\n", r.Promise())
		for _, p := range passagesFor(r, len(played.History.Devices) > 0) {
			if !slices.Contains(quoted, p) {
				quoted = append(quoted, p)
				fmt.Fprintf(&out, "The API says of `%s`:\n\n> %s\n\n", p.field, strings.ReplaceAll(p.words, "\n", "\n> "))
			}
		}
	}

	out.WriteString("## Release\n\n")
	block("text", place)
	out.WriteString("## How to reproduce it\n\nSave this script and run it with `sh`. It prints each step, and then `WRONG` or `right` for each pod.\n\n")
	block("sh", script)
	return strings.TrimSuffix(out.String(), "\n")
}
