// Package apiserver is a Kubernetes API server in memory, small enough to start
// thousands of times a second and fit to run in a testing/synctest bubble.
//
// It serves what an eviction controller and Kubernetes' own controllers use,
// and follows the real server
// wherever the difference could change a verdict. Every other request is
// refused and reported to [Options.Unsupported].
//
// Requests take no time, and watches never lag. It has no RBAC, and validates little but taints and tolerations. A
// namespace exists as soon as it is asked for. An Event can be read only through the group that created it, and an
// object gets managedFields only at its first server-side apply. Dependents are collected at once.
//
// Custom resources come from [Options.Install]. Their schemas are not read, so nothing is validated, defaulted or pruned.
package apiserver

import (
	"fmt"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// Version is the release of Kubernetes that is built into the program, and whose behaviour the server follows.
var Version = sync.OnceValue(func() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == "k8s.io/kubernetes" && module.Replace != nil {
				return module.Version + "+checkout"
			} else if module.Path == "k8s.io/kubernetes" {
				return module.Version
			}
		}
	}
	return "v1.37.2" // A test binary does not list its modules.
})

// Options configure a server.
type Options struct {
	// Settings has the tolerations that admission adds.
	Settings scenario.Settings
	// Settle lets all else come to rest before each write of the harness's, each new pod and each binding, as it nearly always does
	// while a real request travels. Without it, the order of goroutines decides whether a controller sees two writes as one.
	Settle bool
	// Install, if set, is what the server holds from its start. It comes from [ReadManifests].
	Install *Manifests
	// Unsupported, if set, is called with each request that the server cannot serve.
	Unsupported func(*UnsupportedError)
}

// UnsupportedError names a request that a real API server might have served.
type UnsupportedError struct {
	Method, URL string
	// Lacks is what the server does not have, such as "dry runs".
	Lacks string
}

func (e *UnsupportedError) Error() string {
	return fmt.Sprintf("the simulated API server cannot serve %s %s: it does not support %s", e.Method, e.URL, e.Lacks)
}

// Server holds the objects. Make it inside the bubble that uses it.
type Server struct {
	options   Options
	resources []*resource
	lastWrite atomic.Int64

	mu sync.Mutex
	// removedNamespaces do not come back when a controller asks for them.
	removedNamespaces map[string]bool
	// owners holds every UID that an owner reference has named.
	owners map[types.UID]bool

	revision  uint64
	podWrites uint64
	tables    map[*resource]*table
	refusing  map[string]bool
	// unsent is indexed by continue tokens.
	unsent []listing
}

// New returns a server that holds nothing but the standard namespaces and [Options.Install].
func New(options Options) *Server {
	s := newEmpty(options)
	if options.Install != nil {
		for _, m := range options.Install.objects {
			if err := s.install(m); err != nil {
				panic(err) // ReadManifests has installed them all once.
			}
		}
	}
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease} {
		s.assumeInstalled(name)
	}
	return s
}

func newEmpty(options Options) *Server {
	s := &Server{options: options, resources: resources, tables: map[*resource]*table{}, refusing: map[string]bool{}}
	s.removedNamespaces, s.owners = map[string]bool{}, map[types.UID]bool{}
	if options.Install != nil {
		s.resources = options.Install.resources
	}
	return s
}

// LastWrite is the time, on the bubble's clock, of the latest write. It may be called from outside the bubble.
func (s *Server) LastWrite() time.Time { return time.Unix(0, s.lastWrite.Load()) }

// RemoveNamespace removes a namespace, all that is in it, and its pods in kube-system, whatever their finalizers.
func (s *Server) RemoveNamespace(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.resources {
		if t := s.tables[r]; t != nil && r.namespaced {
			for _, v := range t.sorted(filter{namespace: name}) {
				s.remove(r, v)
			}
			delete(t.objects, name)
		}
	}
	for _, v := range s.table(pods).sorted(filter{namespace: metav1.NamespaceSystem, labels: labels.SelectorFromValidatedSet(labels.Set{mark.HomeLabel: name})}) {
		s.remove(pods, v)
	}
	if v := s.table(namespaces).find("", name); v != nil {
		s.remove(namespaces, v)
	}
	delete(s.refusing, name)
	s.removedNamespaces[name] = true
}

// RefuseDeletes starts or stops refusing deletes and evictions of a namespace's
// pods that come through a [Connection].
func (s *Server) RefuseDeletes(namespace string, refuse bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusing[namespace] = refuse
}

func (s *Server) stampNew(obj object) {
	serial := strconv.FormatUint(1e12+s.revision, 10)[1:]
	obj.SetUID(types.UID("00000000-0000-4000-8000-" + serial))
	obj.SetCreationTimestamp(now())
}

// now is the time as the API stores it, in whole seconds.
func now() metav1.Time { return metav1.NewTime(time.Now().Truncate(time.Second)) }
