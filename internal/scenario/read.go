package scenario

import (
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

// Read reads and validates every scenario in a YAML or JSON file; name is what
// errors and positions call the file. The error lists all that is wrong, one
// "file:line:column: cause" to a line.
//
// Read does not know the rule: whether the requirements exist and the
// expectations are right is for the caller to check.
func Read(name string, r io.Reader) ([]Scenario, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s: the file is larger than the limit of %d MiB; split it into several", name, maxFileBytes>>20)
	}
	d := newDecoder(name)
	scenarios := d.scenarios(d.parse(data))
	if err := d.problems.err(); err != nil {
		return nil, err
	}
	return scenarios, nil
}

// UnmarshalJSON reads and validates one scenario in the file format. It leaves every position zero.
func (s *Scenario) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	d := newDecoder("")
	d.withoutPositions = true
	documents, ok := parseJSON(string(data))
	if !ok || len(documents) != 1 || documents[0].Kind != yaml.MappingNode {
		return fmt.Errorf("a scenario must be one JSON object, nested at most %d deep", maxDepth)
	}
	scenarios := d.scenarios(documents)
	if err := d.problems.err(); err != nil {
		return fmt.Errorf("invalid scenario: %w", err)
	}
	*s = scenarios[0]
	s.RequirementPositions = nil
	return nil
}

// scenarios decodes documents, each of which is empty, a scenario or a list of scenarios.
func (d *decoder) scenarios(documents []*yaml.Node) []Scenario {
	var scenarios []Scenario
	firstLine := map[string]int{}
	expander := newExpander(d)
	for _, document := range documents {
		root, ok := expander.document(document)
		if !ok {
			return nil
		}
		for _, n := range oneOrMany(root) {
			s, ok := d.scenario(n)
			if !ok {
				continue
			}
			if line, taken := firstLine[s.Name]; taken && s.Name != "" {
				at := follow(n, "name")
				d.fail(at, "the name %s is already used by the scenario on line %d; rename one", quote(s.Name), line)
			}
			firstLine[s.Name] = n.Line
			scenarios = append(scenarios, s)
		}
	}
	if len(scenarios) == 0 && len(d.problems) == 0 {
		d.failAt(0, 0, "the file holds no scenario; one starts with \"apiVersion: "+APIVersion+"\"")
	}
	return scenarios
}

// validate adds what [Scenario.Validate] finds, placed at the very value that is at fault.
func (d *decoder) validate(s Scenario, root *yaml.Node, steps []stepNodes) {
	for _, p := range s.problems() {
		if p.path == "" && p.step == 0 {
			d.problems.add(p)
			continue
		}
		from := root
		if p.step > 0 {
			if from = steps[p.step-1].action; p.path == "at" || from == nil {
				from = steps[p.step-1].step
			}
		}
		// What could not be decoded has been reported; its stand-in value is not the user's.
		if n := follow(from, p.path); !d.broken[n] {
			p.position = d.position(n)
			d.problems.add(p)
		}
	}
}
