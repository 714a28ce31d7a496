package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/rehearsal"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/rule"
)

// Answer is what came of a Question when it was played.
type Answer struct {
	Question
	ReturnAfterSeconds float64 `json:"returnAfterSeconds,omitempty"`
	KubernetesVersion  string  `json:"kubernetesVersion"`
	// PlayedSeconds is for how long. Unless Settled, there was more to come.
	PlayedSeconds float64 `json:"playedSeconds"`
	Settled       bool    `json:"settled"`
	// Workloads are those that lose a replica, the worst first. Unharmed counts the others.
	Workloads []rehearsal.Recovery `json:"workloads"`
	Unharmed  int                  `json:"unharmed"`
	Pods      []PodAnswer          `json:"pods"`
	// LoseEveryReplica has the workloads, and the pods of none, that are left with nothing ready, for however long.
	LoseEveryReplica []Loss   `json:"loseEveryReplica"`
	Caveats          []string `json:"caveats"`

	// Never and Unknown count the workloads with those outcomes that the ignore list does not accept.
	Never, Unknown int `json:"-"`
}

// PodAnswer is the fate of a pod on one of the nodes in question.
type PodAnswer struct {
	Pod        manifest.Ref `json:"pod"`
	Node       string       `json:"node"`
	Rule       Fate         `json:"rule"`
	Kubernetes Fate         `json:"kubernetes"`
	// PlayedSeconds is when it went in this play.
	PlayedSeconds *float64 `json:"playedSeconds,omitempty"`
}

// Loss is a workload whose every ready pod is down at once.
type Loss struct {
	Workload manifest.Ref `json:"workload"`
	Replicas int          `json:"replicas"`
}

// PlayError means that a sound question could not be played.
type PlayError struct{ error }

func (e *PlayError) Unwrap() error { return e.error }

func (s *survey) answer(ctx context.Context, options Options) (*Answer, error) {
	q := options.WhatIf
	outage, err := s.outageOf(q)
	if err != nil {
		return nil, err
	}
	cluster, err := s.cluster(options.Settings)
	if err != nil {
		return nil, err
	}
	result, err := rehearsal.Play(ctx, cluster, outage, options.Progress)
	if _, refused := errors.AsType[*rehearsal.InputError](err); refused {
		return nil, err
	} else if err != nil {
		return nil, &PlayError{err}
	}
	answer := &Answer{
		Question: q, ReturnAfterSeconds: q.ReturnAfter.Seconds(), KubernetesVersion: result.Version, PlayedSeconds: result.Played.Seconds(), Settled: result.Settled,
		Workloads: result.Recoveries, Unharmed: result.Unharmed, Pods: []PodAnswer{}, LoseEveryReplica: []Loss{}, Caveats: s.caveats(options, outage, cluster, result),
	}
	for _, w := range result.Recoveries {
		if w.LeastReady == 0 {
			answer.LoseEveryReplica = append(answer.LoseEveryReplica, Loss{w.Workload, w.Replicas})
		}
	}
	slices.SortFunc(answer.LoseEveryReplica, func(a, b Loss) int { return a.Workload.Compare(b.Workload) })
	for _, pod := range result.Pods {
		answer.Pods = append(answer.Pods, s.podAnswer(pod, result, outage))
	}
	slices.SortFunc(answer.Pods, func(a, b PodAnswer) int {
		if a.Kubernetes.Evicted != b.Kubernetes.Evicted { // those that stay have no time, and go last
			return b.Kubernetes.Earliest.Compare(a.Kubernetes.Earliest)
		}
		return cmp.Or(a.Kubernetes.Earliest.Compare(b.Kubernetes.Earliest), a.Pod.Compare(b.Pod))
	})
	return answer, nil
}

