package evictor

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// applyTaints writes the list as a server-side apply does.
func (c *cluster) applyTaints(taints ...corev1.Taint) {
	edit(c, "nodes", "worker", func(n *corev1.Node) {
		n.Spec.Taints = taints
		n.ManagedFields = []metav1.ManagedFieldsEntry{{
			Manager: "tool", Operation: metav1.ManagedFieldsOperationApply, Time: new(metav1.Now()),
			FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:taints":{}}}`),
		}}
	})
}

func (c *cluster) labelNode() {
	edit(c, "nodes", "worker", func(n *corev1.Node) { n.Labels = map[string]string{"new": "label"} })
}

// A taint that is tolerated for 60 s comes at 1 s. At 30 s it is removed and added again, unseen.
// Where no stamp gives that away, the countdown goes on as in Kubernetes, which would start again only if it lost its lease.
func TestTaintFlippedUnseen(t *testing.T) {
	a := noExecute("a")
	writers := map[string]func(*cluster) func(...corev1.Taint){
		"stamped":   func(c *cluster) func(...corev1.Taint) { return c.setTaints },
		"no stamps": func(c *cluster) func(...corev1.Taint) { c.options.NoStamps = true; return c.setTaints },
		"applied":   func(c *cluster) func(...corev1.Taint) { return c.applyTaints },
	}
	for writer, prepare := range writers {
		for _, strips := range []int{0, 1, maxStampWrites} {
			for ending, test := range map[string]struct {
				end         func(*cluster)
				want, blind float64
			}{
				"a new list":                 {func(c *cluster) { c.at(40).expire("nodes") }, 100, 61},
				"an outage":                  {func(c *cluster) { c.outage(32, 40) }, 100, 100},
				"a restart":                  {func(c *cluster) { c.at(40).freeze("nodes", false); c.start() }, 100, 100},
				"a watch held past the time": {func(c *cluster) { c.at(70).freeze("nodes", false) }, 130, 61},
			} {
				t.Run(writer+"/"+ending, func(t *testing.T) {
					inCluster(t, func(c *cluster) {
						write := prepare(c)
						c.addPod("pod", tolerate("a", 60))
						c.start()
						for second := range 1 + strips {
							c.at(float64(1 + second))
							write(a)
						}
						c.at(30).freeze("nodes", true)
						write()
						write(a)
						test.end(c)
						want := test.want
						if writer != "stamped" || strips == maxStampWrites {
							want = test.blind
						}
						c.expectBetween("pod", want, want+1)
					})
				})
			}
		}
	}
}

func TestKnownContinuityOutlastsAnOutage(t *testing.T) {
	a := noExecute("a")
	for name, steps := range map[string]func(*cluster){
		"our stamp is still there": func(c *cluster) { c.setTaints(a); c.at(5).labelNode() },
		"the node is unchanged":    func(c *cluster) { c.options.NoStamps = true; c.start(); c.setTaints(a) },
		"the last apply is known":  func(c *cluster) { c.applyTaints(a); c.at(5).freeze("nodes", true); c.labelNode() },
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(c *cluster) {
				c.addPod("pod", tolerate("a", 60))
				c.start()
				steps(c.at(1))
				c.at(20).addPodOn("", "moves-the-version-on")
				c.outage(20, 30)
				c.expect(evictions{"pod": 61})
			})
		})
	}
}

func TestAppliedTaintsAreLeftAlone(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.addPod("pod", tolerate("a", 10))
		c.start()
		c.at(1).applyTaints(noExecute("a"))
		c.expect(evictions{"pod": 11})
		equal(t, "writes", nil, c.sent("patch nodes"))
	})
}
