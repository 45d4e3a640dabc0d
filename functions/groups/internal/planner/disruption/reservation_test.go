package disruption_test

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/functions/groups/internal/planner/disruption"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/aws/asg"
)

func TestAFullReservationIsNamedWithTheWayOut(t *testing.T) {
	const exceeded = "The requested reservation does not have sufficient compatible and available capacity for this request."
	const shortage = "We currently do not have sufficient m5.large capacity in the Availability Zone you requested."
	for name, c := range map[string]struct {
		manifest, message string
		targets, want     bool
	}{
		"AWS names the reservation":          {message: exceeded, want: true},
		"the group targets one":              {message: shortage, targets: true, want: true},
		"a shortage with no reservation":     {message: shortage},
		"another failure":                    {message: "The image id does not exist", targets: true},
		"the reservation has none available": {message: "The reservation has no available capacity", want: true},
		"it cannot fulfill the request":      {message: "Unable to fulfill the request from the reservation", want: true},
		"the group terminates first already": {manifest: "rollout: {strategy: terminate-first}", message: exceeded},
	} {
		w := plannertest.New(t, c.manifest)
		w.Group.Desired++
		w.LaunchFailure = asg.Failure{Message: c.message, At: w.Now}
		if c.targets {
			w.Group.ASG.CapacityReservationSpecification = &types.CapacityReservationSpecification{CapacityReservationTarget: &types.CapacityReservationTarget{}}
		}
		blocker := disruption.AwaitCapacity(draft.New(w.Informed()), disruption.Capacity{}, w.Ago(5*time.Minute)).Message(result.Blocked)
		if got := strings.Contains(blocker, "terminate-first"); got != c.want || !strings.Contains(blocker, c.message) {
			t.Errorf("%s: got %q, want AWS's message, and the advice %t", name, blocker, c.want)
		}
	}
}
