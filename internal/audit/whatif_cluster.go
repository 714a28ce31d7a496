package audit

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/rehearsal"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// arrangement sorts pods and workloads into a cluster, in which a name stands for one object.
type arrangement struct {
	rehearsal.Cluster
	workloads map[manifest.Ref]*rehearsal.Workload
	sets      map[manifest.Ref]*rehearsal.Set
}

// set returns the one that is known by that key, and makes it if need be.
func (a *arrangement) set(workload, key manifest.Ref, fresh rehearsal.Set) *rehearsal.Set {
	if a.workloads[workload] == nil {
		a.workloads[workload] = &rehearsal.Workload{Ref: workload}
		a.Workloads = append(a.Workloads, a.workloads[workload])
	}
	if a.sets[key] == nil {
		a.sets[key] = &fresh
		a.workloads[workload].Sets = append(a.workloads[workload].Sets, &fresh)
	}
	return a.sets[key]
}

func (s *survey) cluster(settings []scenario.Setting) (*rehearsal.Cluster, error) {
	if len(s.nodes) > rehearsal.MostNodes || len(s.pods) > rehearsal.MostPods {
		return nil, tooLarge(len(s.nodes), len(s.pods))
	}
	a := arrangement{workloads: map[manifest.Ref]*rehearsal.Workload{}, sets: map[manifest.Ref]*rehearsal.Set{}}
	a.Nodes, a.Settings = s.nodes, append(slices.Clip(settings),
		scenario.Setting{Name: scenario.NotReadySetting, Value: strconv.FormatInt(s.defaults.NotReady, 10)},
		scenario.Setting{Name: scenario.UnreachableSetting, Value: strconv.FormatInt(s.defaults.Unreachable, 10)})
	for _, node := range s.nodes {
		if namesakes := s.nodesNamed[node.Name]; len(namesakes) > 1 {
			return nil, fmt.Errorf("%s was read twice, at %s and %s; an outage is played on one cluster", node.Ref, namesakes[0].Place, namesakes[1].Place)
		}
	}
	for i := range s.pods {
		// Only a StatefulSet waits for a pod that is on its way out.
		if p := &s.pods[i]; !p.ended || p.ownerKind.Value() == "StatefulSet" && (p.running || p.pending) {
			s.arrangePod(&a, p)
		}
	}
	s.arrangeWorkloads(&a)
	if len(a.Workloads) == 0 {
		return nil, errors.New("no pod was read, so none can be asked about; use --cluster, or pipe in " + nodesAndPods)
	}
	if pods := a.Pods(); pods > rehearsal.MostPods {
		return nil, tooLarge(len(s.nodes), pods)
	}
	return &a.Cluster, nil
}

func tooLarge(nodes, pods int) error {
	return fmt.Errorf("a cluster of %s and %s is too large to play: the limits are %d and %d", count(nodes, "node"), count(pods, "pod"), rehearsal.MostNodes, rehearsal.MostPods)
}

func (s *survey) arrangePod(a *arrangement, p *pod) {
	played := rehearsal.Pod{Object: p.unusual, Tolerations: s.tolerationsOf(p)}
	if node := s.nodeOf(p); node != nil && slices.ContainsFunc(node.Node.Taints, isNoExecute) {
		if due := s.stayOf(p).byKubernetes(node.Node.Taints); due.To != stock.Never {
			played.Left = &due.To
		}
	}
	set := a.sets[p.owner()]
	if p.ownerName == "" {
		set = a.set(p.ref(), p.ref(), rehearsal.Set{})
	} else if set == nil {
		read := nearest(s.workloadsNamed[p.owner()], p.file.Value())
		if read != nil && read.Retired {
			read = nil
		}
		set = a.set(s.workloadOf(p).ref, p.owner(), rehearsal.Set{Controller: p.owner(), Read: read})
	}
	set.Pods = append(set.Pods, played)
}

