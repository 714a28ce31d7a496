package target

import (
	"cmp"
	"context"

	"k8s.io/client-go/rest"
)

// NoGuard is why shutdowns are not played for a command that has no guard.
const NoGuard = "the command has no shutdown guard; name one with --extender-url"

// NoDeviceEvictor is why devices are not played for a subject that does not claim them.
const NoDeviceEvictor = "the subject does not evict for device taints; if it does, add device-taint-eviction to --replaces"

// Evictor is the subject that a target is handed. The zero value is Kubernetes' own, and
// restarting it restarts the controller manager.
type Evictor struct {
	// Name is what reports call it. Run needs one; for Command it defaults to the command.
	Name string
	// Run is an in-process subject. It should work until its context ends, and
	// log to that context's logger. To return or panic before then is a crash.
	Run func(context.Context, *rest.Config) error
	// Command is run by sh -c, with KUBECONFIG set.
	Command string
}

// BuiltIn reports whether the subject is Kubernetes' own evictor.
func (s Evictor) BuiltIn() bool { return s.Run == nil && s.Command == "" }

// String is what reports call it.
func (s Evictor) String() string {
	if s.BuiltIn() {
		return Kubernetes
	}
	return cmp.Or(s.Name, s.Command)
}

// Components says who does each job where the subject stands in for taint eviction alone.
func (s Evictor) Components(guarded bool) Components {
	const own = Kubernetes
	c := Components{TaintEviction: s.String(), NodeLifecycle: own, DaemonSet: own, Admission: own}
	switch {
	case guarded && s.BuiltIn():
		c.ShutdownGuard = "extender"
	case guarded:
		c.ShutdownGuard = s.String()
	case s.Command == "":
		c.ShutdownGuard = own
	}
	return c
}
