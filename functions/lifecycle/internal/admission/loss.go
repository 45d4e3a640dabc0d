package admission

import (
	"cmp"
	"strings"

	"github.com/nodedrover/drover/shared/aws/instance"
)

// Loss says how EC2 or a person took an instance that has not joined, or returns "". Such
// an instance is no evidence against its template. The argument is what EC2 lists for its id.
func Loss(found []instance.Instance) string {
	if len(found) == 0 {
		return "EC2 no longer lists it"
	}
	i := found[0]
	// An instance that powers itself off does so because of its image or its user data.
	if i.State == "running" || strings.HasPrefix(i.Reason, "Client.InstanceInitiatedShutdown") {
		return ""
	}
	return "it is " + i.State + " (" + cmp.Or(i.Reason, "EC2 gives no reason") + ")"
}
