package fuzz_test

import (
	"testing"

	"github.com/evictcheck/evictcheck/fuzz"
	"github.com/evictcheck/evictcheck/reference"
)

func TestReference(t *testing.T) {
	fuzz.Check(t, reference.Run, fuzz.Profile("strict"), fuzz.Seed(1), fuzz.Scenarios(3000), fuzz.RunFlags("--controller", "reference"))
}

func FuzzReference(f *testing.F) {
	fuzz.Fuzz(f, reference.Run, fuzz.Profile("strict"), fuzz.RunFlags("--controller", "reference"))
}
