package apiserver

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// format is an encoding on the wire.
type format int

const (
	formatJSON format = iota
	formatProtobuf
	formats
)

const protobufMagic = "k8s\x00"

func (f format) mediaType() string {
	if f == formatProtobuf {
		return runtime.ContentTypeProtobuf
	}
	return runtime.ContentTypeJSON
}

// encode expects obj's own kind to be unset, as it is in the store.
func encode(obj runtime.Object, kind schema.GroupVersionKind, f format) []byte {
	apiVersion := kind.GroupVersion().String()
	if f == formatJSON {
		// Every object has metadata, so there is a field to go after the comma.
		return append([]byte(`{"kind":"`+kind.Kind+`","apiVersion":"`+apiVersion+`",`), must(json.Marshal(obj))[1:]...)
	}
	// The object is written straight into its envelope, whose field for it takes a tag and a length.
	content := obj.(message)
	envelope, size := runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: apiVersion, Kind: kind.Kind}}, content.Size()
	data := make([]byte, len(protobufMagic)+envelope.Size()+1+binary.MaxVarintLen64+size)
	start := copy(data, protobufMagic)
	written, err := envelope.NestedMarshalTo(data[start:], content, uint64(size))
	return must(data[:start+written], err)
}

// bytes expects the server to be locked.
func (v *version) bytes(r *resource, m media) []byte {
	f := m.format
	if m.as != "" {
		return encode(meta.AsPartialObjectMetadata(v.obj), metadataKind, f)
	}
	if r.custom {
		return encode(v.obj, r.kind, f) // It is not kept, since the next request may be for another version.
	}
	if v.encoded[f] == nil {
		v.encoded[f] = encode(v.obj, r.kind, f)
	}
	return v.encoded[f]
}

func (l listing) bytes(r *resource, m media) []byte {
	if m.as != "" {
		list := &metav1.PartialObjectMetadataList{ListMeta: l.ListMeta, Items: make([]metav1.PartialObjectMetadata, len(l.items))}
		for i, item := range l.items {
			list.Items[i] = *meta.AsPartialObjectMetadata(item.(object))
			list.Items[i].SetGroupVersionKind(metadataKind)
		}
		return encode(list, metadataListKind, m.format)
	}
	if r.custom {
		return encode(customList(r, l), r.listKind(), m.format)
	}
	list := newMessage(r.listKind())
	list.(metav1.ListInterface).SetResourceVersion(l.ResourceVersion)
	list.(metav1.ListInterface).SetContinue(l.Continue)
	err := meta.SetList(list, l.items)
	return must(encode(list, r.listKind(), m.format), err)
}

func appendEvent(stream []byte, e event, r *resource, m media) []byte {
	var data []byte
	if e.failure != nil {
		data = encode(e.failure, metav1.Unversioned.WithKind("Status"), m.format)
	} else {
		data = e.version.bytes(r, m)
	}
	if m.format == formatJSON {
		return fmt.Appendf(stream, `{"type":%q,"object":%s}`+"\n", e.kind, data)
	}
	frame := metav1.WatchEvent{Type: string(e.kind), Object: runtime.RawExtension{Raw: data}}
	size := frame.Size()
	stream = append(binary.BigEndian.AppendUint32(stream, uint32(size)), make([]byte, size)...)
	_, err := frame.MarshalToSizedBuffer(stream[len(stream)-size:])
	return must(stream, err)
}

// decode reads an object of the named kind, and leaves its own kind unset.
func decode(data []byte, f format, kind string, into runtime.Object) error {
	var got string
	var err error
	switch custom, isCustom := into.(*unstructured.Unstructured); {
	case isCustom && f != formatJSON:
		return statusError(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType, "a custom resource has no protobuf encoding")
	case isCustom:
		got, err = decodeCustom(data, custom)
	case f == formatJSON:
		err = utiljson.Unmarshal(data, into)
		got = into.GetObjectKind().GroupVersionKind().Kind
		into.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	default:
		var envelope runtime.Unknown
		if err = envelope.Unmarshal(bytes.TrimPrefix(data, []byte(protobufMagic))); err == nil {
			got, err = envelope.Kind, into.(message).Unmarshal(envelope.Raw)
		}
	}
	switch {
	case got != "" && got != kind:
		return apierrors.NewBadRequest(fmt.Sprintf("the body is a %s, not a %s", got, kind))
	case err != nil:
		return apierrors.NewBadRequest(fmt.Sprintf("the body is not a %s: %v", kind, err))
	}
	return nil
}
