package fuzz_test

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/fuzz"
	"github.com/evictcheck/evictcheck/reference"
)

const caseVariable = "FUZZ_TEST_CASE"

// TestCase is how the other tests see Check fail: they run it, with a faulty
// controller, in a process of its own. By itself it is their control, and passes.
func TestCase(t *testing.T) {
	cases[cmp.Or(os.Getenv(caseVariable), "sound")](t)
}

// FuzzCase is the same for Fuzz.
func FuzzCase(f *testing.F) {
	fuzz.Fuzz(f, fuzzCases[cmp.Or(os.Getenv(caseVariable), "sound")])
}

// child is a folder in which a case runs.
type child struct {
	t               *testing.T
	test, name, dir string
}

func newChild(t *testing.T, name string) child { return child{t, "TestCase", name, t.TempDir()} }

func (c child) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(c.t.Context(), program, args...)
	cmd.Dir = c.dir
	cmd.Env = append(os.Environ(), caseVariable+"="+c.name, "EVICTCHECK_SEED=1", "EVICTCHECK_SCENARIOS=60", "EVICTCHECK_REPLAY=", "EVICTCHECK_TRACE=")
	return cmd
}

func testBinary(t *testing.T) string {
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// fails runs the case with more environment, and returns its output.
func (c child) fails(env ...string) string {
	c.t.Helper()
	cmd := c.command(testBinary(c.t), "-test.run=^"+c.test+"$")
	cmd.Env = append(cmd.Env, env...)
	output, err := cmd.CombinedOutput()
	if err == nil {
		c.t.Fatalf("%s passed:\n%s", c.name, output)
	}
	return string(output)
}

func (c child) saved(pattern string) (path, content string) {
	c.t.Helper()
	paths, _ := filepath.Glob(filepath.Join(c.dir, "testdata", "evictcheck", "TestCase", pattern))
	if len(paths) != 1 {
		c.t.Fatalf("saved as %s: %q", pattern, paths)
	}
	data, err := os.ReadFile(paths[0])
	if err != nil {
		c.t.Fatal(err)
	}
	return paths[0], string(data)
}

func wantIn(t *testing.T, output string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(output, want) {
			t.Errorf("no %q in:\n%s", want, output)
		}
	}
}

// onTaint is the reference, with act called whenever a node is seen with a taint of that effect.
func onTaint(effect corev1.TaintEffect, act func(context.Context, kubernetes.Interface, *corev1.Node)) fuzz.Controller {
	return func(ctx context.Context, cfg *rest.Config) error {
		go func() { _ = reference.Run(ctx, cfg) }()
		client := kubernetes.NewForConfigOrDie(cfg)
		for ctx.Err() == nil {
			nodes, err := client.CoreV1().Nodes().Watch(ctx, metav1.ListOptions{})
			if apierrors.IsInternalError(err) {
				continue // a fault on the link
			} else if err != nil {
				return err
			}
			for event := range nodes.ResultChan() {
				if node, ok := event.Object.(*corev1.Node); ok {
					for _, taint := range node.Spec.Taints {
						if taint.Effect == effect {
							act(ctx, client, node)
						}
					}
				}
			}
			nodes.Stop()
		}
		return nil
	}
}
