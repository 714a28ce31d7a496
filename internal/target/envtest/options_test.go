package envtest

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

func idle(ctx context.Context, _ *rest.Config) error {
	<-ctx.Done()
	return nil
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	command := target.Evictor{Command: "true"}
	for want, options := range map[string]Options{
		"both a function and a command": {Subject: target.Evictor{Name: "x", Run: idle, Command: "true"}},
		"needs a name":                  {Subject: target.Evictor{Run: idle}},
		"its own controllers":           {Replaces: []Job{DaemonSet}},
		`cannot replace "scheduler"`:    {Subject: command, Replaces: []Job{"scheduler"}},
		"replace taint-eviction too":    {Subject: command, Replaces: []Job{NodeLifecycle}},
		"both a handler and a URL":      {Guard: http.NewServeMux(), ExtenderURL: "http://127.0.0.1:1"},
		"is not like":                   {ExtenderURL: "localhost:8888"},
		"negative":                      {RequestRate: -1},
		"is under 2s":                   {NodeGracePeriod: time.Second},
		"stock node grace period":       {Stock: true, NodeGracePeriod: time.Minute},
	} {
		wantError(t, options.Validate(), want)
	}
}

// Excerpts of --help, in the three ways that releases treat taint eviction.
var (
	manager124 = binary{help: "  --enable-taint-manager   WARNING\n All controllers: daemonset, nodelifecycle"}
	manager128 = binary{help: " All controllers: daemonset-controller, node-lifecycle-controller"}
	manager137 = binary{help: " All controllers: device-taint-eviction-controller, taint-eviction-controller"}
)

func TestOneEvictorRuns(t *testing.T) {
	command := Options{Subject: target.Evictor{Command: "x"}}
	everything := Options{Subject: command.Subject, Replaces: []Job{TaintEviction, NodeLifecycle, DaemonSet}}
	for _, c := range []struct {
		options Options
		manager binary
		want    []string
	}{
		{Options{}, manager137, []string{"=deployment,replicaset,statefulset,job,podgc,daemonset,nodelifecycle,taint-eviction-controller "}},
		{Options{}, manager128, []string{"=deployment,replicaset,statefulset,job,podgc,daemonset,nodelifecycle "}},
		{command, manager137, []string{"=deployment,replicaset,statefulset,job,podgc,daemonset,nodelifecycle "}},
		{command, manager124, []string{"=deployment,replicaset,statefulset,job,podgc,daemonset,nodelifecycle ", "--enable-taint-manager=false"}},
		{Options{Stock: true}, manager137, []string{"--controllers=* "}},
		{Options{Stock: true, Subject: command.Subject}, manager137, []string{"--controllers=*,-taint-eviction-controller "}},
		{Options{}, manager137, []string{"--unhealthy-zone-threshold=0.55 "}},
		{everything, manager128, []string{"=deployment,replicaset,statefulset,job,podgc "}},
	} {
		check(t, checkReplaceable(c.options, c.manager))
		got := strings.Join(managerFlags(c.options, c.manager, "file", !c.options.replaces(TaintEviction)), " ")
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("want %q in %s", want, got)
			}
		}
	}
	wantError(t, checkReplaceable(command, manager128), "cannot turn off taint eviction alone")
	command.FeatureGates = "A=true, SeparateTaintEvictionController=false"
	wantError(t, checkReplaceable(command, manager137), "cannot turn off taint eviction alone")
}

func TestEveryStepIsPlayed(t *testing.T) {
	on := &Target{}
	on.describe(37, manager137)
	for _, action := range scenario.Actions() {
		if reason := on.Unsupported(action); reason != "" {
			t.Errorf("%s; add it to Unsupported, in target.go", reason)
		}
	}
}

func TestUnsupportedSteps(t *testing.T) {
	command := target.Evictor{Command: "x"}
	for _, c := range []struct {
		options          Options
		manager          binary
		shutdown, health bool
	}{
		{Options{}, manager124, true, true},
		{Options{Subject: target.Evictor{Name: "f", Run: idle}}, manager137, true, true},
		{Options{Subject: command}, manager137, false, true},
		{Options{Subject: command, ExtenderURL: "http://127.0.0.1:1"}, manager137, true, true},
		{Options{Subject: command, ExtenderURL: "http://127.0.0.1:1"}, manager124, false, false},
	} {
		on := &Target{options: c.options}
		on.describe(37, c.manager)
		shutdown, health := on.Unsupported(scenario.ShutdownNode{}) == "", on.Unsupported(scenario.SetNodeReady{}) == ""
		if shutdown != c.shutdown || health != c.health || on.Unsupported(scenario.AddTaint{}) != "" {
			t.Errorf("%+v: shutdown %t, health %t; want %t, %t", on.Info().Components, shutdown, health, c.shutdown, c.health)
		}
	}
}

func TestAFailedStartSaysWhyAndLeavesNothing(t *testing.T) {
	set := binaries(t)
	temp, hangs := t.TempDir(), filepath.Join(t.TempDir(), managerName)
	t.Setenv("TMPDIR", temp)
	for want, edit := range map[string]func(*Options){
		"no etcd binary": func(o *Options) {
			o.Assets = assets.Set{ControllerManager: set.ControllerManager, Scheduler: set.Scheduler}
		},
		"/no/such/binary": func(o *Options) { o.ControllerManager = "/no/such/binary" },
		"does not look like kube-controller-manager": func(o *Options) { o.ControllerManager = set.Etcd },
		"unrecognized feature gate: NoSuchGate":      func(o *Options) { o.FeatureGates = "NoSuchGate=true" },
	} {
		options := Options{Assets: set}
		edit(&options)
		_, err := Start(t.Context(), options)
		wantError(t, err, want)
	}
	// With this controller manager, no machine is fast enough to finish the start.
	check(t, os.WriteFile(hangs, []byte("#!/bin/sh\nexec sleep 600\n"), 0o700))
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err := Start(ctx, Options{Assets: set, ControllerManager: hangs})
	wantError(t, err, context.DeadlineExceeded.Error())
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
