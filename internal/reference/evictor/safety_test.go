package evictor

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var errRefused = apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("denied by a webhook"))

// counting starts a countdown that ends at 10 s.
func (c *cluster) counting() {
	c.addPod("pod", tolerate("a", 10))
	c.setTaints(c.stamped("a", 0))
	c.start()
}

// Each change is made behind the controller's back: while its watches are held
// up, at each point of the eviction that it has already decided on.
func TestStaleCacheEvictsNothing(t *testing.T) {
	changes := map[string]struct {
		change func(c *cluster)
		before []string
		want   evictions
	}{
		"toleration extended": {
			func(c *cluster) { c.setTolerations("pod", tolerate("a", 100)) },
			[]string{"get nodes", "patch pods", "delete pods"}, evictions{"pod": 100},
		},
		"pod replaced": {
			func(c *cluster) { c.remove("pods", "pod"); c.addPod("pod", forever("a")) },
			[]string{"get nodes", "patch pods", "delete pods"}, evictions{},
		},
		"taint removed": {func(c *cluster) { c.setTaints() }, []string{"get nodes"}, evictions{}},
		"taint renewed": {func(c *cluster) { c.setTaints(); c.setTaints(noExecute("a")) }, []string{"get nodes"}, evictions{"pod": 70}},
		"node deleted":  {func(c *cluster) { c.remove("nodes", "worker") }, []string{"get nodes"}, evictions{"pod": 60}},
	}
	for name, test := range changes {
		for _, before := range test.before {
			t.Run(name+" before "+before, func(t *testing.T) {
				inCluster(t, func(c *cluster) {
					c.counting()
					c.freeze("pods", true)
					c.freeze("nodes", true)
					var once sync.Once
					c.onRequest(func(r request) error {
						if r.what == before {
							once.Do(func() { test.change(c) })
						}
						return nil
					})
					c.at(60).freeze("pods", false)
					c.freeze("nodes", false)
					c.expect(test.want)
				})
			})
		}
	}
}

func TestTaintRemovedDuringASlowRequest(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.counting()
		c.slow("patch pods", 5*time.Second)
		c.at(12).setTaints()
		c.expect(evictions{})
	})
}

func TestCacheThatStaysBehindIsAnError(t *testing.T) {
	inCluster(t, func(c *cluster) {
		var failures atomic.Int64
		c.options.Failed = func(Operation) { failures.Add(1) }
		c.counting()
		c.freeze("pods", true)
		c.setTolerations("pod", tolerate("a", 9))
		c.at(19)
		equal(t, "errors while the watch is 9s behind", 0, failures.Load())
		c.at(33).freeze("pods", false)
		equal(t, "errors once it stays behind", true, failures.Load() > 0)
		c.expect(evictions{"pod": 33})
	})
}

func TestNothingIsWrittenBeforeBothListsEnd(t *testing.T) {
	for _, slow := range []string{"list pods", "list nodes"} {
		inCluster(t, func(c *cluster) {
			for i := range pageSize {
				c.addNode(fmt.Sprint("x", i))
				c.addPodOn("x0", fmt.Sprint("x", i))
			}
			c.addPod("pod")
			c.setTaints(noExecute("a"))
			c.slow(slow, 5*time.Second)
			c.start()
			equal(t, "synced after one page", false, c.at(7).controller.Synced())
			c.expect(evictions{"pod": 10})
			equal(t, "stamps", []float64{10}, c.sent("patch nodes"))
			equal(t, "synced", true, c.controller.Synced())
		})
	}
}

func TestNothingIsWrittenWithoutTheLease(t *testing.T) {
	inCluster(t, func(c *cluster) {
		var lost atomic.Bool
		c.addPod("marked", tolerate("a", 10))
		c.addPod("later", tolerate("a", 20))
		c.setTaints(c.stamped("a", 0))
		c.onRequest(func(r request) error {
			if r.what == "patch pods" {
				lost.Store(true)
			}
			return nil
		})
		c.startLeading(func() bool { return !lost.Load() })
		c.at(15).setTaints(c.stamped("a", 0), noExecute("b"))
		c.expect(evictions{})
		equal(t, "marks", []float64{10}, c.sent("patch pods"))
		equal(t, "records", []float64{0}, c.sent("patch nodes"))
	})
}

