package scenario

import (
	"reflect"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestEveryTimeInAStepIsStretched(t *testing.T) {
	taint := Taint{TimeAdded: new(time.Second)}
	samples, checked := []reflect.Value{
		reflect.ValueOf(time.Second), reflect.ValueOf(taint), reflect.ValueOf([]Taint{taint}),
		reflect.ValueOf([]corev1.Toleration{{TolerationSeconds: new(int64(1))}}),
	}, 0
	for _, action := range actions {
		kind := reflect.TypeOf(action)
		for field := range kind.Fields() {
			for _, sample := range samples {
				if field.Type != sample.Type() {
					continue
				}
				step := reflect.New(kind).Elem()
				step.FieldByIndex(field.Index).Set(sample)
				s := Scenario{Steps: []Step{{Action: step.Interface().(Action)}}}
				if checked++; reflect.DeepEqual(s.Stretched(2).Steps, s.Steps) {
					t.Errorf("stretch.go leaves %s.%s as it is", kind.Name(), field.Name)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no step holds a time")
	}
}
