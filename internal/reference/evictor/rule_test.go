package evictor

import (
	"math"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTolerations(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.start()
		c.addPod("none")
		c.addPod("other-key", forever("b"))
		c.addPod("other-effect", corev1.Toleration{Key: "a", Operator: "Exists", Effect: "NoSchedule"})
		c.addPod("other-value", corev1.Toleration{Key: "a", Value: "6"})
		c.addPod("equal", corev1.Toleration{Key: "a", Value: "5"})
		c.addPod("everything", corev1.Toleration{Operator: "Exists"})
		c.addPod("greater", corev1.Toleration{Key: "a", Operator: "Gt", Value: "4"})
		c.addPod("not-greater", corev1.Toleration{Key: "a", Operator: "Gt", Value: "5"})
		c.addPod("less", corev1.Toleration{Key: "a", Operator: "Lt", Value: "6"})
		c.addPod("finite", tolerate("a", 10))
		c.addPod("zero", tolerate("a", 0))
		c.addPod("lowest", tolerate("a", math.MinInt64))
		c.addPod("first", tolerate("a", 10), tolerate("", 20), tolerate("a", 5))
		c.addPod("infinite-last", tolerate("a", 5), forever("a"))
		c.addPod("beyond-duration", tolerate("a", 1e10))
		c.addPod("highest", tolerate("a", math.MaxInt64))
		c.addPodOn("", "unbound")
		c.addPodOn("elsewhere", "other-node")
		c.at(1.5).setTaints(corev1.Taint{Key: "b", Effect: "NoSchedule"}, valued(noExecute("a"), "5"))
		c.expect(evictions{
			"none": 1.5, "other-key": 1.5, "other-effect": 1.5, "other-value": 1.5, "not-greater": 1.5,
			"zero": 1.5, "lowest": 1.5, "finite": 11.5, "first": 11.5,
		})
	})
}

func TestSecondsBeyondADurationRunOut(t *testing.T) {
	start := time.Date(1700, 1, 1, 0, 0, 0, 0, time.UTC)
	d, ok := limit{seconds: 1e10}.from(start, form{})
	if !ok || d.at.Unix() != start.Unix()+1e10 {
		t.Errorf("deadline %v, %v; want 1e10 s after %v", d.at, ok, start)
	}
}

// In each case a pod that tolerates "a" for 20 s and "b" for 5 s is created at
// -100 s, and "a" appears, unstamped, at 1.5 s.
func TestDeadlineFollowsChanges(t *testing.T) {
	const kept = -1
	a, b := noExecute("a"), noExecute("b")
	for _, test := range []struct {
		name  string
		steps func(c *cluster)
		want  float64
	}{
		{"no change", func(*cluster) {}, 21.5},
		{"shortened", func(c *cluster) { c.at(4).setTolerations("pod", tolerate("a", 10)) }, 11.5},
		{"shortened into the past", func(c *cluster) { c.at(4).setTolerations("pod", tolerate("a", 1)) }, 4},
		{"extended", func(c *cluster) { c.at(4).setTolerations("pod", tolerate("a", 30)) }, 31.5},
		{"made infinite", func(c *cluster) { c.at(4).setTolerations("pod", forever("a")) }, kept},
		{"taint removed", func(c *cluster) { c.at(4).setTaints() }, kept},
		{"shorter taint added", func(c *cluster) { c.at(4).setTaints(b, a) }, 9},
		{"shorter taint removed", func(c *cluster) { c.at(4).setTaints(b, a); c.at(6).setTaints(a) }, 21.5},
		{"removed and added at once", func(c *cluster) { c.at(4).setTaints(); c.setTaints(a) }, 24},
		{"stamp dropped", func(c *cluster) { c.at(4).setTaints(a) }, 21.5},
		{"new stamp", func(c *cluster) { c.at(4).setTaints(c.stamped("a", -10)) }, 21.5},
		{"new stamp dropped", func(c *cluster) { c.at(4).setTaints(c.stamped("a", -10)); c.at(5).setTaints(a) }, 21.5},
		{"future stamp", func(c *cluster) { c.at(4).setTaints(c.stamped("a", 500)) }, 21.5},
		{"future stamp written again", func(c *cluster) {
			c.at(4).setTaints(c.stamped("a", 8))
			c.at(10).setTaints(c.stamped("a", 8))
		}, 21.5},
		{"new value", func(c *cluster) { c.at(4).setTaints(valued(a, "x")) }, 21.5},
		{"new value under our stamp", func(c *cluster) { c.at(4).setTaints(valued(c.taints()[0], "x")) }, 21.5},
		{"new value under our stamp, then a restart", func(c *cluster) {
			c.at(4).setTaints(valued(c.taints()[0], "x"))
			c.at(9).start()
		}, 21.5},
		{"new value under an earlier process's stamp", func(c *cluster) {
			c.at(3).start()
			c.at(4).setTaints(valued(c.taints()[0], "x"))
		}, 21.5},
		{"new value under a stamp that we put back", func(c *cluster) {
			c.at(4).setTaints(c.stamped("a", -10))
			c.at(5).setTaints(a)
			c.at(6).setTaints(valued(c.stamped("a", -10), "x"))
		}, 21.5},
		{"restart", func(c *cluster) { c.at(9).start() }, 21.5},
		{"down past the deadline", func(c *cluster) { c.at(9).stop(); c.at(40).start() }, 40},
		{"node deleted", func(c *cluster) { c.at(4).remove("nodes", "worker") }, 21.5},
		{"node deleted, then an edit", func(c *cluster) { c.at(4).remove("nodes", "worker"); c.at(5).setTolerations("pod", forever("a")) }, kept},
		{"node made again", func(c *cluster) { c.at(4).remove("nodes", "worker"); c.at(5).addNode("worker") }, kept},
		{"node replaced", func(c *cluster) { c.at(4).remove("nodes", "worker"); c.addNode("worker", a) }, 24},
		{"pod replaced", func(c *cluster) { c.at(4.25).remove("pods", "pod"); c.addPod("pod", tolerate("a", 20)) }, 24.25},
		{"pod finished", func(c *cluster) {
			c.at(4).editPod("pod", func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded })
		}, 21.5},
		{"pod terminating", func(c *cluster) {
			c.at(4).editPod("pod", func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Now()) })
		}, kept},
		{"new lists", func(c *cluster) {
			c.at(4).freeze("nodes", true)
			c.setTaints(c.taints()...)
			c.expire("nodes")
			c.expire("pods")
		}, 21.5},
		{"added again while no watch ran", func(c *cluster) {
			c.at(4).freeze("nodes", true)
			c.setTaints()
			c.setTaints(a)
			c.expire("nodes")
		}, 24.1},
	} {
		t.Run(test.name, func(t *testing.T) {
			inCluster(t, func(c *cluster) {
				c.start()
				c.addPod("pod", tolerate("a", 20), tolerate("b", 5))
				c.zero = c.time(100)
				c.at(1.5).setTaints(a)
				test.steps(c)
				if test.want == kept {
					c.expect(evictions{})
				} else {
					c.expect(evictions{"pod": test.want})
				}
				equal(t, "pending countdowns", 0, c.controller.Pending())
			})
		})
	}
}

