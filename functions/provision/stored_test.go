package provision

import (
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/cfn"

	"github.com/nodedrover/drover/shared/platform/state/golden"
)

func TestAStoredHistoryKeepsItsMeaning(t *testing.T) {
	want := history{Request: "request-1", Started: golden.Now, Answered: true, Failure: "not finished", Settled: "digest"}
	golden.Equal(t, golden.Records(t, histories)[historyID], want)
}

// The function hands a long wait over to itself, through Lambda's own queue.
func TestAHandedOverRequestKeepsItsMeaning(t *testing.T) {
	golden.Message(t, "provision", request{
		RequestType:           cfn.RequestUpdate,
		RequestID:             "request-1",
		StackID:               "stack-1",
		LogicalResourceID:     "Provision",
		PhysicalResourceID:    "drover-prod",
		ResponseURL:           "https://response.invalid/1",
		ResourceProperties:    properties{Cluster: "prod", Digest: "new-digest"},
		OldResourceProperties: properties{Cluster: "prod", Digest: "old-digest"},
		Progress:              progress{Started: golden.Now, FailingSince: golden.Now.Add(time.Minute), Pending: "prod-web is being set up"},
	})
}
