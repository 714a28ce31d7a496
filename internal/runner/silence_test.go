package runner_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/reference"
)

// mute puts a fault before the harness's reads and patches of nodes.
type mute struct {
	troubled
	fault func(context.Context) error
}

type (
	muteClient struct {
		kubernetes.Interface
		mute
	}
	muteCore struct {
		typedcorev1.CoreV1Interface
		mute
	}
	muteNodes struct {
		typedcorev1.NodeInterface
		fault func(context.Context) error
	}
)

func (m mute) Client() kubernetes.Interface { return muteClient{m.troubled.Client(), m} }

func (c muteClient) CoreV1() typedcorev1.CoreV1Interface {
	return muteCore{c.Interface.CoreV1(), c.mute}
}

func (c muteCore) Nodes() typedcorev1.NodeInterface {
	return muteNodes{c.CoreV1Interface.Nodes(), c.fault}
}

func (n muteNodes) Get(ctx context.Context, name string, o metav1.GetOptions) (*corev1.Node, error) {
	if err := n.fault(ctx); err != nil {
		return nil, err
	}
	return n.NodeInterface.Get(ctx, name, o)
}

func (n muteNodes) Patch(ctx context.Context, name string, kind types.PatchType, data []byte, o metav1.PatchOptions, sub ...string) (*corev1.Node, error) {
	if err := n.fault(ctx); err != nil {
		return nil, err
	}
	return n.NodeInterface.Patch(ctx, name, kind, data, o, sub...)
}

func TestASilentAPIServerIsSaidInTenSeconds(t *testing.T) {
	const onset = 5 * time.Second
	long := scenario.Scenario{Name: "long", Until: 2 * time.Minute, Steps: []scenario.Step{{Action: scenario.CreatePod{Name: "web", Node: "worker"}}}}
	for name, c := range map[string]struct {
		length time.Duration
		err    error
		endsBy time.Duration
	}{
		"known to be dead": {time.Hour, apiretry.Lasting(errors.New("kube-apiserver ended")), 10 * time.Second},
		"refusing":         {time.Hour, errors.New("connection refused"), 40 * time.Second},
		"hung":             {time.Hour, nil, 40 * time.Second},
		"paused":           {10 * time.Second, nil, 0},
	} {
		var said, ended time.Duration
		err := bubble.Run(t, reference.Run, bubble.Options{}, func(ctx context.Context, cluster *sim.Target) error {
			from := time.Now().Add(onset)
			fault := func(ctx context.Context) error {
				if since := time.Since(from); since < 0 || since > c.length {
					return nil
				} else if c.err != nil {
					return c.err
				}
				select {
				case <-time.After(time.Until(from.Add(c.length))):
				case <-ctx.Done():
				}
				return ctx.Err()
			}
			_, err := conformance.Run(ctx, mute{troubled{Target: cluster}, fault}, []scenario.Scenario{long}, conformance.Options{Progress: func(e conformance.Event) {
				if said == 0 && strings.Contains(e.Note, "the API server has not answered") {
					said = time.Since(from)
				}
			}})
			ended = time.Since(from)
			return err
		})
		if (err != nil) != (c.endsBy > 0) || err != nil && ended > c.endsBy {
			t.Errorf("%s: the run ended after %s, with %v", name, ended, err)
		}
		if ended > 10*time.Second && (said <= 0 || said > 10*time.Second) {
			t.Errorf("%s: said after %s", name, said)
		}
	}
}
