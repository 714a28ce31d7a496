package evictor

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
)

var usualTolerations = []corev1.Toleration{tolerate(notReady, 300), tolerate(unreachable, 300)}

// fail does what node lifecycle does: it adds the new taint, and then takes the other off.
func (c *cluster) fail(key string) {
	c.setReady(map[string]corev1.ConditionStatus{notReady: "False", unreachable: "Unknown"}[key])
	fresh := c.stamped(key, float64(int(c.seconds(time.Now()))))
	if standing := c.taints(); len(standing) > 0 {
		c.setTaints(append(standing, fresh)...)
	}
	c.setTaints(fresh)
}

func (c *cluster) node() (n *corev1.Node) {
	c.locked(func() { n = c.stores["nodes"].objects["worker"].(*corev1.Node).DeepCopy() })
	return n
}

func (c *cluster) applyAgain(saved *corev1.Node) {
	edit(c, "nodes", "worker", func(n *corev1.Node) { n.Spec, n.Annotations = saved.Spec, maps.Clone(saved.Annotations) })
}

// standBy starts a second replica, and returns what makes it the only one.
func (c *cluster) standBy() (takeOver func()) {
	stopLeader, lead := c.stop, make(chan struct{})
	c.stop = func() {}
	c.startWith(func(controller *Controller, ctx context.Context) {
		var wg sync.WaitGroup
		defer wg.Wait()
		wg.Go(func() { controller.Observe(ctx) })
		<-lead
		controller.TakeOver(time.Now())
		controller.Act(ctx, func() bool { return true })
	})
	return func() { stopLeader(); close(lead) }
}

// startAfter starts a leader whose forerunner last acted then.
func (c *cluster) startAfter(lastActed float64) {
	c.startWith(func(controller *Controller, ctx context.Context) {
		var wg sync.WaitGroup
		defer wg.Wait()
		wg.Go(func() { controller.Observe(ctx) })
		for !controller.Synced() {
			time.Sleep(time.Millisecond)
		}
		controller.TakeOver(c.time(lastActed))
		controller.Act(ctx, func() bool { return true })
	})
}

func equalTo(t corev1.Toleration, value string) corev1.Toleration {
	t.Operator, t.Value = corev1.TolerationOpEqual, value
	return t
}

