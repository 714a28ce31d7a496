package judge

import (
	"cmp"
	"io/fs"
	"math/bits"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/fixtures"
	"github.com/evictcheck/evictcheck/internal/scenario"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func TestEveryRequirementHasOneCheckOrDeviation(t *testing.T) {
	var judged []oracle.Requirement
	for _, c := range checks {
		judged = append(judged, c.requirement)
	}
	for _, d := range deviations {
		judged = append(judged, d.waiver.list()...)
	}
	if slices.Sort(judged); !slices.Equal(judged, slices.Sorted(slices.Values(oracle.Requirements()))) {
		t.Errorf("they are for %v", judged)
	}
}

func TestEveryRequirementFitsTheSet(t *testing.T) {
	if got := setOf(oracle.Requirements()...).list(); !slices.Equal(got, oracle.Requirements()) {
		t.Errorf("a set of all the requirements holds only %v; widen requirementSet", got)
	}
}

// tryingEverySet names a finding the slow, plain way.
func (p *life) tryingEverySet(inForce requirementSet) requirementSet {
	type choice struct {
		set requirementSet
		// rank has a bit for each deviation, by its place in the list.
		rank int
	}
	all := make([]choice, 1<<len(deviations))
	for rank := 1; rank < len(all); rank++ {
		all[rank] = choice{all[rank&(rank-1)].set | deviations[bits.TrailingZeros(uint(rank))].waiver, rank}
	}
	all = slices.DeleteFunc(all, func(c choice) bool { return c.set.size() > 4 })
	slices.SortFunc(all, func(a, b choice) int {
		return cmp.Or(a.set.size()-b.set.size(), (a.set&^inForce).size()-(b.set&^inForce).size(), b.rank-a.rank)
	})
	return all[slices.IndexFunc(all, func(c choice) bool { return p.allowedBy(c.set) })].set
}

func TestNamingAgreesWithTryingEverySet(t *testing.T) {
	named := 0
	for _, s := range catalogScenarios(t) {
		for i, pod := range idealHistory(s).Pods {
			for at := pod.Versions[0].At.To; at < s.Until; at += 400 * time.Millisecond {
				h := idealHistory(s)
				h.Conditions.Slack = MinSlack
				h.evict(pod.Label, instant(at))
				quick, plain := livesOf(&h, timingOf(h))[i], livesOf(&h, timingOf(h))[i]
				plain.deviations = waiveAll
				if quick.allowedBy(waiveAll) != plain.allowedBy(waiveAll) {
					t.Fatalf("%s, %s evicted at %s: a waiver that bears on it was left out", s.Name, pod.Label, at)
				}
				if plain.allowedBy(strict) || !plain.allowedBy(waiveAll) {
					continue
				}
				named++
				for _, inForce := range []requirementSet{strict, taintChange.waiver | podIdentity.waiver} {
					if got, want := quick.fewestWaivers(waiveAll, inForce), plain.tryingEverySet(inForce); got != want {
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

func TestATimerThatWasLostAsANamesakeFellDueHitsLaterPods(t *testing.T) {
	again := func(at string) string { return webAt(at, "drain=20") }
	const gone = "25 deletePod: {pod: web}"
	unbound := func(at string) string { return at + " createPod: {name: web, unbound: true}" }
	for name, c := range map[string]struct {
		steps []string
		pod   string
		at    float64
		want  string
	}{
		"the next pod":               {[]string{again("21"), gone, unbound("30")}, "web#3", 41, "replaced-timer"},
		"the one after it":           {[]string{again("21"), gone, unbound("30"), unbound("35")}, "web#4", 41, "replaced-timer"},
		"one handed down":            {[]string{again("11"), again("21"), gone, unbound("30")}, "web#4", 41, "replaced-timer"},
		"none fell due":              {[]string{"10 deletePod: {pod: web}", again("21"), gone, unbound("30")}, "web#3", 41, "no-collateral"},
		"lost as a lost one ran out": {[]string{again("21"), gone, again("30"), "44 deletePod: {pod: web}", unbound("47")}, "web#4", 50, "replaced-timer"},
		"begun after that":           {[]string{again("21"), gone, again("47"), "52 deletePod: {pod: web}", unbound("57")}, "web#4", 67, "no-collateral"},
	} {
		h := onPaper(t, append([]string{web("drain=20"), taint("1", "drain")}, c.steps...)...)
		h.evict(c.pod, instant(seconds(c.at)))
		if got := blamed(Judge(h, Waivers{})); got != c.want {
			t.Errorf("%s: blamed %q, want %q", name, got, c.want)
		}
	}
}

func TestAnEvictionThatHitsAPodAsItComesLosesItsTimer(t *testing.T) {
	// The first pod's eviction is given up, and an edit at 17 s begins a new countdown, which ends as the second comes.
	for evicted, want := range map[float64]bool{32: false, 40: true} {
		h := onPaper(t, web("drain=15"), taint("1", "drain"), "7 apiFault: {refuseDeletes: 10s}", edit("17", "repair", "drain=15"),
			webAt("32", "drain=20"), "49 createPod: {name: web, unbound: true}")
		h.evict("web#2", instant(seconds(evicted)))
		h.evict("web#3", instant(seconds(52)))
		result := Judge(h, mustWaive(t, oracle.ProfileCore))
		if failed := slices.ContainsFunc(result.Findings, func(f Finding) bool { return f.Pod == "web#3" && !f.Waived }); failed != want {
			t.Errorf("evicted at %gs: %+v", evicted, result.Findings)
		}
	}
}

func TestAWaiverThatOnlyAnEarlierPodNeededIsNamed(t *testing.T) {
	// The second pod inherits the first one's deadline, and that timer is lost. The third comes too late to be taken for either.
	h := onPaper(t, web("drain=30"), taint("1", "drain"), "8 apiFault: {refuseDeletes: 5s}", webAt("10", "drain=45"),
		"15 deletePod: {pod: web}", "25 createPod: {name: web, unbound: true}")
	h.evict("web#3", instant(seconds(31)))
	found := Judge(h, Waivers{}).Findings
	if len(found) != 1 || !slices.Equal(found[0].Requirements, []oracle.Requirement{oracle.PodIdentity, oracle.ReplacedTimer}) || strings.Contains(found[0].Cause, "took over") {
		t.Errorf("got %+v", found)
	}
}
