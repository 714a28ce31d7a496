package generate

import (
	"bytes"

	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// Marshal writes the scenarios of a counterexample as one file.
func Marshal(scenarios []scenario.Scenario) ([]byte, error) {
	documents := make([][]byte, len(scenarios))
	for i, s := range scenarios {
		var err error
		if documents[i], err = scenario.Marshal(s); err != nil {
			return nil, err
		}
	}
	return bytes.Join(documents, []byte("---\n")), nil
}
