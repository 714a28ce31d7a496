package generate

import (
	"time"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// placeZones spreads the nodes over one zone or two, which may be the whole cluster.
func (a *author) placeZones() {
	nodes := a.style.nodes
	// In real time a whole cluster would take a wave to itself, and settings a control plane.
	if !a.RealTime && a.chance(40) {
		a.add(scenario.OnlyNodes{Nodes: nodes})
	}
	if !a.RealTime && a.chance(25) {
		a.settings = []scenario.Setting{{Name: "large-cluster-size-threshold", Value: "2"}}
	}
	split := len(nodes) - a.below(3)
	if a.add(scenario.SetZone{Name: "east", Nodes: nodes[:split]}); split < len(nodes) {
		a.add(scenario.SetZone{Name: "west", Nodes: nodes[split:]})
	}
}

// sweepZones gives several nodes one health at once, as a lost rack or its repair does. It returns the last such step.
func (a *author) sweepZones() scenario.Action {
	if !a.style.zones {
		return nil
	}
	health, nodes := oneOf(a.dice, scenario.Silent, scenario.NotReady), a.liveNodes()
	if a.world.Node(nodes[0]).Health.TaintKey() != "" && a.chance(60) {
		health = scenario.Ready
	}
	var last scenario.Action
	for _, name := range nodes[:len(nodes)-a.below(min(len(nodes), 3))] {
		if n := a.world.Node(name); !n.ShuttingDown() && n.Health.TaintKey() != health.TaintKey() {
			if last != nil && a.add(last) && !a.RealTime {
				a.now += oneOf(a.dice, 0, time.Second)
			}
			last = scenario.SetNodeReady{Node: name, Health: health}
		}
	}
	return last
}
