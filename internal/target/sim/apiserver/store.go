package apiserver

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// changesKept is how far back a watch can start, in changes to one resource.
const changesKept = 1024

// version is an object as one write left it. It never changes, so each of its
// encodings is made at most once.
type version struct {
	obj     object
	encoded [formats][]byte
}

// change is one write. Before is nil for a creation; after a removal, after is the last state.
type change struct {
	revision      uint64
	before, after *version
	removed       bool
}

// table holds the objects of one resource, by namespace and name.
type table struct {
	objects map[string]map[string]*version
	changes []change
	// forgotten is the revision of the last change that was dropped.
	forgotten uint64
	watchers  []*watcher
}

// The methods in this file expect the server to be locked.

func (s *Server) table(r *resource) *table {
	r = cmp.Or(r.storedAs, r)
	t := s.tables[r]
	if t == nil {
		t = &table{objects: map[string]map[string]*version{}}
		s.tables[r] = t
	}
	return t
}

func (t *table) find(namespace, name string) *version { return t.objects[namespace][name] }

func (t *table) sorted(f filter) []*version {
	var found []*version
	collect := func(objects map[string]*version) {
		for _, v := range objects {
			if f.matches(v) {
				found = append(found, v)
			}
		}
	}
	if f.namespace != "" {
		collect(t.objects[f.namespace])
	} else {
		for _, objects := range t.objects {
			collect(objects)
		}
	}
	slices.SortFunc(found, func(a, b *version) int {
		return cmp.Or(cmp.Compare(a.obj.GetNamespace(), b.obj.GetNamespace()), cmp.Compare(a.obj.GetName(), b.obj.GetName()))
	})
	return found
}

func (s *Server) lookUp(r *resource, namespace, name string) (*version, error) {
	if v := s.table(r).find(namespace, name); v != nil {
		return v, nil
	}
	return nil, apierrors.NewNotFound(r.groupResource(), name)
}

// put stores obj in place of old, which is nil for a new object.
func (s *Server) put(r *resource, old *version, obj object) *version {
	t := s.table(r)
	if old == nil && !r.custom {
		obj.(message).Size() // A Quantity keeps its text when it is first encoded, which must be before others can read it.
	}
	v := s.record(t, change{before: old}, obj)
	if t.objects[obj.GetNamespace()] == nil {
		t.objects[obj.GetNamespace()] = map[string]*version{}
	}
	t.objects[obj.GetNamespace()][obj.GetName()] = v
	for _, owner := range obj.GetOwnerReferences() {
		s.owners[owner.UID] = true
	}
	if r == pods {
		s.podWrites++
	}
	return v
}

// putIfChanged is put, except that a write that changes nothing keeps the resourceVersion and wakes no watcher.
func (s *Server) putIfChanged(r *resource, old *version, obj object) *version {
	if sameObject(old.obj, obj) {
		return old
	}
	return s.put(r, old, obj)
}

func (s *Server) remove(r *resource, old *version) *version {
	t := s.table(r)
	delete(t.objects[old.obj.GetNamespace()], old.obj.GetName())
	return s.record(t, change{before: old, removed: true}, shallowCopy(old.obj))
}

func (s *Server) record(t *table, c change, obj object) *version {
	s.revision++
	s.lastWrite.Store(time.Now().UnixNano())
	obj.SetResourceVersion(s.resourceVersion())
	c.revision, c.after = s.revision, &version{obj: obj}
	if len(t.changes) == 2*changesKept {
		t.forgotten = t.changes[changesKept-1].revision
		t.changes = slices.Delete(t.changes, 0, changesKept)
	}
	t.changes = append(t.changes, c)
	for _, w := range t.watchers {
		w.observe(c)
	}
	return c.after
}

func (s *Server) resourceVersion() string { return strconv.FormatUint(s.revision, 10) }

type marshaler interface {
	Size() int
	Marshal() ([]byte, error)
	MarshalTo([]byte) (int, error)
	MarshalToSizedBuffer([]byte) (int, error)
}

func sameObject(a, b object) bool {
	if builtIn, ok := a.(message); ok {
		return sameEncoding(builtIn, b.(message))
	}
	return reflect.DeepEqual(a, b)
}

// sameEncoding compares as etcd would: fractions of a second, and nil against empty, do not count.
func sameEncoding(a, b marshaler) bool {
	return a.Size() == b.Size() && bytes.Equal(must(a.Marshal()), must(b.Marshal()))
}

// must is for encoding built-in types and what was decoded from JSON, which cannot fail.
func must(data []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return data
}
