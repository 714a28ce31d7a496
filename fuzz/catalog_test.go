package fuzz_test

import (
	"context"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/fuzz"
	"github.com/evictcheck/evictcheck/reference"
)

func TestCatalogWithTheReference(t *testing.T) {
	fuzz.Catalog(t, func(ctx context.Context, cfg *rest.Config) error {
		return reference.RunWithOptions(ctx, cfg, reference.Options{Devices: true})
	}, fuzz.Profile("strict"), fuzz.Devices(), fuzz.Guard(reference.ShutdownGuard()))
}

func TestCatalogDoesNotBlameAControllerForTheScheduler(t *testing.T) {
	fuzz.Catalog(t, reference.Run, fuzz.Profile("strict"), fuzz.Files("shutdown-loop"))
}
