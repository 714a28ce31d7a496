package evictor

import (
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

// fields names what to keep of a message, by field number. Nil keeps all of it.
type fields map[protowire.Number]fields

var (
	podFields = fields{
		// metadata: name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, managedFields
		1: {1: nil, 3: nil, 5: nil, 6: nil, 8: nil, 9: nil, 17: nil},
		// spec: nodeName, tolerations
		2: {10: nil, 22: nil},
		// status: conditions, startTime
		3: {2: nil, 7: nil},
	}
	nodeFields = fields{
		// metadata: name, uid, resourceVersion
		1: {1: nil, 5: nil, 6: nil},
		// spec: taints
		2: {5: nil},
	}
	podListFields  = fields{1: nil, 2: podFields}
	nodeListFields = fields{1: nil, 2: nodeFields}
)

func (p *leanPod) Unmarshal(data []byte) error { return podFields.decode(data, p.Pod.Unmarshal) }
func (l *leanPodList) Unmarshal(data []byte) error {
	return podListFields.decode(data, l.PodList.Unmarshal)
}
func (n *leanNode) Unmarshal(data []byte) error { return nodeFields.decode(data, n.Node.Unmarshal) }
func (l *leanNodeList) Unmarshal(data []byte) error {
	return nodeListFields.decode(data, l.NodeList.Unmarshal)
}

func (f fields) decode(message []byte, unmarshal func([]byte) error) error {
	kept, err := f.keep(make([]byte, 0, len(message)), message)
	if err != nil {
		return err
	}
	return unmarshal(kept)
}

// keep appends the wanted fields of a message to kept.
func (f fields) keep(kept, message []byte) ([]byte, error) {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		field := message[:size]
		message = message[size:]
		switch inner, wanted := f[number]; {
		case !wanted:
		case inner == nil || kind != protowire.BytesType:
			kept = append(kept, field...)
		default:
			_, _, tagSize := protowire.ConsumeTag(field)
			body, _ := protowire.ConsumeBytes(field[tagSize:])
			// The new length is no longer than the old, so it fits where that would stand.
			kept = append(kept, field[:size-len(body)]...)
			lengthAt, bodyAt := len(kept)-(size-len(body)-tagSize), len(kept)
			var err error
			if kept, err = inner.keep(kept, body); err != nil {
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
