package evictor

import (
	"fmt"
	"testing"
	"time"
)

// The controller's clock is off by up to five minutes. Each countdown lasts 300 s.
func TestDeadlinesGoByTheServersClock(t *testing.T) {
	for _, ahead := range []time.Duration{-5 * time.Minute, -1450 * time.Millisecond, -30 * time.Millisecond, 0, 720 * time.Millisecond, 5 * time.Minute} {
		// stampTime is when the server's clock shows that many seconds.
		stampTime := func(seconds float64) float64 { return seconds - ahead.Seconds() }
		run := func(name string, test func(c *cluster)) {
			t.Run(fmt.Sprint(name, "/", ahead), func(t *testing.T) {
				inCluster(t, func(c *cluster) {
					c.ahead = &ahead
					c.addPod("pod", tolerate("a", 300))
					test(c)
				})
			})
		}
		run("timeAdded", func(c *cluster) {
			c.at(stampTime(400)).setTaints(c.stamped("a", 400))
			c.at(stampTime(500)).start()
			c.expectBetween("pod", stampTime(700), stampTime(700.2))
		})
		run("binding", func(c *cluster) {
			c.setTaints(c.stamped("a", -1000))
			c.at(stampTime(400)).addPod("new", tolerate("a", 300))
			c.at(stampTime(500)).start()
			c.expectBetween("new", stampTime(700), stampTime(700.2))
		})
		run("our stamp", func(c *cluster) {
			c.start()
			c.at(stampTime(400.01)).setTaints(noExecute("a"))
			c.expectBetween("pod", stampTime(700), stampTime(700.02))
			equal(c.t, "stamp", c.time(400).Unix(), c.taints()[0].TimeAdded.Unix())
		})
	}
}

func TestAJumpOfTheServersClockCutsNoCountdown(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.ahead = new(time.Duration(0))
		c.addPod("before", tolerate("a", 300), forever("b"))
		c.addPod("after", forever("a"), tolerate("b", 300))
		c.start()
		c.at(10).setTaints(c.stamped("a", 10))
		c.at(20).locked(func() { c.ahead = new(-5 * time.Minute) })
		c.at(400).setTaints(c.stamped("a", 10), c.stamped("b", 100))
		c.expectBetween("before", 310, 310.2)
		c.expectBetween("after", 700, 700.2)
	})
}

// The record of a countdown is read again at each change of its node, by whatever the server's clock shows then.
func TestAJumpOfTheServersClockDoesNotAgeARecord(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		inCluster(t, func(c *cluster) {
			c.ahead = new(time.Duration(0))
			c.addPod("pod", tolerate("a", 300))
			c.start()
			c.at(1000).setTaints(noExecute("a"))
			if restarts {
				c.at(1005).start()
			}
			c.at(1010).locked(func() { c.ahead = new(200 * time.Second) })
			c.at(1020).labelNode()
			c.expectBetween("pod", 1300, 1302)
		})
	}
}
