package runner_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/runner"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/reference"
)

// troubled is sim passed off as a real cluster, so that the runner probes it, with faults on the harness's link.
type troubled struct {
	target.Target
	// watch, patch and create are called before each such request on pods. A watch that it returns is used instead.
	watch         func(opened watch.Interface) (watch.Interface, error)
	patch, create func() error
}

func (t troubled) Info() target.Info {
	info := t.Target.Info()
	info.Virtual = false
	return info
}

func (t troubled) Client() kubernetes.Interface { return troubledClient{t.Target.Client(), t} }

type troubledClient struct {
	kubernetes.Interface
	faults troubled
}

func (c troubledClient) CoreV1() typedcorev1.CoreV1Interface {
	return troubledCore{c.Interface.CoreV1(), c.faults}
}

type troubledCore struct {
	typedcorev1.CoreV1Interface
	faults troubled
}

func (c troubledCore) Pods(namespace string) typedcorev1.PodInterface {
	return troubledPods{c.CoreV1Interface.Pods(namespace), c.faults}
}

type troubledPods struct {
	typedcorev1.PodInterface
	faults troubled
}

func (p troubledPods) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	opened, err := p.PodInterface.Watch(ctx, options)
	if err != nil || p.faults.watch == nil {
		return opened, err
	}
	return p.faults.watch(opened)
}

func (p troubledPods) Patch(ctx context.Context, name string, kind types.PatchType, data []byte, options metav1.PatchOptions, sub ...string) (*corev1.Pod, error) {
	if p.faults.patch != nil {
		if err := p.faults.patch(); err != nil {
			return nil, err
		}
	}
	return p.PodInterface.Patch(ctx, name, kind, data, options, sub...)
}

func (p troubledPods) Create(ctx context.Context, pod *corev1.Pod, options metav1.CreateOptions) (*corev1.Pod, error) {
	if p.faults.create != nil {
		if err := p.faults.create(); err != nil {
			return nil, err
		}
	}
	return p.PodInterface.Create(ctx, pod, options)
}

func read(t *testing.T, until string, steps ...string) scenario.Scenario {
	t.Helper()
	text := "{apiVersion: evictcheck/v1, name: test, until: " + until + ", steps: [{at: " + strings.Join(steps, "}, {at: ") + "}]}"
	scenarios, err := scenario.Read("test.yaml", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return scenarios[0]
}

const (
	createWeb = "0s, createPod: {name: web, tolerations: [{key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 10}]}"
	drain     = "1s, taint: {key: drain, effect: NoExecute, timeAdded: 1s}"
)

func run(t *testing.T, subject sim.Controller, faults troubled, scenarios ...scenario.Scenario) (results *report.Report, err error) {
	t.Helper()
	err = bubble.Run(t, subject, bubble.Options{}, func(ctx context.Context, cluster *sim.Target) (err error) {
		faults.Target = cluster
		results, err = conformance.Run(ctx, faults, scenarios, conformance.Options{Profile: oracle.ProfileStrict})
		return err
	})
	return results, err
}

// elapsed returns the virtual time since it was first called.
func elapsed() func() time.Duration {
	start := sync.OnceValue(time.Now)
	return func() time.Duration { return time.Since(start()) }
}

func TestTroubleOnTheHarnessSideNeverFailsTheSubject(t *testing.T) {
	dropEverySecond := func(opened watch.Interface) (watch.Interface, error) {
		time.AfterFunc(time.Second, opened.Stop)
		return opened, nil
	}
	once := func(fault func() error) func() error {
		since, done := elapsed(), false
		return func() error {
			if since() < 5*time.Second || done {
				return nil
			}
			done = true
			return fault()
		}
	}
	expire := once(func() error { return apierrors.NewResourceExpired("too old") })
	for name, c := range map[string]struct {
		faults   troubled
		verdict  judge.Verdict
		attempts int
		slack    time.Duration
	}{
		"none":            {troubled{}, judge.Pass, 1, judge.MinSlack},
		"dropped watches": {troubled{watch: dropEverySecond}, judge.Pass, 1, judge.MinSlack},
		"an expired watch": {troubled{watch: func(opened watch.Interface) (watch.Interface, error) {
			if err := expire(); err != nil {
				opened.Stop()
				return nil, err
			}
			return dropEverySecond(opened)
		}}, judge.Pass, 2, judge.MinSlack},
		"a hiccup":         {troubled{patch: once(func() error { time.Sleep(400 * time.Millisecond); return nil })}, judge.Pass, 1, 2100 * time.Millisecond},
		"a stall":          {troubled{patch: once(func() error { time.Sleep(4 * time.Second); return nil })}, judge.Pass, 2, judge.MinSlack},
		"a refused probe":  {troubled{patch: once(func() error { return errors.New("connection refused") })}, judge.Pass, 2, judge.MinSlack},
		"slow all the way": {troubled{patch: func() error { time.Sleep(4 * time.Second); return nil }}, judge.Inconclusive, 2, judge.MaxSlack},
	} {
		t.Run(name, func(t *testing.T) {
			results, err := run(t, reference.Run, c.faults, read(t, "15s", createWeb, drain))
			if err != nil {
				t.Fatal(err)
			}
			got := results.Scenarios[0]
			if got.Verdict != c.verdict || got.Attempts != c.attempts || got.History.Conditions.Slack != c.slack {
				t.Errorf("got %s (%s) on attempt %d with a slack of %s", got.Verdict, got.Reason, got.Attempts, got.History.Conditions.Slack)
			}
		})
	}
}

func idleSubject(ctx context.Context, _ *rest.Config) error {
	<-ctx.Done()
	return nil
}

func TestAnIdleSubjectCannotPassAScenarioThatEvictsNothing(t *testing.T) {
	results, err := run(t, idleSubject, troubled{}, read(t, "5s", createWeb, drain))
	if err != nil {
		t.Fatal(err)
	}
	if got := results.Scenarios[0]; got.Verdict != judge.Fail || got.Findings[0].Requirement != oracle.Untolerated {
		t.Errorf("got %s: %+v", got.Verdict, got.Findings)
	}
}

// sparing fails the requests that have that in their path.
type sparing struct {
	http.RoundTripper
	path string
}

func (s sparing) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.Contains(r.URL.Path, s.path) {
		return nil, errors.New("spared")
	}
	return s.RoundTripper.RoundTrip(r)
}

