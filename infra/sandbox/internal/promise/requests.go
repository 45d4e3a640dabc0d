package promise

import (
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	simdynamodb "github.com/nodedrover/drover/infra/sandbox/internal/aws/dynamodb"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/shared/records/intent"
)

// watchForce returns the set of instances that a person has named with --force. It goes by
// the person's own request, since a function that claims to have been given --force may be wrong.
func watchForce(w *world.World) map[string]bool {
	return watchRequests(w, func(by *wire.Caller, request intent.Intent) bool { return by.Admin && request.Force })
}

// watchEvacuations returns the set of instances that are to leave because of a notice from AWS.
func watchEvacuations(w *world.World) map[string]bool {
	return watchRequests(w, func(_ *wire.Caller, request intent.Intent) bool { return request.Kind == intent.Evacuate })
}

// watchRequests returns the set of instances that the matching requests name, which grows
// as the world runs.
func watchRequests(w *world.World, matches func(*wire.Caller, intent.Intent) bool) map[string]bool {
	named := map[string]bool{}
	w.Account.After(func(c *wire.Call) error {
		put, isPut := c.Input.(*dynamodb.PutItemInput)
		if !isPut || simdynamodb.Partition(c) != intent.Pending.Name {
			return nil
		}
		data, isText := put.Item["data"].(*types.AttributeValueMemberS)
		var request intent.Intent
		if isText && json.Unmarshal([]byte(data.Value), &request) == nil && matches(c.Caller, request) {
			for _, instance := range request.Instances {
				named[instance] = true
			}
		}
		return nil
	})
	return named
}
