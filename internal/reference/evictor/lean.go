package evictor

import (
	"bytes"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Decoding containers, volumes and images would be most of the controller's
// work and garbage. The lean types stand in for the API's own in the client's
// scheme, and drop such fields from protobuf before it is decoded.
type (
	leanPod      struct{ corev1.Pod }
	leanPodList  struct{ corev1.PodList }
	leanNode     struct{ corev1.Node }
	leanNodeList struct{ corev1.NodeList }
)

// fields names what to keep of a message, by field number.
type fields map[protowire.Number]field

// field is kept whole unless one of these is set.
type field struct {
	only fields
	// ifHolds are bytes without which it is dropped.
	ifHolds []byte
}

var (
	podFields = fields{
		// metadata: name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, managedFields
		1: {only: fields{1: {}, 3: {}, 5: {}, 6: {}, 8: {}, 9: {}, 17: {ifHolds: managedNodeName}}},
		// spec: nodeName, tolerations
		2: {only: fields{10: {}, 22: {}}},
		// status: conditions, startTime
		3: {only: fields{2: {}, 7: {}}},
	}
	nodeFields = fields{
		// metadata: name, uid, resourceVersion
		1: {only: fields{1: {}, 5: {}, 6: {}}},
		// spec: taints
		2: {only: fields{5: {}}},
	}
	podListFields  = fields{1: {}, 2: {only: podFields}}
	nodeListFields = fields{1: {}, 2: {only: nodeFields}}
)

func (p *leanPod) Unmarshal(data []byte) error { return podFields.decode(data, p.Pod.Unmarshal) }
func (l *leanPodList) Unmarshal(data []byte) error {
	return podListFields.decode(data, l.PodList.Unmarshal)
}
func (n *leanNode) Unmarshal(data []byte) error { return nodeFields.decode(data, n.Node.Unmarshal) }
func (l *leanNodeList) Unmarshal(data []byte) error {
	return nodeListFields.decode(data, l.NodeList.Unmarshal)
}

// scratch holds buffers for what is kept. Decoding copies all that it takes from one.
var scratch = sync.Pool{New: func() any { return new([]byte) }}

func (f fields) decode(message []byte, unmarshal func([]byte) error) (err error) {
	kept := scratch.Get().(*[]byte)
	defer scratch.Put(kept)
	if *kept, err = f.keep((*kept)[:0], message); err != nil {
		return err
	}
	return unmarshal(*kept)
}

// keep appends the wanted fields of a message to kept.
func (f fields) keep(kept, message []byte) ([]byte, error) {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		encoded := message[:size]
		message = message[size:]
		switch part, wanted := f[number]; {
		case !wanted || !bytes.Contains(encoded, part.ifHolds):
		case part.only == nil || kind != protowire.BytesType:
			kept = append(kept, encoded...)
		default:
			_, _, tagSize := protowire.ConsumeTag(encoded)
			body, _ := protowire.ConsumeBytes(encoded[tagSize:])
			// The new length is no longer than the old, so it fits where that would stand.
			kept = append(kept, encoded[:size-len(body)]...)
			lengthAt, bodyAt := len(kept)-(size-len(body)-tagSize), len(kept)
			var err error
			if kept, err = part.only.keep(kept, body); err != nil {
				return nil, err
			}
			body = kept[bodyAt:]
			kept = append(protowire.AppendVarint(kept[:lengthAt], uint64(len(body))), body...)
		}
	}
	return kept, nil
}

// unwrap returns the API's own type from inside a lean one.
func unwrap(object runtime.Object) runtime.Object {
	switch lean := object.(type) {
	case *leanPod:
		return &lean.Pod
	case *leanPodList:
		return &lean.PodList
	case *leanNode:
		return &lean.Node
	case *leanNodeList:
		return &lean.NodeList
	}
	return object
}
