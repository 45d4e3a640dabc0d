package kube

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/nodedrover/drover/shared/platform/clock"
)

const (
	requestTimeout = 10 * time.Second
	attempts       = 3
	firstBackoff   = 200 * time.Millisecond
)

// retryTransport bounds and retries requests in client-go's place, which would sleep
// on the wall clock for up to ten times what the server asks for. Writes are
// retried too: all of drover's carry a precondition or a name.
type retryTransport struct {
	next  http.RoundTripper
	clock clock.Clock
}

func (t retryTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	for attempt := 1; ; attempt++ {
		resp, err := t.once(req)
		if attempt == attempts || req.Context().Err() != nil || !transient(req, resp, err) {
			if err != nil {
				// client-go recognizes a reset connection by the error's type
				// or text, and would sleep a second before each of ten more tries.
				return nil, unreachable{err}
			}
			resp.Header.Del("Retry-After")
			return resp, nil
		}
		if resp != nil {
			resp.Body.Close()
		}
		if err := t.clock.Sleep(req.Context(), firstBackoff<<(attempt-1)); err != nil {
			return nil, err
		}
	}
}

func (t retryTransport) once(req *http.Request) (*http.Response, error) {
	ctx, cancel := t.clock.WithTimeout(req.Context(), requestTimeout)
	req = req.Clone(ctx)
	req.Header.Set("User-Agent", "drover")
	if req.GetBody != nil {
		var err error
		req.Body, err = req.GetBody()
		if err != nil {
			cancel()
			return nil, err
		}
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		cancel()
		return nil, err
	}
	resp.Body = cancelOnClose{resp.Body, cancel}
	return resp, nil
}

// transient reports whether the same request may well succeed in a moment.
func transient(req *http.Request, resp *http.Response, err error) bool {
	if err != nil {
		return !errors.Is(err, errNoEndpoint)
	}
	switch resp.StatusCode {
	case http.StatusTooManyRequests, http.StatusInternalServerError:
		// For an eviction these are budgets' answers, and the drain's to handle.
		return !strings.HasSuffix(req.URL.Path, "/eviction")
	case http.StatusUnauthorized, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b cancelOnClose) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}

// unreachable is a transport error in a form that client-go does not retry.
type unreachable struct{ cause error }

var retriedPhrases = strings.NewReplacer(
	"connection reset by peer", "connection was reset",
	"use of closed network connection", "connection was closed",
	"http2: client connection lost", "connection was lost",
	"http2: server sent GOAWAY and closed the connection", "server closed the connection",
)

func (u unreachable) Error() string {
	return "no answer from the API server: " + retriedPhrases.Replace(u.cause.Error())
}
