package lambda

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

func (l *Lambda) register() {
	s := l.account.Service(wire.Service{
		Prefix: "lambda", Latency: 30 * time.Millisecond,
		Throttled: "TooManyRequestsException", Denied: "AccessDeniedException", Internal: "ServiceException",
	})
	wire.Read(s, l.accountSettings, nil)
	wire.Write(s, l.invoke, func(in *lambda.InvokeInput) []wire.Resource {
		return wire.On(wire.ARN("lambda", "function:"+bareName(*in.FunctionName)))
	}).Action = "lambda:InvokeFunction"
}

func bareName(nameOrARN string) string {
	return strings.TrimPrefix(nameOrARN, wire.ARN("lambda", "function:"))
}

func (l *Lambda) accountSettings(*wire.Request, *lambda.GetAccountSettingsInput) (*lambda.GetAccountSettingsOutput, error) {
	limit := int32(l.Concurrency)
	return &lambda.GetAccountSettingsOutput{AccountLimit: &types.AccountLimit{ConcurrentExecutions: limit, UnreservedConcurrentExecutions: &limit}}, nil
}

func (l *Lambda) invoke(r *wire.Request, in *lambda.InvokeInput) (*lambda.InvokeOutput, error) {
	var f *Function
	for _, candidate := range l.functions {
		if candidate.FullName == bareName(*in.FunctionName) {
			f = candidate
		}
	}
	switch {
	case f == nil:
		return nil, &types.ResourceNotFoundException{Message: new("Function not found: " + *in.FunctionName)}
	case len(in.Payload) > 0 && !json.Valid(in.Payload):
		return nil, &types.InvalidRequestContentException{Message: new("Could not parse request body into json")}
	case in.InvocationType == types.InvocationTypeDryRun:
		return &lambda.InvokeOutput{StatusCode: http.StatusNoContent}, nil
	case in.InvocationType == types.InvocationTypeEvent:
		f.Enqueue(in.Payload, r.Caller.Hops)
		return &lambda.InvokeOutput{StatusCode: http.StatusAccepted}, nil
	}
	out := &lambda.InvokeOutput{}
	r.Ready = func() bool { return out.StatusCode != 0 }
	err := f.Start(in.Payload, r.Caller.Hops, func(i *Invocation) {
		// A handler's error still comes back as HTTP 200.
		out.StatusCode, out.Payload = http.StatusOK, i.Reply
		if i.Err != nil {
			out.FunctionError = new("Unhandled")
			out.Payload, _ = json.Marshal(failure{i.Err.Error()}) // It holds one string.
		} else if len(i.Reply) == 0 {
			out.Payload = []byte("null")
		}
	})
	if err != nil {
		return nil, &types.TooManyRequestsException{Message: new(err.Error())}
	}
	return out, nil
}
