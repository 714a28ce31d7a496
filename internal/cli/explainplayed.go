package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
)

// This file tells what Kubernetes did with a scenario's pods and workloads, from the history of a rehearsal.

// maxAgain is how many evictions of a workload's later pods are listed.
const maxAgain = 5

type playedEviction struct {
	// Window is null if it kept the pod, and otherwise one instant.
	Window *report.Window `json:"window"`
	// Differs means that the rule does not allow that.
	Differs bool `json:"differs"`
}

type playedWorkload struct {
	Name string `json:"name"`
	// Lost counts the pods that were evicted or ended, and Terminating those of them that stayed so.
	Lost        int `json:"lost"`
	Terminating int `json:"terminating"`
	// Replacements counts the pods made after the first loss, and Unscheduled the pods that had no node at the end.
	Replacements int    `json:"replacements"`
	Unscheduled  int    `json:"unscheduled"`
	Story        string `json:"story"`
}

// addPlayed gives each pod Kubernetes' column, and the scenario its workloads.
func (e *explainedScenario) addPlayed(h judge.History) {
	mistimed, evictedAt := map[string]bool{}, map[string]*time.Duration{}
	h.About = nil
	result := judge.Judge(h, judge.Waivers{})
	for _, f := range result.Findings {
		for _, pod := range f.Pods() {
			mistimed[pod] = mistimed[pod] || f.Kind == judge.Early || f.Kind == judge.Late
		}
	}
	for _, pod := range result.Pods {
		evictedAt[pod.Pod] = pod.EvictedAt
	}
	for i := range e.Pods {
		pod := &e.Pods[i]
		label, later := standIn(h, pod.Name)
		pod.Kubernetes = &playedEviction{Differs: mistimed[label]}
		if at := evictedAt[label]; at != nil {
			pod.Kubernetes.Window = &report.Window{From: judge.InSeconds(*at), To: new(judge.InSeconds(*at))}
		}
		for _, next := range later {
			if at := evictedAt[next]; at != nil && len(pod.Again) < maxAgain {
				pod.Again = append(pod.Again, judge.InSeconds(*at))
			}
		}
	}
	for _, workload := range h.Workloads {
		e.Workloads = append(e.Workloads, fateOf(workload, h))
	}
}

// standIn returns the history's label for a pod of the scenario. A workload's name stands for
// its first pod on its first node; later are the pods that it made once that one was lost.
func standIn(h judge.History, name string) (label string, later []string) {
	i := slices.IndexFunc(h.Workloads, func(w judge.Workload) bool { return w.Name == name })
	if i < 0 {
		return name, nil
	}
	label, lost := "", judge.Never
	for _, node := range h.Workloads[i].Nodes {
		for _, pod := range h.Pods {
			if pod.Workload == name && label == "" && pod.Versions[len(pod.Versions)-1].Node == node {
				label, lost = pod.Label, lostAt(pod)
			} else if pod.Workload == name && pod.Versions[0].At.To >= lost && !slices.Contains(later, pod.Label) {
				later = append(later, pod.Label)
			}
		}
		if label != "" {
			break
		}
	}
	return label, later
}

func lostAt(pod judge.Pod) time.Duration {
	for _, v := range pod.Versions {
		if v.Deleting || v.Gone || history.Finished(v.Phase) {
			return v.At.To
		}
	}
	return judge.Never
}

func fateOf(workload judge.Workload, h judge.History) playedWorkload {
	w := playedWorkload{Name: workload.Name}
	pods := slices.DeleteFunc(slices.Clone(h.Pods), func(pod judge.Pod) bool { return pod.Workload != workload.Name })
	firstLoss, firstReplacement := judge.Never, judge.Never
	for _, pod := range pods {
		firstLoss = min(firstLoss, lostAt(pod))
	}
	for _, pod := range pods {
		last, made := pod.Versions[len(pod.Versions)-1], pod.Versions[0].At.To
		if made >= firstLoss {
			w.Replacements, firstReplacement = w.Replacements+1, min(firstReplacement, made)
		}
		// What a kubelet or the scheduler had no time to do before the end is not left undone.
		settled := h.End-last.At.To > time.Second
		switch {
		case lostAt(pod) != judge.Never:
			if w.Lost++; last.Deleting && !last.Gone && settled {
				w.Terminating++
			}
		case last.Node == "" && settled:
			w.Unscheduled++
		}
	}

	var told []string
	switch {
	case len(pods) == 0:
		told = append(told, "gets no pod")
	case w.Lost == 0:
		told = append(told, "keeps "+plural(len(pods), "its pod", "its %d pods"))
	default:
		told = append(told, "loses "+plural(w.Lost, "a pod at ", "%d pods, the first at ")+rounded(firstLoss))
	}
	if w.Terminating > 0 {
		told = append(told, plural(w.Terminating, "one stays", "%d stay")+" Terminating")
	}
	if w.Replacements > 0 {
		told = append(told, "it gets "+plural(w.Replacements, "a replacement at ", "%d replacements, the first at ")+rounded(firstReplacement))
	} else if w.Lost > 0 {
		told = append(told, "it gets no replacement")
	}
	if w.Unscheduled > 0 {
		told = append(told, plural(w.Unscheduled, "one pod finds", "%d pods find")+" no node")
	}
	w.Story = strings.Join(told, "; ")
	return w
}

func plural(count int, one, many string) string {
	if count == 1 {
		return one
	}
	return fmt.Sprintf(many, count)
}

func rounded(at time.Duration) string { return at.Round(100 * time.Millisecond).String() }
