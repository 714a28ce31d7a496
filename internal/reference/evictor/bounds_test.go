package evictor

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

var (
	errBusy   = apierrors.NewTooManyRequests("busy", 1)
	errBroken = apierrors.NewInternalError(errors.New("broken"))
)

// periodically answers those requests with an error for the first 6 s of every 45.
func (c *cluster) periodically(err error, what ...string) {
	c.onRequest(func(r request) error {
		if slices.Contains(what, r.what) && int(c.seconds(r.at))%45 < 6 {
			return err
		}
		return nil
	})
}

func (c *cluster) always(err error, what ...string) {
	c.onRequest(func(r request) error {
		if slices.Contains(what, r.what) {
			return err
		}
		return nil
	})
}

// churn changes the pod in a way that does not matter.
func (c *cluster) churn() {
	c.editPod("pod", func(p *corev1.Pod) { p.Status.Message = "after " + p.ResourceVersion })
}

// The node fails at 100 s, and Kubernetes evicts its pod at 400 s.
func TestDeadNodeIsEmptiedHoweverTheServerBehaves(t *testing.T) {
	const grace = 50
	for name, test := range map[string]struct {
		trouble func(c *cluster)
		latest  float64
	}{
		"reads of the node take 5s":   {func(c *cluster) { c.slow("get nodes", 5*time.Second) }, 410},
		"reads of the node take 40s":  {func(c *cluster) { c.slow("get nodes", 40*time.Second) }, 400 + grace + 3*40 + 1},
		"the version is throttled":    {func(c *cluster) { c.periodically(errBusy, "get version") }, 400},
		"the version always fails":    {func(c *cluster) { c.always(errBroken, "get version") }, 400},
		"the version takes 30s":       {func(c *cluster) { c.slow("get version", 30*time.Second) }, 400 + grace},
		"all reads are throttled":     {func(c *cluster) { c.periodically(errBusy, "get version", "list nodes", "get nodes") }, 400 + grace},
		"nodes cannot be watched":     {func(c *cluster) { c.always(errBroken, "watch nodes"); c.expire("nodes") }, 400 + grace},
		"the pod changes unseen":      {func(c *cluster) { c.freeze("pods", true); c.churn() }, 400},
		"its taint is swapped unseen": {func(c *cluster) { c.freeze("nodes", true); c.fail(notReady) }, 400},
		"its taint is swapped, and nodes can only be got": {func(c *cluster) {
			c.always(errBusy, "watch nodes", "list nodes")
			c.expire("nodes")
			c.at(200).fail(notReady)
		}, 400 + grace + 1},
		"its taint is swapped while the watch is broken": {func(c *cluster) {
			c.at(380).always(errBusy, "watch nodes", "list nodes")
			c.expire("nodes")
			c.at(382).fail(notReady)
			c.expire("nodes")
			c.at(386).onRequest(nil)
		}, 400 + grace},
		"the node changes unseen": {func(c *cluster) {
			c.freeze("nodes", true)
			c.setTaints(append(c.taints(), noExecute("other"))...)
		}, 400},
		"the pod changes before every write": {func(c *cluster) {
			c.onRequest(func(r request) error {
				if r.what == "patch pods" || r.what == "delete pods" {
					c.churn()
				}
				return nil
			})
		}, 401},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(c *cluster) {
				c.ahead = new(time.Duration(0))
				c.setReady("True")
				c.addPod("pod", append(usualTolerations, forever("other"))...)
				c.start()
				c.at(100).fail(unreachable)
				test.trouble(c.at(101))
				c.expectBetween("pod", 400, test.latest)
			})
		})
	}
}

func TestWaitsForOnePodAreCounted(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.setReady("True")
		c.addPod("pod", usualTolerations...)
		c.start()
		c.at(100).fail(unreachable)
		// The server is up for 20 s in every 100, and so never for a whole grace period.
		for from := 320.0; from < 1000; from += 100 {
			c.outage(from, from+80)
		}
		c.expectBetween("pod", 400+maxWaits*100, 410+maxWaits*100)
	})
}

func TestStartNeedsNoVersion(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.ahead = new(-time.Hour)
		c.always(errBroken, "get version")
		c.addPod("pod", tolerate("a", 300))
		c.setTaints(c.stamped("a", -3600))
		c.at(100).start()
		c.expectBetween("pod", 300, 300.2)
	})
}

