package wire

import (
	"fmt"
	"net/http"

	"github.com/aws/smithy-go"
)

// An Error is a service's refusal. Where the SDK has a type for a refusal, an
// operation returns that instead.
type Error struct {
	Status        int
	Code, Message string
}

// Errorf returns a refusal with HTTP status 400.
func Errorf(code, format string, args ...any) error {
	return &Error{Status: http.StatusBadRequest, Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return "api error " + e.Code + ": " + e.Message }

// ErrorCode implements smithy.APIError.
func (e *Error) ErrorCode() string { return e.Code }

// ErrorMessage implements smithy.APIError.
func (e *Error) ErrorMessage() string { return e.Message }

// ErrorFault implements smithy.APIError.
func (e *Error) ErrorFault() smithy.ErrorFault {
	if e.Status >= http.StatusInternalServerError {
		return smithy.FaultServer
	}
	return smithy.FaultClient
}

// Throttled returns the service's answer to a caller over its rate.
func (c *Call) Throttled() error {
	return &Error{Status: http.StatusBadRequest, Code: c.service.Throttled, Message: "Rate exceeded"}
}

// Unavailable returns the service's answer when it fails by its own fault.
func (c *Call) Unavailable() error {
	return &Error{Status: http.StatusInternalServerError, Code: c.service.Internal, Message: "An internal error has occurred"}
}

// Unmodelled fails the call and the run, for a parameter that the sandbox
// would otherwise have to ignore.
func (r *Request) Unmodelled(what string) error {
	r.Account.Defect("the sandbox does not model %s in %s", what, r.Action)
	return Errorf("NotModelled", "the sandbox does not model %s", what)
}
