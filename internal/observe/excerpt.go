package observe

import (
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// excerpt is the part of the ledger that bears on one pod, as events for the history builder.
type excerpt struct {
	// Span runs from the history's start to the end of what is judged.
	Span
	events []history.Event
	// holders have the taints that could reach the pod, and taken what was taken of each.
	holders []*holder
	taken   [][]holderState
	// healthKnown means that every state of its node says whether that was Ready.
	healthKnown bool
}

func (l *Ledger) excerptOf(p *pod, cause Cause, end time.Time) excerpt {
	x := excerpt{Span: Span{end, end}, healthKnown: true}
	cut := later(p.from, p.bound.From.Add(-Patience))
	if old := p.namesake; old != nil && old.whole && old.exposed {
		if old.host != p.host {
			x.addNode(old.host, old.from)
		} else {
			cut = earlier(cut, later(old.from, old.bound.From))
		}
		x.addPod(old, judge.Actor{ByCluster: true})
	}
	if p.host != nil {
		x.addNode(p.host, cut)
	}
	for _, held := range p.holds {
		x.addHold(p, held, l.devices.sources(held.DeviceID), cut)
	}
	switch {
	case cause == ByTaint:
		x.addPod(p, judge.Actor{BySubject: true})
	case cause == ByDelete && l.options.Unmarked: // Only its time can tell.
		x.addPod(p, judge.Actor{})
	default:
		x.addPod(p, judge.Actor{ByCluster: true})
	}
	for _, refusal := range p.refusals {
		x.add(history.Refusal{}, refusal)
	}
	x.From = later(x.From, p.bound.To.Add(-time.Second))
	x.From = earlier(x.From, end.Add(-time.Second)).Truncate(time.Second)
	x.events = append(x.events, l.evictor.handovers(x.Span)...)
	return x
}

func (x *excerpt) add(fact history.Fact, at Span) {
	x.events = append(x.events, history.Event{What: fact, At: history.Span(at)})
}

// take returns a holder's states from cut on, and moves the start back to the first that evicts.
func (x *excerpt) take(h *holder, cut time.Time) []holderState {
	states := h.excerpt(cut, x.To)
	x.holders, x.taken = append(x.holders, h), append(x.taken, states)
	if i := slices.IndexFunc(states, holderState.evicts); i >= 0 {
		x.From = earlier(x.From, states[i].at.To)
	}
	return states
}

func (s holderState) apiTaints() (taints []corev1.Taint) {
	for _, held := range s.taints {
		taints = append(taints, held.api())
	}
	return taints
}

func (x *excerpt) addNode(n *node, cut time.Time) {
	for _, state := range x.take(&n.holder, cut) {
		if state.deleted && state.at.To.After(x.To) && state.at.length() <= judge.MaxSlack {
			break // What was heard of only after the pod went did not make it go, and would excuse anything.
		}
		object := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.name}, Spec: corev1.NodeSpec{Taints: state.apiTaints()}}
		ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionStatus(state.ready)}
		if state.shuttingDown {
			ready.Message = mark.ShutdownMessage
		}
		object.Status.Conditions = []corev1.NodeCondition{ready}
		x.healthKnown = x.healthKnown && (state.ready != "" || !state.evicts())
		x.add(history.NodeSeen{Node: object, Gone: state.deleted}, state.at)
	}
}

