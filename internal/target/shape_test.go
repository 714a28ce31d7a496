package target

import (
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

func TestOnlyHarmlessShapesReachALiveCluster(t *testing.T) {
	for action, want := range map[string]string{
		"createPod: {name: a, disruptionBudget: true, status: {phase: Pending}}":                                    "",
		"createPod: {name: a, metadata: {finalizers: [example.com/a]}, spec: {volumes: [{name: a, emptyDir: {}}]}}": "",
		"setNode: {metadata: {labels: {example.com/a: b}}, spec: {unschedulable: true}}":                            "",
		"createPod: {name: a, metadata: {namespace: kube-system}}":                                                  "metadata.namespace",
		"createPod: {name: a, metadata: {finalizers: [batch.kubernetes.io/job-tracking]}}":                          "job-tracking",
		"createPod: {name: a, metadata: {ownerReferences: [{apiVersion: v1, kind: Node}]}}":                         "garbage collector",
		"createPod: {name: a, metadata: {annotations: {kubernetes.io/config.mirror: a}}}":                           "mirror",
		"createPod: {name: a, spec: {volumes: [{name: a, hostPath: {path: /}}]}}":                                   "a host",
		"createPod: {name: a, spec: {containers: [{name: a, image: b}]}}":                                           "spec.containers",
		"createPod: {name: a, spec: {priority: 5}}":                                                                 "spec.priority",
		"setNode: {spec: {providerID: a}}":                                                                          "spec.providerID",
		"setNode: {metadata: {labels: {topology.kubernetes.io/zone: a}}}":                                           "zone",
		"setNode: {metadata: {annotations: {cluster.x-k8s.io/machine: a}}}":                                         "machine",
		"setNode: {status: {conditions: [{type: KernelDeadlock, status: 'True'}]}}":                                 "status.conditions",
	} {
		read, err := scenario.Read("f", strings.NewReader("{apiVersion: evictcheck/v1, name: a, until: 1s, steps: [{at: 0s, "+action+"}]}"))
		if err != nil {
			t.Fatal(err)
		}
		if got := UnsafeShape(read[0].Steps[0].Action); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", action, got, want)
		}
	}
}
