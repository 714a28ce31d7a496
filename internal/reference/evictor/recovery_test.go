package evictor

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const notReady, unreachable = corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable

func (c *cluster) setReady(status corev1.ConditionStatus) {
	edit(c, "nodes", "worker", func(n *corev1.Node) {
		n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status}}
	})
}

// The node fails at 1 s, and its pod's toleration ends at 11 s. From 5 s to 30 s
// the controller is out of touch. Node lifecycle never takes the taint off.
func TestNodesGetTimeToReportAfterAnOutage(t *testing.T) {
	outages := map[string]func(c *cluster, during func()){
		"restart":     func(c *cluster, during func()) { c.at(5).stop(); during(); c.at(30).start() },
		"server down": func(c *cluster, during func()) { c.outage(5, 30); during() },
		"host paused": func(c *cluster, during func()) {
			c.pausedUntil.Store(new(c.at(2).time(30)))
			c.at(5).onRequest(func(request) error { time.Sleep(time.Until(c.time(30))); return nil })
			during()
		},
		"server frozen": func(c *cluster, during func()) {
			c.at(5).onRequest(func(request) error { time.Sleep(time.Until(c.time(30))); return nil })
			c.freeze("nodes", true)
			during()
			c.at(30).freeze("nodes", false)
		},
	}
	for _, key := range []string{unreachable, corev1.TaintNodeNotReady} {
		for outage, happen := range outages {
			for name, back := range map[string]float64{"back before": 20, "back just after": 36, "back just in time": 79, "never back": 0} {
				t.Run(outage+"/"+name, func(t *testing.T) {
					inCluster(t, func(c *cluster) {
						c.ahead = new(time.Duration(0))
						c.addPod("pod", tolerate(key, 10), forever("a"))
						c.addPod("drained", forever(key), tolerate("a", 40))
						c.setReady("True")
						c.start()
						c.at(1).setReady("Unknown")
						c.setTaints(c.stamped(key, 1), c.stamped("a", 1))
						happen(c, func() {
							if back == 20 {
								c.at(back).setReady("True")
							}
						})
						if back > 30 {
							c.at(back).setReady("True")
						}
						c.expectBetween("drained", 41, 41.2)
						if back == 0 {
							c.expectBetween("pod", 80, 83)
						} else {
							equal(t, "evictions", 1, len(c.evictions()))
						}
					})
				})
			}
		}
	}
}

func TestPausedHostKnowsThatItWasOutOfTouch(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.ahead = new(time.Duration(0))
		c.addPod("pod", tolerate(unreachable, 40))
		c.setReady("True")
		c.start()
		c.at(1).fail(unreachable)
		c.pausedUntil.Store(new(c.at(2).time(30)))
		c.expectBetween("pod", 80, 80.1)
	})
}

func TestNodeThatFailsAfterTheStartGetsNoWait(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.addPod("pod", tolerate(unreachable, 10))
		c.setReady("True")
		c.start()
		c.at(1).setReady("Unknown")
		c.setTaints(c.stamped(unreachable, 1))
		c.at(3).expire("nodes")
		c.expect(evictions{"pod": 11})
	})
}

// Node lifecycle takes every failure taint off when it starts, and puts it on again.
func TestTheWaitOutlastsTheTaint(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.addPod("pod", tolerate(unreachable, 2))
		c.setReady("Unknown")
		c.start()
		c.at(1).setTaints(c.stamped(unreachable, 1))
		c.expect(evictions{"pod": 50})
	})
}

func TestRecoveryBehindAHeldWatchEvictsNothing(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.addPod("pod", tolerate(unreachable, 100))
		c.setReady("Unknown")
		c.setTaints(c.stamped(unreachable, 0))
		c.start()
		c.at(90).freeze("nodes", true)
		c.setReady("True")
		c.expect(evictions{})
	})
}

func TestNodeThatFaltersAfterTheStartIsStillAwaited(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.addPod("pod", tolerate(unreachable, 2))
		c.setReady("True")
		c.setTaints(c.stamped(unreachable, -100))
		c.start()
		c.at(5).setReady("False")
		c.expect(evictions{"pod": 50})
	})
}
