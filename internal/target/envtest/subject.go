package envtest

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/evictcheck/evictcheck/internal/infra/link"
	"github.com/evictcheck/evictcheck/internal/infra/subject"
)

const managerUser = "system:kube-controller-manager"

// Link implements [target.Target].
func (t *Target) Link() *link.Link { return t.link }

// whyNoLink says why the harness cannot stand between the subject and the API server, or returns "".
func whyNoLink(o Options, manager binary) string {
	switch {
	case o.Stock || o.Direct:
		return "the subject talks to the API server directly"
	case !o.Subject.BuiltIn() && !o.replaces(TaintEviction):
		return "the subject does not stand in for taint eviction"
	case o.Subject.BuiltIn() && (!manager.separatesEviction() || gateOff(o.FeatureGates, separateEvictionGate)):
		return "taint eviction is part of node lifecycle in this controller manager, as before 1.29, so it cannot be given a link of its own"
	}
	return ""
}

// startControllers starts the controller manager and the subject. Kubernetes'
// evictor gets a controller manager to itself, so that a fault on its link stalls no other controller.
func (t *Target) startControllers(ctx context.Context, manager binary) error {
	o := t.options
	user, err := t.plane.addUser(managerUser, administrators)
	if err != nil {
		return err
	}
	t.noLink = whyNoLink(o, manager)
	evicts := !o.replaces(TaintEviction) && t.noLink != ""
	command := serverCommand(managerName, manager.path, managerFlags(o, manager, user.kubeconfig, evicts, t.ownDeviceEvictor()...)...)
	if evicts && o.Subject.BuiltIn() {
		t.subject = subject.Program(t.supervisor, command)
		return t.subject.Start(ctx)
	}
	if err := t.startManager(command); err != nil {
		return err
	}

	if user, err = t.subjectCredentials(); err != nil {
		return err
	}
	switch {
	case o.Subject.BuiltIn():
		t.subject = subject.Program(t.supervisor, serverCommand(managerName, manager.path, evictorFlags(o, manager, user.kubeconfig, t.ownDeviceEvictor()...)...))
	case o.Subject.Run != nil:
		user.config.QPS, user.config.Burst = float32(o.rate()), o.burst()
		t.subject = subject.Function(o.Subject.Name, o.Subject.Run, user.config)
	default:
		t.subject = subject.Shell(t.supervisor, o.Subject.Command, user.kubeconfig)
	}
	return t.subject.Start(ctx)
}

// subjectCredentials lead through the link, if there is one.
func (t *Target) subjectCredentials() (credentials, error) {
	user, err := t.plane.addUser(subjectUser, administrators)
	if err != nil || t.noLink != "" {
		return user, err
	}
	if t.options.Subject.BuiltIn() {
		user.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return withoutDaemonSets{next} })
	}
	t.link = link.New()
	if t.proxy, err = t.link.Serve(user.config, t.supervisor.Dir()); err != nil {
		return user, fmt.Errorf("starting the subject's proxy: %w", err)
	}
	return credentials{t.proxy.Config, t.proxy.Kubeconfig}, nil
}

// evictorFlags run taint eviction alone. It finds a node's pods by an index that
// node lifecycle adds when it is made, so that is made too, and kept from starting by withoutDaemonSets.
func evictorFlags(o Options, manager binary, kubeconfig string, beside ...string) []string {
	return commonManagerFlags(o, manager, kubeconfig, append([]string{"nodelifecycle", evictionName}, beside...))
}

// withoutDaemonSets never answers a request for them. Node lifecycle does nothing until it has them all.
type withoutDaemonSets struct{ next http.RoundTripper }

func (w withoutDaemonSets) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet && strings.HasSuffix(request.URL.Path, "/apps/v1/daemonsets") {
		<-request.Context().Done()
		return nil, request.Context().Err()
	}
	return w.next.RoundTrip(request)
}
