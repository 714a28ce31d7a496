package cluster

import (
	"context"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// Plan is what a run would do to a cluster.
type Plan struct {
	Cluster           string `json:"cluster"`
	KubernetesVersion string `json:"kubernetesVersion"`
	// Scenarios each get a namespace, unless they are skipped.
	Scenarios []PlannedScenario `json:"scenarios"`
	MaxNodes  int               `json:"maxNodes"`
	// NodeLabels and NodeTaint are on every simulated Node. The labels show a made-up run id.
	NodeLabels map[string]string `json:"nodeLabels"`
	NodeTaint  string            `json:"nodeTaint"`
	// AdmissionPolicy means a ValidatingAdmissionPolicy and its binding, for the run's own namespaces.
	AdmissionPolicy bool `json:"admissionPolicy"`
	// Fence means another such pair, which keeps others' pods from being bound to the run's Nodes.
	Fence bool `json:"fence"`
	// Restarts means that the stop and start commands would run.
	Restarts bool `json:"restarts"`
	// Followers are the cluster's DaemonSets that would make a pod for each simulated Node.
	Followers []string `json:"followers"`
	// Hazards stop a run, unless all are accepted.
	Hazards []Hazard `json:"hazards"`
}

// PlannedScenario is what one scenario would create, or why it would be skipped.
type PlannedScenario struct {
	Name        string `json:"name"`
	Nodes       int    `json:"nodes"`
	Pods        int    `json:"pods"`
	Deployments int    `json:"deployments"`
	DaemonSets  int    `json:"daemonSets"`
	Skipped     string `json:"skipped,omitempty"`
}

// DryRun does the checks that write nothing, and says what a run of options.Scenarios would create.
func DryRun(ctx context.Context, options Options) (*Plan, error) {
	t, err := inspect(ctx, options)
	if err != nil {
		return nil, err
	}
	if err := t.survey(ctx); err != nil {
		return nil, err
	}
	node := t.sampleNode()
	plan := &Plan{
		Cluster: t.name, KubernetesVersion: t.version, MaxNodes: t.info.MaxNodes, Fence: t.fenced(), Hazards: append([]Hazard{}, t.hazards...),
		NodeLabels: node.Labels, NodeTaint: node.Spec.Taints[0].ToString(), Followers: append([]string{}, t.followers...),
		AdmissionPolicy: t.limits.apiFault == "" && options.needs(scenario.Is[scenario.APIFault]),
		Restarts:        options.StopCommand != "" && options.needs(scenario.Is[scenario.RestartController]),
	}
	for _, s := range options.Scenarios {
		plan.Scenarios = append(plan.Scenarios, t.plan(s))
	}
	return plan, nil
}

func (t *Target) plan(s scenario.Scenario) PlannedScenario {
	planned := PlannedScenario{Name: s.Name, Nodes: len(s.Nodes())}
	for _, step := range s.Steps {
		if reason := t.Unsupported(step.Action); reason != "" {
			return PlannedScenario{Name: s.Name, Skipped: reason}
		}
		switch step.Action.(type) {
		case scenario.CreatePod:
			planned.Pods++
		case scenario.CreateDeployment:
			planned.Deployments++
		case scenario.CreateDaemonSet:
			planned.DaemonSets++
		default:
		}
	}
	return planned
}
