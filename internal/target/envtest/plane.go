package envtest

import (
	"context"
	"errors"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/evictcheck/evictcheck/internal/infra/process"
)

const (
	loopback       = "127.0.0.1"
	harnessUser    = "evictcheck-harness"
	subjectUser    = "evictcheck-subject"
	administrators = "system:masters"

	// startTimeout is for a machine that is very busy. A server that dies is noticed at once.
	startTimeout = 2 * time.Minute
	portTries    = 3
)

// plane is etcd and kube-apiserver. It uses envtest's ControlPlane and not its
// Environment, which a variable can point at the user's real cluster.
type plane struct {
	supervisor *process.Supervisor
	options    Options
	watch      func(*process.Child)

	mu        sync.Mutex
	servers   envtest.ControlPlane
	apiServer *process.Child
}

// credentials are one user's way in.
type credentials struct {
	config     *rest.Config
	kubeconfig string
}

func newPlane(supervisor *process.Supervisor, options Options, watch func(*process.Child)) *plane {
	return &plane{supervisor: supervisor, options: options, watch: watch}
}

func (p *plane) start(ctx context.Context) error {
	if err := onFreePort(func() error { return p.startEtcd(ctx) }); err != nil {
		return err
	}
	return onFreePort(func() error {
		dir, err := os.MkdirTemp(p.supervisor.Dir(), "apiserver-")
		if err != nil {
			return err
		}
		p.servers.APIServer = newAPIServer(p.options, dir, p.servers.Etcd.URL)
		return p.startAPIServer(ctx)
	})
}

// onFreePort tries again if another program took a port between its choice and its use.
func onFreePort(start func() error) (err error) {
	for range portTries {
		if err = start(); err == nil || !strings.Contains(err.Error(), "address already in use") {
			break
		}
	}
	return err
}

func (p *plane) startEtcd(ctx context.Context) error {
	if err := checkBinary("etcd", p.options.Assets.Etcd); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(p.supervisor.Dir(), "etcd-")
	if err != nil {
		return err
	}
	// envtest turns fsync off where etcd has the flag for it.
	etcd := &envtest.Etcd{DataDir: dir, StartTimeout: startTimeout}
	// A lone member need not wait a second to elect itself.
	etcd.Configure().Set("heartbeat-interval", "20").Set("election-timeout", "100")
	p.servers.Etcd = etcd
	child, err := p.supervisor.Adopt(ctx, serverCommand("etcd", p.options.Assets.Etcd), func(path string, stdout, stderr *os.File) error {
		etcd.Path, etcd.Out, etcd.Err = path, stdout, stderr
		return etcd.Start()
	})
	if err == nil {
		p.watch(child)
	}
	return err
}

func newAPIServer(o Options, dir string, etcd *url.URL) *envtest.APIServer {
	server := &envtest.APIServer{CertDir: dir, EtcdURL: etcd, StartTimeout: startTimeout}
	flags := server.Configure()
	// Left to find its own address, the server fails on a machine with no default route.
	flags.Set("advertise-address", loopback).Set("endpoint-reconciler-type", "none")
	flags.Set("profiling", "false")
	if o.FeatureGates != "" {
		flags.Set("feature-gates", o.FeatureGates)
	}
	if deviceGateOn.MatchString(o.FeatureGates) {
		flags.Set("runtime-config", earlyDeviceAPIs)
	}
	for _, setting := range o.settingFlags(true) {
		flags.Set(setting.Name, setting.Value)
	}
	if o.Stock {
		flags.Disable("disable-admission-plugins")
	} else {
		// Simulated nodes register Ready, so tainting them would only cost every node more writes.
		// The last two would look for limits and quotas in every new namespace, and find none.
		flags.Set("disable-admission-plugins", "ServiceAccount,TaintNodesByCondition,LimitRanger,ResourceQuota")
		flags.Set("enable-priority-and-fairness", "false")
		// Events and old revisions are all that a closed sandbox leaves in etcd.
		flags.Set("event-ttl", "1m").Set("etcd-compaction-interval", "1m")
	}
	given := map[string][]string{}
	for _, arg := range o.APIServerArgs {
		name, value := splitFlag(arg)
		given[name] = append(given[name], value)
		flags.Set(name, given[name]...)
	}
	return server
}

func (p *plane) startAPIServer(ctx context.Context) error {
	if err := checkBinary("kube-apiserver", p.options.Assets.APIServer); err != nil {
		return err
	}
	server := p.servers.APIServer
	child, err := p.supervisor.Adopt(ctx, serverCommand("kube-apiserver", p.options.Assets.APIServer), func(path string, stdout, stderr *os.File) error {
		server.Path, server.Out, server.Err = path, stdout, stderr
		return server.Start()
	})
	if err == nil {
		p.apiServer = child
		p.watch(child)
	}
	return err
}

func (p *plane) restartAPIServer(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.apiServer.Kill()
	return onFreePort(func() error { return p.startAPIServer(ctx) })
}

func (p *plane) addUser(name string, groups ...string) (credentials, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	user, err := p.servers.AddUser(envtest.User{Name: name, Groups: groups}, &rest.Config{WarningHandler: rest.NoWarnings{}, DisableCompression: true})
	if err != nil {
		return credentials{}, err
	}
	text, err := user.KubeConfig()
	if err != nil {
		return credentials{}, err
	}
	file, err := os.CreateTemp(p.supervisor.Dir(), "*.kubeconfig")
	if err != nil {
		return credentials{}, err
	}
	_, err = file.Write(text)
	return credentials{config: user.Config(), kubeconfig: file.Name()}, errors.Join(err, file.Close())
}
