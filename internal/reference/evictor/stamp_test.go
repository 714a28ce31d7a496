package evictor

import (
	"fmt"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestStampsOnlyWhatLacksOne(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.start()
		soft := corev1.Taint{Key: "a", Effect: "NoSchedule"}
		c.at(3.5).setTaints(soft, c.stamped("past", -5), valued(noExecute("a"), "x"), c.stamped("future", 900), noExecute("b"))
		equal(t, "taints",
			[]corev1.Taint{soft, c.stamped("past", -5), valued(c.stamped("a", 3), "x"), c.stamped("future", 900), c.stamped("b", 3)},
			c.at(100).taints())
		equal(t, "writes", []float64{3.5}, c.sent("patch nodes"))
	})
}

func TestStampLosesARace(t *testing.T) {
	inCluster(t, func(c *cluster) {
		theirs := []corev1.Taint{c.stamped("a", -5)}
		var once sync.Once
		c.onRequest(func(r request) error {
			if r.what == "patch nodes" {
				once.Do(func() { c.setTaints(theirs...) })
			}
			return nil
		})
		c.start()
		c.at(1).setTaints(noExecute("a"))
		equal(t, "taints", theirs, c.at(100).taints())
	})
}

func TestLateStampKeepsTheStart(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.addPod("pod", tolerate("a", 60))
		c.onRequest(func(r request) error {
			if r.what == "patch nodes" && r.at.Before(c.time(20)) {
				return errRefused
			}
			return nil
		})
		c.start()
		c.at(1.5).setTaints(noExecute("a"))
		c.expect(evictions{"pod": 61.5})
		equal(t, "taints", []corev1.Taint{c.stamped("a", 1)}, c.taints())
	})
}

func TestStrippedStampsAreGivenUp(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.addPod("pod", tolerate("a", 60))
		c.start()
		for second := 1.0; second < 100; second++ {
			c.at(second).setTaints(noExecute("a"))
		}
		c.expect(evictions{"pod": 61})
		equal(t, "writes, of which the last takes the record off", []float64{1, 2, 3, 4}, c.sent("patch nodes"))
	})
}

func TestNoStamps(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.options.NoStamps = true
		c.addPod("pod", tolerate("a", 10))
		c.start()
		c.at(1).setTaints(noExecute("a"))
		c.expect(evictions{"pod": 11})
		equal(t, "writes", nil, c.sent("patch nodes"))
	})
}

func TestBacklogDoesNotStarveStamps(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.config.QPS, c.config.Burst = 20, 30
		c.addNode("failed", c.stamped("a", 0))
		for i := range 200 {
			c.addPodOn("failed", fmt.Sprint("pod", i))
		}
		c.start()
		c.at(1).setTaints(noExecute("a"))
		equal(t, "taints", []corev1.Taint{c.stamped("a", 1)}, c.at(4).taints())
	})
}
