package judge

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// rehearsal plays a scenario on paper. The state says what each step does; the
// rehearsal is the rest of a cluster that is instant and evicts nothing, and keeps the record.
type rehearsal struct {
	History
	state scenario.State
	// nodes and pods index Nodes and Pods.
	nodes map[string]int
	pods  map[*scenario.PodState]int
	// waiting are the workloads' pods that fit no node yet.
	waiting []*scenario.PodState
	// given means that the steps hold the failure taints, so that it need not play node lifecycle.
	given    bool
	settings scenario.Settings
}

func idealHistory(s scenario.Scenario) History { return rehearse(s, false) }

func rehearse(s scenario.Scenario, taintsGiven bool) History {
	r := rehearsal{nodes: map[string]int{}, pods: map[*scenario.PodState]int{}, given: taintsGiven, settings: scenario.Stock().With(s.Settings)}
	r.Until, r.End, r.Conditions.Stretch = s.Until, s.Until, s.Stretch
	for i, name := range s.Nodes() {
		r.Nodes, r.nodes[name] = append(r.Nodes, Node{Name: name}), i
	}
	for _, name := range s.Devices() {
		r.Devices = append(r.Devices, Node{Name: name})
	}
	pods := 0 // A Pod is large, so the list is not left to grow.
	for _, step := range s.Steps {
		if scenario.Is[scenario.CreatePod](step) {
			pods++
		}
	}
	r.Pods = slices.Grow(r.Pods, pods)
	for _, step := range s.Steps {
		if restart, ok := step.Action.(scenario.RestartController); ok && restart.NodeLifecycle {
			r.Conditions.RecoveryWait = RecoveryWaitFor(r.stretch().of(usualGracePeriod))
		}
		change := r.state.Apply(step)
		for _, node := range change.Remade {
			r.recordRemade(node.Name)
		}
		if change.Node != nil {
			r.recordNode(change.Node, change.Reported)
			r.recordOtherNodes(change)
			r.scheduleWaiting(change.Node.Name)
		}
		r.recordDevices(change, scenario.Is[scenario.DeleteSlice](step))
		for _, pod := range change.Pods {
			r.recordPod(pod)
		}
	}
	// Nothing outlasts the scenario.
	for _, outage := range r.state.Outages {
		end := min(outage.To, s.Until)
		r.Outages = append(r.Outages, Outage{Killed: outage.From, Started: end, Ready: end})
	}
	for _, refusal := range r.state.Refusals {
		r.Refusals = append(r.Refusals, Interval{refusal.From, min(refusal.To, s.Until)})
	}
	r.recordLinkFaults()
	return r.History
}

func (r *rehearsal) recordPod(pod *scenario.PodState) {
	if _, known := r.pods[pod]; !known && !r.admit(pod) {
		return
	}
	record := &r.Pods[r.pods[pod]]
	record.Versions = append(record.Versions, PodVersion{
		At: instant(r.state.Now), Actor: Actor{ByStep: true}, Node: pod.Node, Tolerations: pod.Tolerations, Phase: pod.Phase, Gone: pod.Deleted(),
	})
}

// admit does to a new pod what admission and the scheduler would. A DaemonSet makes no pod that fits nowhere.
func (r *rehearsal) admit(pod *scenario.PodState) bool {
	asked, w := pod.Tolerations, pod.Workload
	if pod.Tolerations = Admitted(asked, w != nil && w.DaemonSet, r.settings); w != nil {
		r.Workloads = append(r.Workloads, Workload{
			Name: pod.Name, DaemonSet: w.DaemonSet, Job: w.Job, Replicas: w.Replicas, Nodes: w.Nodes, SetNodeName: w.SetNodeName, Tolerations: asked, Created: instant(r.state.Now),
		})
		if !r.schedule(pod, w.Nodes) {
			r.waiting = append(r.waiting, pod)
			if w.DaemonSet {
				return false
			}
		}
	}
	r.add(pod)
	return true
}

func (r *rehearsal) add(pod *scenario.PodState) {
	record := Pod{Name: pod.Name, Label: scenario.PodLabel(pod.Name, pod.Generation)}
	record.Budget = pod.Budget
	for _, claim := range pod.Claims {
		record.Claims = append(record.Claims, Reservation{slices.Index(r.state.Claims, claim), instant(r.state.Now)})
	}
	if pod.Workload != nil {
		record.Workload = pod.Name
	}
	r.pods[pod], r.Pods = len(r.Pods), append(r.Pods, record)
}

// schedule binds a workload's pod to the first of the nodes that it fits, if it does any.
func (r *rehearsal) schedule(pod *scenario.PodState, nodes []string) bool {
	i := slices.IndexFunc(nodes, func(name string) bool {
		node := r.state.Node(name)
		return pod.Workload.SetNodeName || (!node.Deleted() && schedulable(taintsOn(node), pod.Tolerations))
	})
	if i >= 0 {
		r.state.Bind(pod, r.state.Node(nodes[i]))
	}
	return i >= 0
}