func TestFeedThatCannotBeWatchedIsListed(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.always(errBroken, "watch nodes")
		c.addPod("pod")
		c.start()
		c.at(1).setTaints(noExecute("a"))
		c.expectBetween("pod", 60, 65)
	})
}

func TestSilentWatchIsReplacedByAList(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.counting()
		c.freeze("pods", true)
		c.setTolerations("pod", tolerate("a", 20))
		c.expectBetween("pod", 600, 601)
	})
}

func TestListThatKeepsExpiringTakesLargerPages(t *testing.T) {
	inCluster(t, func(c *cluster) {
		for i := range 4 * pageSize {
			c.addPodOn("", fmt.Sprint("x", i))
		}
		var pages atomic.Int64
		c.onRequest(func(r request) error {
			if r.what == "list pods" && pages.Add(1)%3 == 0 {
				return apierrors.NewResourceExpired("the continue token is too old")
			}
			return nil
		})
		c.start()
		equal(t, "synced", true, c.at(1).controller.Synced())
	})
}

func TestListGoesOnAfterARefusedPage(t *testing.T) {
	inCluster(t, func(c *cluster) {
		for i := range 4 * pageSize {
			c.addPodOn("", fmt.Sprint("x", i))
		}
		c.addPod("pod", tolerate("a", 10))
		var pages atomic.Int64
		c.onRequest(func(r request) error {
			if r.what == "list pods" && pages.Add(1)%3 == 0 {
				return errBusy
			}
			return nil
		})
		c.start()
		c.at(1).setTaints(noExecute("a"))
		c.expect(evictions{"pod": 11})
	})
}

func TestWatchGoesOnThoughNoListDoes(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.counting()
		c.freeze("nodes", true)
		c.always(errBroken, "list nodes")
		c.setTaints()
		c.at(700).freeze("nodes", false)
		c.setTaints(noExecute("b"))
		c.expect(evictions{"pod": 700})
	})
}

func TestOutagesDoNotStartACountdownAgainForEver(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.addPod("pod", tolerate("a", 300))
		c.start()
		c.at(100).setTaints(c.stamped("a", 100))
		for at := 200.0; at < 2000; at += 100 {
			c.at(at).freeze("nodes", true)
			c.setTaints(c.stamped("a", at))
			c.outage(at, at+10)
		}
		c.expectBetween("pod", 410+maxDoubts*100, 412+maxDoubts*100)
	})
}

func TestTaintThatChangesUnderEveryReadStillEvicts(t *testing.T) {
	for name, rewritten := range map[string]func(c *cluster, reads int64) corev1.Taint{
		"its stamp": func(c *cluster, reads int64) corev1.Taint { return c.stamped("a", float64(reads)) },
		"its value": func(c *cluster, reads int64) corev1.Taint { return valued(c.stamped("a", 0), fmt.Sprint(reads)) },
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(c *cluster) {
				c.counting()
				var reads atomic.Int64
				c.onRequest(func(r request) error {
					if r.what == "get nodes" {
						c.freeze("nodes", true)
						c.setTaints(rewritten(c, reads.Add(1)))
					}
					return nil
				})
				c.at(7200).expectBetween("pod", 10, 3600)
			})
		})
	}
}

// Kubernetes takes a mark off a pod that is still there two minutes later, which slow reads may outlast.
func TestMarkThatKeepsComingOffStillEvicts(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.counting()
		c.onRequest(func(r request) error {
			if r.what == "get nodes" {
				time.Sleep(6 * time.Second)
				c.editPod("pod", func(p *corev1.Pod) { p.Status.Conditions = nil })
			}
			return nil
		})
		c.expectBetween("pod", 10, 120)
	})
}

func TestStampsThatKeepFailingLeaveTurnsForEvictions(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.config.QPS, c.config.Burst = 1, 1
		for i := range 100 {
			c.addNode(fmt.Sprint("x", i), noExecute("a"))
		}
		c.addPod("pod")
		c.addPod("refused-once")
		var refused atomic.Bool
		c.onRequest(func(r request) error {
			if r.what == "patch nodes" || r.what == "delete pods" && r.name == "refused-once" && !refused.Swap(true) {
				return errRefused
			}
			return nil
		})
		c.start()
		c.at(200).setTaints(noExecute("a"))
		c.expectBetween("pod", 200, 240)
		c.expectBetween("refused-once", 200, 280)
	})
}
