package kube

import (
	"context"
	"net/http"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	coordinationinformers "k8s.io/client-go/informers/coordination/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	coordinationlisters "k8s.io/client-go/listers/coordination/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

// Shortcuts make a large cluster affordable. A zone takes hours to empty, so whatever is
// done for each node every few seconds would make the work grow with the square of the nodes.
type Shortcuts struct {
	// Watcher fills the caches, with the server's own objects and not with a decoded copy for each program.
	Watcher kubernetes.Interface
	// Alive stands in for heartbeats: node lifecycle finds a fresh Lease for a node while it holds.
	Alive func(node string) bool
	// StirredUntil is the time after which a pass of node lifecycle can change nothing. Once one has begun after that, the next ones wait.
	StirredUntil func() time.Time
	// QuickChoice has the scheduler choose among the first 100 nodes that fit, without its default preference for spreading.
	// That changes where a pod goes, but not whether a node fits it.
	QuickChoice bool
}

type shortcutTransport struct {
	http.RoundTripper
	*Shortcuts
}

// In returns a configuration whose program takes the shortcuts. With none, that is cfg itself.
func (s *Shortcuts) In(cfg *rest.Config) *rest.Config {
	if s == nil {
		return cfg
	}
	cfg = rest.CopyConfig(cfg)
	cfg.Transport = shortcutTransport{cfg.Transport, s}
	return cfg
}

type freshLeases struct {
	coordinationinformers.TypedLeaseInformer
	alive func(node string) bool
}

func (f freshLeases) Lister() coordinationlisters.LeaseLister {
	return freshLister{f.TypedLeaseInformer.Lister(), f.alive}
}

type freshLister struct {
	coordinationlisters.LeaseLister
	alive func(node string) bool
}

func (f freshLister) Leases(namespace string) coordinationlisters.LeaseNamespaceLister {
	return freshNamespace{f.LeaseLister.Leases(namespace), f.alive}
}

type freshNamespace struct {
	coordinationlisters.LeaseNamespaceLister
	alive func(node string) bool
}

func (f freshNamespace) Get(node string) (*coordinationv1.Lease, error) {
	if !f.alive(node) {
		return nil, apierrors.NewNotFound(coordinationv1.Resource("leases"), node)
	}
	return &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())}}, nil
}

// idleNodes holds back the listing with which each pass of node lifecycle begins.
type idleNodes struct {
	coreinformers.TypedNodeInformer
	lister *idleLister
}

func (n idleNodes) Lister() corelisters.NodeLister { return n.lister }

type idleLister struct {
	corelisters.NodeLister
	ctx          context.Context
	period       time.Duration
	stirredUntil func() time.Time
	lastPass     time.Time
}

// longestIdle lets a pass try again what an earlier one could not write.
const longestIdle = 10 * time.Minute

func (l *idleLister) List(selector labels.Selector) ([]*corev1.Node, error) {
	for l.lastPass.After(l.stirredUntil()) && time.Since(l.lastPass) < longestIdle {
		if err := sleep.For(l.ctx, l.period); err != nil {
			return nil, err
		}
	}
	l.lastPass = time.Now()
	return l.NodeLister.List(selector)
}
