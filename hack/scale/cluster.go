package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/infra/process"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
)

// setup is what every command but deployed takes.
type setup struct {
	evictcheck, version string
	qps                 int
}

func (s *setup) parse(flags *flag.FlagSet, args []string) error {
	flags.StringVar(&s.evictcheck, "evictcheck", "", "path of the evictcheck binary (required)")
	flags.StringVar(&s.version, "kubernetes-version", "", "Kubernetes release (default "+assets.DefaultVersion+")")
	flags.IntVar(&s.qps, "qps", 200, "each subject's requests a second")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if s.evictcheck == "" || s.qps < 1 || flags.NArg() > 0 {
		return errors.New("want -evictcheck PATH, a positive -qps, and no other argument")
	}
	return nil
}

func (s setup) rateFlags() []string {
	return []string{fmt.Sprint("--kube-api-qps=", s.qps), fmt.Sprint("--kube-api-burst=", s.qps*3/2)}
}

func (s setup) controllerArgs(c *cluster) []string {
	return append([]string{"controller", "--kubeconfig=" + c.kubeconfig, "--guard-address=127.0.0.1:0", "--status-address=127.0.0.1:0"}, s.rateFlags()...)
}

// cluster is a control plane with no evictor. Its nodes have no kubelet, so evicted pods stay Terminating.
type cluster struct {
	*envtest.Target
	assets     assets.Set
	supervisor *process.Supervisor
	record     *record
	// kubeconfig has the shipped RBAC and nothing more.
	kubeconfig string
}

func startCluster(ctx context.Context, version string) (_ *cluster, err error) {
	c := &cluster{}
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	if c.assets, err = assets.Resolve(ctx, assets.Options{Version: version, Progress: os.Stderr}); err != nil {
		return nil, err
	}
	if c.supervisor, err = process.NewSupervisor(); err != nil {
		return nil, err
	}
	idle := func(ctx context.Context, _ *rest.Config) error { <-ctx.Done(); return nil }
	c.Target, err = envtest.Start(ctx, envtest.Options{
		Assets:          c.assets,
		Subject:         target.Evictor{Name: "nobody", Run: idle},
		Replaces:        []envtest.Job{envtest.TaintEviction, envtest.NodeLifecycle, envtest.DaemonSet},
		Prepare:         installRBAC,
		NodeGracePeriod: time.Hour,
		Direct:          true,
	})
	if err != nil {
		return nil, err
	}
	if _, c.kubeconfig, err = c.AddUser(accountUser); err != nil {
		return nil, err
	}
	_, err = c.Client().CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{})
	return c, err
}

func (c *cluster) close() {
	if c.record != nil {
		c.record.stop()
	}
	if c.supervisor != nil {
		c.supervisor.Close()
	}
	if c.Target != nil {
		c.Close(context.Background())
	}
}

// populate makes running pods on healthy nodes, and starts the record.
// drainSeconds says how long a pod, by its place among all, tolerates drainKey.
func (c *cluster) populate(ctx context.Context, nodes, perNode int, drainSeconds func(pod int) int64) error {
	t, err := readTemplates()
	if err != nil {
		return err
	}
	api := c.Client().CoreV1()
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i := range nodes {
		group.Go(func() error {
			if _, err := api.Nodes().Create(groupCtx, t.newNode(nodeName(i)), metav1.CreateOptions{}); err != nil {
				return err
			}
			for j := i * perNode; j < (i+1)*perNode; j++ {
				wanted := t.newPod(fmt.Sprintf("checkout-7d9f8c6b5d-%05d", j), nodeName(i), drainSeconds(j))
				p, err := api.Pods(namespace).Create(groupCtx, wanted, metav1.CreateOptions{FieldManager: "kube-controller-manager"})
				if err != nil {
					return err
				}
				p.Status = wanted.Status
				if _, err := api.Pods(namespace).UpdateStatus(groupCtx, p, metav1.UpdateOptions{FieldManager: "kubelet"}); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	c.record, err = startRecord(ctx, c.Client())
	return err
}

// setTaints gives nodes these taints and no others, side by side.
func (c *cluster) setTaints(ctx context.Context, nodes []string, taints ...corev1.Taint) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for _, name := range nodes {
		group.Go(func() error {
			// An unconditional update of the recorded node needs no read, which would count as the subject's.
			n := c.record.node(name)
			n.ResourceVersion, n.Spec.Taints = "", taints
			sent := time.Now()
			written, err := c.Client().CoreV1().Nodes().Update(ctx, n, metav1.UpdateOptions{})
			if err == nil {
				c.record.wrote(written, span{From: sent, To: time.Now()})
			}
			return err
		})
	}
	return group.Wait()
}

// awaitEvictions returns once every pod on the nodes has been evicted.
func (c *cluster) awaitEvictions(ctx context.Context, nodes []string, limit time.Duration) error {
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, limit, true, func(context.Context) (bool, error) {
		return c.record.remaining(nodes) == 0, c.Err()
	})
	if err != nil {
		return fmt.Errorf("%d pods were not evicted: %w", c.record.remaining(nodes), err)
	}
	return nil
}

func nodeRange(from, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = nodeName(from + i)
	}
	return names
}

func noExecute(key string) corev1.Taint {
	return corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute}
}