// The steps end by 1200 s. Each time is when Kubernetes evicts the pod, if nothing restarts it.
var kubernetesOutcomes = map[string]struct {
	tolerations []corev1.Toleration
	steps       func(c *cluster)
	want        float64
}{
	"a node swaps between its failure taints": {usualTolerations, func(c *cluster) {
		for i, key := range []string{unreachable, notReady, unreachable, notReady} {
			c.at(float64(1100 + 30*i)).fail(key)
		}
	}, 1400},
	"a swap and a swap back go unseen": {usualTolerations, func(c *cluster) {
		c.at(1100).fail(notReady)
		c.at(1110).freeze("nodes", true)
		c.at(1130).fail(unreachable)
		c.at(1160).fail(notReady)
		c.at(1190).expire("nodes")
	}, 1400},
	"a swap to a shorter limit": {[]corev1.Toleration{tolerate(notReady, 250), tolerate(unreachable, 400)}, func(c *cluster) {
		c.at(1000).fail(unreachable)
		c.at(1200).fail(notReady)
	}, 1400},
	"a swap from no limit": {[]corev1.Toleration{tolerate(notReady, 200), forever(unreachable)}, func(c *cluster) {
		c.at(100).fail(unreachable)
		c.at(1200).fail(notReady)
	}, 1400},
	"a failure taint that is put back after a while": {usualTolerations, func(c *cluster) {
		c.at(1000).fail(unreachable)
		c.at(1095).setTaints()
		c.at(1100).fail(unreachable)
	}, 1400},
	"a limit for a failed node before a long catch-all": {[]corev1.Toleration{tolerate(notReady, 300), tolerate("", 86400)}, func(c *cluster) {
		c.at(1100).fail(notReady)
	}, 1400},
	"a limit for a failed node before an endless catch-all": {[]corev1.Toleration{tolerate(notReady, 300), forever("")}, func(c *cluster) {
		c.at(1100).fail(notReady)
	}, 1400},
	"timeAdded is refreshed": {[]corev1.Toleration{tolerate("a", 1000)}, func(c *cluster) {
		for at := 400.0; at <= 1200; at += 100 {
			c.at(at).setTaints(c.stamped("a", at))
		}
	}, 1400},
	"a saved Node is applied again": {[]corev1.Toleration{tolerate("a", 300)}, func(c *cluster) {
		c.at(100).setTaints(noExecute("a"))
		saved := c.at(110).node()
		c.at(120).setTaints()
		c.at(1100).applyAgain(saved)
	}, 1400},
	"a key is edited in place": {[]corev1.Toleration{forever("pool"), tolerate("a", 300)}, func(c *cluster) {
		c.at(100).setTaints(noExecute("pool"))
		edited := c.at(1100).taints()
		edited[0].Key = "a"
		c.setTaints(edited...)
	}, 1400},
	"a value is edited in place": {[]corev1.Toleration{equalTo(forever("a"), "green"), tolerate("a", 300)}, func(c *cluster) {
		c.at(100).setTaints(valued(noExecute("a"), "green"))
		c.at(1100).setTaints(valued(c.taints()[0], "blue"))
	}, 1400},
	"a value changes again and again": {[]corev1.Toleration{tolerate("a", 1000)}, func(c *cluster) {
		for at := 400.0; at <= 1200; at += 20 {
			c.at(at).setTaints(valued(c.stamped("a", 400), fmt.Sprint(at)))
		}
	}, 1400},
	"a value changes again and again, after one with no limit": {[]corev1.Toleration{equalTo(forever("a"), "green"), tolerate("a", 300)}, func(c *cluster) {
		c.at(100).setTaints(valued(noExecute("a"), "red"))
		c.at(110).setTaints(valued(c.taints()[0], "green"))
		for at := 1100.0; at <= 1200; at += 4 {
			c.at(at).setTaints(valued(c.taints()[0], fmt.Sprint(at)))
		}
	}, 1400},
	"a template holds timeAdded": {[]corev1.Toleration{tolerate("a", 300)}, func(c *cluster) {
		c.at(1100).setTaints(c.stamped("a", -86400))
	}, 1400},
	"a template holds timeAdded, and is applied on the server": {[]corev1.Toleration{tolerate("a", 300)}, func(c *cluster) {
		c.at(1100).applyTaints(c.stamped("a", -86400))
	}, 1400},
	"the writer's clock is slow": {usualTolerations, func(c *cluster) {
		c.at(1100).setReady("Unknown")
		c.setTaints(c.stamped(unreachable, 740))
	}, 1400},
	"the writer's clock is fast": {[]corev1.Toleration{tolerate("a", 300)}, func(c *cluster) {
		c.at(1100).setTaints(c.stamped("a", 1220))
	}, 1400},
	"an endless toleration gets a limit": {[]corev1.Toleration{forever("a")}, func(c *cluster) {
		c.at(100).setTaints(noExecute("a"))
		c.at(1100).setTolerations("pod", tolerate("a", 300))
	}, 1400},
	"an endless toleration gets a limit, and another is added": {[]corev1.Toleration{forever("a")}, func(c *cluster) {
		c.at(100).setTaints(noExecute("a"))
		c.at(1100).setTolerations("pod", tolerate("a", 300))
		c.at(1150).setTolerations("pod", tolerate("a", 300), forever("b"))
	}, 1400},
}

