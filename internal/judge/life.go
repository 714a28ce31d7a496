package judge

import (
	"slices"
	"time"
)

// life is one pod, ready to be judged.
type life struct {
	Pod
	// host is the node that it was bound to, if any.
	host *Node
	// forerunner is the last pod that had its name, however long before.
	forerunner             *life
	views                  []view
	timing                 timing
	daemonSet, statefulSet bool
	// retired means that it has finished, and not by the subject's doing.
	retired bool
	// disowned means that an outsider removed it, and unwarranted that it is blamed for going early.
	disowned, unwarranted bool
	// queue is when the subject's rate limit may have held it back.
	queue spans
	// apart is the pod as an evictor for nodes alone sees it, and as one for devices alone does, where
	// the two kinds meet. In each of those, part is its place there, from 1.
	apart []*life
	part  int
	// twins are all the other ways of seeing it: those apart, and any that a deviation adds.
	twins []*life
	// known is every deviation, which those that call on a life could not name without a cycle.
	known []*deviation
	// deviations are the waivers that bear on it, and cache has its allowance under sets of them.
	deviations requirementSet
	cache      allowances

	// Each of these is declared, and set, in a deviation's file.
	podIdentityState
	deviceResyncState
	recoveredNodeState
	staleViewState
}

// livesOf prepares every pod of a history, in order of creation.
func livesOf(h *History, t timing) []*life {
	nodes := make(map[string][]nodeState, len(h.Nodes))
	hosts := make(map[string]*Node, len(h.Nodes))
	for i, node := range h.Nodes {
		nodes[node.Name], hosts[node.Name] = nodeStates(node, t), &h.Nodes[i]
	}
	lives := make([]*life, 0, len(h.Pods))
	bothKinds := h.meetsBothKinds(nodes)
	lastOfName := map[string]*life{}
	for _, pod := range h.Pods {
		if len(pod.Versions) == 0 {
			continue
		}
		workload, _ := h.workload(pod.Workload)
		p := &life{Pod: pod, forerunner: lastOfName[pod.Name], timing: t.forPod(pod.Name), daemonSet: workload.DaemonSet, statefulSet: workload.StatefulSet, known: deviations}
		if name := pod.Versions[len(pod.Versions)-1].Node; name != "" {
			if p.host = hosts[name]; p.host == nil {
				p.host = &Node{Name: name}
			}
		}
		devices := h.sources(h.heldBy(pod), t)
		blank := *p
		if !p.face(h, holdersOf(pod, nodes, devices)) {
			continue // only a damaged history, whose times run backwards, has no views
		}
		if bothKinds {
			ofNode, ofDevices := blank, blank
			ofNode.Claims, ofNode.part, ofDevices.part = nil, 1, 2
			p.divide(&ofNode, h, nodes)
			p.divide(&ofDevices, h, holdersOf(pod, nil, devices))
		}
		lives, lastOfName[pod.Name] = append(lives, p), p
	}
	for _, d := range deviations {
		if d.surveys != nil {
			d.surveys(lives)
		}
	}
	shareQueue(lives, h.Conditions.RequestRate/float64(max(t.stretch, 1)), t)
	if len(h.Queued) > 0 {
		for _, p := range lives {
			p.join(merged(slices.Concat(p.queue, h.Queued)))
		}
	}
	return lives
}

// face works out the pod's views of what holds its taints, and reports whether it has any.
func (p *life) face(h *History, tainted holders) bool {
	if p.views = viewsOf(podStates(p.Pod, p.timing), tainted, p.timing, lag{}); len(p.views) == 0 {
		return false
	}
	p.retired = p.finishExcused()
	for _, d := range p.known {
		if d.prepares != nil {
			d.prepares(p, h, tainted)
		}
	}
	p.deviations = p.bearing()
	return true
}

// divide adds one of the pod's lives apart.
func (p *life) divide(part *life, h *History, tainted holders) {
	if part.face(h, tainted) {
		part.retired = p.retired
		p.apart, p.twins, p.deviations = append(p.apart, part), append(p.twins, part), p.deviations|part.deviations
	}
}

// alike returns another pod as the evictor sees it that sees this one.
func (p *life) alike(other *life) *life {
	if p.part == 0 || p.part > len(other.apart) {
		return other
	}
	return other.apart[p.part-1]
}

// stayedUntil is the last instant at which the pod was surely there.
func (p *life) stayedUntil() time.Duration {
	if removal, removed := p.removal(); removed {
		return removal.At.From
	}
	return p.timing.end
}

// watchedUntil is how long the scenario would have let the pod stay.
func (p *life) watchedUntil(end time.Duration) time.Duration {
	if _, evicted := p.eviction(); evicted {
		return max(end, p.timing.until) // a run may end early once its pods have gone
	}
	if removal, removed := p.removal(); removed {
		return removal.At.From
	}
	return end
}

// everSeen reports whether some view of the pod passes the test.
func (p *life) everSeen(test func(*view) bool) bool {
	for i := range p.views {
		if test(&p.views[i]) {
			return true
		}
	}
	return false
}

func (p *life) taintedViews() (count int) {
	for i := range p.views {
		count += min(len(p.views[i].graces), 1)
	}
	return count
}
