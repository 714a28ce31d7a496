package plane

import (
	"os"
	"testing"

	"k8s.io/klog/v2"
)

func TestMain(m *testing.M) {
	// A killed controller complains to the global logger about events that it can
	// no longer send. What it logs through its context is still shown with a failure.
	klog.SetLogger(klog.Logger{})
	os.Exit(m.Run())
}
