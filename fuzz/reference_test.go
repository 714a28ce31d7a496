package fuzz_test

import (
	"context"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/fuzz"
	"github.com/evictcheck/evictcheck/reference"
)

func TestReference(t *testing.T) {
	fuzz.Check(t, reference.Run, fuzz.Profile("strict"), fuzz.Seed(1), fuzz.Scenarios(3000), fuzz.Parallel(), fuzz.Guard(reference.ShutdownGuard()),
		fuzz.RunFlags("--controller", "reference"))
}

func TestReferenceWithDevices(t *testing.T) {
	fuzz.Check(t, func(ctx context.Context, cfg *rest.Config) error {
		return reference.RunWithOptions(ctx, cfg, reference.Options{Devices: true})
	}, fuzz.Devices(), fuzz.Profile("strict"), fuzz.Seed(1), fuzz.Scenarios(1000), fuzz.Parallel(), fuzz.RunFlags("--controller", "reference"))
}

func FuzzReference(f *testing.F) {
	fuzz.Fuzz(f, reference.Run, fuzz.Profile("strict"), fuzz.RunFlags("--controller", "reference"))
}

// Scenarios that share a start must not overload a controller at the usual rate limit.
func TestRateLimitIsNoFailure(t *testing.T) {
	fuzz.Check(t, func(ctx context.Context, cfg *rest.Config) error {
		cfg.QPS, cfg.Burst = 20, 30
		return reference.Run(ctx, cfg)
	}, fuzz.Profile("strict"), fuzz.Seed(1), fuzz.Scenarios(500))
}