func TestOutcomeIsThatOfKubernetesWhoeverEvicts(t *testing.T) {
	for successor, play := range map[string]func(c *cluster, steps func(*cluster)){
		"the same process": func(c *cluster, steps func(*cluster)) { steps(c) },
		"a restart":        func(c *cluster, steps func(*cluster)) { steps(c); c.at(1250).start() },
		"two restarts":     func(c *cluster, steps func(*cluster)) { steps(c); c.at(1250).start(); c.at(1300).startAfter(1300) },
		"an old standby":   func(c *cluster, steps func(*cluster)) { takeOver := c.standBy(); steps(c); c.at(1250); takeOver() },
		"a new standby": func(c *cluster, steps func(*cluster)) {
			steps(c)
			takeOver := c.at(1250).standBy()
			c.at(1390)
			takeOver()
		},
	} {
		for name, test := range kubernetesOutcomes {
			t.Run(name+"/"+successor, func(t *testing.T) {
				inCluster(t, func(c *cluster) {
					c.setReady("True")
					c.addPod("pod", test.tolerations...)
					c.start()
					play(c, test.steps)
					c.expect(evictions{"pod": test.want})
				})
			})
		}
	}
}

func TestCatchAllWinsUnlessAFailureIsNamedFirst(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.setReady("True")
		c.addPod("catch-all-first", forever(""), tolerate(notReady, 10))
		c.addPod("two-catch-alls", tolerate("", 10), forever(""))
		c.addPod("named-twice", tolerate(notReady, 10), forever(""), forever(notReady))
		c.addPod("fails-over", tolerate(notReady, 10), forever(""))
		c.start()
		c.at(1).fail(notReady)
		c.expect(evictions{"fails-over": 11})
	})
}

func TestCountdownOutlastsARestartOfNodeLifecycle(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.setReady("True")
		c.addPod("pod", usualTolerations...)
		c.start()
		c.at(100).fail(unreachable)
		c.at(200).start()
		c.at(201).setTaints()
		c.at(201.1).fail(unreachable)
		c.at(300).start()
		c.expect(evictions{"pod": 400})
	})
}

// The controller is away from 1000 s to 1100 s, and the pod tolerates the taint for 300 s by the end of that.
func TestWhatCameWhileItWasAway(t *testing.T) {
	for name, test := range map[string]struct {
		tolerations   []corev1.Toleration
		before, while func(c *cluster)
		// It starts alone, or after a leader whose end it is told.
		alone, told float64
	}{
		"a taint":                       {while: func(c *cluster) { c.setTaints(c.stamped("a", 1050)) }, alone: 1350, told: 1350},
		"a taint with an old timeAdded": {while: func(c *cluster) { c.setTaints(c.stamped("a", 500)) }, alone: 1100, told: 1400},
		"a taint that is older than its node": {
			while: func(c *cluster) { c.remove("nodes", "worker"); c.addNode("worker", c.stamped("a", 500)) }, alone: 1400, told: 1400,
		},
		"an older timeAdded": {
			before: func(c *cluster) { c.setTaints(noExecute("a")) }, while: func(c *cluster) { c.setTaints(c.stamped("a", 5)) }, alone: 1400, told: 1400,
		},
		"a limit": {
			tolerations: []corev1.Toleration{forever("a")}, before: func(c *cluster) { c.setTaints(noExecute("a")) },
			while: func(c *cluster) { c.setTolerations("pod", tolerate("a", 300)) }, alone: 1400, told: 1400,
		},
		"a taint, and then a limit": {
			tolerations: []corev1.Toleration{forever("a")}, alone: 1400, told: 1400,
			while: func(c *cluster) {
				c.setTaints(c.stamped("a", 1050))
				c.at(1090).setTolerations("pod", tolerate("a", 300))
			},
		},
		"nothing, to a pod that was edited before": {
			tolerations: []corev1.Toleration{tolerate("a", 1000)}, while: func(*cluster) {}, alone: 1200, told: 1200,
			before: func(c *cluster) { c.setTaints(noExecute("a")); c.at(950).setTolerations("pod", tolerate("a", 300)) },
		},
	} {
		for _, told := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/", told), func(t *testing.T) {
				inCluster(t, func(c *cluster) {
					if test.tolerations == nil {
						test.tolerations = []corev1.Toleration{tolerate("a", 300)}
					}
					c.addPod("pod", test.tolerations...)
					c.start()
					if c.at(900); test.before != nil {
						test.before(c)
					}
					c.at(1000).stop()
					test.while(c.at(1050))
					if c.at(1100); told {
						c.startAfter(1000)
						c.expect(evictions{"pod": test.told})
					} else {
						c.start()
						c.expect(evictions{"pod": test.alone})
					}
				})
			})
		}
	}
}

