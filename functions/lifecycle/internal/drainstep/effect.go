package drainstep

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/lifecycle/internal/evict"
	"github.com/nodedrover/drover/shared/aws/hook"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
)

// An Effect is a call to make for a Job, as data.
type Effect interface{ effect() }

type (
	// UpdateMissingNode merges what the chain knows into the instance's MissingNode
	// record, with Apply. MissingNodeUpdated answers it.
	UpdateMissingNode struct {
		Generation int64
		Deadline   time.Time
		// LookupFailed is set when the API server could not say whether there is a Node.
		LookupFailed bool
		At           time.Time
		// Merged starts as what the chain alone knows, which has to do while the table is down.
		Merged MissingNode
	}

	// Heartbeat restarts the terminate hook's timeout. HookAnswered answers it.
	Heartbeat struct{ Action hook.Action }

	// CompleteHook lets the instance terminate. HookAnswered answers it.
	CompleteHook struct{ Action hook.Action }

	// ClaimNode patches the Node with Apply. NodeClaimed answers it.
	ClaimNode struct {
		// Order is nil when the chain only carries on with the order that the Node has.
		Order       *drain.Order
		HookWaiting bool
		Generation  int64
		At          time.Time
	}

	// ReadPods lists the node's pods. PodsRead answers it.
	ReadPods struct {
		// Cached allows an answer from the API server's cache, which may lag.
		Cached bool
	}

	// EvictPods sends evictions. PodsEvicted answers it.
	EvictPods struct{ Targets []evict.Target }

	// ExplainBlocker looks up the budgets behind a refusal. BlockerExplained answers it.
	ExplainBlocker struct {
		Blocker drain.Blocker
		Pods    []*corev1.Pod
	}

	// WriteStatus patches the Node with Apply. StatusWritten answers it.
	WriteStatus struct {
		Generation int64
		Change     StatusChange
	}

	// Report logs a line, and records an Event on the Node. It cannot fail.
	Report struct {
		Warning        bool
		Message, Group string
		// Event is zero when the line is all.
		Event kube.Event
		// Then answers the report, unless it is nil.
		Then Observation
	}
)

func (UpdateMissingNode) effect() {}
func (Heartbeat) effect()         {}
func (CompleteHook) effect()      {}
func (ClaimNode) effect()         {}
func (ReadPods) effect()          {}
func (EvictPods) effect()         {}
func (ExplainBlocker) effect()    {}
func (WriteStatus) effect()       {}
func (Report) effect()            {}
