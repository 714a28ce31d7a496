package envtest

import (
	"cmp"
	"context"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/target"
)

// NoGuard is why shutdowns are not played for a command that has no guard.
const NoGuard = "the command has no shutdown guard; name one with --extender-url"

// Subject is the evictor under test. The zero value is Kubernetes' own, and
// restarting it restarts the controller manager.
type Subject struct {
	// Name is what reports call it. Run needs one; for Command it defaults to the command.
	Name string
	// Run is an in-process subject. It should work until its context ends, and
	// log to that context's logger. To return or panic before then is a crash.
	Run func(context.Context, *rest.Config) error
	// Command is run by sh -c, with KUBECONFIG set.
	Command string
}

// BuiltIn reports whether the subject is Kubernetes' own evictor.
func (s Subject) BuiltIn() bool { return s.Run == nil && s.Command == "" }

func (s Subject) name() string {
	if s.BuiltIn() {
		return target.Kubernetes
	}
	return cmp.Or(s.Name, s.Command)
}

// Components says who does each job where the subject stands in for taint eviction alone.
func (s Subject) Components(guarded bool) target.Components {
	const own = target.Kubernetes
	c := target.Components{TaintEviction: s.name(), NodeLifecycle: own, DaemonSet: own, Admission: own}
	switch {
	case guarded && s.BuiltIn():
		c.ShutdownGuard = "extender"
	case guarded:
		c.ShutdownGuard = s.name()
	case s.Command == "":
		c.ShutdownGuard = own
	}
	return c
}
