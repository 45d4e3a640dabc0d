package groupstate

// A Phase sums a group up for people. The planner derives it last, and no decision depends on it.
type Phase string

// The phases in which drover is doing nothing.
const (
	// Unmanaged groups select no image, and get draining and labels only.
	Unmanaged Phase = "unmanaged"
	Current   Phase = "current"
	// Available, Proved and Promoted are as far as a mode lets a change go.
	Available Phase = "available"
	Proved    Phase = "proved"
	Promoted  Phase = "promoted"
	// Held groups wait for a person or a newer change: the change was aborted, paused or
	// quarantined, the owner repointed the group, or it runs a quarantined image.
	Held Phase = "held"
	// Halted rollouts should go back, and have nothing to go back to.
	Halted Phase = "halted"
)

// The phases of work.
const (
	Preparing   Phase = "preparing"
	Proving     Phase = "proving"
	Promoting   Phase = "promoting"
	Replacing   Phase = "replacing"
	RollingBack Phase = "rolling-back"
	Unwinding   Phase = "unwinding"
	Releasing   Phase = "releasing"
)
