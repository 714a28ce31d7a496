package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/stock"
)

func isFailureKey(key string) bool { return slices.Contains(stock.FailureKeys, key) }

func isFailureTaint(taint corev1.Taint) bool { return isNoExecute(taint) && isFailureKey(taint.Key) }

// covers reports whether wide matches every NoExecute taint that narrow does.
func covers(wide, narrow corev1.Toleration) bool {
	const equal = corev1.TolerationOpEqual
	if cmp.Or(narrow.Operator, equal) == equal {
		return stock.Tolerates(wide, corev1.Taint{Key: narrow.Key, Value: narrow.Value, Effect: corev1.TaintEffectNoExecute})
	}
	// Kubernetes' failure taints have no value, so for them Equal is as good as Exists.
	return stock.TurnsOffDefault(wide, narrow.Key) && (wide.Operator == corev1.TolerationOpExists ||
		wide.Operator == narrow.Operator && wide.Value == narrow.Value || isFailureKey(wide.Key) && wide.Value == "")
}

// sharedTaint is a taint that both tolerations match, if any is, and otherwise
// as unlikely as it can be to match a third.
func sharedTaint(a, b corev1.Toleration) corev1.Taint {
	const arbitrary = "(any)"
	shared := stock.NoExecute(cmp.Or(a.Key, b.Key, arbitrary))
	if isFailureKey(shared.Key) {
		return shared
	}
	values := []string{arbitrary, a.Value, b.Value}
	for _, t := range []corev1.Toleration{a, b} {
		if bound, err := strconv.ParseInt(t.Value, 10, 64); err == nil { // for Gt and Lt
			values = append(values, strconv.FormatInt(bound+1, 10), strconv.FormatInt(bound-1, 10))
		}
	}
	for _, shared.Value = range values {
		if stock.Tolerates(a, shared) && stock.Tolerates(b, shared) {
			break
		}
	}
	return shared
}

func format(t corev1.Toleration) string {
	if t.Value != "" { // in quotes, so that "true" can be pasted
		t.Value = strconv.Quote(t.Value)
	}
	var fields []string
	for _, field := range [][2]string{{"key", t.Key}, {"operator", string(t.Operator)}, {"value", t.Value}, {"effect", string(t.Effect)}} {
		if field[1] != "" {
			fields = append(fields, field[0]+": "+field[1])
		}
	}
	if t.TolerationSeconds != nil {
		fields = append(fields, fmt.Sprint("tolerationSeconds: ", *t.TolerationSeconds))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// outcome completes "Kubernetes ..." for pods that have this grace.
func outcome(grace stock.Grace) string { return evictsAfter(grace.Wait()) }

func evictsAfter(wait time.Duration) string {
	switch {
	case wait == stock.Never:
		return "never evicts"
	case wait <= 0:
		return "evicts at once"
	default:
		return "evicts after " + wait.Round(time.Millisecond).String()
	}
}
