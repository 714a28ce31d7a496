package audit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
)

// startUpKey matches the taints that a node is born with, and that an agent lifts once it is at work there.
var startUpKey = regexp.MustCompile(`/(agent-not-ready|not-ready|uninitialized|unregistered)$|^startup-taint\.|^readiness\.k8s\.io/`)

// startUpTime is ample for an agent's image to be pulled and started.
const startUpTime = 15 * time.Minute

func isStartUp(taint corev1.Taint) bool {
	return startUpKey.MatchString(taint.Key) && !isFailureKey(taint.Key) && taint.Effect != corev1.TaintEffectPreferNoSchedule
}

// taintFindings are about the places that taints come from: nodes, their pools, and rules for devices.
func (s *survey) taintFindings(l *ledger) {
	for _, node := range slices.Concat(s.nodes, s.nodePools) {
		var findings []Finding
		for _, taint := range slices.Concat(node.Node.Taints, node.Node.StartUp) {
			switch {
			case taint.Key == corev1.TaintNodeOutOfService && s.readyFor(node, taint) > patience:
				findings = append(findings, staleTaint.warn(
					fmt.Sprintf("it has been Ready for %s and still has %s, which keeps pods off it; Kubernetes never lifts that taint", s.now.Sub(node.Node.Ready.Since), taint.ToString()),
					"lift the taint, once its pods and their volumes have moved", lift(node, taint)))
			case !isStartUp(taint) && !slices.Contains(node.Node.StartUp, taint):
			case node.Node.Pool:
				s.checkAgent(l, node, taint)
			case s.readyFor(node, taint) > startUpTime:
				findings = append(findings, s.leftOver(node, taint))
				s.checkAgent(l, node, taint)
			}
		}
		l.add(root{node.Ref, node.Place, true}, node.Place, findings)
	}
	for _, rule := range s.deviceTaints {
		if rule.DeviceTaints.Everything && len(rule.DeviceTaints.Taints) > 0 {
			l.add(root{rule.Ref, rule.Place, true}, rule.Place, []Finding{everyDevice.warn(
				"its empty deviceSelector puts "+rule.DeviceTaints.Taints[0].ToString()+" on every device of every driver, which evicts every pod that holds one and does not tolerate that",
				"name a driver, a pool or a device; or first apply it with effect: None, and read in its status whom it would evict")})
		}
	}
}

// readyFor is how long a node is known to have been Ready with that taint. One with no timeAdded is taken to be as old.
func (s *survey) readyFor(node *manifest.Object, taint corev1.Taint) time.Duration {
	since := node.Node.Ready.Since
	if node.Node.Ready.Status != corev1.ConditionTrue || since.IsZero() {
		return 0
	}
	if taint.TimeAdded != nil && taint.TimeAdded.After(since) {
		since = taint.TimeAdded.Time
	}
	return s.now.Sub(since)
}

func lift(node *manifest.Object, taint corev1.Taint) string {
	return kubectl("taint", "node", node.Name, taint.Key+":"+string(taint.Effect)+"-")
}

func (s *survey) leftOver(node *manifest.Object, taint corev1.Taint) Finding {
	message := fmt.Sprintf("it has been Ready for %s and still has the start-up taint %s, so it is unusable for pods that do not tolerate that", s.now.Sub(node.Node.Ready.Since), taint.ToString())
	for i := range s.pods {
		if p := &s.pods[i]; p.running && p.isDaemon() && p.node.Value() == node.Name && kinship(taint.Key, p.ownerName) > 0 {
			message += "; its agent, going by the name, is " + p.ref().Path() + ", which runs and has not lifted it"
			break
		}
	}
	return staleTaint.warn(message, "see in the agent's log why, such as no right to patch nodes; or, if the agent works, lift the taint yourself", lift(node, taint))
}

// kinship counts the telling words of a taint's domain in a workload's name: two for ebs.csi.aws.com and ebs-csi-node.
func kinship(key, name string) (shared int) {
	domain, _, _ := strings.Cut(key, "/")
	for word := range strings.SplitSeq(domain, ".") {
		if !slices.Contains([]string{"node", "io", "com", "sh", "k8s", "kubernetes", "cluster", "aws", "azure", "gke"}, word) && slices.Contains(strings.Split(name, "-"), word) {
			shared++
		}
	}
	return shared
}

// checkAgent warns if the DaemonSets that are named most like a start-up taint are all kept off the node by it.
func (s *survey) checkAgent(l *ledger, node *manifest.Object, taint corev1.Taint) {
	// Every storage driver has "csi" in its name, and every network "cni", so neither is enough alone.
	var agents []*manifest.Object
	best := 1 + kinship(taint.Key, "csi-cni")
	for _, o := range s.workloads {
		if o.Kind != "DaemonSet" || len(o.Templates) != 1 {
			continue
		}
		if shared := kinship(taint.Key, o.Name); shared > best {
			agents, best = []*manifest.Object{o}, shared
		} else if shared == best {
			agents = append(agents, o)
		}
	}
	if slices.ContainsFunc(agents, func(o *manifest.Object) bool { return stock.FirstMatch(o.Templates[0].Tolerations, taint) >= 0 }) {
		return
	}
	for _, agent := range agents {
		// A pool does not list the labels that each kubelet adds.
		if node.Node.Pool || agent.Templates[0].Placement.Allows(node.Name, node.Node) {
			l.add(s.rootOf(agent.Ref, agent.Owner, agent.Place), agent.Place, []Finding{agentBarred.warn(
				"it does not tolerate the start-up taint "+taint.ToString()+", and going by its name it is the agent that lifts that; a node that has the taint then keeps it for ever",
				"tolerate "+format(corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists}))})
		}
	}
}
