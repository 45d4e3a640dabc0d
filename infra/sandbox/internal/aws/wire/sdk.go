package wire

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/nodedrover/drover/shared/platform/function"
)

// Config returns SDK settings whose clients call this account as the caller,
// with the functions' retry policy. They cannot reach a network.
func (a *Account) Config(caller *Caller) aws.Config {
	var maxBackoff time.Duration
	retryer := function.Retryer(func(o *retry.StandardOptions) {
		// The SDK would wait on the wall clock, so exchange waits instead.
		maxBackoff = o.MaxBackoff
		o.Backoff = retry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return 0, nil })
	})
	return aws.Config{
		Region:  Region,
		Retryer: func() aws.Retryer { return retryer },
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: caller.Name, SecretAccessKey: "sandbox", AccountID: AccountID}, nil
		}),
		HTTPClient: smithyhttp.ClientDoFunc(func(r *http.Request) (*http.Response, error) {
			if a.Web != nil {
				return a.Web(caller, r)
			}
			return nil, fmt.Errorf("the sandbox has no network for %s", r.URL.Host)
		}),
		APIOptions: []func(*middleware.Stack) error{func(stack *middleware.Stack) error {
			return (&exchange{account: a, caller: caller, maxBackoff: maxBackoff}).install(stack)
		}},
	}
}

// An exchange is one SDK call, over all its attempts.
type exchange struct {
	account    *Account
	caller     *Caller
	maxBackoff time.Duration
	input      any
	attempts   int
}

// install keeps the SDK's first step and its retry loop, and replaces the rest.
func (e *exchange) install(stack *middleware.Stack) error {
	retries, ok := stack.Finalize.Get("Retry")
	if !ok {
		return nil // The call is being presigned, and will not be sent.
	}
	stack.Serialize.Clear()
	stack.Build.Clear()
	stack.Finalize.Clear()
	stack.Deserialize.Clear()
	return errors.Join(
		stack.Serialize.Add(e, middleware.After),
		stack.Finalize.Add(retries, middleware.After),
		stack.Finalize.Add(e, middleware.After),
	)
}

func (*exchange) ID() string { return "Sandbox" }

func (e *exchange) HandleSerialize(ctx context.Context, in middleware.SerializeInput, next middleware.SerializeHandler) (middleware.SerializeOutput, middleware.Metadata, error) {
	e.input = Clone(in.Parameters)
	return next.HandleSerialize(ctx, in)
}

func (e *exchange) HandleFinalize(ctx context.Context, _ middleware.FinalizeInput, _ middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
	out, err := e.attempt(ctx)
	return middleware.FinalizeOutput{Result: out}, middleware.Metadata{}, err
}

func (e *exchange) attempt(ctx context.Context) (any, error) {
	a := e.account
	op := a.operations[reflect.TypeOf(e.input)]
	if op == nil {
		name := middleware.GetServiceID(ctx) + " " + middleware.GetOperationName(ctx)
		a.Defect("the sandbox does not model %s", name)
		return nil, Errorf("NotModelled", "the sandbox does not model %s", name)
	}
	if e.attempts > 0 {
		backoff := min(a.jitter.Between(0, time.Second<<min(e.attempts, 10)), e.maxBackoff)
		if err := a.Sim.Sleep(ctx, backoff); err != nil {
			return nil, &aws.RequestCanceledError{Err: err}
		}
	}
	e.attempts++
	out, err := op.attempt(ctx, e.caller, e.input)
	switch {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return nil, &aws.RequestCanceledError{Err: err}
	}
	status := http.StatusBadRequest
	if refusal, ok := errors.AsType[*Error](err); ok {
		status = refusal.Status
	}
	response := &smithyhttp.Response{Response: &http.Response{StatusCode: status}}
	return nil, &awshttp.ResponseError{RequestID: "sandbox", ResponseError: &smithyhttp.ResponseError{Response: response, Err: err}}
}
