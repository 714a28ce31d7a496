package shrink

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

type candidate struct {
	draft
	size size
	// scenario and exercises are set by Shrinker.prepare.
	scenario  scenario.Scenario
	exercises bool
}

// key tells scenarios apart.
func (c *candidate) key() string {
	key := fmt.Append(nil, c.scenario.Until, c.settings)
	for _, step := range c.steps {
		// Actions are plain data, which always marshals.
		action, _ := json.Marshal(step.Action)
		key = fmt.Appendf(key, " %d %s %s", step.At, step.Action.Kind(), action)
	}
	return string(key)
}

// size orders candidates. Its fields are in order of weight.
type size struct {
	steps int
	// parts counts nodes, traits, taints, tolerations and their optional numbers.
	parts  int
	narrow bool
	// oddities counts what is not written in the plainest way.
	oddities int
	// roughness and total are about the numbers: how round, and how large.
	roughness int
	total     float64
}

func (s size) compare(other size) int {
	return cmp.Or(
		cmp.Compare(s.steps, other.steps),
		cmp.Compare(s.parts, other.parts),
		cmp.Compare(count(s.narrow), count(other.narrow)),
		cmp.Compare(s.oddities, other.oddities),
		cmp.Compare(s.roughness, other.roughness),
		cmp.Compare(s.total, other.total),
	)
}

func (s size) less(other size) bool { return s.compare(other) < 0 }

func sortBySize(candidates []*candidate) {
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return a.size.compare(b.size) })
}

func measure(d draft) *candidate {
	names := namesIn(d.steps)
	s := size{steps: len(d.steps), parts: len(names.nodes) + len(names.devices) + len(d.settings), narrow: !generate.Roomy(d.steps), oddities: names.oddities()}
	for i, step := range d.steps {
		s.oddities += count(i == 0 && !scenario.Is[scenario.CreatePod](step), scenario.Is[scenario.SetTaints](step))
		if workload := workloadOf(step.Action); workload != nil {
			s.parts += max(workload.Workload.Replicas, 1)
			s.oddities += count(!scenario.Is[scenario.CreateDeployment](step))
		}
		if plain := plainest(step.Action); plain != nil {
			s.oddities += count(!reflect.DeepEqual(plain, step.Action))
		}
		if fault, ok := step.Action.(scenario.WatchFault); ok {
			s.oddities += count(fault.Of == "", fault.Then != scenario.WatchResumes, fault.ReadsFail)
		}
		s.parts += len(plainerShapes(step.Action)) + len(plainerDevices(step.Action))
		parts := scenario.PartsOf(step.Action)
		for _, t := range parts.Taints {
			s.parts += 1 + count(t.TimeAdded != nil)
			s.oddities += count(t.Value != "", t.Effect != corev1.TaintEffectNoExecute, t.Effect == corev1.TaintEffectPreferNoSchedule)
		}
		for _, t := range parts.Tolerations {
			s.parts += 1 + count(t.TolerationSeconds != nil)
			s.oddities += count(t.Key == "", t.Value != "", t.Operator != corev1.TolerationOpExists, t.Operator == "",
				t.Effect != corev1.TaintEffectNoExecute, t.Effect == corev1.TaintEffectPreferNoSchedule)
		}
	}
	for _, n := range d.numbers() {
		s.roughness += n.roughness()
		s.total += n.magnitude()
	}
	return &candidate{draft: d, size: s}
}

func count(conditions ...bool) int {
	n := 0
	for _, c := range conditions {
		if c {
			n++
		}
	}
	return n
}
