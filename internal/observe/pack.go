package observe

import (
	"encoding/binary"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
)

// A log's sightings are written to disk and read back. As JSON that took a fifth of why's time, so pods and nodes have a packed form.

// AppendBinary implements [encoding.BinaryAppender].
func (s *Sighting) AppendBinary(to []byte) ([]byte, error) {
	p := packer{data: to}
	s.pack(&p)
	return p.data, p.err
}

// UnmarshalBinary reads what AppendBinary wrote.
func (s *Sighting) UnmarshalBinary(data []byte) error {
	p := packer{data: data, reading: true}
	s.pack(&p)
	return p.err
}

func (s *Sighting) pack(p *packer) {
	p.times(&s.From, &s.To)
	p.texts((*string)(&s.Resource), &s.Namespace, &s.Name, &s.By.User, &s.By.Agent)
	s.Verb, s.Partial, s.SetsTaints = Verb(p.number(int64(s.Verb))), p.flag(s.Partial), p.flag(s.SetsTaints)
	s.OwnGrace = p.flag(s.OwnGrace)
	packPointer(p, &s.Object, func(o *Object) {
		if s.Resource == Pods || s.Resource == Nodes {
			o.pack(p)
		} else {
			p.asJSON(o)
		}
	})
}

func (o *Object) pack(p *packer) {
	number := func(n *int64) { *n = p.number(*n) }
	p.texts(&o.Name, &o.Namespace, &o.UID, &o.Version, &o.Labels.TemplateGeneration, &o.Spec.NodeName, (*string)(&o.Status.Phase), &o.Status.Reason)
	p.times(&o.Created, &o.Deletion)
	packPointer(p, &o.DeletionGrace, number)
	packPointer(p, &o.Spec.GracePeriod, number)
	packList(p, &o.Finalizers, func(name *string) { p.texts(name) })
	packList(p, &o.Owners, func(owner *Owner) {
		p.texts(&owner.Kind, &owner.Name)
		owner.Controller = p.flag(owner.Controller)
	})
	packList(p, &o.Spec.Tolerations, func(t *corev1.Toleration) {
		p.texts(&t.Key, (*string)(&t.Operator), &t.Value, (*string)(&t.Effect))
		packPointer(p, &t.TolerationSeconds, number)
	})
	packList(p, &o.Spec.Taints, func(t *Taint) {
		p.texts(&t.Key, &t.Value, (*string)(&t.Effect))
		p.times(&t.TimeAdded)
	})
	packList(p, &o.Status.Conditions, func(c *Condition) {
		p.texts(&c.Type, &c.Status, &c.Reason, &c.Message, &c.Patch)
		p.times(&c.Since, &c.Heartbeat)
	})
}

// packer writes each value that it is shown, or overwrites it with what it reads. So each field is named once.
type packer struct {
	data    []byte
	reading bool
	err     error
}

func (p *packer) number(n int64) int64 {
	if !p.reading {
		p.data = binary.AppendVarint(p.data, n)
		return n
	}
	n, size := binary.Varint(p.data)
	if size <= 0 {
		p.err = io.ErrUnexpectedEOF
		return 0
	}
	p.data = p.data[size:]
	return n
}

func (p *packer) length(n int) int {
	if n = int(p.number(int64(n))); p.reading && (n < 0 || n > len(p.data)) {
		p.err = io.ErrUnexpectedEOF
		return 0
	}
	return n
}

func (p *packer) flag(set bool) bool {
	if set {
		return p.number(1) == 1
	}
	return p.number(0) == 1
}

func (p *packer) texts(all ...*string) {
	for _, s := range all {
		if n := p.length(len(*s)); p.reading {
			*s, p.data = string(p.data[:n]), p.data[n:]
		} else {
			p.data = append(p.data, *s...)
		}
	}
}

func (p *packer) times(all ...*time.Time) {
	for _, t := range all {
		*t = time.Unix(p.number(t.Unix()), p.number(int64(t.Nanosecond()))).UTC()
	}
}

// asJSON must come last.
func (p *packer) asJSON(o *Object) {
	if p.reading {
		p.err = json.Unmarshal(p.data, o, Lenient)
		return
	}
	text, err := json.Marshal(o, Lenient)
	p.data, p.err = append(p.data, text...), err
}

func packPointer[T any](p *packer, pointer **T, pack func(*T)) {
	if p.flag(*pointer != nil) {
		if p.reading {
			*pointer = new(T)
		}
		pack(*pointer)
	}
}

func packList[T any](p *packer, list *[]T, pack func(*T)) {
	if n := p.length(len(*list)); p.reading && n > 0 {
		*list = make([]T, n)
	}
	for i := range *list {
		pack(&(*list)[i])
	}
}
