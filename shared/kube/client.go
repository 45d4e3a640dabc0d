// Package kube reaches the cluster's API server from outside the cluster. It
// has no caches, watches or rate limiters, and waits only on the given clock.
package kube

import (
	"context"
	"net/http"
	"net/url"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	appsv1 "k8s.io/client-go/kubernetes/typed/apps/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	policyv1 "k8s.io/client-go/kubernetes/typed/policy/v1"
	storagev1 "k8s.io/client-go/kubernetes/typed/storage/v1"
	"k8s.io/client-go/rest"

	"github.com/nodedrover/drover/shared/platform/clock"
	"github.com/nodedrover/drover/shared/platform/function"
)

// Parallel is how many requests a caller should have in flight at once.
const Parallel = 32

// A Client holds the typed clients. Keep one for as long as the process lives.
type Client struct {
	Core    corev1.CoreV1Interface
	Apps    appsv1.AppsV1Interface
	Policy  policyv1.PolicyV1Interface
	Storage storagev1.StorageV1Interface
	Clock   clock.Clock

	http *http.Client
	// connect finds the endpoint, so that parallel requests do not each do it.
	connect func(context.Context) error
}

// New returns a client that finds the cluster through EKS and signs in as the
// environment's AWS identity. It makes no call, and needs eks:DescribeCluster.
func New(env function.Env) *Client {
	eks := newEKSTransport(env)
	c := Over(eks, env.Clock)
	c.connect = func(ctx context.Context) error {
		_, err := eks.endpoint(ctx)
		return err
	}
	return c
}

// Over returns a client whose transport supplies the host and the credentials.
func Over(transport http.RoundTripper, c clock.Clock) *Client {
	client := &Client{
		Clock:   c,
		http:    &http.Client{Transport: retryTransport{next: transport, clock: c}},
		connect: func(context.Context) error { return nil },
	}
	client.Core = corev1.New(client.REST(schema.GroupVersion{Version: "v1"}))
	client.Apps = appsv1.New(client.REST(schema.GroupVersion{Group: "apps", Version: "v1"}))
	client.Policy = policyv1.New(client.REST(schema.GroupVersion{Group: "policy", Version: "v1"}))
	client.Storage = storagev1.New(client.REST(schema.GroupVersion{Group: "storage.k8s.io", Version: "v1"}))
	return client
}

// REST returns what the New of a built-in API group's typed client takes.
func (c *Client) REST(version schema.GroupVersion) rest.Interface {
	prefix := "/apis"
	if version.Group == "" {
		prefix = "/api"
	}
	content := rest.ClientContentConfig{
		AcceptContentTypes: runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON,
		ContentType:        runtime.ContentTypeProtobuf,
		GroupVersion:       version,
		Negotiator:         runtime.NewClientNegotiator(scheme.Codecs.WithoutConversion(), version),
	}
	base := &url.URL{Scheme: "https", Host: "kubernetes"}
	client, err := rest.NewRESTClient(base, rest.DefaultVersionedAPIPath(prefix, version), content, nil, c.http)
	if err != nil {
		panic(err) // The constructor only copies its arguments.
	}
	return client
}
