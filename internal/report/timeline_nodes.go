package report

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// phase is a state that holds from a time until the next phase. Empty text means nothing to draw.
type phase struct {
	from judge.Seconds
	text string
}

// addPhases draws a lane with a bar for each state, if there is any.
func (t *timeline) addPhases(name, kind string, phases []phase) {
	phases = slices.CompactFunc(phases, func(a, b phase) bool { return a.text == b.text })
	var l *lane
	for i, p := range phases {
		if p.text == "" {
			continue
		}
		if l == nil {
			l = t.addLane(name)
		}
		to := t.end
		if i+1 < len(phases) {
			to = phases[i+1].from
		}
		t.addBar(l, kind, p.from, to, fmt.Sprintf("%s, from %s to %s", p.text, p.from, to))
		t.addCaption(l, p.from, p.text)
	}
}

func (t *timeline) addNode(node judge.Node) {
	var health, life []phase
	for _, change := range node.Health {
		text := map[scenario.Health]string{scenario.NotReady: "not ready", scenario.Silent: "silent"}[change.Health]
		health = append(health, phase{judge.InSeconds(change.At.To), text})
	}
	for _, v := range node.Versions {
		p := phase{from: judge.InSeconds(v.At.To)}
		if v.Deleted {
			p.text = "deleted"
		} else if v.ShuttingDown {
			p.text = "shutting down"
		}
		life = append(life, p)
	}
	t.addPhases("kubelet "+node.Name, "trouble", health)
	t.addPhases("node "+node.Name, "trouble", life)

	name := "taint"
	if t.severalNodes {
		name = "taint on " + node.Name
	}
	t.addTaints(name, node)
}

func (t *timeline) addDevices(d judge.DeviceRecord) {
	for _, device := range d.Devices {
		t.addTaints("taint on "+device.Name, device)
	}
	for _, rule := range d.TaintRules {
		var holder judge.Node
		for _, v := range rule.Versions {
			version := judge.NodeVersion{At: v.At}
			if !v.Deleted {
				version.Taints = []judge.Taint{v.Taint}
			}
			holder.Versions = append(holder.Versions, version)
		}
		t.addTaints("rule "+rule.Name, holder)
		var status []phase
		for _, report := range rule.Reports {
			status = append(status, phase{from: judge.InSeconds(report.At.To)})
			if report.InProgress != "" {
				status[len(status)-1].text = "EvictionInProgress " + string(report.InProgress)
			}
		}
		t.addPhases("status of "+rule.Name, "harmless", status)
	}
}

// addTaints draws a lane for each taint that a node, a device or a rule has had.
func (t *timeline) addTaints(name string, node judge.Node) {
	var taints []judge.Taint
	for _, v := range node.Versions {
		for _, taint := range v.Taints {
			if len(taints) <= maxLanes && !slices.ContainsFunc(taints, sameTaint(taint)) {
				taints = append(taints, taint)
			}
		}
	}
	for _, taint := range taints {
		var phases []phase
		for _, v := range node.Versions {
			p := phase{from: judge.InSeconds(v.At.To)}
			if i := slices.IndexFunc(v.Taints, sameTaint(taint)); i >= 0 && !v.Deleted {
				p.text = describeTaint(v.Taints[i])
			}
			phases = append(phases, p)
		}
		kind := "taint"
		if taint.Effect != corev1.TaintEffectNoExecute {
			kind = "harmless"
		}
		t.addPhases(name, kind, phases)
	}
}

func sameTaint(a judge.Taint) func(judge.Taint) bool {
	return func(b judge.Taint) bool { return a.Key == b.Key && a.Effect == b.Effect }
}

func describeTaint(taint judge.Taint) string {
	text := shortKey(taint.Key)
	if taint.Value != "" {
		text += "=" + taint.Value
	}
	text += ":" + string(taint.Effect)
	if taint.TimeAdded != nil {
		text += ", timeAdded " + judge.InSeconds(*taint.TimeAdded).String()
	}
	return text
}

func (t *timeline) addDisturbances(h *judge.History) {
	var outages, refusals []phase
	for _, o := range h.Outages {
		outages = append(outages, phase{judge.InSeconds(o.Killed), "down"}, phase{judge.InSeconds(o.Started), "starting"}, phase{from: judge.InSeconds(o.Ready)})
	}
	for _, r := range h.Refusals {
		refusals = append(refusals, phase{judge.InSeconds(r.From), "refuses deletes"}, phase{from: judge.InSeconds(r.To)})
	}
	t.addPhases("subject", "trouble", outages)
	t.addPhases("API server", "trouble", refusals)
}
