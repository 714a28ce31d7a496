package scenario

import (
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// kept is the expectation that a pod is not evicted.
const kept = "kept"

var (
	scenarioFields = []string{"apiVersion", "name", "description", "links", "requirements", "settings", "steps", "until", "expect"}
	stepFields     = append([]string{"at"}, actionKinds...)
)

// stepNodes is where a step and its action were read from. The action may be nil.
type stepNodes struct{ step, action *yaml.Node }

// scenario decodes and validates n. It returns false if n is no scenario at all.
func (d *decoder) scenario(n *yaml.Node) (Scenario, bool) {
	if d.problems.full() || !d.looksLikeScenario(n) {
		return Scenario{}, false
	}
	dropExtensions(n)
	o := d.object(n, "a scenario", scenarioFields)
	if version := o.optional("apiVersion"); version == nil {
		d.fail(n, "a scenario needs \"apiVersion: %s\"", APIVersion)
	} else if version.Value != APIVersion {
		d.fail(version, "apiVersion must be %s, not %s", APIVersion, describe(version))
	}
	s := Scenario{
		Name:         d.text(o.required("name"), "name"),
		Description:  strings.TrimSpace(d.text(o.optional("description"), "description")),
		Links:        d.texts(o.optional("links"), "links"),
		Requirements: d.texts(o.optional("requirements"), "requirements"),
		Settings:     d.settings(o.optional("settings")),
		Expect:       d.expectations(o.optional("expect")),
		Position:     d.position(n),
	}
	for _, requirement := range oneOrMany(o.optional("requirements")) {
		s.RequirementPositions = append(s.RequirementPositions, d.position(requirement))
	}
	var ok bool
	if s.Until, ok = d.duration(o.required("until"), "until"); !ok {
		s.Until = maxDuration
	}
	steps := d.list(o.required("steps"), "steps")
	if len(steps) > maxSteps {
		d.fail(o.optional("steps"), tooManySteps, len(steps), maxSteps)
		return s, true
	}
	nodes := make([]stepNodes, len(steps))
	var previous time.Duration
	for i, item := range steps {
		d.step = i + 1
		step, action := d.decodeStep(item, previous)
		s.Steps, nodes[i], previous = append(s.Steps, step), stepNodes{item, action}, step.At
	}
	d.step = 0
	d.validate(s, n, nodes)
	return s, true
}

func (d *decoder) looksLikeScenario(n *yaml.Node) bool {
	const start = "a scenario has apiVersion: " + APIVersion + ", name, steps and until"
	if n.Kind != yaml.MappingNode {
		d.fail(n, "%s is not a scenario; %s", describe(n), start)
		return false
	}
	if child(n, "steps") != nil || follow(n, "apiVersion").Value == APIVersion {
		return true
	}
	if kind := child(n, "kind"); kind != nil {
		d.fail(n, "this is a Kubernetes manifest of kind %s, not a scenario; check it with \"evictcheck audit\", or copy its tolerations into a createPod step", describe(kind))
		return false
	}
	if child(n, "apiVersion") == nil && child(n, "until") == nil {
		d.fail(n, "this is not a scenario; %s", start)
		return false
	}
	return true
}

// dropExtensions removes the fields that serve editors, or only hold anchors.
func dropExtensions(n *yaml.Node) {
	var content []*yaml.Node
	for key, value := range entries(n) {
		if key.Value != "$schema" && !strings.HasPrefix(key.Value, "x-") {
			content = append(content, key, value)
		}
	}
	n.Content = content
}

// decodeStep also returns the action's node. A step whose time is unreadable stands at previous.
func (d *decoder) decodeStep(n *yaml.Node, previous time.Duration) (Step, *yaml.Node) {
	step := Step{At: previous}
	o := d.object(n, "a step", stepFields)
	if at, ok := d.duration(o.required("at"), "at"); ok {
		step.At = at
	}
	var action *yaml.Node
	for i, kind := range actionKinds {
		value, present := o.fields[kind]
		if !present {
			continue
		}
		if step.Action != nil {
			d.fail(n, "a step does one thing, but this has %s and %s; give each its own \"- at:\"", step.Action.Kind(), kind)
			break
		}
		step.Action, action = d.action(actions[i], value), value
	}
	if _, unknown := o.fields[""]; unknown && action == nil {
		d.broken[n] = true
	}
	return step, action
}

func (d *decoder) expectations(n *yaml.Node) []Expectation {
	if n == nil {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		d.fail(n, "expect must give a time or %q for each pod, as in {web: 10s}, not %s", kept, describe(n))
	}
	var expectations []Expectation
	for key, value := range entries(n) {
		e := Expectation{Pod: key.Value, Kept: strings.EqualFold(value.Value, kept), Position: d.position(key)}
		var timed bool
		if e.At, timed = parseDuration(value.Value); !timed && !e.Kept {
			d.fail(value, "expect for %s must be a time such as 10s, or %q, not %s", quote(e.Pod), kept, describe(value))
		}
		expectations = append(expectations, e)
	}
	return expectations
}