func TestFirstLeaderOfAllGivesWholeTolerations(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.addPod("pod", tolerate("a", 300))
		c.setTaints(c.stamped("a", 0))
		c.at(1000).startAfter(1000)
		c.at(1100).startAfter(1100)
		c.expect(evictions{"pod": 1300})
	})
}

func TestWithoutRecordsAStartGivesWholeTolerations(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.options.NoStamps = true
		c.addPod("pod", tolerate("a", 300))
		c.start()
		c.at(1000).setTaints(c.stamped("a", 0))
		c.at(1100).start()
		c.expect(evictions{"pod": 1400})
	})
}

func TestStandbyThatWasBehindHeedsTheRecord(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.addPod("pod", tolerate("a", 300))
		c.start()
		c.at(90).freeze("nodes", true)
		c.at(100).setTaints(c.stamped("a", 100))
		edit(c, "nodes", "worker", func(n *corev1.Node) {
			n.Annotations = map[string]string{recordAnnotation: `{"node":"uid-1","taints":[{"timeAdded":"2000-01-01T00:01:40Z","forms":[{"key":"a","since":"2000-01-01T00:01:40Z"}]}]}`}
		})
		c.at(200).freeze("nodes", false)
		c.expect(evictions{"pod": 400})
	})
}

func TestSavedRecordIsNotHeededAfterARestart(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.addPod("pod", tolerate("a", 300))
		c.start()
		c.at(100).setTaints(noExecute("a"))
		saved := c.at(110).node()
		c.at(120).setTaints()
		c.at(1100).applyAgain(saved)
		c.at(1110).start()
		c.at(1120).applyAgain(saved)
		c.expect(evictions{"pod": 1400})
	})
}

func TestRecordComesAndGoesWithTheTaints(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.start()
		c.at(1.5).setTaints(c.stamped("a", -60))
		want := `{"node":"uid-1","taints":[{"timeAdded":"1999-12-31T23:59:00Z","forms":[{"key":"a","since":"2000-01-01T00:00:01.5Z"}]}]}`
		equal(t, "annotations", map[string]string{recordAnnotation: want}, c.at(2).node().Annotations)
		c.at(3).start()
		c.at(4).setTaints()
		equal(t, "annotations", 0, len(c.at(5).node().Annotations))
		equal(t, "writes", []float64{1.5, 4}, c.sent("patch nodes"))
	})
}

func TestDamagedRecordIsReplaced(t *testing.T) {
	for _, text := range []string{"", "null", "[1]", `{"node":"uid-1","taints":[{}]}`, `{"node":"other","taints":[{"timeAdded":"2000-01-01T00:01:40Z","forms":[{"key":"a"}]}]}`} {
		inCluster(t, func(c *cluster) {
			c.addPod("pod", tolerate("a", 300))
			c.at(100).setTaints(c.stamped("a", 100))
			edit(c, "nodes", "worker", func(n *corev1.Node) { n.Annotations = map[string]string{recordAnnotation: text} })
			c.at(200).start()
			c.expect(evictions{"pod": 400})
			equal(t, "writes", []float64{200}, c.sent("patch nodes"))
		})
	}
}

func TestToolThatDropsTheRecordGetsItsWay(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.start()
		for range 100 {
			c.applyAgain(&corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{c.stamped("a", 0)}}})
			synctest.Wait()
		}
		equal(t, "writes", maxRecordWrites, len(c.sent("patch nodes")))
	})
}
