package drainstep

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/lifecycle/internal/evict"
	"github.com/nodedrover/drover/shared/kube/drain"
)

// An Observation is what a Job learns before a step.
type Observation interface{ observation() }

// These observations come to many Jobs at once.
type (
	// NodeLookedUp is a Job's first observation. Node is nil when there is none, and after an error.
	NodeLookedUp struct {
		Node *corev1.Node
		Err  error
	}

	// RoundStarted comes to each Job that is InRounds, once its NextLook is due.
	RoundStarted struct{}

	// SharedReads comes when every Job of a round has read its pods.
	SharedReads struct {
		Balancers   Balancers
		Attachments Attachments
		Volumes     Volumes
	}

	// Closing comes to each Job that is not Done, when the invocation has no more rounds.
	Closing struct{}
)

// These observations answer a Job's own Effect.
type (
	// MissingNodeUpdated holds the effect's Merged, whether or not it could be stored.
	MissingNodeUpdated struct{ Record MissingNode }

	// HookAnswered says whether the hook was still waiting. Active is false after an error.
	HookAnswered struct {
		Active bool
		Err    error
	}

	// NodeClaimed holds the Node as it was last seen, and the claim's last generation.
	NodeClaimed struct {
		Node       *corev1.Node
		Generation int64
		Err        error
	}

	// PodsRead holds the node's pods.
	PodsRead struct {
		Pods   []*corev1.Pod
		Cached bool
		Err    error
	}

	// PodsEvicted holds what came of the evictions, also when some of them failed.
	PodsEvicted struct {
		Outcome evict.Outcome
		Err     error
	}

	// deletionsReported is PodsEvicted again, after the pods that were deleted have been reported.
	deletionsReported PodsEvicted

	// BlockerExplained holds the blocker with its budgets named.
	BlockerExplained struct{ Blocker drain.Blocker }

	// StatusWritten holds the Node as it was last seen.
	StatusWritten struct {
		Node *corev1.Node
		Err  error
	}
)

func (NodeLookedUp) observation()       {}
func (RoundStarted) observation()       {}
func (SharedReads) observation()        {}
func (Closing) observation()            {}
func (MissingNodeUpdated) observation() {}
func (HookAnswered) observation()       {}
func (NodeClaimed) observation()        {}
func (PodsRead) observation()           {}
func (PodsEvicted) observation()        {}
func (deletionsReported) observation()  {}
func (BlockerExplained) observation()   {}
func (StatusWritten) observation()      {}
