package drain

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/nodedrover/drover/shared/platform/names"
)

// SuspectTaint keeps pods off the nodes of a change while failing pods are moved away from them.
const SuspectTaint = names.Prefix + "suspect"

// A Move asks the lifecycle function to evict some of a node's pods once, with no drain
// and no cordon. Its sender asks again for as long as it wants them gone.
type Move struct {
	Node string      `json:"node"`
	Pods []types.UID `json:"pods"`
	// Group is the Auto Scaling group's name, and Reason says why, for the log.
	Group  string `json:"group"`
	Reason string `json:"reason"`
	// Failing is set for pods that fail on a suspect node. An unmet budget refuses to evict
	// even those, so one that is crash-looping and has no persistent volume is then deleted.
	Failing bool `json:"failing,omitzero"`
	// Until is when the request is void, since a message can be late.
	Until time.Time `json:"until"`
}

// SendMove queues a move at once.
func (q Queue) SendMove(ctx context.Context, move Move) error {
	return q.work.Send(ctx, 0, Work{Moves: []Move{move}})
}
