package kube

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/nodedrover/drover/shared/platform/clock"
)

const (
	// EKS accepts a token for 15 minutes, whatever its X-Amz-Expires says.
	tokenLife      = 10 * time.Minute
	emptyBodyHash  = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	callerIdentity = "Action=GetCallerIdentity&Version=2011-06-15&X-Amz-Expires=60"
)

// tokens makes EKS bearer tokens: presigned calls that EKS itself sends to STS.
type tokens struct {
	aws     aws.Config
	cluster string
	clock   clock.Clock
	current atomic.Pointer[token]
}

type token struct {
	text    string
	renewAt time.Time
}

func (t *tokens) get(ctx context.Context) (string, error) {
	now := t.clock.Now()
	if current := t.current.Load(); current != nil && now.Before(current.renewAt) {
		return current.text, nil
	}
	text, err := t.sign(ctx, now)
	if err != nil {
		return "", fmt.Errorf("make a token for cluster %s: %w", t.cluster, err)
	}
	t.current.Store(&token{text, now.Add(tokenLife)})
	return text, nil
}

func (t *tokens) forget() { t.current.Store(nil) }

func (t *tokens) sign(ctx context.Context, now time.Time) (string, error) {
	credentials, err := t.aws.Credentials.Retrieve(ctx)
	if err != nil {
		return "", err
	}
	// EKS accepts only STS's public host names, so a custom endpoint is ignored.
	endpoint, err := sts.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, sts.EndpointParameters{Region: &t.aws.Region})
	if err != nil {
		return "", err
	}
	endpoint.URI.Path = "/"
	endpoint.URI.RawQuery = callerIdentity
	req := &http.Request{Method: http.MethodGet, URL: &endpoint.URI, Header: http.Header{"X-K8s-Aws-Id": {t.cluster}}}
	signed, _, err := v4.NewSigner().PresignHTTP(ctx, credentials, req, emptyBodyHash, "sts", t.aws.Region, now)
	if err != nil {
		return "", err
	}
	return "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(signed)), nil
}
