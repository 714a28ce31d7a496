package evictor

import (
	"slices"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
)

// limit is for how long a taint is tolerated: 0 seconds or more, or for ever.
type limit struct {
	matched, forever bool
	seconds          int64
}

func tolerates(toleration *corev1.Toleration, f form) bool {
	// The API admits Gt and Lt only where their feature gate is on, so a pod that has them means them.
	const comparisons = true
	return toleration.ToleratesTaint(logr.Discard(), &corev1.Taint{Key: f.key, Value: f.value, Effect: corev1.TaintEffectNoExecute}, comparisons)
}

// nodeLimit goes by the first toleration that matches, as Kubernetes does, but lets a later one without a limit win.
func nodeLimit(tolerations []corev1.Toleration, f form) (l limit) {
	// A pod that first sets itself a limit for a failed node wants to fail over, whatever else it puts up with.
	failsOver := false
	for i := range tolerations {
		switch t := &tolerations[i]; {
		case !tolerates(t, f), failsOver && t.Key == "":
		case t.TolerationSeconds == nil:
			return limit{matched: true, forever: true}
		case !l.matched:
			l, failsOver = limit{matched: true, seconds: max(*t.TolerationSeconds, 0)}, marksFailure(t.Key)
		}
	}
	return l
}

// deviceLimit goes by the longest toleration that matches, as Kubernetes does for devices.
func deviceLimit(tolerations []corev1.Toleration, f form) (l limit) {
	for i := range tolerations {
		switch t := &tolerations[i]; {
		case !tolerates(t, f):
		case t.TolerationSeconds == nil:
			return limit{matched: true, forever: true}
		default:
			l = limit{matched: true, seconds: max(l.seconds, *t.TolerationSeconds)}
		}
	}
	return l
}

// limiting is when a pod's countdown for a taint began, if its tolerations put that after the taint and the binding.
type limiting struct {
	key string
	at  time.Time
}

func (p *pod) limitedSince(key string) (since time.Time) {
	for _, l := range p.limitings {
		if sameCountdown(l.key, key) {
			since = later(since, l.at)
		}
	}
	return since
}

// limit keeps the pod's countdown for a taint from beginning before then.
func (p *pod) limit(key string, at time.Time) {
	if at.After(p.limitedSince(key)) {
		p.limitings = append(slices.DeleteFunc(p.limitings, func(l limiting) bool { return l.key == key }), limiting{key, at})
	}
}

// setTolerations gives a toleration that had no limit the whole of its new one, from now.
func (p *pod) setTolerations(tolerations []corev1.Toleration, now time.Time) {
	if sameTolerations(p.tolerations, tolerations) {
		return
	}
	var limitings []limiting
	for i := range p.node.taints {
		t, start := &p.node.taints[i], now
		if before := nodeLimit(p.tolerations, t.form); !before.forever {
			start, _ = p.countdownOn(t, before)
		}
		if start.After(later(p.bound, t.began())) && !nodeLimit(tolerations, t.form).forever {
			limitings = append(limitings, limiting{t.key, start})
		}
	}
	p.tolerations, p.limitings, p.orphaned = tolerations, limitings, nil
}

func sameTolerations(a, b []corev1.Toleration) bool {
	return slices.EqualFunc(a, b, func(a, b corev1.Toleration) bool {
		x, y := a.TolerationSeconds, b.TolerationSeconds
		return a.MatchToleration(&b) && (x == y || x != nil && y != nil && *x == *y)
	})
}

// tolerationPool holds one copy of each list of tolerations: most pods have the same few.
type tolerationPool map[string][]corev1.Toleration

// poolSize bounds the pool. Emptying it loses only some sharing.
const poolSize = 1024

func (pool tolerationPool) share(tolerations []corev1.Toleration) []corev1.Toleration {
	key := make([]byte, 0, 512)
	for _, t := range tolerations {
		for _, field := range [...]string{t.Key, string(t.Operator), t.Value, string(t.Effect)} {
			key = append(append(key, field...), 0)
		}
		if t.TolerationSeconds != nil {
			key = strconv.AppendInt(key, *t.TolerationSeconds, 10)
		}
		key = append(key, 0)
	}
	if shared, ok := pool[string(key)]; ok {
		return shared
	}
	if len(pool) >= poolSize {
		clear(pool)
	}
	pool[string(key)] = tolerations
	return tolerations
}
