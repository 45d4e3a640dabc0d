package groupstate

import "time"

// A Reason is why an instance is leaving.
type Reason string

// The first two put the instance in Standby and wait for its replacement; the
// others lower desired capacity by it.
const (
	Outdated  Reason = "outdated"
	Evacuated Reason = "evacuated"
	Removed   Reason = "removed"
	// Surplus instances replaced ones that have since come back into service.
	Surplus Reason = "surplus"
)

// Replaces reports whether another instance takes this one's place.
func (p Reason) Replaces() bool { return p == Outdated || p == Evacuated }

// A Stage is how far a Move has come.
type Stage string

// The stages.
const (
	Waiting     Stage = "waiting"
	Draining    Stage = "draining"
	Terminating Stage = "terminating"
	// Stuck drains timed out. The node works again until the next try.
	Stuck Stage = "stuck"
	// Returning instances were called back, and leave Standby.
	Returning Stage = "returning"
)

// A Disruption takes one instance out of its group, by choice and drained.
type Disruption struct {
	Instance string `json:"instance"`
	Reason   Reason `json:"purpose"`
	Stage    Stage  `json:"stage"`
	Message  string `json:"reason,omitzero"`
	// Began is when it was chosen, and Since when it reached its stage.
	Began time.Time `json:"began"`
	Since time.Time `json:"since"`
	// LastCall is when Auto Scaling was last asked to change the instance's state.
	LastCall time.Time `json:"tried,omitzero"`

	// Intent is the id of the request to remove it, if that wants a reply.
	Intent string `json:"intent,omitzero"`
	// ScaleDown and Empty are as in that request.
	ScaleDown bool `json:"scaleDown,omitzero"`
	Empty     bool `json:"empty,omitzero"`
}

// An Evacuation is an instance that should be replaced before EC2 takes it.
type Evacuation struct {
	Instance string `json:"instance"`
	Message  string `json:"reason"`
	// By is zero when no time was announced.
	By time.Time `json:"by,omitzero"`
}

// An Unwind accounts for what bringing instances back from Standby does to a
// group's sizes, so that the owner's figures can be restored.
type Unwind struct {
	// ExpectedDesired is desired capacity as drover last left it. Surplus is how much of
	// that is drover's doing.
	ExpectedDesired int32 `json:"expect"`
	Surplus         int32 `json:"surplus,omitzero"`
	// Change is the last call that moves desired capacity.
	Change CapacityChange `json:"change,omitzero"`
	// OwnerMax is the owner's maximum size, while drover has raised it to Raised.
	OwnerMax  int32 `json:"max,omitzero"`
	RaisedMax int32 `json:"raised,omitzero"`
}

// A CapacityChange is a call that moves desired capacity by up to Delta, which is zero
// once its effect has been seen.
type CapacityChange struct {
	Delta     int32     `json:"delta,omitzero"`
	Instances []string  `json:"instances,omitzero"`
	At        time.Time `json:"at"`
}