func TestAnEvictionThatNeverComesIsWaitedOut(t *testing.T) {
	sparesWeb := func(ctx context.Context, config *rest.Config) error {
		config = rest.CopyConfig(config)
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return sparing{next, "/pods/web"} })
		return reference.Run(ctx, config)
	}
	const shortened = "4s, setTolerations: {pod: web, tolerations: [{key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 5}]}"
	results, err := run(t, sparesWeb, troubled{},
		read(t, "11s", createWeb, drain),           // due at the very end
		read(t, "8s", createWeb, drain, shortened)) // a waiver excuses it past the end
	if err != nil {
		t.Fatal(err)
	}
	for _, got := range results.Scenarios {
		if got.Verdict != judge.Fail || got.Findings[0].Requirement != oracle.TolerationSeconds {
			t.Errorf("got %s (%s): %+v", got.Verdict, got.Reason, got.Findings)
		}
	}
}

func TestACanaryLostToTheHarnessIsOfferedAgain(t *testing.T) {
	since := elapsed()
	down := func() error {
		if since() < 31*time.Second {
			return errors.New("connection refused")
		}
		return nil
	}
	results, err := run(t, reference.Run, troubled{patch: down, create: down}, read(t, "15s", createWeb, drain))
	if err != nil {
		t.Fatal(err)
	}
	if got := results.Scenarios[0]; got.Verdict != judge.Pass || got.Attempts != 2 {
		t.Errorf("got %s on attempt %d: %+v", got.Verdict, got.Attempts, got.Findings)
	}
}

func TestNoFaultOutlastsItsScenario(t *testing.T) {
	results, err := run(t, reference.Run, troubled{},
		read(t, "20s", createWeb, drain, "2s, apiFault: {refuseDeletes: 1h}"),
		read(t, "20s", createWeb, drain, "2s, restartController: {down: 1h}"))
	if err != nil {
		t.Fatal(err)
	}
	for _, got := range results.Scenarios {
		if got.Verdict != judge.Pass || got.History.End > 40*time.Second {
			t.Errorf("got %s (%s) after %s", got.Verdict, got.Reason, got.History.End)
		}
	}
}

func TestScenariosShareARestartAndWaitForASlowStart(t *testing.T) {
	var starts atomic.Int32
	waitsForALease := func(ctx context.Context, config *rest.Config) error {
		starts.Add(1)
		select {
		case <-time.After(15 * time.Second):
			return reference.Run(ctx, config)
		case <-ctx.Done():
			return nil
		}
	}
	results, err := run(t, waitsForALease, troubled{},
		read(t, "15s", createWeb, drain, "4s, restartController: {down: 1s}"),
		read(t, "15s", createWeb, drain, "8s, restartController: {down: 1s}"),
		read(t, "15s", createWeb, drain))
	if err != nil {
		t.Fatal(err)
	}
	for i, outages := range []int{1, 1, 0} {
		if got := results.Scenarios[i]; got.Verdict != judge.Pass || len(got.History.Outages) != outages || got.Pods[0].EvictedAt == nil {
			t.Errorf("scenario %d: got %s (%s) with outages %v and pods %+v", i, got.Verdict, got.Reason, got.History.Outages, got.Pods)
		}
	}
	if starts.Load() != 2 {
		t.Errorf("the subject was started %d times, want 2", starts.Load())
	}
}

func TestStepsOnAnEvictedPodDoNothing(t *testing.T) {
	results, err := run(t, reference.Run, troubled{}, read(t, "20s", "0s, createPod: {name: web}", drain,
		"5s, setTolerations: {pod: web, tolerations: [{operator: Exists}]}", "6s, deletePod: {pod: web}", "9s, createPod: {name: web, node: clean}"))
	if err != nil {
		t.Fatal(err)
	}
	got := results.Scenarios[0]
	if steps := got.History.Steps; got.Verdict != judge.Pass || steps[2].Idle == "" || steps[3].Idle == "" || steps[4].Idle != "" {
		t.Errorf("got %s with steps %+v", got.Verdict, steps)
	}
	if got.Pods[0].EvictedAt == nil || got.Pods[1].Name != "web#2" || got.Pods[1].EvictedAt != nil {
		t.Errorf("got pods %+v", got.Pods)
	}
}

func TestACrashEndsTheRunWithItsCause(t *testing.T) {
	results, err := run(t, func(context.Context, *rest.Config) error { return errors.New("out of luck") }, troubled{}, read(t, "15s", createWeb, drain))
	if _, crashed := errors.AsType[*runner.CrashError](err); !crashed || results != nil || !strings.Contains(err.Error(), "out of luck") {
		t.Errorf("got %v and report %v", err, results)
	}
}
