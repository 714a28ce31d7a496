package fuzz_test

import (
	"context"
	"errors"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/evictcheck/evictcheck/fuzz"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/reference"
)

func check(controller fuzz.Controller, options ...fuzz.Option) func(*testing.T) {
	return func(t *testing.T) { fuzz.Check(t, controller, options...) }
}

func onNoSchedule(act func(context.Context, kubernetes.Interface)) fuzz.Controller {
	return onTaint(corev1.TaintEffectNoSchedule, func(ctx context.Context, client kubernetes.Interface, _ *corev1.Node) { act(ctx, client) })
}

func drain(ctx context.Context, client kubernetes.Interface, node *corev1.Node) {
	pods, _ := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name})
	for _, pod := range pods.Items {
		_ = client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{})
	}
}

var cases = map[string]func(*testing.T){
	"drains": check(onTaint(corev1.TaintEffectNoSchedule, drain), fuzz.Require(oracle.Retry), fuzz.RunFlags("--controller-cmd", "./evictor -v")),
	"idle":   check(idle),
	"error":  check(func(context.Context, *rest.Config) error { return errors.New("no flags") }),
	"return": check(func(context.Context, *rest.Config) error { return nil }),
	"panic":  check(onNoSchedule(func(context.Context, kubernetes.Interface) { panic("boom") })),
	"worker": check(onNoSchedule(func(ctx context.Context, _ kubernetes.Interface) {
		go wait.UntilWithContext(ctx, func(context.Context) { panic("boom") }, time.Second)
	})),
	"goroutine": check(onNoSchedule(func(context.Context, kubernetes.Interface) { go panic("boom") }), fuzz.Parallel()),
	"leak":      check(onNoSchedule(func(context.Context, kubernetes.Interface) { go func() { select {} }() })),
	"stays": check(func(ctx context.Context, cfg *rest.Config) error {
		_ = reference.Run(ctx, cfg)
		select {}
	}),
	"hang": check(func(context.Context, *rest.Config) error {
		var mu sync.Mutex
		for {
			mu.Lock()
		}
	}, fuzz.HangTimeout(500*time.Millisecond)),
	"secrets": check(onNoSchedule(func(ctx context.Context, client kubernetes.Interface) {
		_, _ = client.CoreV1().Secrets("default").Get(ctx, "token", metav1.GetOptions{})
	})),
	"fatal": check(onNoSchedule(func(context.Context, kubernetes.Interface) { klog.Fatal("out of luck") })),
	"logs": check(func(ctx context.Context, _ *rest.Config) error {
		klog.Error("global error")
		klog.V(4).Info("global detail")
		klog.V(4).InfoS("structured detail")
		klog.FromContext(ctx).V(4).Info("own detail")
		klog.V(5).InfoS("too fine")
		return errors.New("no flags")
	}),
	"unguarded":     check(reference.Run, fuzz.Require(oracle.ShutdownLoop)),
	"badly guarded": check(reference.Run, fuzz.Require(oracle.ShutdownLoop), fuzz.Guard(http.NotFoundHandler())),
	"options":       check(nil, fuzz.Profile("lax"), fuzz.HangTimeout(0)),
	"sound":         check(sound, fuzz.Seed(1), fuzz.Scenarios(60)),
}

var sound = onNoSchedule(func(context.Context, kubernetes.Interface) {})

var fuzzCases = map[string]fuzz.Controller{"sound": sound, "idle": idle}

func idle(ctx context.Context, _ *rest.Config) error {
	<-ctx.Done()
	return nil
}

func TestFuzzPlaysItsSeedCorpus(t *testing.T) {
	c := newChild(t, "idle")
	c.test = "FuzzCase/seed#15" // Each input is shrunk by itself, so one will do.
	wantIn(t, c.fails(), "--- FAIL: "+c.test, "FAIL [untolerated]", "Replay it on a real API server")
}

func TestFindingIsShrunkSavedAndReplayed(t *testing.T) {
	c := newChild(t, "drains")
	output := c.fails()
	path, content := c.saved("no-collateral-*.yaml")
	if strings.Count(content, "- at:") != 2 || !strings.Contains(content, "effect: NoSchedule") {
		t.Errorf("want a pod and a NoSchedule taint, got:\n%s", content)
	}
	wantIn(t, output, "FAIL [no-collateral]", "was evicted at", "apiVersion: evictcheck/v1",
		"evictcheck run --controller-cmd './evictor -v' --profile core --require retry ", filepath.Base(path))

	// The printed command runs as it stands, with this binary in the place of "go test -run".
	command := regexp.MustCompile(`(EVICTCHECK_REPLAY=\S*no-collateral\S*) go test \S+ -run (.*)`).FindStringSubmatch(output)
	if command == nil {
		t.Fatalf("no replay command in:\n%s", output)
	}
	replayed, _ := c.command("sh", "-c", command[1]+` "$0" -test.run `+command[2], testBinary(t)).CombinedOutput()
	wantIn(t, string(replayed), "1 fail in", "FAIL [no-collateral]")

	// Any later run plays what was saved, before what it generates.
	later := newChild(t, "drains")
	dir := filepath.Join(later.dir, "testdata", "evictcheck", "TestCase")
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Rename(path, filepath.Join(dir, "kept.YML")), os.WriteFile(filepath.Join(dir, "._kept.yaml"), []byte{0}, 0o600)); err != nil {
		t.Fatal(err)
	}
	wantIn(t, later.fails("EVICTCHECK_SCENARIOS=1", "EVICTCHECK_SEED=2"), "1 pass, 1 fail in", "FAIL [no-collateral]")
}