func TestRefusedEvictionIsTriedAgain(t *testing.T) {
	inCluster(t, func(c *cluster) {
		var failures atomic.Int64
		c.options.Failed = func(Operation) { failures.Add(1) }
		c.counting()
		c.onRequest(func(r request) error {
			if r.what == "delete pods" && r.at.Before(c.time(1000)) {
				return errRefused
			}
			return nil
		})
		equal(t, "pending", 1, c.at(500).controller.Pending())
		tries := c.at(2000).sent("delete pods")
		for i := 1; i < len(tries); i++ {
			if wait, failing := tries[i]-tries[i-1], tries[i-1]-10; wait < 0.249 || wait > min(max(5, failing), 30.001) {
				t.Errorf("waited %vs after failing for %vs", wait, failing)
			}
		}
		if at := c.evictions()["pod"]; at < 1000 || at > 1030 {
			t.Errorf("evicted at %vs, want within 30s after 1000s", at)
		}
		equal(t, "failures", len(tries)-1, int(failures.Load()))
		equal(t, "marks", []float64{10}, c.sent("patch pods"))
	})
}

func TestThrottledEvictionIsTriedAgainWhenAsked(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.counting()
		c.onRequest(func(r request) error {
			if r.what == "delete pods" && r.at.Before(c.time(99.5)) {
				return errBusy
			}
			return nil
		})
		c.expect(evictions{"pod": 100})
		equal(t, "tries", 91, len(c.sent("delete pods")))
	})
}

func TestRetriesEndWithTheTaint(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.counting()
		c.onRequest(func(r request) error {
			if r.what == "delete pods" {
				return errRefused
			}
			return nil
		})
		c.at(20).setTaints()
		c.at(20).onRequest(nil)
		c.expect(evictions{})
	})
}

func TestStuckPodsDelayNoOther(t *testing.T) {
	for name, hang := range map[string]time.Duration{"refused": 0, "hanging": 30 * time.Second} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(c *cluster) {
				c.config.QPS, c.config.Burst = 20, 30
				for i := range 300 {
					c.addPod(fmt.Sprint("stuck", i))
				}
				c.addPod("pod", tolerate("a", 50))
				c.addPod("refused-once", tolerate("a", 100))
				c.setTaints(c.stamped("a", 0))
				c.onRequest(func(r request) error {
					if r.what == "delete pods" && r.name == "refused-once" && r.at.Before(c.time(100.3)) {
						return errRefused
					}
					if r.what == "delete pods" && strings.HasPrefix(r.name, "stuck") {
						time.Sleep(hang)
						return errRefused
					}
					return nil
				})
				c.start()
				if at := c.at(60).evictions()["pod"]; at < 50 || at > 50.2 {
					t.Errorf("evicted at %vs, want within its own three requests of 50s", at)
				}
				// A retry waits its turn behind one round of the stuck pods' at most.
				if at := c.at(200).evictions()["refused-once"]; at < 100 || at > 100+300/20+2 {
					t.Errorf("retried until %vs", at)
				}
			})
		})
	}
}

func TestOutageAddsNoBackOff(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.counting()
		c.outage(5, 25)
		c.expectBetween("pod", 25, 27.2) // within a tenth of the outage
	})
}

func TestNewListDropsWhatIsGone(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.counting()
		c.freeze("pods", true)
		c.freeze("nodes", true)
		c.at(1).remove("pods", "pod")
		c.remove("nodes", "worker")
		c.expire("pods")
		c.expire("nodes")
		c.at(5).stop()
		equal(t, "cached pods, nodes and countdowns", 0, len(c.controller.pods)+len(c.controller.nodes)+c.controller.Pending())
	})
}

func TestRequestRate(t *testing.T) {
	inCluster(t, func(c *cluster) {
		const pods = 300
		c.config.QPS, c.config.Burst = 10, 5
		for i := range pods {
			node := fmt.Sprint("node", i%10)
			if i < 10 {
				c.addNode(node, noExecute("a"))
			}
			c.addPodOn(node, fmt.Sprint("pod", i), tolerate("a", 10))
		}
		c.start()
		all := c.at(1000).sent("")
		equal(t, "evictions", pods, len(c.evictions()))
		equal(t, "events", pods, len(c.sent("post events")))
		if busy := slices.Max(c.sent("post events")) - 10; busy > float64(len(all))/10 {
			t.Errorf("%d requests took %vs, which leaves some of the rate unused", len(all), busy)
		}
		if len(all) > 3.4*pods {
			t.Errorf("%d requests for %d evictions", len(all), pods)
		}
		// Two watches are not limited, and one job's requests may be paid for ahead.
		for i, from := range all {
			if inSecond, _ := slices.BinarySearch(all[i:], from+1); inSecond > 10+5+2 {
				t.Fatalf("%d requests in the second from %vs", inSecond, from)
			}
		}
		if firstEvent, lastDelete := c.sent("post events")[0], slices.Max(c.sent("delete pods")); firstEvent < lastDelete {
			t.Errorf("an event at %vs went before an eviction at %vs", firstEvent, lastDelete)
		}
	})
}

