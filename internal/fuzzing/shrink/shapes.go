package shrink

import "github.com/evictcheck/evictcheck/internal/scenario"

// plainerShapes returns action less each one of the traits of its pod or node.
func plainerShapes(action scenario.Action) (plainer []scenario.Action) {
	switch a := action.(type) {
	case scenario.CreatePod:
		for _, trait := range scenario.Traits(a.Shape) {
			less := a
			less.Shape = scenario.Without(a.Shape, trait)
			plainer = append(plainer, less)
		}
		if a.DisruptionBudget {
			a.DisruptionBudget = false
			plainer = append(plainer, a)
		}
	case scenario.SetNode:
		for _, trait := range scenario.Traits(a.Shape) {
			plainer = append(plainer, scenario.SetNode{Node: a.Node, Shape: scenario.Without(a.Shape, trait)})
		}
	default:
	}
	return plainer
}
