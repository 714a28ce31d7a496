package link

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/watch"
)

// The replies that the link gives in the API server's place. Encoding a Status cannot fail.

func wantsProtobuf(request *http.Request) bool {
	return strings.HasPrefix(request.Header.Get("Accept"), runtime.ContentTypeProtobuf)
}

func encodeStatus(request *http.Request, err *apierrors.StatusError) (body []byte, format string) {
	status := err.Status()
	status.TypeMeta = metav1.TypeMeta{Kind: "Status", APIVersion: "v1"}
	if wantsProtobuf(request) {
		body, _ = runtime.Encode(protobuf.NewSerializer(nil, nil), &status)
		return body, runtime.ContentTypeProtobuf
	}
	body, _ = json.Marshal(status)
	return body, runtime.ContentTypeJSON
}

func refuse(request *http.Request, err *apierrors.StatusError) *http.Response {
	body, format := encodeStatus(request, err)
	return reply(request, int(err.Status().Code), format, body)
}

// expiredWatch accepts a watch and ends it with 410 Gone, as the API server does.
func expiredWatch(request *http.Request) *http.Response {
	status, format := encodeStatus(request, apierrors.NewResourceExpired("too old resource version"))
	event := metav1.WatchEvent{Type: string(watch.Error), Object: runtime.RawExtension{Raw: status}}
	if wantsProtobuf(request) {
		frame, _ := event.Marshal()
		return reply(request, http.StatusOK, format+";stream=watch", append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
	}
	line, _ := json.Marshal(event)
	return reply(request, http.StatusOK, format, append(line, '\n'))
}

func reply(request *http.Request, code int, format string, body []byte) *http.Response {
	return &http.Response{
		StatusCode: code, Status: http.StatusText(code), ProtoMajor: 1, ProtoMinor: 1, Request: request,
		Header: http.Header{"Content-Type": {format}}, ContentLength: int64(len(body)), Body: io.NopCloser(bytes.NewReader(body)),
	}
}
