package kubelet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/infra/process"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
)

// realSandbox is a sandbox whose one node has a real kubelet.
type realSandbox struct {
	target.Sandbox
	plane      *envtest.Target
	supervisor *process.Supervisor
	spec       machineSpec
	machine    *process.Child
}

func openReal(ctx context.Context, plane *envtest.Target) (*realSandbox, error) {
	empty, err := plane.Open(ctx, 0)
	if err != nil {
		return nil, err
	}
	supervisor, err := process.NewSupervisor()
	if err != nil {
		return nil, err
	}
	node := empty.Namespace() + "-real"
	s := &realSandbox{Sandbox: empty, plane: plane, supervisor: supervisor, spec: machineSpec{
		Node:   node,
		Labels: map[string]string{mark.RunLabel: plane.Info().RunID, mark.NodeLabel: node},
		Dir:    filepath.Join(supervisor.Dir(), "machine"),
	}}
	_, s.spec.Kubeconfig, err = plane.AddUser("system:node:"+node, "system:masters")
	// The machine's user must be able to reach its folder.
	if err = errors.Join(err, os.Chmod(supervisor.Dir(), 0o711), os.Mkdir(s.spec.Dir, 0o700)); err == nil {
		err = s.powerOn()
	}
	if err == nil {
		err = s.await(ctx, "ready", func(node *corev1.Node) bool {
			return isReady(node) && len(node.Spec.Taints) == 0 && strings.Contains(s.machine.Log().String(), inhibitedLine)
		})
	}
	if err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	return s, nil
}

func (s *realSandbox) powerOn() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	spec, err := json.Marshal(s.spec)
	if err != nil {
		return err
	}
	s.machine, err = s.supervisor.Start(process.Command{Name: "the machine", Path: self, Env: []string{machineVariable + "=" + string(spec)}})
	return err
}

func (s *realSandbox) await(ctx context.Context, what string, holds func(*corev1.Node) bool) error {
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		node, err := s.plane.Client().CoreV1().Nodes().Get(ctx, s.spec.Node, metav1.GetOptions{})
		return err == nil && holds(node), nil
	})
	if err != nil {
		return s.machine.Log().Explain(fmt.Errorf("the real kubelet is not %s: %w", what, err))
	}
	return nil
}

func isReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func (s *realSandbox) Nodes() []string { return []string{s.spec.Node} }

func (s *realSandbox) Shape(meta *metav1.ObjectMeta, spec *corev1.PodSpec) {
	s.Sandbox.Shape(meta, spec)
	if spec != nil {
		spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(nobody))}
	}
}

func (s *realSandbox) Shutdown(context.Context, string) error {
	return syscall.Kill(s.machine.Pid(), beginShutdown)
}

func (s *realSandbox) Boot(ctx context.Context, _ string, cancelled bool) (err error) {
	if cancelled {
		err = syscall.Kill(s.machine.Pid(), cancelShutdown)
	} else {
		s.machine.Kill()
		err = s.powerOn()
	}
	if err != nil {
		return err
	}
	return s.await(ctx, "back", isReady)
}

func (s *realSandbox) Close(ctx context.Context) error {
	return errors.Join(s.supervisor.Close(), s.Sandbox.Close(ctx))
}
