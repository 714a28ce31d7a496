package scenario

import (
	"strings"
	"testing"
	"time"
)

// readSteps reads a scenario with those actions, a second apart.
func readSteps(actions ...string) error {
	text := "apiVersion: evictcheck/v1\nname: s\nuntil: 1m\nsteps:\n"
	for i, action := range actions {
		text += "- {at: " + (time.Duration(i) * time.Second).String() + ", " + action + "}\n"
	}
	_, err := Read("f", strings.NewReader(text))
	return err
}

const notReady = "key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute"

func podWith(tolerations string) string {
	return "createPod: {name: p, tolerations: [" + tolerations + "]}"
}

func editTo(tolerations string) string {
	return "setTolerations: {pod: p, tolerations: [" + tolerations + "]}"
}

func TestStepsThatAreRefused(t *testing.T) {
	const pod, unbound = "createPod: {name: p}", "createPod: {name: p, unbound: true}"
	for want, actions := range map[string][]string{
		"not a valid pod name":                    {"createPod: {name: -p}"},
		"not a valid node name":                   {"createPod: {name: p, node: " + strings.Repeat("n", 64) + "}"},
		"not a valid key":                         {"taint: {key: a/b/c, effect: NoExecute}"},
		"not a valid value":                       {"taint: {key: a, value: b c, effect: NoExecute}"},
		"two taints have the key":                 {"setTaints: {taints: [a=1:NoExecute, a=2:NoExecute]}"},
		"timeAdded is further":                    {"taint: {key: a, effect: NoExecute, timeAdded: -900000h}"},
		`did you mean "drain"?`:                   {"taint: drain:NoExecute", "untaint: drian"},
		"without a key needs":                     {podWith("{effect: NoExecute}")},
		"Exists takes no value":                   {podWith("{key: a, operator: Exists, value: b}")},
		`did you mean "Equal"?`:                   {podWith("{key: a, operator: Equals}")},
		"needs a 64-bit integer":                  {podWith("{key: a, operator: Gt, value: 01}")},
		"tolerationSeconds needs":                 {podWith("{key: a, tolerationSeconds: 1}")},
		"keep {key: a} in":                        {podWith("{key: a}"), editTo("{key: a, operator: Equal}")},
		"keep {key: b} in":                        {pod, editTo("{key: b}"), editTo("")},
		"keep {" + notReady + "} in":              {podWith("{" + notReady + "}"), editTo("")},
		`unknown pod "q"`:                         {pod, "deletePod: {pod: q}"},
		"leave out the number":                    {pod, pod, "deletePod: {pod: p#2}"},
		"was deleted by step 2; creat":            {pod, "deletePod: {pod: p}", editTo("")},
		"is a workload":                           {"createDaemonSet: {name: p}", "deletePod: {pod: p}"},
		"name of a workload":                      {"createDaemonSet: {name: p}", pod},
		"name of a pod or workload":               {pod, "createDeployment: {name: p}"},
		"already bound":                           {unbound, "bindPod: {pod: p}", "bindPod: {pod: p}"},
		"an unbound pod has no node":              {"createPod: {name: p, unbound: true, node: a}"},
		"is unbound":                              {unbound, "finishPod: {pod: p, phase: Failed}"},
		"already finished":                        {pod, "finishPod: {pod: p, phase: Failed}", "finishPod: {pod: p, phase: Failed}"},
		"cannot finish in phase":                  {pod, "finishPod: {pod: p, phase: Running}"},
		"make it again first with createNode":     {"deleteNode: {}", "deleteNode: {}"},
		"createNode must follow a deleteNode":     {pod, "createNode: {}"},
		"a node does not move":                    {"setZone: {name: a}", "setZone: {name: b}"},
		"parallelism is 0; it must be at least 1": {"createJob: {name: j, parallelism: 0}"},
		"example.com/gpu: 1}}":                    {"allocateClaim: {name: c}", "createPod: {name: p, status: {extendedResourceClaimStatus: {resourceClaimName: c}}}"},
		"is not shut down":                        {"shutdownNode: {}", "bootNode: {}", "bootNode: {}"},
		"shutting down since step 1":              {"shutdownNode: {}", "setNodeReady: {ready: true}"},
		"cannot be called off":                    {"shutdownNode: {}", "setNodeReady: {ready: silent}", "bootNode: {cancelled: true}"},
		"must be the first step":                  {"setNode: {}", "onlyNodes: {}"},
		"add it there":                            {"onlyNodes: {}", "setNode: {node: b}"},
		"fall silent, or boot":                    {"shutdownNode: {}", "shutdownNode: {}"},
		"true, false or silent":                   {"setNodeReady: {ready: maybe}"},
		"previous restart lasts":                  {"restartController: {down: 2s}", "restartController: {}"},
		"previous API fault lasts":                {"apiFault: {refuseDeletes: 2s}", "apiFault: {refuseDeletes: 1s}"},
		"must be more than 0s":                    {"apiFault: {refuseDeletes: 0s}"},
		"cannot be negative":                      {"restartController: {down: -1s}"},
		"at least 1":                              {"createDeployment: {name: d, replicas: 0}"},
		"more pods than the limit":                {"createDeployment: {name: d, replicas: 2001}"},
		"exactly one node":                        {"createDeployment: {name: d, nodes: [a, b], setNodeName: true}"},
		"listed twice":                            {"createDaemonSet: {name: d, nodes: [a, a]}"},
		"at least one node":                       {"createDaemonSet: {name: d, nodes: []}"},
		"not both":                                {"createDaemonSet: {name: d, node: a, nodes: [b]}"},
	} {
		t.Run(want, func(t *testing.T) { wantErrors(t, readSteps(actions...), "f:..."+want) })
	}
}

func TestStepsThatAreAccepted(t *testing.T) {
	for name, actions := range map[string][]string{
		"a default is named, then left out": {podWith(""), editTo("{" + notReady + ", tolerationSeconds: 5}"), editTo("{operator: Exists}")},
		"tolerations change order":          {podWith("{key: a}, {key: b}"), editTo("{key: b}, {key: c}, {key: a}")},
		"a new pod starts afresh":           {podWith("{key: a}"), podWith(""), editTo("")},
		"comparisons":                       {podWith("{key: a, operator: Gt, value: -1}, {key: a, operator: Lt, value: 5}")},
		"one key, two effects":              {"setTaints: {taints: [a:NoExecute, a:NoSchedule]}", "setTaints: {taints: []}"},
		"Kubernetes' own taint is removed":  {"untaint: node.kubernetes.io/not-ready-"},
		"outages back to back":              {"restartController: {down: 1s}", "restartController: {down: 9s}", "apiFault: {refuseDeletes: 1s}"},
	} {
		if err := readSteps(actions...); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestValidateAScenarioBuiltInCode(t *testing.T) {
	s := Scenario{
		Name:  "built",
		Links: []string{"javascript:alert(1)"},
		Steps: []Step{
			{At: time.Second, Action: CreatePod{Name: "p"}},
			{Action: SetNodeReady{Node: "a"}},
			{Action: &DeletePod{Pod: "p"}},
		},
		Expect: []Expectation{{Pod: "p#2"}, {Pod: "p"}, {Pod: "p"}},
	}
	wantErrors(t, s.Validate(), "the link ...not a web address", "until must be more than 0s", "step 2: at 0s is earlier", "step 2: unknown health",
		"step 3: ...by value", `expect names "p#2"`, `expect names "p" twice`)
}

func BenchmarkValidate(b *testing.B) {
	for b.Loop() {
		if err := cleanScenario.Validate(); err != nil {
			b.Fatal(err)
		}
	}
}
