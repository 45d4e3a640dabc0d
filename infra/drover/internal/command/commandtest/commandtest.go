// Package commandtest runs the command line in a test's own process.
package commandtest

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/nodedrover/drover/infra/drover/internal/command"
	"github.com/nodedrover/drover/infra/drover/internal/host"
	"github.com/nodedrover/drover/shared/platform/function"
)

// A Result is what a run left behind.
type Result struct {
	Code     int
	Out, Err string
}

// Offline runs a command that must not reach for an account.
func Offline(t testing.TB, stdin string, args ...string) Result {
	t.Helper()
	return run(t.Context(), stdin, args, func(context.Context) (function.Env, error) {
		t.Errorf("drover %s reached for an account", strings.Join(args, " "))
		return function.Env{}, errors.New("the test has no account")
	})
}

// In runs a command against the account that env leads to, such as the sandbox's.
func In(ctx context.Context, env function.Env, stdin string, args ...string) Result {
	return run(ctx, stdin, args, func(context.Context) (function.Env, error) { return env, nil })
}

func run(ctx context.Context, stdin string, args []string, connect func(context.Context) (function.Env, error)) Result {
	var out, errs strings.Builder
	h := &host.Host{Version: "v0.0.0-test", In: strings.NewReader(stdin), Out: &out, Err: &errs, Connect: connect}
	code := command.Run(ctx, h, args)
	return Result{Code: code, Out: out.String(), Err: errs.String()}
}

// Want fails the test unless the run exited with the code, and printed each of
// the texts to one of its streams.
func (r Result) Want(t testing.TB, code int, texts ...string) Result {
	t.Helper()
	if r.Code != code {
		t.Fatalf("got exit code %d, want %d\n%s%s", r.Code, code, r.Out, r.Err)
	}
	for _, text := range texts {
		if !strings.Contains(r.Out+r.Err, text) {
			t.Errorf("the output lacks %q:\n%s%s", text, r.Out, r.Err)
		}
	}
	return r
}

// JSON decodes standard output, which must be one document.
func (r Result) JSON(t testing.TB, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.Out), into); err != nil {
		t.Fatalf("standard output is not one JSON document: %v\n%s", err, r.Out)
	}
}
