package judge

import (
	"cmp"
	"fmt"
	"slices"
)

// A device is a second thing that holds taints and that a pod is bound to. This file
// puts its taints beside those of the pod's node; package rule says where their rule differs.

// grip is how a device's taint reaches a pod.
type grip struct {
	device string
	// rule is the DeviceTaintRule that gives the taint, or "" for the slice.
	rule  string
	claim *Allocation
}

// name is what a story calls the taint.
func (a activeTaint) name() string {
	if a.grip == nil {
		return a.Key
	}
	return a.Key + " on device " + a.grip.device
}

func (v *view) hasNodeTaint() bool {
	return slices.ContainsFunc(v.node.taints, func(a activeTaint) bool { return a.grip == nil })
}

// heldBy returns the allocations that the pod holds. Only a damaged history names one that it lacks.
func (d DeviceRecord) heldBy(pod Pod) (held []*Allocation) {
	for _, r := range pod.Claims {
		if r.Allocation >= 0 && r.Allocation < len(d.Allocations) {
			held = append(held, &d.Allocations[r.Allocation])
		}
	}
	return held
}

// sources returns the states of each source of taints on the allocations' devices.
func (d DeviceRecord) sources(claims []*Allocation, t timing) (sources [][]nodeState) {
	follow := func(through *grip, versions []NodeVersion) {
		states := nodeStates(Node{Versions: versions}, t)
		for i := range states {
			s := &states[i]
			s.taints, s.story = slices.Clone(s.taints), fmt.Sprintf("on device %s, %s", through.device, s.story)
			for j := range s.taints {
				s.taints[j].grip = through
			}
		}
		if len(states) > 1 {
			sources = append(sources, states)
		}
	}
	for _, claim := range claims {
		for _, name := range claim.Devices {
			follow(&grip{name, "", claim}, d.inSlice(name))
			for _, rule := range d.TaintRules {
				follow(&grip{name, rule.Name, claim}, rule.on(name))
			}
		}
	}
	return sources
}

// inSlice takes the slice's deletion for the removal of its taints: unlike a node's, it leaves the pod where it is.
func (d DeviceRecord) inSlice(name string) (versions []NodeVersion) {
	if i := slices.IndexFunc(d.Devices, func(n Node) bool { return n.Name == name }); i >= 0 {
		for _, v := range d.Devices[i].Versions {
			versions = append(versions, NodeVersion{At: v.At, Actor: Actor{ByStep: true}, Taints: v.Taints})
		}
	}
	return versions
}

func (r TaintRule) on(device string) []NodeVersion {
	versions := make([]NodeVersion, len(r.Versions))
	for i, v := range r.Versions {
		if versions[i] = (NodeVersion{At: v.At, Actor: Actor{ByStep: true}}); !v.Deleted && cmp.Or(v.Device, device) == device {
			versions[i].Taints = []Taint{v.Taint}
		}
	}
	return versions
}

// joined follows several holders of taints as if they were one.
func joined(sources [][]nodeState) []nodeState {
	type change struct {
		source int
		*nodeState
	}
	var changes []change
	current := make([]*nodeState, len(sources))
	for i, states := range sources {
		current[i] = &states[0]
		for j := range states[1:] {
			changes = append(changes, change{i, &states[j+1]})
		}
	}
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.at.From, b.at.From) })
	states := slices.Clone(noNode)
	for _, c := range changes {
		last := states[len(states)-1]
		next := nodeState{at: latest(last.at, c.at), story: last.story}
		if c.changes != current[c.source].changes {
			next.story = c.story
		}
		current[c.source] = c.nodeState
		since := longAgo
		for _, s := range current {
			next.taints, next.changes, next.deleted = append(next.taints, s.taints...), next.changes+s.changes, next.deleted || s.deleted
			since = max(since, *cmp.Or(s.unchangedSince, &s.at.To))
		}
		if c.unchangedSince != nil {
			next.unchangedSince = &since
		}
		states = append(states, next)
	}
	return states
}

// holders are the states of all whose taints reach a pod, under the name of its node.
type holders = map[string][]nodeState

// holdersOf adds the devices of a pod to its node.
func holdersOf(pod Pod, nodes holders, devices [][]nodeState) holders {
	name := pod.Versions[len(pod.Versions)-1].Node
	if len(devices) == 0 || name == "" {
		return nodes
	}
	if node := nodes[name]; node != nil {
		devices = append([][]nodeState{node}, devices...)
	}
	return holders{name: joined(devices)}
}

// meetsBothKinds reports whether a node's taints and a device's may meet in the history.
func (h History) meetsBothKinds(nodes holders) bool {
	return h.hasDevices() && slices.ContainsFunc(h.Nodes, func(n Node) bool {
		return slices.ContainsFunc(nodes[n.Name], func(s nodeState) bool { return len(s.taints) > 0 })
	})
}

// orApart adds what two evictors may do that know nothing of each other, one for nodes and one for devices.
func (p *life) orApart(together *allowance, l requirementSet) *allowance {
	if p.apart == nil {
		return together
	}
	a, apart := *together, Never
	for _, part := range p.apart {
		one := part.allowance(l)
		a.may, apart = slices.Concat(a.may, one.may), min(apart, one.overdue)
	}
	a.overdue = max(a.overdue, apart)
	a.may = merged(a.may).upTo(a.overdue)
	return &a
}

// deviceWork is the taints, summed over all states, that a pod's devices add to its judgement.
func (d DeviceRecord) deviceWork(pod Pod, faults int) int {
	changes, taints := 0, 0
	for _, claim := range d.heldBy(pod) {
		for _, name := range claim.Devices {
			most := 0
			for _, v := range d.inSlice(name) {
				changes, most = changes+1, max(most, len(v.Taints))
			}
			for _, rule := range d.TaintRules {
				changes += len(rule.Versions) + faults
			}
			if changes, taints = changes+faults, taints+most+len(d.TaintRules); changes > MaxWork {
				return changes * taintsAPair
			}
		}
	}
	return changes * (taintsAPair + taints)
}
