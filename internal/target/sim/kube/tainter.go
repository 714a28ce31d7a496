package kube

import (
	"context"
	"encoding/json"
	"runtime"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

// Node lifecycle holds a mutex while it taints a node from its queue, and takes the same one when a zone changes its
// state. A wait for a mutex stops a bubble's clock. So if the tainting slept, for its turn at the API or after a
// conflict, it would never wake. This client lets those few requests through at once.
type promptClient struct {
	kubernetes.Interface
	unlimited kubernetes.Interface
}

func (c promptClient) CoreV1() typedcorev1.CoreV1Interface {
	return promptCore{c.Interface.CoreV1(), c.unlimited.CoreV1()}
}

type promptCore struct {
	typedcorev1.CoreV1Interface
	unlimited typedcorev1.CoreV1Interface
}

func (c promptCore) Nodes() typedcorev1.NodeInterface {
	if calledFromTaintQueue() {
		return promptNodes{c.unlimited.Nodes()}
	}
	return c.CoreV1Interface.Nodes()
}

// calledFromTaintQueue reads the stack, since all of node lifecycle has one client and one context.
func calledFromTaintQueue() bool {
	callers := make([]uintptr, 32)
	for frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)]); ; {
		frame, more := frames.Next()
		if found := strings.HasSuffix(frame.Function, "(*RateLimitedTimedQueue).Try"); found || !more {
			return found
		}
	}
}

type promptNodes struct{ typedcorev1.NodeInterface }

// Patch sets the failure taints as the patch has them, and leaves the rest as they are now, as a second try would.
func (n promptNodes) Patch(ctx context.Context, name string, _ types.PatchType, data []byte, _ metav1.PatchOptions, _ ...string) (*corev1.Node, error) {
	var patch struct{ Spec *corev1.NodeSpec }
	if err := json.Unmarshal(data, &patch); err != nil {
		return nil, err
	}
	// A taint that is written twice in one second comes out the same, and then the patch says nothing of taints.
	if patch.Spec == nil {
		return n.Get(ctx, name, metav1.GetOptions{})
	}
	isFailure := func(t corev1.Taint) bool {
		return t.Effect == corev1.TaintEffectNoExecute && (t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable)
	}
	failures := slices.DeleteFunc(patch.Spec.Taints, func(t corev1.Taint) bool { return !isFailure(t) })
	for {
		node, err := n.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		node.Spec.Taints = append(slices.DeleteFunc(node.Spec.Taints, isFailure), failures...)
		if node, err = n.Update(ctx, node, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
			return node, err
		}
	}
}