// arrangeWorkloads adds those whose pods were not read, such as manifests. A Job with no pods has finished, or not begun.
func (s *survey) arrangeWorkloads(a *arrangement) {
	for _, owned := range []bool{true, false} {
		for _, o := range s.workloads {
			if owned != (o.Owner != manifest.Ref{}) || o.Detail == nil || o.Retired || o.Kind == "Job" {
				continue
			}
			if w := a.workloads[o.Ref]; w != nil && len(w.Sets) == 1 && w.Sets[0].Read == nil { // a Deployment, without its ReplicaSet
				w.Sets[0].Read = o
			} else if w == nil && (o.Kind != "Deployment" || !owned || !s.hasSetOf(a, o)) {
				a.set(s.rootOf(o.Ref, o.Owner, o.Place).ref, o.Ref, rehearsal.Set{Controller: o.Ref, Read: o})
			}
		}
	}
}

// hasSetOf reports whether an operator's Deployment is played already, through its ReplicaSet.
func (s *survey) hasSetOf(a *arrangement, deployment *manifest.Object) bool {
	w := a.workloads[s.rootOf(deployment.Ref, deployment.Owner, deployment.Place).ref]
	return w != nil && slices.ContainsFunc(w.Sets, func(set *rehearsal.Set) bool { return set.Read != nil && set.Read.Owner == deployment.Ref })
}

// workloadOf joins the ReplicaSets of a Deployment by their names, if they were not read.
func (s *survey) workloadOf(p *pod) root {
	r := s.rootOf(p.ref(), p.owner(), p.place())
	switch {
	case r.ref == p.ref() && p.ownerName != "":
		return root{ref: p.owner(), place: manifest.Place{File: r.place.File}}
	case !r.read && r.ref == p.owner() && p.hashLength > 0:
		r.ref.Kind, r.ref.Name = "Deployment", p.ownerName[:len(p.ownerName)-int(p.hashLength)]
	}
	return r
}

// caveats name what bears on the whole answer.
func (s *survey) caveats(options Options, outage rehearsal.Outage, cluster *rehearsal.Cluster, result *rehearsal.Result) (caveats []string) {
	add := func(holds bool, format string, args ...any) {
		if holds {
			caveats = append(caveats, fmt.Sprintf(format, args...))
		}
	}
	boundless, counting, unplaced, controlPlane := 0, 0, 0, 0
	for _, node := range s.nodes {
		if len(node.Detail.Allocatable) == 0 {
			boundless++
		}
	}
	for _, name := range slices.Concat(outage.Lost, outage.ShutDown) {
		if _, is := s.nodesNamed[name][0].Node.Labels[controlPlaneKey]; is {
			controlPlane++
		}
	}
	for _, w := range cluster.Workloads {
		for _, set := range w.Sets {
			for _, p := range set.Pods {
				if node := p.Templates[0].NodeName; p.Left != nil {
					counting++
				} else if node != "" && s.nodesNamed[node] == nil {
					unplaced++
				}
			}
		}
	}
	add(!result.Settled, "The play ended after %s with more to come; --for plays it for longer.", result.Played.Round(time.Second))
	add(result.Queue > 0, "Kubernetes taints a zone's lost nodes in no fixed order, here over %s, so in another play a workload's time can differ by that much.", result.Queue.Round(time.Second))
	add(len(s.nodes) > rehearsal.StockSchedulerNodes, "With over %d nodes, the scheduler is set to pick quickly among those that fit, so pods may be spread less evenly than yours.", rehearsal.StockSchedulerNodes)
	add(controlPlane > 0, "The outage takes %s of the control plane, which is played as if it kept working.", count(controlPlane, "node"))
	add(options.Partial, "Not all of the cluster's pods and workloads were read, so the nodes may have less room than was played.")
	add(boundless > 0, "No room is stated for %s, so any pod fits there.", count(boundless, "node"))
	add(unplaced > 0, "The Node was not read for %s, which stay ready throughout.", count(unplaced, "pod"))
	add(counting > 0, "The countdowns that %s had already are played too.", count(counting, "pod"))
	add(true, "Containers start and stop at once in the play, so add the time that yours take.")
	return caveats
}
