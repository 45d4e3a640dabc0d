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

// watchForce returns the set of instances that a person has named with --force, which
// grows as the world runs. It goes by the person's own request, since a function that
// claims to have been given --force may be wrong.
func watchForce(w *world.World) map[string]bool {
	forced := map[string]bool{}
	w.Account.After(func(c *wire.Call) error {
		put, isPut := c.Input.(*dynamodb.PutItemInput)
		if !isPut || !c.Caller.Admin || simdynamodb.Partition(c) != intent.Pending.Name {
			return nil
		}
		data, isText := put.Item["data"].(*types.AttributeValueMemberS)
		var request intent.Intent
		if isText && json.Unmarshal([]byte(data.Value), &request) == nil && request.Force {
			for _, instance := range request.Instances {
				forced[instance] = true
			}
		}
		return nil
	})
	return forced
}