func (x *excerpt) addHold(p *pod, held hold, sources []taintSource, cut time.Time) {
	name := held.String()
	x.add(history.Allocated{Claim: held.claim, Devices: []string{name}, Tolerations: held.Tolerations}, held.allocated)
	x.add(history.Reserved{Pod: types.UID(p.uid), Claim: held.claim}, Span{earlier(held.reserved.From, x.To), earlier(held.reserved.To, x.To)})
	for i, source := range sources {
		if source.rule == "" && slices.Contains(x.holders, source.holder) {
			continue
		}
		for _, state := range x.take(source.holder, cut) {
			if source.rule == "" {
				x.add(history.DeviceSeen{Name: name, Taints: state.apiTaints()}, state.at)
				continue
			}
			// The oracle's rules select one device or all, so this one is written down for each device that it selects.
			written := history.RuleWritten{Name: source.rule + " on " + name}
			if slices.ContainsFunc(sources[:i], func(other taintSource) bool { return other.rule == source.rule }) {
				written.Name += " #" + strconv.Itoa(i)
			}
			for _, taint := range state.apiTaints() {
				written.Rule = &resourcev1.DeviceTaintRule{Spec: resourcev1.DeviceTaintRuleSpec{
					DeviceSelector: &resourcev1.DeviceTaintSelector{Device: &name},
					Taint:          resourcev1.DeviceTaint{Key: taint.Key, Value: taint.Value, Effect: resourcev1.DeviceTaintEffect(taint.Effect), TimeAdded: taint.TimeAdded},
				}}
			}
			x.add(written, state.at)
		}
	}
}

// addPod leaves out the edits that have been judged already.
func (x *excerpt) addPod(p *pod, remover judge.Actor) {
	object := func(s podState) *corev1.Pod {
		o := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: p.name, UID: types.UID(p.uid)},
			Spec:       corev1.PodSpec{NodeName: s.node, Tolerations: s.tolerations, TerminationGracePeriodSeconds: p.gracePeriod},
			Status:     corev1.PodStatus{Phase: s.phase, Reason: s.reason},
		}
		if p.owner.Controller {
			o.OwnerReferences = []metav1.OwnerReference{{Kind: p.owner.Kind, Name: p.owner.Name, Controller: new(true)}}
		}
		if s.mark != "" {
			o.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: s.mark}}
		}
		return o
	}
	first := 0
	for first+1 < len(p.states) && p.states[first+1].at.To.Before(p.from) {
		first++
	}
	for i, state := range p.states[first:] {
		if i == 0 && state.node != "" {
			state.at = p.bound
		} else if p.removal != nil {
			state.at = Span{earlier(state.at.From, p.removal.From), earlier(state.at.To, p.removal.To)}
		}
		x.add(history.PodSeen{Pod: object(state)}, state.at)
	}
	if r := p.removal; r != nil {
		leaving := object(p.current())
		leaving.DeletionTimestamp, leaving.DeletionGracePeriodSeconds = stamp(r.To), r.grace
		x.events = append(x.events, history.Event{What: history.PodSeen{Pod: leaving}, At: history.Span(r.Span), By: remover})
		if p.gone != nil && remover.ByCluster {
			x.add(history.PodSeen{Pod: leaving, Gone: true}, *p.gone)
		}
	}
}

// build makes the history under that slack.
func (l *Ledger) build(p *pod, x excerpt, slack time.Duration) judge.History {
	setting := history.Setting{
		Start: x.From, End: x.To, Slack: slack, Unseen: []oracle.Requirement{oracle.RuleStatus},
		Info: target.Info{RequestRate: l.options.Rate, ClockError: l.options.ClockError, DisruptionCondition: p.owesMark()},
	}
	if p.removal != nil {
		setting.End = x.To.Add(slack) // Had it stayed, that would have been seen.
	}
	// A log is asked only about evictions. A watch knows what admission gave the pods that it saw come.
	if !l.options.Live || !p.born {
		setting.Unseen = append(setting.Unseen, oracle.DefaultTolerations)
	}
	if !l.options.Live || !p.born || !p.stamped {
		setting.Unseen = append(setting.Unseen, oracle.DaemonSetTolerations)
	}
	h := history.Build(setting, x.events)
	if !x.healthKnown {
		h.Conditions.RecoveryWait = judge.Interval{}
	}
	return h
}

// owesMark reports whether a missing DisruptionTarget would show. Until Kubernetes 1.31 it could be turned off.
func (p *pod) owesMark() bool {
	const alwaysMarks = 31
	r := p.removal
	if r == nil || r.verb != Deleted || !r.stored || roleOf(r.by) != ByTaint {
		return false
	}
	release, _, _ := strings.Cut(strings.TrimPrefix(r.by.Agent, "kube-controller-manager/"), " ")
	return p.current().mark != "" || strings.HasPrefix(release, "v1.") && target.MinorOf(release) >= alwaysMarks
}
