package audit

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/text/spelling"
)

// toleration is one as a manifest has it.
type toleration struct {
	Key      string                    `json:"key" yaml:"key"`
	Operator corev1.TolerationOperator `json:"operator" yaml:"operator"`
	Value    string                    `json:"value" yaml:"value"`
	Effect   corev1.TaintEffect        `json:"effect" yaml:"effect"`
	Seconds  *int64                    `json:"tolerationSeconds" yaml:"tolerationSeconds"`
	// Patch makes it a directive of a strategic merge patch, and no toleration.
	Patch string `json:"$patch" yaml:"$patch"`
	// Unknown holds its other fields, in YAML.
	Unknown map[string]yaml.Node `json:"-" yaml:",inline"`
}

var tolerationFields = []string{"key", "operator", "value", "effect", "tolerationSeconds"}

func (s podSpec) apiTolerations() ([]corev1.Toleration, error) {
	tolerations := make([]corev1.Toleration, 0, len(s.Tolerations))
	for _, t := range s.Tolerations {
		if t.Patch != "" {
			continue
		}
		if err := t.check(); err != nil {
			return nil, err
		}
		tolerations = append(tolerations, corev1.Toleration{Key: t.Key, Operator: t.Operator, Value: t.Value, Effect: t.Effect, TolerationSeconds: t.Seconds})
	}
	return tolerations, nil
}

// check refuses a slip that would change what the toleration matches, and so hide a warning or raise a false one.
func (t toleration) check() error {
	// A field that resembles none may be a later release's.
	for _, field := range slices.Sorted(maps.Keys(t.Unknown)) {
		if meant := spelling.Closest(field, tolerationFields); meant != "" {
			return fmt.Errorf("a toleration has the unknown field %q; did you mean %q?", field, meant)
		}
	}
	if !slices.Contains([]corev1.TolerationOperator{"", "Equal", "Exists", "Gt", "Lt"}, t.Operator) {
		return fmt.Errorf("unknown operator %q; use Equal or Exists", t.Operator)
	}
	if t.Key == "" && t.Operator != corev1.TolerationOpExists {
		return errors.New("a toleration has no key; give it one, or operator: Exists")
	}
	return checkEffect(t.Effect)
}

func checkEffect(effect corev1.TaintEffect) error {
	if !slices.Contains([]corev1.TaintEffect{"", "NoExecute", "NoSchedule", "PreferNoSchedule"}, effect) {
		return fmt.Errorf("unknown effect %q; use NoExecute, NoSchedule or PreferNoSchedule", effect)
	}
	return nil
}
