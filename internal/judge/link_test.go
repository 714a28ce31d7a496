package judge

import (
	"slices"
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func TestWhatAFaultOnTheLinkExplains(t *testing.T) {
	const (
		kept      = -1
		holdNodes = "5 watchFault: {of: nodes, hold: 20s}"
		holdPods  = "5 watchFault: {of: pods, hold: 20s}"
		expire    = "5 watchFault: {hold: 20s, then: expire}"
		throttle  = "0 writeFault: {kind: throttle, for: 20s}"
		delay     = "0 writeFault: {kind: delay, for: 20s}"
		replace   = "10 createPod: {name: web, node: other}"
	)
	neverResumed := func(h *History) { h.WatchFaults[0].Resumed, h.WatchFaults[1].Resumed = nil, nil }
	for name, c := range map[string]struct {
		steps   []string
		evicted float64
		want    string
		edit    func(*History)
	}{
		"late for as long as the watch is held":    {steps: []string{web(), holdNodes, taint("6", "a")}, evicted: 26},
		"and no longer":                            {steps: []string{web(), holdNodes, taint("6", "a")}, evicted: 28, want: "untolerated"},
		"a hold lets no pod go early":              {steps: []string{web("a=20"), taint("1", "a"), holdNodes}, evicted: 10, want: "toleration-seconds"},
		"a removal that was held back":             {steps: []string{web("a=15"), taint("1", "a"), holdNodes, untaint("6", "a")}, evicted: 16, want: "stale-view"},
		"a removal that was delivered by then":     {steps: []string{web("a=35"), taint("1", "a"), holdNodes, untaint("6", "a")}, evicted: 36, want: "cancellation"},
		"a removal that came by the other watch":   {steps: []string{web("a=15"), taint("1", "a"), holdPods, untaint("6", "a")}, evicted: 16, want: "cancellation"},
		"and a new countdown after it":             {steps: []string{web("a=30"), taint("1", "a"), holdPods, untaint("6", "a"), taint("20", "a")}, evicted: 31, want: "toleration-seconds"},
		"a new list of pods restarts no countdown": {steps: []string{web("a=30"), taint("1", "a"), "20 watchFault: {of: pods, hold: 1s, then: expire}"}, evicted: 51, want: "toleration-seconds"},
		"but one of nodes may":                     {steps: []string{web("a=30"), taint("1", "a"), "20 watchFault: {of: nodes, hold: 1s, then: expire}"}, evicted: 51},
		"a removal that only the new list shows":   {steps: []string{web("a=35"), taint("1", "a"), expire, untaint("6", "a")}, evicted: 36, want: "resync"},
		"and a pod that comes after it":            {steps: []string{taint("1", "a"), expire, untaint("6", "a"), "40 createPod: {name: web}"}, evicted: 40.1, want: "resync"},
		"a read that failed earns a retry": {
			steps: []string{web(), holdNodes, taint("6", "a")}, evicted: 35, edit: func(h *History) { h.WatchFaults[0].FailedReads = 1 },
		},
		"a taint that only the new list shows":     {steps: []string{web(), expire, taint("6", "a")}, evicted: kept, want: "resync"},
		"ten seconds to watch again":               {steps: []string{web(), expire, taint("6", "a")}, evicted: 36, edit: neverResumed},
		"and no more":                              {steps: []string{web(), expire, taint("6", "a")}, evicted: 38, want: "resync", edit: neverResumed},
		"an undated taint counts from its arrival": {steps: []string{web("a=10"), holdNodes, taint("6", "a")}, evicted: 35},
		"and so may a dated one":                   {steps: []string{web("a=10"), holdNodes, taint("6", "a", "timeAdded: 6s")}, evicted: 35},
		"a false timeAdded that a hold kept back until a restart": {
			steps: []string{web("a=10"), holdNodes, taint("6", "a", "timeAdded: -60s"), "25 restartController: {down: 15s}"}, evicted: 50,
		},
		"and an edit": {steps: []string{web("a=40"), taint("1", "a", "timeAdded: 1s"), holdPods, edit("6", "a=30"), "25 restartController: {down: 1s}"}, evicted: 56},
		"a fault that met no watch": {
			steps: []string{web(), holdNodes, taint("6", "a")}, evicted: 25, want: "untolerated", edit: func(h *History) { h.WatchFaults[0].Watches = 0 },
		},
		"a name that came back in the gap":    {steps: []string{web("a=35"), taint("1", "a"), expire, "6 deletePod: {pod: web}", replace}, evicted: 36, want: "pod-identity"},
		"a 429 hides no early eviction":       {steps: []string{web("a=15"), throttle, taint("1", "a")}, evicted: 5, want: "toleration-seconds"},
		"nor that of a pod that must stay":    {steps: []string{web("a"), throttle, taint("1", "a")}, evicted: 21, want: "infinite-toleration"},
		"nor a later one that never comes":    {steps: []string{web(), throttle, taint("30", "a")}, evicted: kept, want: "untolerated"},
		"giving up on a 429":                  {steps: []string{web(), throttle, taint("1", "a")}, evicted: kept, want: "retry"},
		"a throttled delete sent again":       {steps: []string{web(), throttle, taint("1", "a"), untaint("6", "a")}, evicted: 20.5, want: "stale-view"},
		"a delayed delete cannot be recalled": {steps: []string{web(), delay, taint("1", "a"), untaint("6", "a")}, evicted: 20},
		"a delayed mark excuses no later delete": {
			steps: []string{web(), delay, taint("1", "a"), untaint("6", "a")}, evicted: 20, want: "stale-view",
			edit: func(h *History) { h.WriteFaults[0].Hits[0].NoDelete = true },
		},
		"but it can name its pod": {steps: []string{web(), delay, taint("1", "a"), "6 deletePod: {pod: web}", replace}, evicted: 20, want: "pod-identity"},
		"a 500 that met no write": {
			steps: []string{web(), "0 writeFault: {kind: error, for: 20s}", taint("1", "a")}, evicted: kept, want: "untolerated",
			edit: func(h *History) { h.WriteFaults[0].Hits = nil },
		},
	} {
		h := onPaper(t, c.steps...)
		if c.evicted != kept {
			h.evict(h.Pods[len(h.Pods)-1].Label, instant(seconds(c.evicted)))
		}
		if c.edit != nil {
			c.edit(&h)
		}
		if got := blamed(Judge(h, Waivers{})); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAFaultThatMetNothingProvesNothing(t *testing.T) {
	h := onPaper(t, web(), "0 writeFault: {kind: error, for: 20s}", taint("1", "a"))
	h.About, h.WriteFaults[0].Hits = []oracle.Requirement{oracle.Retry}, nil
	h.evict("web", instant(seconds(1)))
	if result := Judge(h, Waivers{}); result.Verdict != Inconclusive || !strings.Contains(result.Reason, "a fault did not take effect") {
		t.Errorf("got %s: %s", result.Verdict, result.Reason)
	}
}

func TestAFaultThatAnotherKeptTheSubjectFromProvesNothing(t *testing.T) {
	h := onPaper(t, web(), "0 writeFault: {kind: delay, for: 9s}", taint("1", "a"), "5 createPod: {name: web, node: b}")
	h.About = []oracle.Requirement{oracle.PodIdentity}
	if result := Judge(h, Waivers{}); result.Verdict != Pass {
		t.Errorf("with a write that met it: got %s: %s", result.Verdict, result.Reason)
	}
	other := h.WriteFaults[0]
	other.Foreign, other.Hits = true, []Hit{{At: instant(seconds(1)), Writes: 1}}
	h.WriteFaults[0].Hits = nil
	h.WriteFaults = append(h.WriteFaults, other)
	if result := Judge(h, Waivers{}); result.Verdict != Inconclusive || !strings.Contains(result.Reason, "a fault did not take effect") {
		t.Errorf("got %s: %s", result.Verdict, result.Reason)
	}
}

func TestAnotherScenariosExpiryAfterTheEndVoidsNoTest(t *testing.T) {
	h := onPaper(t, web(), "0 writeFault: {kind: delay, for: 9s}", taint("1", "a"), "18 watchFault: {hold: 7s, then: expire}")
	h.Until = seconds(22)
	h.evict("web", instant(seconds(9)))
	h.End = h.Until
	if result := Judge(h, Waivers{}); !slices.Contains(result.Exercised, oracle.Untolerated) {
		t.Errorf("got %s, exercising %v", result.Verdict, result.Exercised)
	}
}
