package awserr_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/aws/smithy-go"

	"github.com/nodedrover/drover/shared/platform/awserr"
)

func refusal(code, message string) error {
	return fmt.Errorf("wrapped: %w", &smithy.GenericAPIError{Code: code, Message: message})
}

func TestCodesAreClassifiedThroughWrapping(t *testing.T) {
	type classes struct{ notFound, exists, denied bool }
	for code, want := range map[string]classes{
		"InvalidInstanceID.NotFound":                       {notFound: true},
		"ResourceNotFoundException":                        {notFound: true},
		"NoSuchEntity":                                     {notFound: true},
		"InvalidLaunchTemplateName.AlreadyExistsException": {exists: true},
		"ResourceInUseException":                           {exists: true},
		"UnauthorizedOperation":                            {denied: true},
		"AccessDeniedException":                            {denied: true},
		"Throttling":                                       {},
	} {
		err := refusal(code, "")
		if got := (classes{awserr.IsNotFound(err), awserr.IsAlreadyExists(err), awserr.IsDenied(err)}); got != want {
			t.Errorf("%s: got %+v, want %+v", code, got, want)
		}
	}
}

func TestAnErrorThatAWSDidNotSendSaysNothingAboutTheResource(t *testing.T) {
	err := errors.New("dial tcp: host NotFound")
	if awserr.IsNotFound(err) || awserr.IsNotFound(nil) || awserr.Message(err) != err.Error() {
		t.Errorf("%q was taken for an answer", err)
	}
}

func TestAValidationErrorIsKnownByCodeAndText(t *testing.T) {
	const message, text = "No active Lifecycle Action found with instance ID i-1", "no active lifecycle action"
	if !awserr.IsValidation(refusal("ValidationError", message), text) {
		t.Error("the refusal was not recognized")
	}
	if awserr.IsValidation(refusal("Throttling", message), text) || awserr.IsValidation(refusal("ValidationError", "other"), text) {
		t.Error("another refusal was taken for it")
	}
}
