package kube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/nodedrover/drover/shared/aws/ekscluster"
	"github.com/nodedrover/drover/shared/platform/function"
)

// rereadAfter keeps an outage of the API server from becoming a flood of calls to EKS.
const rereadAfter = 10 * time.Second

var errNoEndpoint = errors.New("cannot find the cluster's endpoint")

// eksTransport sends each request to the cluster's endpoint with a fresh token.
type eksTransport struct {
	env     function.Env
	api     ekscluster.API
	tokens  tokens
	current atomic.Pointer[endpoint]
}

type endpoint struct {
	url       *url.URL
	transport http.RoundTripper
	read      time.Time
	// failed is set when a request got no answer: the certificate authority
	// may have rotated, or the cluster been made anew.
	failed atomic.Bool
}

func newEKSTransport(env function.Env) *eksTransport {
	return &eksTransport{
		env: env, api: eks.NewFromConfig(env.AWS),
		tokens: tokens{aws: env.AWS, cluster: env.Cluster(), clock: env.Clock},
	}
}

func (t *eksTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	e, err := t.endpoint(req.Context())
	if err != nil {
		return nil, err
	}
	token, err := t.tokens.get(req.Context())
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	req.URL.Scheme = e.url.Scheme
	req.URL.Host = e.url.Host
	req.Host = ""
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := e.transport.RoundTrip(req)
	if err != nil {
		e.failed.Store(true)
	} else if resp.StatusCode == http.StatusUnauthorized {
		t.tokens.forget()
	}
	return resp, err
}

func (t *eksTransport) endpoint(ctx context.Context) (*endpoint, error) {
	old := t.current.Load()
	now := t.env.Clock.Now()
	if old != nil {
		if !old.failed.Load() || now.Sub(old.read) < rereadAfter {
			return old, nil
		}
		// One request reads again. The others, and this one if EKS does not
		// answer, go on with what is known.
		kept := &endpoint{url: old.url, transport: old.transport, read: now}
		if !t.current.CompareAndSwap(old, kept) {
			return old, nil
		}
		old = kept
	}
	fresh, err := t.describe(ctx)
	switch {
	case err == nil:
		t.current.Store(fresh)
		return fresh, nil
	case old != nil:
		return old, nil
	}
	return nil, fmt.Errorf("%w: %w", errNoEndpoint, err)
}

func (t *eksTransport) describe(ctx context.Context) (*endpoint, error) {
	info, err := ekscluster.Describe(ctx, t.api, t.env.Cluster())
	if err != nil {
		return nil, err
	}
	e := &endpoint{transport: t.env.KubeTransport, read: t.env.Clock.Now()}
	e.url, err = url.Parse(info.Endpoint)
	if err != nil || e.url.Scheme != "https" {
		return nil, fmt.Errorf("cluster %s is %s and has no HTTPS endpoint", info.Name, info.Status)
	}
	if e.transport != nil {
		return e, nil
	}
	authority := x509.NewCertPool()
	if pem, err := base64.StdEncoding.DecodeString(info.CA); err != nil || !authority.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("cluster %s has no readable certificate authority", info.Name)
	}
	e.transport = &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     &tls.Config{RootCAs: authority, MinVersion: tls.VersionTLS12},
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: Parallel,
		IdleConnTimeout:     90 * time.Second,
		// A connection can die unnoticed while Lambda has the process frozen.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 3 * time.Second, PingTimeout: 3 * time.Second},
	}
	return e, nil
}
