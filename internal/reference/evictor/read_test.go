package evictor

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// The node fails at 100 s, and Kubernetes evicts its pod at 400 s.
func TestReadsThatFailForEverOnlyPutAnEvictionOff(t *testing.T) {
	const grace = 50
	for name, test := range map[string]struct {
		trouble          func(c *cluster)
		earliest, latest float64
	}{
		"nothing can be got":      {func(c *cluster) { c.always(errRefused, "get nodes", "get pods") }, 400, 400},
		"the node cannot be read": {func(c *cluster) { c.always(errBroken, "get nodes", "list nodes") }, 430, 400 + grace},
		"its reads are throttled": {func(c *cluster) { c.always(errBusy, "get nodes", "list nodes") }, 430, 431},
		"its reads time out": {func(c *cluster) {
			c.always(apierrors.NewTimeoutError("slow", 0), "get nodes", "list nodes")
		}, 430 + grace, 400 + grace + maxWaits*2*grace},
		"the node cannot be read, and the pod only now and then": {func(c *cluster) {
			var reads atomic.Int64
			c.onRequest(func(r request) error {
				if r.what == "get pods" && reads.Add(1)%2 == 1 || !slices.Contains([]string{"get nodes", "list nodes", "get pods", "list pods"}, r.what) {
					return nil
				}
				return errBroken
			})
		}, 430, 400 + maxWaits*grace},
		"the pod changes unseen, and can only be listed": {func(c *cluster) {
			c.freeze("pods", true)
			c.churn()
			c.always(errBroken, "get nodes", "list nodes", "get pods")
		}, 430, 400 + grace},
		"the pod changes under its mark, and cannot be read": {func(c *cluster) {
			var once sync.Once
			c.onRequest(func(r request) error {
				switch r.what {
				case "get pods", "list pods":
					return errBroken
				case "patch pods":
					once.Do(c.churn)
				}
				return nil
			})
		}, 400, 401},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(c *cluster) {
				c.ahead = new(time.Duration(0))
				c.setReady("True")
				c.addPod("pod", usualTolerations...)
				c.start()
				c.at(100).fail(unreachable)
				test.trouble(c.at(101))
				c.expectBetween("pod", test.earliest, test.latest)
			})
		})
	}
}

func TestListStandsInForAReadHoweverLongThatFails(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.counting()
		c.freeze("nodes", true)
		c.always(errBroken, "get nodes")
		c.at(5).setTaints()
		c.expect(evictions{})
	})
}

// The pod is due at 10 s, and its taint has gone unseen. Its node cannot be read until 25 s after an outage has ended.
func TestOutageDoesNotUseUpTheWaitForARead(t *testing.T) {
	for name, outage := range map[string]struct{ from, to float64 }{
		"before the wait": {0, 1000},
		"in the wait":     {12, 1000},
		"a short one":     {12, 30},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(c *cluster) {
				c.counting()
				c.freeze("nodes", true)
				c.onRequest(func(r request) error {
					down := !r.at.Before(c.time(outage.from)) && r.at.Before(c.time(outage.to))
					if down || r.at.Before(c.time(outage.to+25)) && slices.Contains([]string{"get nodes", "list nodes"}, r.what) {
						return errBroken
					}
					return nil
				})
				c.at(5).setTaints()
				c.expect(evictions{})
			})
		})
	}
}

func TestOutageBetweenTwoTriesDoesNotUseUpTheWait(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.ahead = new(time.Duration(0))
		c.counting()
		c.at(2).freeze("nodes", true)
		// Pods cannot be read either until the tries are far apart. The wait begins with the first that is.
		var began atomic.Pointer[time.Time]
		c.onRequest(func(r request) error {
			if r.what == "get pods" && r.at.After(c.time(200)) {
				began.CompareAndSwap(nil, &r.at)
			}
			waited := -time.Second
			if at := began.Load(); at != nil {
				waited = r.at.Sub(*at)
			}
			down := waited < 0 && r.what != "get version" || waited > time.Second && waited < 25*time.Second
			if down || waited < 35*time.Second && slices.Contains([]string{"get nodes", "list nodes"}, r.what) {
				return errBroken
			}
			return nil
		})
		c.at(5).setTaints()
		c.expect(evictions{})
	})
}

func TestCacheThatAReadHasRefutedNeverDecides(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.counting()
		c.freeze("nodes", true)
		c.at(5).setTaints()
		c.at(200).always(errBroken, "get nodes", "list nodes")
		c.expect(evictions{})
	})
}
