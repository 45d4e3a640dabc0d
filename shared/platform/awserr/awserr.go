// Package awserr classifies AWS error codes, so that no other package has to
// know how each service spells them.
package awserr

import (
	"errors"
	"slices"
	"strings"

	"github.com/aws/smithy-go"
)

// Code returns the service's error code, or "" when AWS did not answer.
func Code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// Message returns the service's own words, or the whole error without them.
func Message(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok && api.ErrorMessage() != "" {
		return api.ErrorMessage()
	}
	return err.Error()
}

// Is reports whether err carries one of the codes.
func Is(err error, codes ...string) bool { return slices.Contains(codes, Code(err)) }

// IsNotFound reports whether AWS said that the resource does not exist.
func IsNotFound(err error) bool {
	code := Code(err)
	return code == "NoSuchEntity" || strings.HasSuffix(code, "NotFound") || strings.HasSuffix(code, "NotFoundException")
}

// IsAlreadyExists reports whether a create call met its own result.
func IsAlreadyExists(err error) bool {
	return strings.Contains(Code(err), "AlreadyExists") || Is(err, "ResourceInUseException")
}

// IsDenied reports whether IAM refused the call.
func IsDenied(err error) bool {
	return Is(err, "AccessDenied", "AccessDeniedException", "UnauthorizedOperation", "AuthorizationError")
}

// IsValidation reports whether Auto Scaling refused the call with a message
// that holds text. That service gives nearly all its refusals one code.
func IsValidation(err error, text string) bool {
	return Is(err, "ValidationError") && strings.Contains(strings.ToLower(Message(err)), strings.ToLower(text))
}
