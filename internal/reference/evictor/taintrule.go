package evictor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// statusPause gathers the changes that one write of a rule's status tells of.
const statusPause = time.Second

// rule is a DeviceTaintRule.
type rule struct {
	ticket
	failure
	origin
	selector *resourcev1.DeviceTaintSelector
	// taints has its taint, if that evicts.
	taints []form
	listed int
	// pending are the pods to which it gives a deadline, and shown is what its status says.
	pending map[*pod]struct{}
	shown   metav1.Condition
	sending bool
}

func (r *rule) group() string { return r.name }

func (r *rule) selects(device heldDevice) bool {
	is := func(wanted *string, name string) bool { return wanted == nil || *wanted == name }
	s := r.selector
	return s != nil && is(s.Driver, device.pool.driver) && is(s.Pool, device.pool.name) && is(s.Device, device.name)
}

func (c *Controller) observeRule(seen *resourcev1.DeviceTaintRule, how sighting) {
	r := c.devices.rules[seen.Name]
	if r != nil && (how.event == watch.Deleted || r.uid != seen.UID) {
		c.removeRule(r, how.at)
		r = nil
	}
	if how.event == watch.Deleted {
		return
	}
	if r == nil {
		r = &rule{pending: map[*pod]struct{}{}}
		c.devices.rules[seen.Name] = r
	}
	r.listed, r.shown = how.list, metav1.Condition{}
	if shown := meta.FindStatusCondition(seen.Status.Conditions, resourcev1.DeviceTaintConditionEvictionInProgress); shown != nil {
		r.shown = *shown
	}
	if now := (origin{rulesResource, seen.Name, seen.UID, seen.Generation}); now != r.origin {
		r.origin, r.selector, r.taints = now, seen.Spec.DeviceSelector, evicting([]resourcev1.DeviceTaint{seen.Spec.Taint}, how.at, &c.clock)
		c.ruleChanged(r, how.at)
	}
	c.scheduleStatus(r, how.at)
}

func (c *Controller) removeRule(r *rule, now time.Time) {
	delete(c.devices.rules, r.name)
	c.devices.statuses.remove(r)
	c.ruleChanged(r, now)
}

// ruleChanged takes a new look at the pods that it had, and at those that it selects now.
func (c *Controller) ruleChanged(r *rule, now time.Time) {
	for p := range r.pending {
		c.scheduleChanged(p, now)
	}
	for name, held := range c.devices.claims {
		if slices.ContainsFunc(held.devices, r.selects) {
			c.claimChanged(name, now)
		}
	}
}

// countPending enters the pod with the rules that give it a deadline, and with no others.
func (c *Controller) countPending(p *pod, now time.Time) {
	if len(p.claims)+len(p.rules) == 0 {
		return
	}
	before := p.rules
	for _, r := range before {
		delete(r.pending, p)
	}
	if p.rules = nil; !p.finished {
		for d := range c.deviceDeadlines(p) {
			if r := c.devices.rules[d.cause.name]; d.cause.resource == rulesResource {
				p.rules, r.pending[p] = append(p.rules, r), struct{}{}
			}
		}
	}
	for _, r := range slices.Concat(before, p.rules) {
		c.scheduleStatus(r, now)
	}
}

// condition is what the rule's status should say.
func (r *rule) condition(now time.Time) metav1.Condition {
	wanted := metav1.Condition{
		Type: resourcev1.DeviceTaintConditionEvictionInProgress, ObservedGeneration: r.generation, LastTransitionTime: r.shown.LastTransitionTime,
		Status: metav1.ConditionFalse, Reason: "NoPodsPendingEviction", Message: "No pod needs to be evicted.",
	}
	if len(r.pending) > 0 {
		wanted.Status, wanted.Reason, wanted.Message = metav1.ConditionTrue, "PodsPendingEviction", fmt.Sprintf("Pods to be evicted: %d.", len(r.pending))
	}
	if wanted.Status != r.shown.Status {
		wanted.LastTransitionTime = metav1.NewTime(now)
	}
	return wanted
}

// scheduleStatus goes by the status and the generation alone. To write for a new count
// or wording would start a fight with Kubernetes' controller, where that still runs.
func (c *Controller) scheduleStatus(r *rule, now time.Time) {
	wanted, statuses := r.condition(now), &c.devices.statuses
	switch {
	case c.options.DryRun || r.sending || c.devices.rules[r.name] != r:
	case wanted.Status == r.shown.Status && wanted.ObservedGeneration == r.shown.ObservedGeneration:
		statuses.remove(r)
	case !statuses.holds(r):
		statuses.put(r, later(r.retryAt, now.Add(statusPause)))
		c.nudge()
	}
}

func (c *Controller) statusJob(t term, r *rule, now time.Time) job {
	return job{cost: 1, claim: func() func(context.Context) {
		c.devices.statuses.remove(r)
		r.sending = true
		from, wanted := r.origin, r.condition(now)
		return func(ctx context.Context) {
			err := errNotLeading
			if t.leading() {
				err = c.api.setCondition(ctx, from, wanted)
			}
			c.mu.Lock()
			if r.sending = false; err == nil {
				r.shown, r.failure = wanted, failure{}
			} else {
				r.again(c.clock.now())
			}
			c.scheduleStatus(r, c.clock.now())
			c.mu.Unlock()
			if err != nil && !apierrors.IsNotFound(err) {
				c.report(ctx, Reporting, err, "rule", from.name)
			}
		}
	}}
}

// setCondition names the rule's UID, which cannot change, so the API refuses the patch for a namesake.
func (c *client) setCondition(ctx context.Context, rule origin, condition metav1.Condition) error {
	var patch struct {
		Metadata struct {
			UID types.UID `json:"uid"`
		} `json:"metadata"`
		Status resourcev1.DeviceTaintRuleStatus `json:"status"`
	}
	patch.Metadata.UID, patch.Status.Conditions = rule.uid, []metav1.Condition{condition}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return send(ctx, c.devices.Patch(types.StrategicMergePatchType).Resource(rulesResource).Name(rule.name).SubResource("status").Body(body)).Error()
}
