package apiserver

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
)

func serializer(mediaType string) runtime.Serializer {
	info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
	return info.Serializer
}

// decode reads the request's body into the object.
func decode(r *request, into runtime.Object) error {
	mediaType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	_, custom := into.(runtime.Unstructured)
	if mediaType != runtime.ContentTypeJSON && (mediaType != runtime.ContentTypeProtobuf || custom) {
		return unsupportedMediaType(r)
	}
	if err := runtime.DecodeInto(serializer(mediaType), r.body, into); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	if !custom {
		into.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	}
	return nil
}

func unsupportedMediaType(r *request) error {
	return apierrors.NewGenericServerResponse(http.StatusUnsupportedMediaType, r.verb, r.resource.GroupResource(), r.name, "", 0, false)
}

func (r *request) wantsMetadata() bool {
	preferred, _, _ := strings.Cut(r.Header.Get("Accept"), ",")
	return strings.Contains(preferred, "as=PartialObjectMetadata")
}

func respond(r *request, reply answer) (*http.Response, error) {
	object := reply.object
	if o, ok := object.(k8s.Object); ok && r.wantsMetadata() {
		object = meta.AsPartialObjectMetadata(o)
		object.GetObjectKind().SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind("PartialObjectMetadata"))
	}
	mediaType := runtime.ContentTypeJSON
	if _, custom := object.(runtime.Unstructured); !custom && strings.HasPrefix(r.Header.Get("Accept"), runtime.ContentTypeProtobuf) {
		mediaType = runtime.ContentTypeProtobuf
	}
	var encoder runtime.Encoder = serializer(mediaType)
	if object.GetObjectKind().GroupVersionKind().Empty() {
		encoder = runtime.WithVersionEncoder{Encoder: encoder, ObjectTyper: scheme.Scheme}
	}
	body, err := runtime.Encode(encoder, object)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {mediaType}}
	if status, ok := object.(*metav1.Status); ok && status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		header.Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	return &http.Response{
		StatusCode: reply.code, Header: header, Request: r.Request,
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}, nil
}
