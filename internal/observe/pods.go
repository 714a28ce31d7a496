package observe

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/history"
)

// podState is what a pod was like after a write.
type podState struct {
	at          Span
	node        string
	tolerations []corev1.Toleration
	phase       corev1.PodPhase
	// reason is that of its phase, and mark that of its DisruptionTarget.
	reason, mark string
}

// act is something that was done to a pod.
type act struct {
	Span
	by Actor
}

// removal is how a pod began to go.
type removal struct {
	act
	// verb is Deleted or Evicted, or 0 if only the result was seen.
	verb  Verb
	grace *int64
	// stored means that the input has the pod as the delete left it.
	stored bool
	// noticed is when the input told of it.
	noticed time.Time
}

type pod struct {
	podName
	uid         string
	owner       Owner
	gracePeriod *int64
	// whole means that the pod has been seen as it was stored, born that it was seen to be made, and stamped that a DaemonSet made it.
	whole, born, stamped bool
	// knownSince is its first sight as a whole, or zero if it was seen so from its birth.
	knownSince, lastSeen time.Time

	states []podState
	bound  Span
	host   *node
	holds  []hold
	// blind is when it may have changed unseen, and refusals when the API refused to let the evictor at it.
	blind, refusals spans
	// marked is the setting of its DisruptionTarget, and ended its kubelet's putting an end to it.
	marked, ended *act
	// timedOut is the last delete that got no answer, unless the pod has been seen to outlast it.
	timedOut *act
	removal  *removal
	gone     *Span
	// namesake is the pod that had its name just before.
	namesake *pod
	// lingers means that it has been judged, and is kept only until it has gone.
	lingers bool

	countdown
}

func (p *pod) label() string { return p.namespace + "/" + p.name }

func (p *pod) current() podState {
	if len(p.states) == 0 {
		return podState{}
	}
	return p.states[len(p.states)-1]
}

func (l *Ledger) seePod(s Sighting) {
	if s.Name == "" {
		l.seeCollection(s)
		return
	}
	p := l.podOf(s)
	if p == nil {
		return
	}
	switch {
	case p.removal != nil:
		if s.Verb == Reported {
			p.hearOf(s)
		}
	case s.Verb == Refused || s.Verb == TimedOut:
		if s.Verb == TimedOut {
			p.timedOut = &act{s.Span, s.By}
		}
		if roleOf(s.By) == ByTaint || p.marked != nil && p.marked.by == s.By {
			p.refusals.add(Span{s.From, s.To.Add(l.slack())})
		}
	default:
		l.update(p, s)
		if s.Verb == Deleted || s.Verb == Evicted || s.Verb == Vanished || s.Verb == Reported || s.whole() && s.Object.Leaving() {
			l.remove(p, removalOf(p, s))
		} else if s.whole() {
			p.timedOut = nil
		}
	}
	if p.lastSeen = later(p.lastSeen, s.From); p.gone == nil && p.removal != nil && isLast(s) {
		if p.gone = new(s.Span); p.lingers {
			delete(l.pods, p.podName)
		}
	}
}

// seeCollection is for a delete that does not say which of a namespace's pods it took. If it has an object, it took them all.
func (l *Ledger) seeCollection(s Sighting) {
	for _, p := range l.pods {
		switch {
		case p.namespace != s.Namespace || p.removal != nil:
		case s.Object != nil:
			l.remove(p, removal{act: act{s.Span, s.By}, verb: Deleted, noticed: s.To})
		default:
			p.blind.add(Span{s.From, endless})
		}
	}
}

// podOf returns the pod that a sighting is of, or nil if it says nothing new.
func (l *Ledger) podOf(s Sighting) *pod {
	name, uid := podName{s.Namespace, s.Name}, ""
	if s.whole() {
		uid = s.Object.UID
	}
	old := l.pods[name]
	switch {
	case old == nil && s.Verb == Reported:
	case s.Verb == Reported && old.bound.From.After(s.To): // The Event is about an earlier pod of that name.
		return &pod{podName: name}
	case s.Verb == Reported && old.removal == nil, (s.Verb == Refused || s.Verb == TimedOut) && old == nil:
		return nil
	case old == nil && s.Object == nil && s.Verb != Deleted && s.Verb != Evicted:
		return nil
	case old == nil && l.options.Live && s.Object.Leaving():
		if began, _ := s.Object.deletionBegan(); began.Before(l.began) {
			l.pods[name] = &pod{podName: name, uid: uid, removal: &removal{}, lingers: true} // It went before the watch began.
			return l.pods[name]
		}
	case old == nil:
	case uid != "" && old.namesake != nil && uid == old.namesake.uid:
		return nil
	case s.Verb == Listed && !l.options.Live && old.whole && (uid != old.uid || !s.Object.Leaving()): // A log knows better than a dump.
		return nil
	case uid != "" && old.uid != "" && uid != old.uid, s.Verb == Created && (uid == "" || uid != old.uid):
		if old.removal == nil {
			l.remove(old, removal{act: act{Span: Span{old.lastSeen, s.To}}, noticed: s.To})
		}
		old.gone = cmp.Or(old.gone, new(s.Span))
	default:
		return old
	}
	p := &pod{podName: name, born: s.Verb == Created}
	if old != nil && s.From.Sub(old.gone.To) < Patience {
		p.namesake, old.namesake = old, nil
	}
	l.pods[name] = p
	return p
}

