package audit

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
)

// The checks. Each names the catalog scenario that shows it on Kubernetes.
var (
	shutdownLoop     = Warning{Check: "shutdown-loop", Scenario: "shutdown-loop"}
	nodeNameLoop     = Warning{Check: "node-name-loop", Scenario: "loop-node-name"}
	hiddenInfinite   = Warning{Check: "toleration-order", Scenario: "infinite-toleration-listed-last"}
	hiddenInDaemon   = Warning{Check: "toleration-order", Scenario: "daemonset-toleration-shadowed"}
	overflow         = Warning{Check: "overflow", Scenario: "huge-toleration-seconds"}
	daemonOverwrites = Warning{Check: "daemonset-overwrite", Scenario: "daemonset-survives-not-ready"}
)

func (w Warning) saying(message, fix string) Warning {
	w.Message, w.Fix = message, fix
	return w
}

// replacesAtOnce lists the kinds that replace a Failed pod with no back-off, unlike DaemonSets and Jobs.
var replacesAtOnce = []string{"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"}

// daemonTolerations are what the DaemonSet controller gives every pod.
var daemonTolerations = []corev1.Toleration{
	{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
}

// check gives the warnings that o earns for subject, which is o or the workload that made it.
func check(subject Ref, o *object, tolerations []corev1.Toleration) []Warning {
	var warnings []Warning
	if slices.Contains(replacesAtOnce, subject.Kind) {
		if o.Kind != kindPod && o.podSpec().NodeName != "" {
			warnings = append(warnings, nodeNameLoop.saying(
				"its template sets nodeName, so while that node is tainted or shutting down its pods are created and rejected without end",
				"replace nodeName with a nodeSelector or node affinity"))
		}
		warnings = append(warnings, checkShutdownLoop(tolerations)...)
	}
	var supplied []corev1.Toleration
	if subject.Kind == kindDaemonSet {
		supplied = daemonTolerations
		var overwritten []Warning
		tolerations, overwritten = asDaemonSetPod(tolerations)
		warnings = append(warnings, overwritten...)
	}
	warnings = slices.Concat(warnings, checkOrder(tolerations, supplied), checkOverflow(tolerations))
	for i := range warnings {
		warnings[i].Object = subject
	}
	return warnings
}

func checkShutdownLoop(tolerations []corev1.Toleration) []Warning {
	notReady := corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}
	var warnings []Warning
	for _, t := range tolerations {
		if !tolerates(t, notReady) {
			continue
		}
		fix := "replace it with tolerations that name the keys it needs"
		if t.Key != "" {
			fix = "give it \"effect: NoExecute\", or remove it"
		}
		warnings = append(warnings, shutdownLoop.saying(
			format(t)+" lets the scheduler bind its pods to a node that is shutting down, which fails each one; they are replaced without end", fix))
	}
	return warnings
}

// asDaemonSetPod returns the tolerations that a DaemonSet's pod gets, and a warning for each limit that it loses.
func asDaemonSetPod(tolerations []corev1.Toleration) ([]corev1.Toleration, []Warning) {
	tolerations = slices.Clone(tolerations)
	var warnings []Warning
	for i, t := range tolerations {
		if t.TolerationSeconds != nil && isAmong(t, daemonTolerations) {
			warnings = append(warnings, daemonOverwrites.saying(
				format(t)+" is overwritten with an infinite toleration, so its pods never leave a failed node",
				"remove it, since it has no effect; pods that must leave need another kind of workload"))
			tolerations[i].TolerationSeconds = nil
		}
	}
	return append(tolerations, daemonTolerations...), warnings
}

// checkOrder finds each finite toleration that is the first to match some taint which a later one tolerates for ever.
func checkOrder(tolerations, supplied []corev1.Toleration) []Warning {
	var warnings []Warning
	for i, finite := range tolerations {
		if finite.TolerationSeconds == nil {
			continue
		}
		for _, infinite := range tolerations[i+1:] {
			shared := sharedTaint(finite, infinite)
			matches := func(t corev1.Toleration) bool { return tolerates(t, shared) }
			if infinite.TolerationSeconds != nil || !matches(infinite) || slices.IndexFunc(tolerations, matches) != i {
				continue
			}
			if isAmong(infinite, supplied) {
				warnings = append(warnings, hiddenInDaemon.saying(
					format(finite)+" hides the infinite toleration that DaemonSet pods are given, so Kubernetes evicts them from a failed node",
					"list infinite NoExecute tolerations of "+corev1.TaintNodeNotReady+" and "+corev1.TaintNodeUnreachable+" before it"))
			} else {
				warnings = append(warnings, hiddenInfinite.saying(
					format(finite)+" hides "+format(infinite)+": Kubernetes uses the first toleration that matches, and evicts",
					"list the infinite one first; if the limit is meant, narrow or remove the infinite one"))
			}
			break
		}
	}
	return warnings
}

// sharedTaint is a taint that both tolerations match, if any is, and otherwise
// as unlikely as it can be to match a third.
func sharedTaint(a, b corev1.Toleration) corev1.Taint {
	const arbitrary = "(any)"
	shared := corev1.Taint{Key: cmp.Or(a.Key, b.Key, arbitrary), Effect: corev1.TaintEffectNoExecute}
	values := []string{arbitrary, a.Value, b.Value}
	for _, t := range []corev1.Toleration{a, b} {
		if bound, err := strconv.ParseInt(t.Value, 10, 64); err == nil { // for Gt and Lt
			values = append(values, strconv.FormatInt(bound+1, 10), strconv.FormatInt(bound-1, 10))
		}
	}
	for _, shared.Value = range values {
		if tolerates(a, shared) && tolerates(b, shared) {
			break
		}
	}
	return shared
}

func checkOverflow(tolerations []corev1.Toleration) []Warning {
	const most = math.MaxInt64 / int64(time.Second)
	var warnings []Warning
	for _, t := range tolerations {
		if t.TolerationSeconds == nil || *t.TolerationSeconds <= most {
			continue
		}
		outcome := "it wraps to a negative time, which only by chance keeps the pod"
		if wrapped := time.Duration(*t.TolerationSeconds) * time.Second; wrapped >= 0 {
			outcome = "it evicts after " + wrapped.Round(time.Millisecond).String()
		}
		warnings = append(warnings, overflow.saying(
			format(t)+" overflows Kubernetes' timer: "+outcome,
			fmt.Sprintf("leave tolerationSeconds out to tolerate for ever, or use at most %d", most)))
	}
	return warnings
}

func tolerates(t corev1.Toleration, taint corev1.Taint) bool {
	return t.ToleratesTaint(klog.Logger{}, &taint, true)
}

func isAmong(t corev1.Toleration, others []corev1.Toleration) bool {
	return slices.ContainsFunc(others, func(other corev1.Toleration) bool { return other.MatchToleration(&t) })
}

func format(t corev1.Toleration) string {
	var fields []string
	for _, field := range [][2]string{{"key", t.Key}, {"operator", string(t.Operator)}, {"value", t.Value}, {"effect", string(t.Effect)}} {
		if field[1] != "" {
			fields = append(fields, field[0]+": "+field[1])
		}
	}
	if t.TolerationSeconds != nil {
		fields = append(fields, fmt.Sprint("tolerationSeconds: ", *t.TolerationSeconds))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}
