// Package rehearsal plays an outage on a copy of a user's cluster, with Kubernetes' own scheduler and controllers
// in virtual time, and tells what became of each workload.
//
// A [Cluster] is loaded into the sim target (load.go, controllers.go) and left to come to rest. The [Outage] is then
// played (play.go) while every pod is followed (observer.go), until nothing more will happen. What is left at the end
// says why a workload is not whole (causes.go).
package rehearsal

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// The largest cluster that is played. Kubernetes itself is built for 5,000 nodes and 150,000 pods.
const (
	MostNodes = 5_000
	MostPods  = 200_000
)

// Cluster is what was read. Its objects have their [manifest.Detail].
type Cluster struct {
	Nodes     []*manifest.Object
	Workloads []*Workload
	// Settings change the stock ones.
	Settings []scenario.Setting
}

// Workload is what a user would call one service.
type Workload struct {
	Ref  manifest.Ref
	Sets []*Set
}

// Set is the pods of one controller, such as one of a Deployment's ReplicaSets.
type Set struct {
	// Controller is zero for a pod that has none. Read is that object, or nil if it was not read.
	Controller manifest.Ref
	Read       *manifest.Object
	Pods       []Pod
}

// Pod is one that has not finished.
type Pod struct {
	*manifest.Object
	// Tolerations include those that admission adds.
	Tolerations []corev1.Toleration
	// Left is what remains of a countdown that has begun, or nil.
	Left *time.Duration
}

func (p Pod) node() string { return p.Templates[0].NodeName }

// keeper is who replaces a set's pods.
type keeper int

const (
	nobody keeper = iota
	operator
	kubeletItself
	replicaSet
	statefulSet
	daemonSet
	job
)

var keepers = map[string]keeper{
	"Deployment": replicaSet, "ReplicaSet": replicaSet, "ReplicationController": replicaSet, "StatefulSet": statefulSet, "DaemonSet": daemonSet, "Job": job,
}

func (s *Set) keeper() keeper {
	switch kind, builtIn := keepers[s.Controller.Kind]; {
	case len(s.Pods) > 0 && s.Pods[0].Pod.Static:
		return kubeletItself
	case s.Controller == manifest.Ref{}:
		return nobody
	case !builtIn || s.Read != nil && s.Read.Detail == nil:
		return operator
	default:
		return kind
	}
}

func (s *Set) scale() manifest.Scale {
	if s.Read == nil || s.Read.Detail == nil {
		return manifest.Scale{}
	}
	return *s.Read.Detail.Scale
}

// wanted is how many pods the controller is to keep. A DaemonSet's depends on the nodes.
func (s *Set) wanted() int {
	live := 0
	for _, p := range s.Pods {
		if p.Pod.Deleted.IsZero() {
			live++
		}
	}
	switch kind, replicas := s.keeper(), s.scale().Replicas; {
	case kind == statefulSet && s.Read == nil:
		first, last := s.ordinals()
		return last - first + 1
	case kind != replicaSet && kind != statefulSet, s.Read == nil:
		return live
	case replicas == nil:
		return max(live, 1)
	default:
		return max(int(*replicas), 0)
	}
}

// Pods counts those that there are or will be.
func (c *Cluster) Pods() (count int) {
	for _, w := range c.Workloads {
		for _, s := range w.Sets {
			if count += max(len(s.Pods), s.wanted()); len(s.Pods) == 0 && s.keeper() == daemonSet {
				count += len(c.Nodes)
			}
		}
	}
	return count
}

// Outage is what happens at time 0.
type Outage struct {
	// Taints are put on the nodes that are Tainted.
	Taints  []corev1.Taint
	Tainted []string
	// Lost nodes fall silent. Those that ShutDown end their pods, and fall silent after ShutdownGrace.
	Lost, ShutDown []string
	ShutdownGrace  time.Duration
	// ReturnAfter, unless it is 0, is when all of that is undone.
	ReturnAfter time.Duration
	// Longest is how long to play at most, after the last of these events. 0 means [UsualLongest].
	Longest time.Duration
}

func (o Outage) nodes() []string { return slices.Concat(o.Tainted, o.Lost, o.ShutDown) }

// UsualLongest is how long an outage is played at most, unless it says otherwise.
const UsualLongest = 24 * time.Hour
