package cluster

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

var (
	realReady   = &nodeState{zoneless: true, counted: true, ready: true}
	realUnready = &nodeState{zoneless: true, counted: true}
	zonedReady  = &nodeState{counted: true, ready: true}
	ownReady    = &nodeState{zoneless: true, ready: true}
	ownWaiting  = &nodeState{zoneless: true}
	ownTainted  = &nodeState{zoneless: true, tainted: true}
)

func TestNodesFailOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, began := newTaintQueue(), time.Now()
		// A real Node is in line first.
		q.see("healthy", realReady)
		q.see("real", realUnready)
		time.AfterFunc(turnLength, func() { q.see("real", &nodeState{zoneless: true, counted: true, tainted: true}) })

		var failing sync.WaitGroup
		for i := range maxFailedNodes {
			name := fmt.Sprint(i)
			q.see(name, ownReady)
			failing.Go(func() {
				_ = q.inTurn(t.Context(), name, scenario.NotReady, func() error {
					if q.busy() {
						t.Errorf("node %s joined a line that was not empty", name)
					}
					return nil
				})
				time.Sleep(time.Second) // The watch lags.
				q.see(name, ownWaiting)
				time.Sleep(turnLength - time.Second)
				q.see(name, ownTainted)
			})
		}
		failing.Wait()
		if took, least := time.Since(began), (maxFailedNodes+1)*turnLength; took < least || took > least+turnLength {
			t.Errorf("took %s, want about %s", took, least)
		}
	})
}

func TestOnlyAnExplainedWaitIsDoubted(t *testing.T) {
	tainted := func(count int) func(*taintQueue) {
		return func(q *taintQueue) {
			for i := range count {
				q.see(fmt.Sprint(i), ownWaiting)
				q.see(fmt.Sprint(i), ownTainted)
			}
		}
	}
	for name, c := range map[string]struct {
		real      *nodeState
		meanwhile func(*taintQueue)
		wait      time.Duration
		want      string
	}{
		"node lifecycle does nothing":  {realReady, func(q *taintQueue) { q.see("other", ownWaiting) }, time.Hour, ""},
		"it does nothing, among zones": {zonedReady, func(q *taintQueue) { q.see("other", ownWaiting) }, time.Hour, ""},
		"it serves one other":          {realReady, tainted(1), time.Hour, ""},
		"it serves many others":        {realReady, tainted(3), notReadyAllowance, "ahead of it"},
		"but still in time":            {realReady, tainted(3), 30 * time.Second, ""},
		"it forgets the zone":          {zonedReady, tainted(1), notReadyAllowance, "tainted already"},
		"every real Node fails":        {realReady, func(q *taintQueue) { q.see("real", realUnready) }, notReadyAllowance, "no real Node is Ready"},
		"most real Nodes fail": {realReady, func(q *taintQueue) {
			for i := range unhealthyCount {
				q.see(fmt.Sprint(i), realUnready)
			}
		}, notReadyAllowance, "holds back"},
	} {
		synctest.Test(t, func(t *testing.T) {
			q := newTaintQueue()
			q.see("real", c.real)
			q.see("own", ownWaiting)
			c.meanwhile(q)
			time.Sleep(c.wait)
			q.see("own", ownTainted)
			if got := strings.Join(q.doubts([]string{"own"}), ""); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
				t.Errorf("%s: doubts %q, want %q", name, got, c.want)
			}
		})
	}
}
