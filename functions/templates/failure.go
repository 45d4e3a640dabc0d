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

// transient reports whether an error says nothing of the group itself: AWS gave
// no answer, was busy, or had not caught up. Its record then stays as it is.
func transient(err error) bool {
	_, retried := errors.AsType[*retry.MaxAttemptsError](err)
	outOfTime := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
	unanswered := fromAWS(err) && awserr.Code(err) == ""
	lagging := errors.Is(err, errNotYet) || (fromAWS(err) && awserr.IsNotFound(err))
	return retried || outOfTime || unanswered || lagging
}

// stableMessage spells an error without what differs from call to call, so that it is
// stored and reported once.
func stableMessage(err error) string {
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
