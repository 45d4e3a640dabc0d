package templates

import (
	"context"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"

	"github.com/nodedrover/drover/shared/platform/awserr"
)

var errNotYet = errors.New("is not there yet")

func fromAWS(err error) bool {
	_, called := errors.AsType[*smithy.OperationError](err)
	return called
}

// passing reports whether an error says nothing of the group itself: AWS gave
// no answer, was busy, or had not caught up. Its record then stays as it is.
func passing(err error) bool {
	_, retried := errors.AsType[*retry.MaxAttemptsError](err)
	return retried || errors.Is(err, errNotYet) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) ||
		fromAWS(err) && (awserr.Code(err) == "" || awserr.IsNotFound(err))
}

// lasting spells an error without what differs from call to call, so that it is
// stored and reported once.
func lasting(err error) string {
	if err == nil {
		return ""
	}
	call, called := errors.AsType[*smithy.OperationError](err)
	if !called {
		return err.Error()
	}
	message, _, _ := strings.Cut(awserr.Message(call), " Encoded authorization failure message")
	return strings.Replace(err.Error(), call.Error(), awserr.Code(call)+": "+message, 1)
}
