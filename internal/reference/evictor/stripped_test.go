package evictor

import (
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// strip has a tool write the taint without timeAdded, from second 1 until the controller gives up.
func (c *cluster) strip(taint corev1.Taint) {
	for second := 1.0; second <= 1+maxStampWrites; second++ {
		c.at(second).setTaints(taint)
	}
	synctest.Wait()
}

// standBy starts a controller that acts only once told what the last leader knew.
func (c *cluster) standBy() (takeOver func(starts []Start, lastSeen time.Time)) {
	lead := make(chan struct{})
	c.startLeading(func() { <-lead }, func() bool { return true })
	return func(starts []Start, lastSeen time.Time) {
		synctest.Wait()
		c.controller.Recall(starts, lastSeen)
		close(lead)
	}
}

func TestRecallingAStrippedCountdown(t *testing.T) {
	readd := func(c *cluster) { c.setTaints(); c.setTaints(noExecute("a")) }
	for name, test := range map[string]struct {
		// whileDown and whileWaiting happen before the next process starts, and 10 s after.
		whileDown, whileWaiting func(*cluster)
		restart, evicted        float64
	}{
		"it goes on":                        {restart: 30, evicted: 1001},
		"after the longest time unwatched":  {restart: 620, evicted: 1001},
		"after longer, it starts again":     {restart: 621, evicted: 1621},
		"the taint was seen to come anew":   {restart: 30, whileWaiting: readd, evicted: 1040},
		"the taint has another value":       {restart: 30, whileDown: func(c *cluster) { c.setTaints(valued(noExecute("a"), "x")) }, evicted: 1030},
		"the taint has someone's timeAdded": {restart: 30, whileDown: func(c *cluster) { c.setTaints(c.stamped("a", 15)) }, evicted: 1015},
		"the node was replaced": {restart: 30, evicted: 1030, whileDown: func(c *cluster) {
			c.remove("nodes", "worker")
			c.addNode("worker", noExecute("a"))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(c *cluster) {
				c.addPod("pod", tolerate("a", 1000))
				c.start()
				c.strip(noExecute("a"))
				starts := c.at(20).controller.Stripped()
				c.stop()
				if test.whileDown != nil {
					test.whileDown(c)
				}
				takeOver := c.at(test.restart).standBy()
				if c.at(test.restart + 10); test.whileWaiting != nil {
					test.whileWaiting(c)
				}
				takeOver(starts, c.time(20))
				c.expect(evictions{"pod": test.evicted})
			})
		})
	}
}

func TestOnlyStrippedTaintsAreOffered(t *testing.T) {
	inCluster(t, func(c *cluster) {
		expect := func(news bool, want []Start) {
			t.Helper()
			synctest.Wait()
			equal(t, "news", news, len(c.controller.StrippedNews()) > 0)
			if news {
				<-c.controller.StrippedNews()
			}
			equal(t, "starts", want, c.controller.Stripped())
		}
		c.start()
		c.at(1.5).setTaints(noExecute("a"), noExecute("b"))
		expect(false, nil)
		c.at(2).setTaints(noExecute("a"), c.stamped("b", 1))
		expect(true, []Start{{Node: "worker", NodeUID: c.controller.nodes["worker"].uid, Key: "a", At: c.time(1.5)}})
		c.setTaints(c.stamped("b", 1))
		expect(true, nil)
	})
}

// The tool may strip the stamp again just when this process is down in its turn.
func TestAStampThatStandsForNowIsStillOffered(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.start()
		c.at(1).setTaints(noExecute("a"))
		c.at(2).setTaints(noExecute("a"))
		starts := c.at(3).controller.Stripped()
		c.standBy()(starts, c.time(3))
		equal(t, "count", 1, len(starts))
		equal(t, "starts", starts, c.controller.Stripped())
	})
}

func TestStrippingDuringAGapResetsNothing(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.addPod("pod", tolerate("a", 60))
		c.start()
		c.at(1).setTaints(noExecute("a"))
		c.at(2).setTaints(noExecute("a"))
		c.at(10).freeze("nodes", true)
		c.setTaints(noExecute("a"))
		c.at(20).expire("nodes")
		c.expect(evictions{"pod": 61})
	})
}

func TestAStampThatAdmissionDropsIsOffered(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.dropsStamps = true
		c.start()
		c.at(1).setTaints(noExecute("a"))
		equal(t, "starts", 1, len(c.at(100).controller.Stripped()))
		equal(t, "news", 1, len(c.controller.StrippedNews()))
		equal(t, "writes", []float64{1}, c.sent("patch nodes"))
	})
}

// A standby's watch of nodes is stuck from second 5, and it takes over at 50.
func TestRecallingWithACacheThatIsBehind(t *testing.T) {
	comeAnew := func(c *cluster) { c.at(40).setTaints(); c.setTaints(noExecute("a")) }
	for name, test := range map[string]struct {
		before, unseen         func(*cluster)
		start, relist, evicted float64
	}{
		"the taint came anew, and the list is in":    {func(c *cluster) { c.setTaints(noExecute("a")) }, comeAnew, 40, 45, 1040},
		"the taint came anew, and the list is later": {func(c *cluster) { c.setTaints(noExecute("a")) }, comeAnew, 40, 60, 1040},
		"the taint is news":                          {func(*cluster) {}, comeAnew, 40, 60, 1040},
		"the start is of a taint that was seen to go": {
			func(c *cluster) { c.setTaints(noExecute("a")); c.at(2).setTaints() }, comeAnew, 1, 60, 1060,
		},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(c *cluster) {
				c.addPod("pod", tolerate("a", 1000))
				takeOver := c.standBy()
				test.before(c.at(1))
				c.at(5).freeze("nodes", true)
				test.unseen(c)
				if test.relist < 50 {
					c.at(test.relist - shortestReconnect.Seconds()).expire("nodes")
				}
				starts := []Start{{Node: "worker", NodeUID: c.at(50).controller.nodes["worker"].uid, Key: "a", At: c.time(test.start)}}
				takeOver(starts, c.time(50))
				if test.relist > 50 {
					c.at(test.relist - shortestReconnect.Seconds()).expire("nodes")
				}
				c.expect(evictions{"pod": test.evicted})
			})
		})
	}
}

func TestRecallingLateMendsOurOwnStamp(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.addPod("pod", tolerate("a", 100))
		c.at(1).setTaints(noExecute("a"))
		c.at(30).start()
		c.at(40).controller.Recall([]Start{{Node: "worker", NodeUID: c.controller.nodes["worker"].uid, Key: "a", At: c.time(1)}}, c.time(20))
		c.expect(evictions{"pod": 101})
		equal(t, "taints", []corev1.Taint{c.stamped("a", 1)}, c.taints())
	})
}