func TestCountdownStartsAtTheBinding(t *testing.T) {
	schedule := func(p *corev1.Pod) {
		p.Spec.NodeName = "worker"
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: "True", LastTransitionTime: metav1.Now()}}
	}
	managed := func(manager string, operation metav1.ManagedFieldsOperationType, fields string) func(*corev1.Pod) {
		return func(p *corev1.Pod) {
			schedule(p)
			p.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: manager, Operation: operation, FieldsV1: metav1.NewFieldsV1(fields)}}
		}
	}
	const nodeName = `{"f:spec":{"f:nodeName":{}}}`
	for _, test := range []struct {
		name string
		// The pod is created on node at 2.5 s, and changed at 10.5 s.
		node            string
		change          func(*corev1.Pod)
		live, restarted float64
	}{
		{"born bound", "worker", func(*corev1.Pod) {}, 32.5, 32},
		{"bound later", "", schedule, 40.5, 40},
		{"born bound, seen late by the kubelet", "worker", managed("kubectl", "Update", nodeName), 32.5, 32},
		{"bound later, then applied", "", managed("kubectl", "Apply", nodeName), 40.5, 40},
		{"bound later, then applied for the first time", "", managed("before-first-apply", "Update", nodeName), 40.5, 40},
		{"bound later, with a label nodeName", "", managed("kubectl", "Update", `{"f:metadata":{"f:labels":{"f:nodeName":{}}}}`), 40.5, 40},
		{"bound later and rejected", "", func(p *corev1.Pod) {
			p.Spec.NodeName, p.Status.StartTime = "worker", new(metav1.Now())
		}, 40.5, 40},
	} {
		for name, want := range map[string]float64{"live": test.live, "restarted": test.restarted} {
			t.Run(test.name+"/"+name, func(t *testing.T) {
				inCluster(t, func(c *cluster) {
					c.setTaints(c.stamped("a", -1000))
					c.start()
					c.at(2.5).addPodOn(test.node, "pod", tolerate("a", 30))
					c.at(10.5).editPod("pod", test.change)
					if name == "restarted" {
						c.at(15).start()
					}
					c.expect(evictions{"pod": want})
				})
			})
		}
	}
}

func TestEvictionIsMarkedAndRecorded(t *testing.T) {
	inCluster(t, func(c *cluster) {
		name := strings.Repeat("a.", 126) + "a"
		c.addPod(name, tolerate("a", 10))
		c.editPod(name, func(p *corev1.Pod) { p.Status.Conditions = []corev1.PodCondition{{Type: "Ready", Status: "True"}} })
		c.setTaints(c.stamped("a", 0))
		c.start()
		c.expect(evictions{name: 10})
		c.stop()

		pod := c.deleted[0].pod
		if marked := trueCondition(pod, corev1.DisruptionTarget); marked == nil || marked.Reason != "DeletionByTaintManager" || marked.ObservedGeneration != 1 || trueCondition(pod, "Ready") == nil {
			t.Errorf("deleted with conditions %v", pod.Status.Conditions)
		}
		event := c.events[0]
		equal(t, "event's reason", "TaintManagerEviction", event.Reason)
		equal(t, "event's pod", pod.UID, event.InvolvedObject.UID)
		equal(t, "event's message", "Marking for deletion Pod default/"+name+": taint a:NoExecute was tolerated for 10s from 2000-01-01T00:00:00Z", event.Message)
		if len(event.Name) > 253 || strings.Contains(event.Name, "..") {
			t.Errorf("the API would refuse the event's name %q", event.Name)
		}
	})
}
