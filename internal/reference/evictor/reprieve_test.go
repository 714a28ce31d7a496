package evictor

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func (c *cluster) conditions(name string) (conditions []corev1.PodCondition) {
	c.locked(func() { conditions = c.stores["pods"].objects[name].(*corev1.Pod).Status.Conditions })
	return conditions
}

// refuse refuses requests of some kinds until a time.
func (c *cluster) refuse(until float64, kinds ...string) {
	c.onRequest(func(r request) error {
		for _, what := range kinds {
			if r.what == what && r.at.Before(c.time(until)) {
				return errRefused
			}
		}
		return nil
	})
}

// The pod is marked at 10 s, and deletes are refused until 20 s.
func TestReprievedPodLosesItsMark(t *testing.T) {
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}
	for name, test := range map[string]struct {
		reprieve func(*cluster)
		want     evictions
	}{
		"taint removed":       {func(c *cluster) { c.setTaints() }, evictions{}},
		"toleration extended": {func(c *cluster) { c.setTolerations("pod", tolerate("a", 100)) }, evictions{"pod": 100}},
		"while down":          {func(c *cluster) { c.stop(); c.setTaints(); c.start() }, evictions{}},
		"refused at first":    {func(c *cluster) { c.refuse(30, "patch pods", "delete pods"); c.setTaints() }, evictions{}},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(c *cluster) {
				c.counting()
				c.editPod("pod", func(p *corev1.Pod) { p.Status.Conditions = []corev1.PodCondition{ready} })
				c.refuse(20, "delete pods")
				equal(t, "conditions while it is due", 2, len(c.at(15).conditions("pod")))
				test.reprieve(c)
				equal(t, "conditions", []corev1.PodCondition{ready}, c.at(50).conditions("pod"))
				c.expect(test.want)
				for _, d := range c.deleted {
					equal(t, "marked again", true, trueCondition(d.pod, corev1.DisruptionTarget) != nil)
				}
			})
		})
	}
}

func TestOthersMarksStay(t *testing.T) {
	for _, theirs := range []corev1.PodCondition{
		{Type: corev1.DisruptionTarget, Status: "True", Reason: "PreemptionByScheduler"},
		{Type: corev1.DisruptionTarget, Status: "True", Reason: "DeletionByTaintManager", Message: "Taint manager: deleting due to NoExecute taint"},
	} {
		inCluster(t, func(c *cluster) {
			c.counting()
			c.editPod("pod", func(p *corev1.Pod) { p.Status.Conditions = []corev1.PodCondition{theirs} })
			c.refuse(20, "delete pods")
			c.at(15).setTaints()
			c.expect(evictions{})
			equal(t, "conditions", []corev1.PodCondition{theirs}, c.conditions("pod"))
		})
	}
}