// update adds the state that a sighting shows, if it is a new one.
func (l *Ledger) update(p *pod, s Sighting) {
	o, last := s.Object, p.current()
	if o == nil {
		if s.Verb == Updated || s.Verb == Bound {
			p.blind.add(Span{s.From, endless})
		}
		return
	}
	next := last
	if s.whole() {
		next = podState{tolerations: o.Spec.Tolerations}
		if p.blind.end(s.To); !p.whole {
			l.meet(p, s)
			last = p.current()
		} else if s.Verb == Listed {
			p.blind.add(s.Span)
		}
	}
	next.at, next.node = s.Span, cmp.Or(next.node, o.Spec.NodeName)
	next.phase, next.reason = cmp.Or(o.Status.Phase, next.phase), cmp.Or(o.Status.Reason, next.reason)
	mark := o.condition(string(corev1.DisruptionTarget))
	if mark.Status == string(corev1.ConditionFalse) || mark.Patch == "delete" {
		next.mark = ""
	} else {
		next.mark = cmp.Or(mark.Reason, next.mark)
	}
	edited := !slices.EqualFunc(next.tolerations, last.tolerations, sameToleration)
	if !edited {
		next.tolerations = last.tolerations
	}
	// A request that cannot have made a change shows that the one which did is missing.
	if s.Verb >= Created && (edited && s.Verb != Updated || next.node != last.node && s.Verb != Bound && s.Verb != Created) {
		next.at.From = p.lastSeen
	}
	if next.node != last.node {
		if scheduled := o.condition(string(corev1.PodScheduled)).Since; next.at.length() > l.vague() && next.at.overlaps(second(scheduled)) {
			next.at = second(scheduled)
		}
		l.bind(p, next.node, next.at)
	}
	if (edited || next.node != last.node) && next.at.length() > l.vague() {
		p.blind.add(next.at)
	}
	if next.mark != last.mark {
		p.marked = actOf(s, mark.Since)
	}
	if p.ended == nil && history.Finished(next.phase) && endedByKubelet(next) && (!o.Leaving() || s.Verb == Deleted) && (!l.options.Live || !history.Finished(last.phase)) {
		p.ended = actOf(s, cmp.Or(mark.Since, o.LatestStamp()))
		l.noteLoss(p, p.ended.To)
	}
	if edited || next.node != last.node || next.phase != last.phase || next.reason != last.reason || next.mark != last.mark {
		if p.states = append(p.states, next); len(p.states) > remembered {
			p.states = slices.Delete(p.states, 0, 1)
			p.knownSince = p.states[0].at.To
		}
		l.reckon(p, s.To)
	}
}

// actOf dates a change of status by its sighting if that made it, and else by its stamp.
func actOf(s Sighting, since time.Time) *act {
	switch {
	case s.Verb == StatusSet && (since.IsZero() || s.From.Sub(since) < Patience):
		return &act{s.Span, s.By}
	case s.Verb == Watched || since.IsZero():
		return &act{Span: s.Span}
	}
	return &act{Span: second(since)}
}

// meet takes the first sight of a pod as it was stored. Its past until then is read from its timestamps.
func (l *Ledger) meet(p *pod, s Sighting) {
	o := s.Object
	p.whole, p.uid, p.gracePeriod, p.stamped = true, o.UID, o.Spec.GracePeriod, o.Labels.TemplateGeneration != ""
	if i := slices.IndexFunc(o.Owners, func(owner Owner) bool { return owner.Controller }); i >= 0 {
		p.owner = o.Owners[i]
	}
	first := podState{at: s.Span, node: o.Spec.NodeName, tolerations: o.Spec.Tolerations, phase: o.Status.Phase, reason: o.Status.Reason}
	if s.Verb != Created || s.length() > l.vague() {
		// Only a pod that was made with its node can be on it with no such condition, which its kubelet then adds.
		created := earlier(cmp.Or(o.Created, l.began), s.From)
		scheduled := later(o.condition(string(corev1.PodScheduled)).Since, created)
		p.born, p.knownSince, first.at = false, s.To, Span{created, second(scheduled).To}
		if s.length() > 0 {
			first.at.To = earlier(first.at.To, s.To)
		}
		if p.host != nil && p.host.name == first.node {
			first.at = p.bound
		}
	}
	if o.Leaving() && s.Verb != Deleted {
		first.phase, first.reason = "", "" // It may have finished only since it was deleted.
	}
	p.states = []podState{first}
	l.bind(p, first.node, first.at)
	l.devices.adopt(p)
	l.reckon(p, s.To)
}

func (l *Ledger) bind(p *pod, name string, at Span) {
	if p.host != nil {
		delete(p.host.pods, p)
	}
	if p.host, p.bound = nil, at; name != "" {
		p.host = l.node(name)
		p.host.pods[p] = struct{}{}
	}
}

func sameToleration(a, b corev1.Toleration) bool {
	x, y := a.TolerationSeconds, b.TolerationSeconds
	return a.MatchToleration(&b) && (x == y || x != nil && y != nil && *x == *y)
}
