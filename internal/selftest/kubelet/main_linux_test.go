package kubelet

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
)

// patience is only ever spent by a test that fails.
const patience = 45 * time.Second

func TestMain(m *testing.M) {
	if spec := os.Getenv(machineVariable); spec != "" {
		fmt.Fprintln(os.Stderr, runMachine(spec))
		os.Exit(1)
	}
	m.Run()
}

func startControlPlane(t *testing.T, options envtest.Options) *envtest.Target {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	if _, err := exec.LookPath("dbus-daemon"); err != nil {
		t.Fatalf("the real kubelet learns of a shutdown through D-Bus; install dbus: %v", err)
	}
	var err error
	// The default version is that of the kubelet code in this module.
	options.Assets, err = assets.Resolve(t.Context(), assets.Options{})
	check(t, err)
	// A real kubelet renews its Lease every 10 s.
	options.NodeGracePeriod = time.Minute
	plane, err := envtest.Start(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, plane.Close(context.Background())) })
	return plane
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
