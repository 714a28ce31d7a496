package scenario

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
)

// item is an entry of one of an action's lists. The zero item is the action itself.
type item struct {
	list  string
	index int
}

func (i item) path(field string) string {
	if i.list == "" {
		return field
	}
	return fmt.Sprintf("%s.%d.%s", i.list, i.index, field)
}

func (s *State) name(path, of, name string) {
	if !s.checking || len(name) <= maxNameLength && len(content.IsDNS1123Subdomain(name)) == 0 {
		return
	}
	fix := fmt.Sprintf("use at most %d lower-case letters, digits, \"-\" and \".\", with a letter or digit at each end", maxNameLength)
	tidy := strings.NewReplacer(" ", "-", "_", "-").Replace(strings.ToLower(strings.TrimSpace(name)))
	if len(tidy) <= maxNameLength && len(content.IsDNS1123Subdomain(tidy)) == 0 {
		fix = "did you mean " + quote(tidy) + "?"
	}
	s.fail(path, "%s is not a valid %s name; %s", quote(name), of, fix)
}

const labelSyntax = `at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end`

func (s *State) key(in item, key string) bool {
	if !s.checking || len(content.IsLabelKey(key)) == 0 {
		return true
	}
	fix := "use " + labelSyntax + ", after an optional prefix such as example.com/"
	if strings.ContainsAny(key, "=:") {
		fix = "give the value and the effect in fields of their own"
	}
	s.fail(in.path("key"), "%s is not a valid key; %s", quote(key), fix)
	return false
}

func (s *State) value(in item, value string) {
	if s.checking && value != "" && len(content.IsLabelValue(value)) > 0 {
		s.fail(in.path("value"), "%s is not a valid value; use %s", quote(value), labelSyntax)
	}
}

var effects = []string{string(corev1.TaintEffectNoExecute), string(corev1.TaintEffectNoSchedule), string(corev1.TaintEffectPreferNoSchedule)}

func (s *State) effect(in item, effect corev1.TaintEffect) bool {
	if slices.Contains(effects, string(effect)) {
		return true
	}
	s.fail(in.path("effect"), "unknown effect %s; %s", quote(string(effect)),
		didYouMean(string(effect), effects, "use NoExecute, NoSchedule or PreferNoSchedule"))
	return false
}

func (s *State) taint(in item, t Taint) {
	s.key(in, t.Key)
	s.value(in, t.Value)
	s.effect(in, t.Effect)
	if t.TimeAdded != nil && t.TimeAdded.Abs() > maxTimeAdded {
		s.fail(in.path("timeAdded"), "timeAdded is further from the start than the limit of %s", formatDuration(maxTimeAdded))
	}
}

func (s *State) taints(taints []Taint) {
	if len(taints) > maxListed {
		s.fail("taints", "there are more taints than the limit of %d", maxListed)
		return
	}
	for i, t := range taints {
		in := item{"taints", i}
		s.taint(in, t)
		if slices.ContainsFunc(taints[:i], t.SameSlot) {
			s.fail(in.path("key"), "two taints have the key %s and the same effect, which the API refuses; remove one", quote(t.Key))
		}
	}
}

// tolerations reports whether the API would take them all.
func (s *State) tolerations(tolerations []corev1.Toleration) bool {
	if len(tolerations) > maxListed {
		s.fail("tolerations", "there are more tolerations than the limit of %d", maxListed)
		return false
	}
	before := len(s.problems)
	for i, t := range tolerations {
		in := item{"tolerations", i}
		if t.Key != "" {
			s.key(in, t.Key)
		}
		s.operator(in, t)
		if (t.Effect == "" || s.effect(in, t.Effect)) && t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute {
			s.fail(in.path("effect"), "tolerationSeconds needs \"effect: NoExecute\"")
		}
	}
	return len(s.problems) == before
}

func (s *State) operator(in item, t corev1.Toleration) {
	switch t.Operator {
	case corev1.TolerationOpEqual, "":
		s.value(in, t.Value)
	case corev1.TolerationOpExists:
		if t.Value != "" {
			s.fail(in.path("value"), "operator Exists takes no value; remove the value, or use Equal")
		}
	case corev1.TolerationOpGt, corev1.TolerationOpLt:
		// These are behind a feature gate, so only a target can tell whether it takes them.
		if n, err := strconv.ParseInt(t.Value, 10, 64); err != nil || strconv.FormatInt(n, 10) != t.Value {
			s.fail(in.path("value"), "operator %s needs a 64-bit integer with no \"+\" or leading zero, not %s", t.Operator, quote(t.Value))
		}
	default:
		s.fail(in.path("operator"), "unknown operator %s; %s", quote(string(t.Operator)),
			didYouMean(string(t.Operator), []string{"Equal", "Exists", "Gt", "Lt"}, "use Equal, Exists, Gt or Lt"))
		return
	}
	if t.Key == "" && t.Operator != corev1.TolerationOpExists {
		s.fail(in.path("operator"), "a toleration without a key needs \"operator: Exists\", and then matches every key")
	}
}

// addedByAdmission reports whether t is one of the two defaults that a pod
// created with those tolerations is given. An edit need not repeat them.
func addedByAdmission(t corev1.Toleration, created []corev1.Toleration) bool {
	if t.Key != corev1.TaintNodeNotReady && t.Key != corev1.TaintNodeUnreachable ||
		t.Operator != corev1.TolerationOpExists || t.Effect != corev1.TaintEffectNoExecute {
		return false
	}
	return !slices.ContainsFunc(created, func(own corev1.Toleration) bool {
		return (own.Key == t.Key || own.Key == "") && (own.Effect == t.Effect || own.Effect == "")
	})
}

// formatToleration writes the fields of a valid toleration that an edit may not change.
func formatToleration(t corev1.Toleration) string {
	t.TolerationSeconds = nil
	var fields []string
	for key, value := range entries(encodeToleration(t)) {
		fields = append(fields, key.Value+": "+value.Value)
	}
	return "{" + strings.Join(fields, ", ") + "}"
}
