package live

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evictcheck/evictcheck/internal/observe"
	"github.com/evictcheck/evictcheck/internal/report"
)

func sleepFor(seconds time.Duration) { time.Sleep(seconds * time.Second) }

func verdicts(results *observe.Results) string {
	var all []string
	_ = results.Each(func(r observe.Record) error {
		all = append(all, r.Name+" "+string(r.Verdict))
		return nil
	})
	return strings.Join(all, ", ")
}

func TestAGapLeavesInDoubtOnlyWhatItTouches(t *testing.T) {
	for _, forgotten := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			s, names := newServer(), []string{"calm", "hasty", "retainted", "taken", "vanished"}
			for _, name := range names {
				s.setNode(name, false)
				s.addPod(name, name)
			}
			var notes []string
			results := s.watchWhile(t, Options{Note: func(note string) { notes = append(notes, note) }}, func() {
				sleepFor(5)
				s.setNode("taken", true)
				s.setNode("vanished", true)
				sleepFor(50)
				s.setNode("calm", true)
				s.setNode("hasty", true)
				sleepFor(40)
				s.setDown(true, false)
				s.setNode("retainted", true)
				sleepFor(10)
				s.evict("taken", "taken", false)
				s.evict("vanished", "vanished", true)
				sleepFor(10)
				s.setDown(false, forgotten)
				sleepFor(20)
				s.evict("hasty", "hasty", true)
				sleepFor(20)
				s.evict("calm", "calm", true)
				sleepFor(40)
				s.evict("retainted", "retainted", true)
			})
			// A watch that goes on brings the deletion's own timestamp. A new list does not show a pod that has gone, or what came before a change.
			want := "taken on-time, vanished on-time, hasty early, calm on-time, retainted unknown"
			if forgotten {
				want = "taken unknown, vanished unknown, hasty early, calm on-time, retainted unknown"
			}
			if got := verdicts(results); got != want || results.Unfinished != nil || len(notes) != 2 {
				t.Errorf("forgotten %t: got %s; %v, %q", forgotten, got, results.Unfinished, notes)
			}
		})
	}
}

func TestAWatchNeverPassesOnNothing(t *testing.T) {
	for name, c := range map[string]struct {
		play   func(*server)
		want   string
		status int
	}{
		"nothing happens":    {func(*server) { sleepFor(600) }, "", report.ExitUnjudged},
		"a pod is only kept": {func(s *server) { s.setNode("a", true); sleepFor(20); s.setNode("a", false); sleepFor(600) }, "", report.ExitUnjudged},
		"an eviction":        {func(s *server) { s.setNode("a", true); sleepFor(100); s.evict("web", "a", true) }, "web on-time", report.ExitOK},
		"a dead evictor":     {func(s *server) { s.setNode("a", true); sleepFor(600) }, "web late", report.ExitFailed},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newServer()
			s.setNode("a", false)
			s.addPod("web", "a")
			var told []time.Duration
			began := time.Now()
			options := observe.Options{Tell: func(observe.Record) { told = append(told, time.Since(began)) }}
			results := s.watchWhile(t, Options{Options: options}, func() { sleepFor(5); c.play(s) })
			if got, status := verdicts(results), results.Report(report.Run{}).ExitStatus(); got != c.want || status != c.status {
				t.Errorf("%s: got %q and status %d", name, got, status)
			}
			if c.want != "" && (len(told) == 0 || told[0] > 145*time.Second) {
				t.Errorf("%s: it was told at %s", name, told)
			}
		})
	}
}

func TestAPodThatWentBeforeTheWatchIsNotJudged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer()
		s.setNode("a", true)
		s.evict("web", "a", false)
		sleepFor(600)
		if got := verdicts(s.watchWhile(t, Options{}, func() { sleepFor(600); s.evict("web", "a", true) })); got != "" {
			t.Error(got)
		}
	})
}