func TestDryRunWritesNothing(t *testing.T) {
	inCluster(t, func(c *cluster) {
		var log bytes.Buffer
		c.options = Options{DryRun: true, Logger: slog.New(slog.NewTextHandler(&log, nil))}
		c.addPod("due")
		c.addPod("kept", forever("a"))
		c.setTaints(noExecute("a"))
		c.start()
		c.at(5).editPod("due", func(*corev1.Pod) {})
		c.at(6).setTaints()
		c.at(7).setTaints(noExecute("a"))
		c.at(60).stop()
		equal(t, "requests besides two lists and two watches", 0, len(c.sent(""))-4)
		if got := log.String(); strings.Count(got, "Would evict") != 2 || !strings.Contains(got, "Synced nodes=1 pods=2") || !strings.Contains(got, "pod=default/due") || !strings.Contains(got, "a:NoExecute is not tolerated") {
			t.Errorf("logged %q", got)
		}
	})
}

func TestDryRunSaysWhereItDiffers(t *testing.T) {
	inCluster(t, func(c *cluster) {
		var log bytes.Buffer
		c.options = Options{DryRun: true, Logger: slog.New(slog.NewTextHandler(&log, nil))}
		want := map[string]string{"overdue": "sooner", "due": "same", "patient": "later", "kept": "spared", "raced": "same"}
		c.addPod("overdue", tolerate("a", 10), forever("b"))
		c.addPod("due", tolerate("a", 30), forever("b"))
		c.addPod("patient", tolerate("a", 60), forever("b"))
		c.addPod("kept", forever("a"), forever("b"))
		c.addPod("raced", forever("a"))
		c.start()
		c.at(1).setTaints(noExecute("a"))
		c.at(31)
		for name := range want {
			c.editPod(name, func(p *corev1.Pod) {
				p.DeletionTimestamp = new(metav1.Now())
				p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: disruptionReason})
			})
		}
		c.at(32).setTaints(noExecute("a"), noExecute("b"))
		c.at(90).stop()
		got := map[string]string{}
		for _, found := range regexp.MustCompile(`pod=default/(\w+) .*reference=(\w+)`).FindAllStringSubmatch(log.String(), -1) {
			got[found[1]] += found[2]
		}
		if !maps.Equal(got, want) {
			t.Errorf("logged %s", &log)
		}
	})
}

func TestOldReadOfTheNodeIsNotTrusted(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.counting()
		c.freeze("nodes", true)
		c.slow("patch pods", 30*time.Second)
		c.at(11).setTaints()
		c.expect(evictions{})
	})
}

func TestStopLetsASentDeleteEnd(t *testing.T) {
	inCluster(t, func(c *cluster) {
		var counted atomic.Int64
		c.options.Evicted = func(time.Duration) { counted.Add(1) }
		c.counting()
		c.slow("delete pods", time.Second)
		c.at(10.5).stop()
		equal(t, "evictions counted", 1, counted.Load())
	})
}

func TestEventsYieldToEvictionsUnderWay(t *testing.T) {
	for slowness, want := range map[time.Duration][]float64{eventPatience / 2: {1.5, 1.5}, 9 * time.Second: {2, 10}} {
		inCluster(t, func(c *cluster) {
			c.addPod("quick")
			c.addPod("slow")
			c.onRequest(func(r request) error {
				if r.what == "delete pods" && r.name == "slow" {
					time.Sleep(slowness)
				}
				return nil
			})
			c.start()
			c.at(1).setTaints(c.stamped("a", 1))
			equal(t, "events", want, c.at(100).sent("post events"))
		})
	}
}

func TestNoEventWithoutTheLease(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.addPod("pod")
		c.startLeading(func() bool { return len(c.evictions()) == 0 })
		c.at(1).setTaints(c.stamped("a", 1))
		c.expect(evictions{"pod": 1})
		equal(t, "events", nil, c.sent("post events"))
	})
}
