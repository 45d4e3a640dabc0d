// Package kubeconfig reaches a cluster the way kubectl does. It is apart from
// package kube so that the functions do not link the file's loader.
package kubeconfig

import (
	"fmt"
	"net/http"
	"net/url"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Transport carries requests to the file's current context, as its user. Pass
// it to kube.Over, or set it as a function.Env's KubeTransport.
func Transport(path string) (http.RoundTripper, error) {
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: path}
	file, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("kubeconfig %s has no current context that names a cluster", path)
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig %s: %w", path, err)
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("kubeconfig %s: %w", path, err)
	}
	next, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("kubeconfig %s: %w", path, err)
	}
	return redirect{server, next}, nil
}

type redirect struct {
	server *url.URL
	next   http.RoundTripper
}

func (r redirect) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	// An EKS token must neither replace the file's user nor go to its server.
	req.Header.Del("Authorization")
	target := r.server.JoinPath(req.URL.EscapedPath())
	target.RawQuery = req.URL.RawQuery
	parsed, err := url.Parse(target.String()) // Roots the path when the server's is empty.
	if err != nil {
		return nil, err
	}
	req.URL = parsed
	req.Host = ""
	return r.next.RoundTrip(req)
}
