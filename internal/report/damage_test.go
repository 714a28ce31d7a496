package report_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

// Changing bytes, as FuzzRead does, seldom leaves JSON. This changes values, so it reaches the oracle and the timelines.
func TestDamagedReports(t *testing.T) {
	data, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		var document map[string]any
		if err := json.Unmarshal(data, &document); err != nil {
			t.Fatal(err)
		}
		scenarios := document["scenarios"].([]any)
		document["scenarios"] = []any{damage(scenarios[random.IntN(len(scenarios))], random)}
		var damaged bytes.Buffer
		if err := json.NewEncoder(&damaged).Encode(document); err != nil {
			t.Fatal(err)
		}
		checkReadable(t, damaged.Bytes())
	}
}

func damage(value any, random *rand.Rand) any {
	hit := random.IntN(25) == 0
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if v[key] = damage(v[key], random); random.IntN(60) == 0 {
				delete(v, key)
			}
		}
	case []any:
		for i := range v {
			v[i] = damage(v[i], random)
		}
		if hit {
			slices.Reverse(v)
		}
	case float64:
		if hit {
			return []int64{0, -1, math.MaxInt64, math.MinInt64}[random.IntN(4)]
		}
	case bool:
		return v != hit
	}
	return value
}
