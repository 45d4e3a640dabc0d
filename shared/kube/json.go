package kube

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// VisitJSON is Visit for a resource that has no typed client. request starts the
// read of one page, and sets its Accept header.
func VisitJSON[T any](ctx context.Context, request func() *rest.Request, visit func(*T)) error {
	for token := ""; ; {
		body, err := request().Param("limit", "250").Param("continue", token).DoRaw(ctx)
		var page struct {
			Metadata metav1.ListMeta
			Items    []T
		}
		if err == nil {
			err = json.Unmarshal(body, &page)
		}
		if err != nil {
			return err
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		token = page.Metadata.Continue
		if token == "" {
			return nil
		}
	}
}

// VisitMetadata shows the metadata of each object of a resource, and reads no more.
func (c *Client) VisitMetadata(ctx context.Context, resource schema.GroupVersionResource, visit func(*metav1.PartialObjectMetadata)) error {
	err := VisitJSON(ctx, func() *rest.Request {
		return c.REST(resource.GroupVersion()).Get().Resource(resource.Resource).SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
	}, visit)
	if err != nil {
		return fmt.Errorf("list %s: %w", resource.Resource, err)
	}
	return nil
}
