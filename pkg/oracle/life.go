package oracle

import (
	"cmp"
	"slices"
	"time"
)

// life is one pod, ready to be judged.
type life struct {
	Pod
	// host is the node that it was bound to, if any.
	host                   *Node
	views                  []view
	timing                 timing
	daemonSet, statefulSet bool
	// retired means that it has finished, and not by the subject's doing.
	retired bool
	// queue is when the subject's rate limit may have held it back.
	queue spans
	// namesake is the pod whose name this one took within the slack, if any.
	namesake *life
	// stale is the pod as a subject sees it that trusts its caches, if the link kept them behind.
	stale *life
	// deviations are the waivers that bear on it, and cache has its allowance under sets of them.
	deviations requirementSet
	cache      map[requirementSet]*allowance
}

// livesOf prepares every pod of a history, in order of creation.
func livesOf(h History, t timing) []*life {
	nodes := make(map[string][]nodeState, len(h.Nodes))
	hosts := make(map[string]*Node, len(h.Nodes))
	for i, node := range h.Nodes {
		nodes[node.Name], hosts[node.Name] = nodeStates(node, t), &h.Nodes[i]
	}
	var lives []*life
	lastOfName := map[string]*life{}
	for _, pod := range h.Pods {
		if len(pod.Versions) == 0 {
			continue
		}
		workload, _ := h.workload(pod.Workload)
		p := &life{Pod: pod, views: viewsOf(podStates(pod), nodes, t), timing: t.forPod(pod.Name), daemonSet: workload.DaemonSet, statefulSet: workload.StatefulSet}
		if len(p.views) == 0 {
			continue // only a damaged history, whose times run backwards, has none
		}
		if old := lastOfName[pod.Name]; old != nil {
			if last := old.Versions[len(old.Versions)-1]; pod.Versions[0].At.From-t.link.podsHidden.endFrom(last.At.To) <= t.slack {
				p.namesake = old
			}
		}
		if name := pod.Versions[len(pod.Versions)-1].Node; name != "" {
			p.host = cmp.Or(hosts[name], &Node{Name: name})
		}
		p.retired, p.deviations, lastOfName[pod.Name] = p.finishExcused(), p.possibleDeviations(), p
		if p.stale = p.behind(nodes); p.stale != nil {
			p.deviations |= p.stale.deviations | waiveStaleView
		}
		lives = append(lives, p)
	}
	shareQueue(lives, h.Conditions.RequestRate/float64(max(t.stretch, 1)), t)
	return lives
}

func (h History) workload(name string) (Workload, bool) {
	if i := slices.IndexFunc(h.Workloads, func(w Workload) bool { return w.Name == name }); i >= 0 {
		return h.Workloads[i], true
	}
	return Workload{}, false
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
