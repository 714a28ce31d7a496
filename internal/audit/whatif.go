package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/text/spelling"
)

// Question is a change to imagine: Taints are put on Nodes, and LostNodes fall silent, all now.
type Question struct {
	Taints    []corev1.Taint `json:"taints,omitempty"`
	Nodes     []string       `json:"nodes,omitempty"`
	LostNodes []string       `json:"lostNodes,omitempty"`
}

// Asked reports whether there is a change.
func (q Question) Asked() bool { return len(q.Nodes)+len(q.LostNodes) > 0 }

// Answer is what would come of a Question.
type Answer struct {
	Question
	Pods []PodAnswer `json:"pods"`
	// LoseEveryReplica has the workloads, and the pods of none, that would be left with nothing running.
	LoseEveryReplica []Loss `json:"loseEveryReplica"`
}

// PodAnswer is the fate of a pod on one of the nodes in question.
type PodAnswer struct {
	Pod        manifest.Ref `json:"pod"`
	Node       string       `json:"node"`
	Rule       Fate         `json:"rule"`
	Kubernetes Fate         `json:"kubernetes"`
}

// Loss is a workload whose every running pod is evicted, or is on a lost node.
type Loss struct {
	Workload manifest.Ref `json:"workload"`
	Replicas int          `json:"replicas"`
}

func (s *survey) answer(q Question) (*Answer, error) {
	if err := s.checkNodes(slices.Concat(q.Nodes, q.LostNodes)); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(q.Taints, isFailureTaint); i >= 0 {
		return nil, fmt.Errorf("%s follows a node's health, and Kubernetes takes it off a Ready node within seconds; ask with --lose-node", q.Taints[i].Key)
	}
	answer := &Answer{Question: q, Pods: []PodAnswer{}, LoseEveryReplica: []Loss{}}
	after := healthOf(s.nodes, q.LostNodes)
	lost, survives := map[root]int{}, map[root]bool{}
	for i := range s.pods {
		p := &s.pods[i]
		if !p.placed() {
			continue
		}
		name, node := p.node.Value(), s.nodeOf(p)
		stops := slices.Contains(q.LostNodes, name)
		if stops || slices.Contains(q.Nodes, name) {
			fate := s.imagine(p, node, q, after)
			answer.Pods, stops = append(answer.Pods, fate), stops || fate.Kubernetes.Evicted
		}
		switch workload := s.workloadOf(p); {
		case node != nil && node.Node.Failed(), p.static: // down already, or of use only on its own node
		case stops:
			lost[workload]++
		case !p.pending:
			survives[workload] = true
		}
	}
	for workload, replicas := range lost {
		if !survives[workload] {
			answer.LoseEveryReplica = append(answer.LoseEveryReplica, Loss{workload.ref, replicas})
		}
	}
	slices.SortFunc(answer.LoseEveryReplica, func(a, b Loss) int { return cmp.Or(a.Workload.Compare(b.Workload), a.Replicas-b.Replicas) })
	slices.SortFunc(answer.Pods, func(a, b PodAnswer) int {
		if a.Kubernetes.Evicted != b.Kubernetes.Evicted { // those that stay have no time, and go last
			return b.Kubernetes.Earliest.Compare(a.Kubernetes.Earliest)
		}
		return cmp.Or(a.Kubernetes.Earliest.Compare(b.Kubernetes.Earliest), a.Pod.Compare(b.Pod))
	})
	return answer, nil
}

// checkNodes wants each Node itself, since the taints that it has already bear on the answer.
func (s *survey) checkNodes(names []string) error {
	for _, name := range names {
		if s.nodesNamed[name] != nil {
			continue
		}
		if meant := spelling.Closest(name, slices.Sorted(maps.Keys(s.nodesNamed))); meant != "" {
			return fmt.Errorf("no Node named %q was read; did you mean %q?", name, meant)
		}
		return fmt.Errorf("no Node named %q was read; use --cluster, or pipe in %s", name, nodesAndPods)
	}
	if len(s.pods) == 0 {
		return fmt.Errorf("no pod was read, so none can be asked about; use --cluster, or pipe in %s", nodesAndPods)
	}
	return nil
}

const nodesAndPods = `"kubectl get nodes,pods -A -o json"`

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

func (s *survey) imagine(p *pod, node *manifest.Object, q Question, after health) PodAnswer {
	st, taints := s.stayOf(p), node.Node.Taints
	actual := st.byKubernetes(taints)
	if slices.Contains(q.Nodes, node.Name) {
		for _, taint := range q.Taints {
			taints = withTaint(taints, taint, s.now)
		}
		actual = actual.Seeing(stock.At(0), stock.GraceOf(st.tolerations, taints...))
	}
	due, _ := st.byRule(taints)
	halt, silence := "", stock.NoExecute(corev1.TaintNodeUnreachable)
	if slices.Contains(q.LostNodes, node.Name) && !slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&silence) }) {
		outage, tainted := after.around(node.Node), stock.SilentDelay
		if !slices.ContainsFunc(taints, isFailureTaint) { // else one taint is swapped for the other, out of turn
			if halt = outage.Halt(); halt == "" {
				tainted.To += outage.Queue()
			}
		}
		taints = slices.DeleteFunc(slices.Clone(taints), isFailureTaint)
		if due.To > tainted.From {
			due, _ = st.byRule(taints)
			fresh := stay{tolerations: st.tolerations, now: s.now}.window(silence)
			due = due.Sooner(stock.Span{From: tainted.Plus(fresh.From).From, To: tainted.Plus(fresh.To).To})
		}
		if halt == "" {
			taints = append(taints, silence)
			actual = actual.Seeing(tainted, stock.GraceOf(st.tolerations, taints...))
		}
	}
	due, actual = fromNow(due), fromNow(actual)
	answer := PodAnswer{Pod: p.ref(), Node: node.Name, Rule: fateAt(due, s.now), Kubernetes: fateAt(actual, s.now)}
	switch {
	case p.static:
		answer.Kubernetes = Fate{Why: onlyMirror}
	case halt != "":
		answer.Kubernetes.Why = halt + " (going by the nodes that were read)"
	case actual != due:
		answer.Kubernetes.Why = st.departure(taints)
	default:
		answer.Kubernetes.Why = st.reason(taints)
	}
	return answer
}

// fromNow makes what is overdue due at once.
func fromNow(due stock.Span) stock.Span {
	return foreseeable(stock.Span{From: max(due.From, 0), To: max(due.To, 0)})
}

// withTaint adds a taint now. One that is there already keeps its time, unless its value changes.
func withTaint(taints []corev1.Taint, taint corev1.Taint, now time.Time) []corev1.Taint {
	if slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) && t.Value == taint.Value }) {
		return taints
	}
	taint.TimeAdded = &metav1.Time{Time: now}
	return append(slices.DeleteFunc(slices.Clone(taints), func(t corev1.Taint) bool { return t.MatchTaint(&taint) }), taint)
}

func (st stay) reason(taints []corev1.Taint) string {
	switch grace := stock.GraceOf(st.tolerations, taints...); grace {
	case stock.Forever:
		return "it tolerates every NoExecute taint there for ever"
	case stock.Untolerated:
		return "it does not tolerate " + shortest(st.tolerations, taints).Key
	default:
		return fmt.Sprintf("it tolerates %s for %ds", shortest(st.tolerations, taints).Key, grace)
	}
}
