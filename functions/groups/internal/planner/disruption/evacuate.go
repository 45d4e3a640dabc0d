package disruption

import (
	"fmt"
	"slices"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/phrase"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
)

// Evacuate stores the instances that EC2 has said it will take. Of two times for one
// instance, the earlier stands.
func Evacuate(d *draft.Draft, request intent.Intent) draft.Answer {
	for _, id := range request.Instances {
		i := slices.IndexFunc(d.State.Evacuations, func(e groupstate.Evacuation) bool { return e.Instance == id })
		if i < 0 {
			d.State.Evacuations = append(d.State.Evacuations, groupstate.Evacuation{Instance: id, Message: request.Reason, By: request.By})
			continue
		}
		stored := &d.State.Evacuations[i]
		sooner := !request.By.IsZero() && request.By.Before(stored.By)
		if stored.By.IsZero() || sooner {
			stored.By = request.By
		}
	}
	return draft.Accept("will replace %s", phrase.Some(request.Instances))
}

// announcedByEC2 is the detector for the stored evacuations.
func announcedByEC2(d *draft.Draft) ([]candidate, result.Result) {
	var candidates []candidate
	for _, e := range d.State.Evacuations {
		candidates = append(candidates, candidate{
			instance: e.Instance,
			message:  e.Message,
			note:     fmt.Sprintf("replacing instance %s ahead of time: %s", e.Instance, e.Message),
			deadline: e.By,
			// With no time given, the instance may go at any moment.
			urgent: e.By.IsZero(),
		})
	}
	return candidates, result.GoOn()
}
