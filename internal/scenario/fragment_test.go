package scenario

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func withStep(action string) string {
	return "apiVersion: evictcheck/v1\nname: a\nuntil: 9s\nsteps:\n  - at: 0s\n    " + action + "\n"
}

func TestAFragmentReadsAsKubernetesReadsIt(t *testing.T) {
	const fragment = `metadata: {labels: {a: b}, ownerReferences: [{apiVersion: v1, kind: Node, controller: false}]},
      spec: {priority: -5, hostNetwork: true, volumes: [{name: a, emptyDir: {sizeLimit: 1Gi}}],
        containers: [{name: a, resources: {limits: {cpu: 0.5, x.io/gpu: 2}}, livenessProbe: {httpGet: {port: http}}, readinessProbe: {tcpSocket: {port: 80}}}]},
      status: {containerStatuses: [{name: a, state: {running: {startedAt: "2024-01-02T03:04:05Z"}}}]}`
	var want corev1.Pod
	if err := yaml.UnmarshalStrict([]byte("{"+fragment+"}"), &want); err != nil {
		t.Fatal(err)
	}
	s := mustRead(t, withStep("createPod: {name: web, "+fragment+"}"))[0]
	if diff := cmp.Diff(&want, s.Steps[0].Action.(CreatePod).Shape); diff != "" {
		t.Error(diff)
	}
	checkRoundTrip(t, s)
}

func TestAWrongFragmentIsRefusedWithItsPlace(t *testing.T) {
	for action, want := range map[string]string{
		"createPod: {name: a, spec: {volumes: [{name: a, emptyDri: {}}]}}":           `f:6:53: step 1: unknown field "emptyDri"; did you mean "emptyDir"?`,
		"createPod: {name: a, spec: {priority: high}}":                               `f:6:43: step 1: priority must be a whole number`,
		"createPod: {name: a, spec: {overhead: {cpu: lots}}}":                        `f:6:49: step 1: each of overhead "lots" is not a valid quantity`,
		"createPod: {name: a, spec: {nodeName: b}}":                                  `f:6:43: step 1: a scenario cannot set spec.nodeName; use the step's "node"`,
		"createPod: {name: a, spec: {priorityClassName: system-node-critcal}}":       `did you mean "system-node-critical"?`,
		"createPod: {name: a, spec: {terminationGracePeriodSeconds: -1}}":            `it must be from 0 to`,
		"createPod: {name: a, metadata: {uid: b}}":                                   `f:6:42: step 1: a scenario cannot set metadata.uid`,
		"createPod: {name: a, metadata: {namespace: prod}}":                          `or in kube-system, not in "prod"`,
		"createPod: {name: a, metadata: {labels: [a]}}":                              `labels takes keys and values, not a list`,
		"createPod: {name: a, metadata: {labels: {evictcheck.io/run: b}}}":           `is the harness's own`,
		"createPod: {name: a, metadata: {finalizers: [orphan]}}":                     `needs a prefix`,
		"createPod: {name: a, metadata: {ownerReferences: [{kind: Job}]}}":           `an owner needs apiVersion, kind and name`,
		"createPod: {name: a, status: {phase: pending}}":                             `did you mean "Pending"?`,
		"createPod: {name: a, status: {conditions: [{type: Ready, status: false}]}}": `did you mean "False"?`,
		"setNode: {spec: {taints: [{key: a}]}}":                                      `use a taint step`,
		"setNode: {status: {conditions: [{type: Ready, status: Unknown}]}}":          `use a setNodeReady step`,
	} {
		_, err := Read("f", strings.NewReader(withStep(action)))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s\ngot  %v\nwant %s", action, err, want)
		}
	}
}

// A new release of the API may bring a kind of field that into and encodeValue do not know.
func TestEveryFieldOfAShapeCanBeRead(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(of reflect.Type) {
		if _, own := reflect.PointerTo(of).MethodByName("UnmarshalJSON"); own || seen[of] {
			return
		}
		switch seen[of] = true; of.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(of.Elem())
		case reflect.Struct:
			count := 0
			for _, value := range members(reflect.New(of).Elem()) {
				count++
				visit(value.Type())
			}
			if count == 0 {
				t.Errorf("%s has no fields", of)
			}
		case reflect.Bool, reflect.String, reflect.Int32, reflect.Int64:
		default:
			t.Errorf("%s is a %s", of, of.Kind())
		}
	}
	visit(reflect.TypeFor[corev1.Pod]())
	visit(reflect.TypeFor[corev1.Node]())
}
