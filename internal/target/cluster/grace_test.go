package cluster_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/cluster"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
)

func TestTheNodeGracePeriodIsMeasured(t *testing.T) {
	takesMinutes(t)
	const grace, queueing, twoPasses = 20 * time.Second, 50 * time.Second, 12 * time.Second
	binaries, err := assets.Resolve(t.Context(), assets.Options{Version: os.Getenv("K8S_VERSION")})
	must(t, err)
	manager := filepath.Join(t.TempDir(), "manager")
	must(t, os.WriteFile(manager, fmt.Appendf(nil, "#!/bin/sh\nexec '%s' \"$@\" --node-monitor-grace-period=%s\n", binaries.ControllerManager, grace), 0o700))
	plane, err := envtest.Start(t.Context(), envtest.Options{Assets: binaries, Stock: true, ControllerManager: manager})
	must(t, err)
	defer func() { must(t, plane.Close(context.Background())) }()

	silence := scenario.Scenario{Steps: []scenario.Step{{Action: scenario.SetNodeReady{Health: scenario.Silent}}}}
	run, err := cluster.Start(t.Context(), cluster.Options{Config: plane.Config(), Scenarios: []scenario.Scenario{silence}})
	must(t, err)
	defer func() { must(t, run.Close(t.Context())) }()
	if got := run.Info().SilentAllowance - queueing; got < grace || got > grace+twoPasses {
		t.Errorf("a grace period of %s was taken for %s", grace, got)
	}
}
