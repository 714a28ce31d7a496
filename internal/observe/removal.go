package observe

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/judge"
)

// Cause is how a pod went.
type Cause string

// The causes. ByDelete is any other delete, or one of which no more is known.
const (
	ByTaint       Cause = "taint"
	ByEvictionAPI Cause = "eviction-api"
	ByPreemption  Cause = "preemption"
	ByKubelet     Cause = "kubelet"
	ByCollector   Cause = "garbage-collector"
	ByDelete      Cause = "delete"
)

// The reasons of DisruptionTarget that Events stand in for.
const (
	NodeMark       = "DeletionByTaintManager"
	DeviceMark     = "DeletionByDeviceTaintManager"
	PreemptionMark = corev1.PodReasonPreemptionByScheduler
	KubeletMark    = corev1.PodReasonTerminationByKubelet
)

var causesByMark = map[string]Cause{
	NodeMark: ByTaint, DeviceMark: ByTaint, "EvictionByEvictionAPI": ByEvictionAPI,
	PreemptionMark: ByPreemption, "PreemptionByKubeScheduler": ByPreemption, "DeletionByPodGC": ByCollector,
}

// Of node-controller's jobs, only taint eviction deletes pods.
var causesByController = map[string]Cause{
	"node-controller": ByTaint, "taint-eviction-controller": ByTaint, "device-taint-eviction-controller": ByTaint,
	"pod-garbage-collector": ByCollector, "generic-garbage-collector": ByCollector,
}

// roleOf says what a delete by one of Kubernetes' own programs means, or returns "".
func roleOf(by Actor) Cause {
	controller, own := strings.CutPrefix(by.User, "system:serviceaccount:kube-system:")
	if !own && strings.HasPrefix(by.Agent, "kube-controller-manager/") {
		controller, own = by.Agent[strings.LastIndexAny(by.Agent, "/:")+1:], true
	}
	switch {
	case own:
		return causesByController[controller]
	case strings.HasPrefix(by.User, "system:node:"):
		return ByKubelet
	case by.User == "system:kube-scheduler" || strings.HasPrefix(by.Agent, "kube-scheduler/"):
		return ByPreemption
	}
	return ""
}

// kubeletReasons are those with which a kubelet ends a pod, or turns it away.
var kubeletReasons = []string{"Evicted", "Terminated", "Shutdown", "NodeShutdown", "TaintToleration", "Preempting", "NodeAffinity", "UnexpectedAdmissionError"}

func endedByKubelet(s podState) bool {
	return s.mark == KubeletMark || slices.Contains(kubeletReasons, s.reason) || strings.HasPrefix(s.reason, "OutOf")
}

// removalOf reads the first sighting in which a pod is leaving. The request that began that may be missing.
func removalOf(p *pod, s Sighting) removal {
	r := removal{act: act{s.Span, s.By}, noticed: s.To, stored: s.whole()}
	asked := s.Verb == Deleted || s.Verb == Evicted
	// A kubelet's delete only completes another's, unless the pod is its own mirror.
	if asked && roleOf(s.By) == ByKubelet && causesByMark[p.current().mark] != "" {
		asked = false
	}
	var began time.Time
	var exact bool
	if s.whole() && s.Object.Leaving() {
		began, exact = s.Object.deletionBegan()
		exact = exact && Plausible(began) && !began.After(s.To.Add(time.Second))
		asked = asked && (!exact || s.From.Sub(began) < 2*time.Second)
	}
	if t := p.timedOut; t != nil && (exact && t.overlaps(second(began)) || !exact && s.By != t.by && s.From.Sub(t.To) < Patience) {
		return removal{act: *t, verb: Deleted, noticed: s.To}
	}
	seen := s.Verb == Watched || s.Verb == Vanished
	// A watch does not say who deleted, so it is the evictor's grace only if that came straight after its mark.
	if prompt := seen && p.marked != nil && s.To.Sub(p.marked.To) < time.Second && s.length() <= judge.MaxSlack; (asked || prompt) && r.stored {
		if r.grace = s.Object.DeletionGrace; s.OwnGrace {
			r.grace = p.gracePeriod
		}
	}
	switch {
	case asked:
		r.verb = s.Verb
	case s.Verb == Reported:
	case exact && (!seen || s.length() > 2*time.Second):
		r.act = act{Span: second(began)}
	case !seen:
		r.act = act{Span: Span{later(p.lastSeen, p.bound.From), s.To}}
		if Plausible(began) {
			r.To = earlier(r.To, began.Add(time.Second))
		}
		if p.marked != nil {
			r.From = later(r.From, p.marked.From)
		}
		r.From = earlier(r.From, r.To)
	}
	return r
}

// isLast reports whether the pod had left the API after a sighting.
func isLast(s Sighting) bool {
	if !s.whole() {
		role := roleOf(s.By)
		return s.Verb == Vanished || s.Verb == Deleted && (role == ByKubelet || role == ByCollector)
	}
	grace := s.Object.DeletionGrace
	return s.Verb == Vanished || (s.Verb == Deleted || s.Verb == Updated) && (grace == nil || *grace == 0) && len(s.Object.Finalizers) == 0
}

// hearOf adds what an Event says to a pod that a dump shows to be leaving.
func (p *pod) hearOf(s Sighting) {
	mark, last := s.Object.condition(string(corev1.DisruptionTarget)).Reason, len(p.states)-1
	if last < 0 || p.removal.verb != 0 {
		return
	}
	if p.states[last].mark == "" && (Span{s.From, s.To.Add(Patience)}).overlaps(p.removal.Span) {
		p.states[last].mark = mark
	}
	if p.states[last].mark == mark {
		p.removal.by = s.By
	}
}

func (l *Ledger) remove(p *pod, r removal) {
	p.removal = &r
	l.reviews.drop(p)
	if p.host != nil {
		delete(p.host.pods, p)
	}
	l.devices.release(p)
	cause := p.cause()
	if cause == ByTaint || p.exposed && p.owner.Kind == "DaemonSet" {
		l.noteLoss(p, r.To)
	}
	if l.evictor.noteRemoval(p, cause); cause == ByTaint || p.exposed || r.verb == 0 {
		l.departing = append(l.departing, p)
	} else {
		l.conclude(p)
	}
}

// cause goes by who sent the delete, and then by the mark that announced it.
func (p *pod) cause() Cause {
	r, mark := p.removal, p.current().mark
	role, announced := roleOf(r.by), causesByMark[mark]
	if r.verb == 0 && !p.whole && mark == KubeletMark {
		return ByKubelet
	}
	if r.verb == Deleted && announced != "" {
		// A mark may be left over from an eviction that never happened.
		own := p.marked != nil && (p.marked.by == r.by || p.marked.by.User == "" && r.From.Sub(p.marked.To) < Patience)
		if !own {
			announced = ""
		}
	}
	switch {
	case r.verb == Evicted:
		return ByEvictionAPI
	case r.verb == Deleted && role != "":
		return role
	}
	return cmp.Or(announced, ByDelete)
}
