package apiserver

import (
	"mime"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	metadataKind     = metav1.SchemeGroupVersion.WithKind("PartialObjectMetadata")
	metadataListKind = metav1.SchemeGroupVersion.WithKind("PartialObjectMetadataList")
)

// media is what an Accept or Content-Type header asks for.
type media struct {
	format format
	// as is the kind of metadata that is to stand for an object or a list, or empty for the whole.
	as string
}

// negotiate picks the first choice in a header that the server can give. Of a custom object, only the metadata has a protobuf encoding.
func negotiate(header string, custom bool) (media, error) {
	for choice := range strings.SplitSeq(header, ",") {
		var m media
		mediaType, parameters, _ := strings.Cut(strings.TrimSpace(choice), ";")
		if strings.Contains(parameters, "as=") {
			_, named, _ := mime.ParseMediaType(choice) // A malformed one names no kind.
			kind := schema.GroupVersionKind{Group: named["g"], Version: named["v"], Kind: named["as"]}
			if kind != metadataKind && kind != metadataListKind {
				return m, lacking("the media type " + choice)
			}
			m.as = kind.Kind
		}
		switch {
		case mediaType == runtime.ContentTypeProtobuf && (!custom || m.as != ""):
			m.format = formatProtobuf
			return m, nil
		case mediaType == runtime.ContentTypeJSON, mediaType == "*/*", mediaType == "":
			return m, nil
		}
	}
	return media{}, lacking("the media type " + header)
}

// fits refuses a request for the metadata of a list where the answer is an object, and the reverse.
func (m media) fits(answer schema.GroupVersionKind) error {
	if m.as == "" || m.as == answer.Kind {
		return nil
	}
	return statusError(http.StatusNotAcceptable, metav1.StatusReasonNotAcceptable, "you requested "+m.as+", but the answer is a "+answer.Kind)
}

func statusError(code int32, reason metav1.StatusReason, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}
