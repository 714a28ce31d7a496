package judge

import (
	"cmp"
	"fmt"
	"io/fs"
	"math/bits"
	"slices"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/fixtures"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

var timingWaivers = setOf(TolerationUpdate, TaintChange, TimeAdded, TolerationOrder, Overflow, Retry, PodIdentity, StaleView, RecoveredNode, DisruptionBudget, EmptyEffect, DeviceResync)

func TestEveryRequirementFitsTheSet(t *testing.T) {
	if got := setOf(Requirements()...).list(); !slices.Equal(got, Requirements()) {
		t.Errorf("a set of all the requirements holds only %v; widen requirementSet", got)
	}
}

// tryingEverySet names a finding the slow, plain way.
func (p *life) tryingEverySet(enough, inForce requirementSet) requirementSet {
	var sets []requirementSet
	for set := enough; set != strict; set = (set - 1) & enough {
		sets = append(sets, set)
	}
	slices.SortFunc(sets, func(a, b requirementSet) int {
		return cmp.Or(a.size()-b.size(), (a&^inForce).size()-(b&^inForce).size(), cmp.Compare(bits.Reverse64(uint64(b)), bits.Reverse64(uint64(a))))
	})
	return sets[slices.IndexFunc(sets, p.allowedBy)]
}

func TestNamingAgreesWithTryingEverySet(t *testing.T) {
	named := 0
	for _, s := range catalogScenarios(t) {
		for i, pod := range idealHistory(s).Pods {
			for at := pod.Versions[0].At.To; at < s.Until; at += 400 * time.Millisecond {
				h := idealHistory(s)
				h.Conditions.Slack = MinSlack
				h.evict(pod.Label, instant(at))
				quick, plain := livesOf(h, timingOf(h))[i], livesOf(h, timingOf(h))[i]
				plain.deviations = waiveAll
				if quick.allowedBy(waiveAll) != plain.allowedBy(waiveAll) {
					t.Fatalf("%s, %s evicted at %s: a waiver that bears on it was left out", s.Name, pod.Label, at)
				}
				if plain.allowedBy(strict) || !plain.allowedBy(waiveAll) {
					continue
				}
				named++
				for _, inForce := range []requirementSet{strict, waiveTaintChange | waivePodIdentity} {
					if got, want := quick.fewestWaivers(waiveAll, inForce), plain.tryingEverySet(timingWaivers, inForce); got != want {
						t.Errorf("%s, %s evicted at %s: named %v, want %v", s.Name, pod.Label, at, got.list(), want.list())
					}
				}
			}
		}
	}
	if named < 100 {
		t.Errorf("only %d findings were named", named)
	}
}

func catalogScenarios(t *testing.T) (all []scenario.Scenario) {
	t.Helper()
	paths, _ := fs.Glob(fixtures.FS, "*/*.yaml")
	for _, path := range paths {
		file, err := fixtures.FS.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		read, err := scenario.Read(path, file)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, read...)
	}
	return all
}

// Every waiver is taken to bear on the pod, which is the worst case. The nine that are added allow nothing.
func BenchmarkNaming(b *testing.B) {
	const sixteen = requirementSet(1<<9-1) << 50
	for _, evicted := range []float64{21, 41} {
		h := onPaper(b, web("a=40", "b=3"), taint("1", "a"), edit("5", "a=20", "b=3"), taint("10", "b"))
		h.evict("web", instant(seconds(evicted)))
		p := livesOf(h, timingOf(h))[0]
		size := p.fewestWaivers(waiveAll, strict).size()
		run := func(name string, waivers requirementSet, find func(enough, inForce requirementSet) requirementSet) {
			b.Run(fmt.Sprint(size, "-needed/", name), func(b *testing.B) {
				for b.Loop() {
					p.deviations, p.cache = waivers, nil
					find(waivers, strict)
				}
			})
		}
		run("every-set-of-7", timingWaivers, p.tryingEverySet)
		run("7", timingWaivers, p.fewestWaivers)
		run("16", timingWaivers|sixteen, p.fewestWaivers)
	}
}