// gate counts the workloads that are not known to recover. They pass through the ignore list as findings do.
func (a *Answer) gate(ignore *ignoring) {
	for _, w := range a.Workloads {
		switch {
		case w.Outcome != rehearsal.Never && w.Outcome != rehearsal.Unknown, ignore.lists(Finding{Check: neverRecovers.id, Object: w.Workload}):
		case w.Outcome == rehearsal.Never:
			a.Never++
		default:
			a.Unknown++
		}
	}
}

// podAnswer puts what the rule makes of the taints that were played beside what Kubernetes made of them.
func (s *survey) podAnswer(pod rehearsal.PodFate, result *rehearsal.Result, outage rehearsal.Outage) PodAnswer {
	st := stay{tolerations: pod.Tolerations, now: s.now}
	if pod.Read != nil && !pod.Read.Pod.Bound.IsZero() {
		st.age = s.ageSince(pod.Read.Pod.Bound)
	}
	due, actual, read := stock.Unarmed, inSeconds(pod.Window), s.nodesNamed[pod.Node][0].Node.Taints
	var taints, lasting []corev1.Taint
	for _, seen := range pod.Taints {
		window := spanOf(rule.GraceOf(seen.Taint, st.tolerations).Deadline(rule.Window(seen.From)))
		if seen.TimeAdded = nil; seen.Old {
			if i := slices.IndexFunc(read, func(t corev1.Taint) bool { return t.MatchTaint(&seen.Taint) }); i >= 0 {
				window = st.window(read[i])
			}
		}
		if window.To > seen.Until {
			window.To = stock.Never
		}
		if window.From < seen.Until && !pod.Killed {
			due = due.Sooner(window)
		}
		if seen.From.From <= pod.Ended {
			taints = append(taints, seen.Taint)
		}
		if seen.Until == stock.Never {
			lasting = append(lasting, seen.Taint)
		}
	}
	due = inSeconds(due)
	answer := PodAnswer{Pod: pod.Ref, Node: pod.Node, Rule: fateAt(due, s.now), Kubernetes: fateAt(actual, s.now)}
	if pod.Ended != stock.Never {
		answer.PlayedSeconds = new(pod.Ended.Round(time.Millisecond).Seconds())
	}
	why, stays := &answer.Kubernetes.Why, pod.Ended == stock.Never
	switch limited := stock.GraceOf(st.tolerations, taints...) != stock.Forever; {
	case pod.Killed:
		*why = "its kubelet ends it as the node shuts down"
	case pod.Read != nil && pod.Read.Pod.Static:
		*why = onlyMirror
	case stays && (len(lasting) == 0 && !result.Settled || stock.GraceOf(st.tolerations, lasting...).Wait() != stock.Never):
		earliest := result.Played.Round(time.Second)
		if wait := stock.GraceOf(st.tolerations, lasting...).Wait(); wait != stock.Never && due.From != stock.Never {
			earliest = max(earliest, min(wait, due.From))
		}
		answer.Kubernetes = Fate{Evicted: true, Earliest: s.now.Add(earliest), Why: "the play ends before its time"}
	case stays && outage.ReturnAfter > 0 && (limited || len(taints) == 0):
		*why = "the outage ends first"
	case stays && len(taints) == 0:
		*why = "node lifecycle does not taint its node, with so many down"
	case stays && len(lasting) == 0:
		*why = "node lifecycle takes its taint back, with so many nodes down"
	case !stays && !limited:
		*why = "its controller deletes it, or it is preempted"
	case actual == due || stock.GraceOf(st.tolerations, taints...) == stock.Untolerated:
		*why = st.reason(taints)
	default:
		if *why = st.departure(taints); *why == timerStays {
			*why = st.reason(taints)
		}
	}
	return answer
}

// inSeconds makes what is overdue due at once, and drops the fractions that the controllers' polling adds.
func inSeconds(due stock.Span) stock.Span {
	round := func(at time.Duration) time.Duration {
		if at > century {
			return stock.Never
		}
		return max(at, 0).Round(time.Second)
	}
	return stock.Span{From: round(due.From), To: round(due.To)}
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
