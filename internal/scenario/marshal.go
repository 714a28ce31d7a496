package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// Marshal writes scenarios as the YAML file that [Read] reads, leaving defaults out.
// It does not validate.
func Marshal(scenarios ...Scenario) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for _, s := range scenarios {
		root, err := encodeScenario(s)
		if err != nil {
			return nil, err
		}
		if err := encoder.Encode(root); err != nil {
			return nil, fmt.Errorf("scenario %s: %w", quote(s.Name), err)
		}
	}
	return out.Bytes(), nil
}

// MarshalJSON writes the scenario in the file format.
func (s Scenario) MarshalJSON() ([]byte, error) {
	root, err := encodeScenario(s)
	if err != nil {
		return nil, err
	}
	return appendJSON(nil, root), nil
}

// appendJSON keeps the order of fields, which a Go map would lose.
func appendJSON(out []byte, n *yaml.Node) []byte {
	if n.Kind == yaml.ScalarNode {
		if n.Tag != "!!str" {
			return append(out, n.Value...)
		}
		quoted, _ := json.Marshal(n.Value) // cannot fail for a string
		return append(out, quoted...)
	}
	brackets, separators := "[]", ",,"
	if n.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	out = append(out, brackets[0])
	for i, item := range n.Content {
		if i > 0 {
			out = append(out, separators[i%2])
		}
		out = appendJSON(out, item)
	}
	return append(out, brackets[1])
}
