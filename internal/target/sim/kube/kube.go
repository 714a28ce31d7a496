// Package kube starts Kubernetes' own controllers and its scheduler, unmodified, as their programs do.
// Each function runs until its context is done, and can do so in a testing/synctest bubble.
package kube

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// process is what the controllers of one program share.
type process struct {
	config    *rest.Config
	shortcuts Shortcuts
	informers informers.SharedInformerFactory
}

func newProcess(cfg *rest.Config) process {
	p := process{config: rest.CopyConfig(cfg)}
	p.config.ContentType = runtime.ContentTypeProtobuf
	if transport, ok := cfg.Transport.(shortcutTransport); ok {
		p.shortcuts = *transport.Shortcuts
	}
	p.informers = informers.NewSharedInformerFactory(cmp.Or(p.shortcuts.Watcher, p.client()), 0)
	return p
}

// client has a rate limit of its own, as each controller's does in kube-controller-manager.
func (p process) client() kubernetes.Interface { return kubernetes.NewForConfigOrDie(p.config) }