var _ = flag.String("colour", "", "a flag of the user's own, which a replay must keep")

func TestAReplayKeepsTheCheckoutAndTheFlags(t *testing.T) {
	c := newChild(t, "idle")
	script := filepath.Join(c.dir, "with checkout")
	if err := os.WriteFile(script, []byte("#!/bin/sh\necho \"from $K8S_SRC\"; shift 3; exec \"$BINARY\" -test.run \"$@\""), 0o700); err != nil {
		t.Fatal(err)
	}
	first := c.command(testBinary(t), "-test.run=^TestCase$", "-colour=dark red")
	first.Env = append(first.Env, "EVICTCHECK_GO="+script, "K8S_SRC=/my src")
	output, _ := first.CombinedOutput()
	replay := c.command("sh", "-c", regexp.MustCompile(`EVICTCHECK_REPLAY=.*untolerated.*`).FindString(string(output)))
	replay.Env = append(replay.Env, "BINARY="+testBinary(t))
	replayed, _ := replay.CombinedOutput()
	wantIn(t, string(replayed), "from /my src", "1 fail in", "FAIL [untolerated]", "-colour=dark red")
}

func TestAShutdownIsReplayedOnlyWithAGuard(t *testing.T) {
	loop, err := filepath.Abs("../fixtures/shutdown/shutdown-loop.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"unguarded": "A real API server cannot replay it", "badly guarded": "--extender-url YOUR_GUARD"} {
		wantIn(t, newChild(t, name).fails("EVICTCHECK_REPLAY="+loop), "shutdownNode", want)
	}
}

func TestTheGlobalLoggerIsHeard(t *testing.T) {
	wantIn(t, newChild(t, "fatal").fails(), "out of luck")
	output := newChild(t, "logs").fails("EVICTCHECK_V=4")
	if wantIn(t, output, "global error", "global detail", "structured detail", "own detail"); strings.Contains(output, "too fine") {
		t.Errorf("a finer level was logged:\n%s", output)
	}
}

func TestFailuresAreReadable(t *testing.T) {
	const shrunk = "effect: NoSchedule"
	for name, wants := range map[string][]string{
		"idle":    {"FAIL [untolerated]"},
		"error":   {"the controller returned an error: no flags", "It takes no scenario"},
		"return":  {"it must run until the context is done"},
		"panic":   {"the controller panicked: boom", "failure_test.go", shrunk},
		"worker":  {"the controller panicked: boom", "failure_test.go", shrunk},
		"leak":    {"the controller leaks goroutines", "select (no cases)", shrunk},
		"stays":   {"the controller does not return", "It takes no scenario"},
		"hang":    {"the controller hangs", "sync.Mutex.Lock", "failure_test.go"},
		"secrets": {"cannot serve GET /api/v1/namespaces/default/secrets/token", shrunk},
		"options": {"the controller is nil", `unknown profile "lax"`, "the hang timeout is 0s"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newChild(t, name)
			wantIn(t, c.fails(), append(wants, "--- FAIL: TestCase")...)
			if wants[len(wants)-1] != shrunk {
				return
			}
			if _, content := c.saved("fault-*.yaml"); strings.Count(content, "- at:") != 1 {
				t.Errorf("want one step, got:\n%s", content)
			}
		})
	}
}

func TestTraceKeepsTheScenarioThatKilledTheProcess(t *testing.T) {
	c := newChild(t, "goroutine")
	wantIn(t, c.fails(), "panic: boom", "EVICTCHECK_SEED=1 EVICTCHECK_TRACE=crash.yaml")
	c.fails("EVICTCHECK_TRACE=crash.yaml")
	wantIn(t, c.fails("EVICTCHECK_REPLAY=crash.yaml"), "panic: boom")
}

func TestBadEnvironmentFails(t *testing.T) {
	c := newChild(t, "sound")
	for name, steps := range map[string]string{
		"skipped.yaml": "[{at: 0s, createPod: {name: a}}, {at: 1s, allocateClaim: {name: gpu}}]",
		"bad.yaml":     "[{at: 0s, createPods: {name: a}}]",
	} {
		content := "apiVersion: evictcheck/v1\nname: a\nuntil: 5s\nsteps: " + steps
		if err := os.WriteFile(filepath.Join(c.dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for env, want := range map[string]string{
		"EVICTCHECK_REPLAY=skipped.yaml": "a was skipped: the controller does not evict for device taints",
		"EVICTCHECK_REPLAY=bad.yaml":     "bad.yaml:4:",
		"EVICTCHECK_REPLAY=absent.yaml":  "absent.yaml: no such file",
		"EVICTCHECK_SEED=-1":             `EVICTCHECK_SEED is "-1"`,
		"EVICTCHECK_SCENARIOS=0":         "it must be at least 1",
	} {
		wantIn(t, c.fails(env), want)
	}
}
