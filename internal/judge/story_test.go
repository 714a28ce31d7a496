package judge

import (
	"strings"
	"testing"
)

func TestAFindingNamesWhatMattered(t *testing.T) {
	const throttle = "0 writeFault: {kind: throttle, for: 9s}"
	for name, c := range map[string]struct {
		steps            []string
		evicted          float64
		want, says, omit string
	}{
		"a delete after a throttled write": {
			[]string{web("a=3", "b=50"), throttle, taint("1", "a"), taint("1", "b"), untaint("6", "a")},
			9, "stale-view", "writes to it got 429 from 0s to 9s", "",
		},
		"a fault that the mistake did not need": {
			[]string{web("drain=30"), taint("1", "drain"), "5 watchFault: {of: nodes, hold: 1s, then: resume}", edit("10", "drain=50")},
			31, "toleration-update", "went from 30 to 50", "watch",
		},
		"a watch that expired after the eviction": {
			[]string{web("drain=10"), taint("1", "drain"), untaint("5", "drain"), "10 watchFault: {of: nodes, hold: 5s, then: expire}"},
			11, "cancellation", "was removed at 5s", "expired",
		},
		"a watch that hid the change": {
			[]string{web("drain=30"), taint("1", "drain"), "3 watchFault: {of: nodes, hold: 5s, then: expire}", untaint("5", "drain")},
			31, "resync", "watch of nodes expired at 8s", "",
		},
		"a restart that made no difference": {
			[]string{taint("0", "drain", "timeAdded: 0s"), "1 watchFault: {of: pods, hold: 10s}", "2" + web("drain=20")[1:], "15 restartController: {down: 1s}"},
			31, "time-added", "binding", "restart",
		},
		"a countdown that began in mid-eviction": {
			[]string{web("drain=15"), throttle, taint("1", "repair"), untaint("5", "repair"), taint("6", "drain"), untaint("14", "drain")},
			21, "replaced-timer", "got 429", "",
		},
		"one that began as the eviction of its namesake was refused": {
			[]string{web("drain=5", "drain=30"), "0 apiFault: {refuseDeletes: 10s}", taint("1", "drain"), "6.01 " + web("drain=15")[2:], untaint("14", "drain")},
			21, "replaced-timer", "under way", "",
		},
		"one that began after it": {
			[]string{web("drain=15"), throttle, taint("1", "repair"), untaint("5", "repair"), taint("13", "drain"), untaint("20", "drain")},
			28, "cancellation", "was removed at 20s", "",
		},
		"one that did not run out": {
			[]string{web("drain=15"), throttle, taint("1", "repair"), untaint("5", "repair"), taint("6", "drain"), untaint("14", "drain")},
			18, "cancellation", "no NoExecute taint", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := onPaper(t, c.steps...)
			h.evict(h.Pods[len(h.Pods)-1].Label, instant(seconds(c.evicted)))
			result := Judge(h, Waivers{})
			if blamed(result) != c.want {
				t.Fatalf("blamed %q, want %q: %+v", blamed(result), c.want, result.Findings)
			}
			if told := result.Findings[0].Message; !strings.Contains(told, c.says) || (c.omit != "" && strings.Contains(told, c.omit)) {
				t.Errorf("it says %q; want %q, and not %q", told, c.says, c.omit)
			}
		})
	}
}
