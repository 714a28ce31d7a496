// Package apiserver is a Kubernetes API server in memory, small enough to start
// thousands of times a second and fit to run in a testing/synctest bubble.
//
// It serves what an eviction controller uses, and follows the real server
// wherever the difference could change a verdict. Every other request is
// refused and reported to [Hooks.Unsupported].
package apiserver

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Version is the Kubernetes release whose behaviour the server follows.
const Version = "v1.37.2"

// Hooks tell the server's owner what happens. Each may be nil.
type Hooks struct {
	// PodWritten is called for every stored version of a pod; old is nil for a
	// new pod, and node if it has none. The server is locked meanwhile, and all three are read-only.
	PodWritten func(old, pod *corev1.Pod, node *corev1.Node)
	// Unsupported is called with each request that the server cannot serve.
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
	hooks     Hooks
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

// New returns a server that holds nothing but the standard namespaces.
func New(hooks Hooks) *Server {
	s := &Server{hooks: hooks, tables: map[*resource]*table{}, refusing: map[string]bool{}}
	s.removedNamespaces, s.owners = map[string]bool{}, map[types.UID]bool{}
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease} {
		s.AddNamespace(name, nil)
	}
	return s
}

// LastWrite is the time, on the bubble's clock, of the latest write. It may be called from outside the bubble.
func (s *Server) LastWrite() time.Time { return time.Unix(0, s.lastWrite.Load()) }

// AddNamespace adds a namespace that does not exist yet.
func (s *Server) AddNamespace(name string, labels map[string]string) {
	s.add(namespaces, newNamespace(name, labels))
}

// AddNode adds a node that does not exist yet as it stands, with no admission. The server keeps it.
func (s *Server) AddNode(node *corev1.Node) { s.add(nodes, node) }

func (s *Server) add(r *resource, obj object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stampNew(obj)
	s.put(r, nil, obj)
}

// RemoveNamespace removes a namespace and all that is in it, whatever their finalizers.
func (s *Server) RemoveNamespace(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range resources {
		if t := s.tables[r]; t != nil && r.namespaced {
			for _, v := range t.sorted(filter{namespace: name}) {
				s.remove(r, v)
			}
			delete(t.objects, name)
		}
	}
	if v := s.table(namespaces).find("", name); v != nil {
		s.remove(namespaces, v)
	}
	delete(s.refusing, name)
	s.removedNamespaces[name] = true
}

// RemoveNode removes a node, if it exists, whatever its finalizers.
func (s *Server) RemoveNode(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v := s.table(nodes).find("", name); v != nil {
		s.remove(nodes, v)
	}
}

// RefuseDeletes starts or stops refusing deletes and evictions of a namespace's
// pods that come through a [Connection].
func (s *Server) RefuseDeletes(namespace string, refuse bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusing[namespace] = refuse
}

// EditPodStatus lets edit change a pod's status, and nothing else, in one write.
// It is given the pod's node, read-only, or nil if there is none.
func (s *Server) EditPodStatus(namespace, name string, edit func(*corev1.Pod, *corev1.Node)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	old, err := s.lookUp(pods, namespace, name)
	if err != nil {
		return err
	}
	pod := shallowCopy(old.obj).(*corev1.Pod)
	pod.Status = *pod.Status.DeepCopy()
	edit(pod, s.nodeOf(pod))
	s.putIfChanged(pods, old, pod)
	return nil
}

func (s *Server) nodeOf(pod *corev1.Pod) *corev1.Node {
	if v := s.table(nodes).find("", pod.Spec.NodeName); v != nil {
		return v.obj.(*corev1.Node)
	}
	return nil
}

func (s *Server) stampNew(obj object) {
	serial := strconv.FormatUint(1e12+s.revision, 10)[1:]
	obj.SetUID(types.UID("00000000-0000-4000-8000-" + serial))
	obj.SetCreationTimestamp(now())
}

// now is the time as the API stores it, in whole seconds.
func now() metav1.Time { return metav1.NewTime(time.Now().Truncate(time.Second)) }