// scheduleWaiting gives a node that has changed the workloads that fitted none before.
func (r *rehearsal) scheduleWaiting(node string) {
	r.waiting = slices.DeleteFunc(r.waiting, func(pod *scenario.PodState) bool {
		if !slices.Contains(pod.Workload.Nodes, node) || !r.schedule(pod, []string{node}) {
			return false
		}
		if pod.Workload.DaemonSet {
			r.add(pod)
		}
		r.recordPod(pod)
		return true
	})
}

// recordRemade comes just before the step's own change, so it does not read the node's state.
func (r *rehearsal) recordRemade(name string) {
	record := &r.Nodes[r.nodes[name]]
	now := instant(max(r.state.Now-1, record.Versions[len(record.Versions)-1].At.To))
	if record.Versions = append(record.Versions, NodeVersion{At: now, Actor: Actor{ByStep: true}}); len(record.Health) > 0 {
		record.Health = append(record.Health, HealthChange{At: now, Health: scenario.Ready})
	}
	r.scheduleWaiting(name)
}

// recordNode records a write, and then restores the failure taints as node lifecycle would.
func (r *rehearsal) recordNode(node *scenario.NodeState, reported bool) {
	record, now := &r.Nodes[r.nodes[node.Name]], instant(r.state.Now)
	if reported {
		record.Health = append(record.Health, HealthChange{At: now, Health: node.Health, Shutdown: node.ShuttingDown()})
	}
	version := NodeVersion{At: now, Actor: Actor{ByStep: true}, Taints: taintsOn(node), ShuttingDown: node.ShuttingDown(), Deleted: node.Deleted()}
	if record.Versions = append(record.Versions, version); node.Health == "" || r.given {
		return
	}
	key := node.Health.TaintKey()
	node.Taints = slices.DeleteFunc(node.Taints, func(t scenario.Taint) bool { return slices.Contains(failureKeys[:], t.Key) && t.Key != key })
	for _, effect := range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute} {
		if taint := (scenario.Taint{Key: key, Effect: effect, TimeAdded: new(now.From)}); key != "" && !slices.ContainsFunc(node.Taints, taint.SameSlot) {
			node.Taints = append(node.Taints, taint)
		}
	}
	r.liftInBlackout(node)
	version.Taints = taintsOn(node)
	record.Versions = append(record.Versions, version)
}

func (r *rehearsal) recordDevices(change scenario.Change, sliceDeleted bool) {
	now := instant(r.state.Now)
	if claim := change.Claim; claim != nil {
		r.Allocations = append(r.Allocations, Allocation{claim.Name, now, claim.Devices, claim.Tolerations})
	}
	for _, device := range change.Devices {
		r.AddDeviceVersion(device.Name, NodeVersion{At: now, Actor: Actor{ByStep: true}, Taints: taintsOn(device), Deleted: sliceDeleted})
	}
	if change.Rule == "" {
		return
	}
	version := RuleVersion{At: now, Deleted: true}
	if i := slices.IndexFunc(r.state.Rules, func(rule scenario.SetTaintRule) bool { return rule.Name == change.Rule }); i >= 0 {
		version = RuleVersion{At: now, Device: r.state.Rules[i].Device, Taint: Taint(r.state.Rules[i].Taint)}
	}
	rule := r.Rule(change.Rule)
	rule.Versions = append(rule.Versions, version)
}

func taintsOn(node *scenario.NodeState) []Taint {
	taints := make([]Taint, len(node.Taints))
	for i, t := range node.Taints {
		taints[i] = Taint(t)
	}
	return taints
}

func (r *rehearsal) liftInBlackout(node *scenario.NodeState) {
	if r.state.Blackout() {
		node.Taints = slices.DeleteFunc(node.Taints, func(t scenario.Taint) bool {
			return t.Effect == corev1.TaintEffectNoExecute && slices.Contains(failureKeys[:], t.Key)
		})
	}
}

// recordOtherNodes follows a change to one node that may have begun or ended a blackout.
func (r *rehearsal) recordOtherNodes(change scenario.Change) {
	for _, name := range r.state.OnlyNodes {
		if node := r.state.Node(name); node != change.Node && !node.Deleted() {
			r.recordNode(node, false)
		}
	}
}

// recordLinkFaults takes each fault to meet all that it could, and the subject to watch again at once.
func (r *rehearsal) recordLinkFaults() {
	for _, fault := range r.state.LinkFaults {
		at := Interval{fault.From, min(fault.To, r.Until)}
		if a, ok := fault.Action.(scenario.WatchFault); ok {
			for _, of := range a.Resources() {
				if !of.OfDevices() || r.hasDevices() {
					r.WatchFaults = append(r.WatchFaults, WatchFault{Of: of, Then: a.Then, At: at, Resumed: &at.To, Watches: 1})
				}
			}
		} else if a, ok := fault.Action.(scenario.WriteFault); ok {
			f := WriteFault{Kind: a.Fault, At: at}
			for _, pod := range r.state.Pods {
				if pod.Generation == 1 {
					f.Hits = append(f.Hits, Hit{Name: pod.Name, At: at, Writes: 1})
				}
			}
			r.WriteFaults = append(r.WriteFaults, f)
		}
	}
}