func TestOneForcedDeleteMayBeAnyones(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, names := newServer(), []string{"a", "b", "c"}
		s.setNode("n", false)
		for _, name := range names {
			s.addPod(name, "n")
		}
		results := s.watchWhile(t, Options{}, func() {
			sleepFor(5)
			s.setNode("n", true)
			sleepFor(100)
			for _, name := range names {
				s.write("pods", "DELETED", name, podMeta+`,"deletionGracePeriodSeconds":0,"deletionTimestamp":"`+stamp(time.Now())+`"`, podBody("n", evictorsMark))
			}
		})
		if got := verdicts(results); got != "a unknown, b unknown, c on-time" || results.Summary.Broke != 1 {
			t.Errorf("got %s, and %+v", got, results.Summary)
		}
	})
}

func TestAWatchThatEndsInAnOutageSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer()
		s.setNode("a", false)
		s.addPod("web", "a")
		results := s.watchWhile(t, Options{}, func() { sleepFor(5); s.setNode("a", true); sleepFor(5); s.setDown(true, false); sleepFor(600) })
		if got := verdicts(results); got != "" || results.Unfinished == nil {
			t.Errorf("got %q, %v", got, results.Unfinished)
		}
	})
}

func heapMiB() (live, taken float64) {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc) / (1 << 20), float64(m.Sys) / (1 << 20)
}

// TestAWeekOfALargeCluster has 150,000 pods on 5,000 nodes. Every two minutes a new node gets ten pods, is tainted, emptied and deleted.
func TestAWeekOfALargeCluster(t *testing.T) {
	if os.Getenv("EVICTCHECK_TEST_OBSERVED") == "" {
		t.Skip("takes a minute; make bench-observe runs it")
	}
	synctest.Test(t, func(t *testing.T) {
		s := newServer()
		s.standing = 150_000
		for i := range 5000 {
			s.setNode(fmt.Sprint("node", i), false)
		}
		const perDay, perNode = 24 * 30, 10
		var daily []float64
		var taken float64
		results := s.watchWhile(t, Options{Round: 2 * time.Second}, func() {
			for round := 1; round <= 7*perDay; round++ {
				node := fmt.Sprint("spot", round)
				s.setNode(node, false)
				for i := range perNode {
					s.addPod(fmt.Sprint(node, "-", i), node)
				}
				sleepFor(10)
				s.setNode(node, true)
				sleepFor(100)
				for i := range perNode {
					s.evict(fmt.Sprint(node, "-", i), node, true)
				}
				sleepFor(10)
				if s.write("nodes", "DELETED", node, "", `"spec":{}`); round%perDay == 0 {
					var live float64
					live, taken = heapMiB()
					daily = append(daily, live)
				}
			}
		})
		t.Logf("live heap at the end of each day: %.0f MiB; most taken from the system: %.0f MiB; %+v", daily, taken, results.Summary)
		// The first days fill the records' buffer.
		if taken > 1024 || daily[6] > daily[2]+1 || results.Summary.Verdicts[observe.OnTime] != 7*perDay*perNode {
			t.Fail()
		}
	})
}

func FuzzWatchEvents(f *testing.F) {
	s := newServer()
	s.setNode("a", true)
	s.addPod("web", "a")
	s.evict("web", "a", true)
	f.Add(s.tables["nodes"].events.String(), s.tables["pods"].events.String())
	f.Add(`{"type":"ERROR","object":{"code":410}}`, `{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"7"}}}`)
	f.Fuzz(func(t *testing.T, nodes, pods string) {
		began := time.Now()
		w := &Watcher{ledger: observe.NewLedger(observe.Options{Live: true}, began)}
		for _, resource := range []observe.Resource{observe.Slices, observe.Rules, observe.Claims, observe.Leases, observe.Nodes, observe.Pods} {
			text := nodes
			if resource == observe.Pods {
				text = pods
			}
			_, _ = (&stream{Watcher: w, resource: resource, known: map[objectName]string{}, complete: began}).read(strings.NewReader(text))
		}
		w.ledger.Advance(began.Add(time.Hour))
		results := w.ledger.Close()
		defer results.Close()
		var out strings.Builder
		if err := results.WriteJSON(&out, results.Report(report.Run{})); err != nil {
			t.Fatal(err)
		}
	})
}
