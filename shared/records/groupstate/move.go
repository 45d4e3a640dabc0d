package groupstate

import "time"

// A Purpose is why an instance is leaving.
type Purpose string

// The first two put the instance in Standby and wait for its replacement; the
// others lower desired capacity by it.
const (
	Outdated  Purpose = "outdated"
	Evacuated Purpose = "evacuated"
	Removed   Purpose = "removed"
	// Surplus instances replaced ones that have since come back into service.
	Surplus Purpose = "surplus"
)

// Replaces reports whether another instance takes this one's place.
func (p Purpose) Replaces() bool { return p == Outdated || p == Evacuated }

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

// A Move takes one instance out of its group, by choice and drained.
type Move struct {
	Instance string  `json:"instance"`
	Purpose  Purpose `json:"purpose"`
	Stage    Stage   `json:"stage"`
	Reason   string  `json:"reason,omitzero"`
	// Began is when it was chosen, and Since when it reached its stage.
	Began time.Time `json:"began"`
	Since time.Time `json:"since"`
	// Tried is when Auto Scaling was last asked to change the instance's state.
	Tried time.Time `json:"tried,omitzero"`

	// Intent is the id of the request to remove it, if that wants a reply.
	Intent string `json:"intent,omitzero"`
	// ScaleDown and Empty are as in that request.
	ScaleDown bool `json:"scaleDown,omitzero"`
	Empty     bool `json:"empty,omitzero"`
}

// An Evacuation is an instance that should be replaced before EC2 takes it.
type Evacuation struct {
	Instance string `json:"instance"`
	Reason   string `json:"reason"`
	// By is zero when no time was announced.
	By time.Time `json:"by,omitzero"`
}

// An Unwind accounts for what bringing instances back from Standby does to a
// group's sizes, so that the owner's figures can be restored.
type Unwind struct {
	// Expect is desired capacity as drover last left it. Surplus is how much of
	// that is drover's doing.
	Expect  int32 `json:"expect"`
	Surplus int32 `json:"surplus,omitzero"`
	// Change is the last call that moves desired capacity.
	Change Change `json:"change,omitzero"`
	// Max is the owner's maximum size, while drover has raised it to Raised.
	Max    int32 `json:"max,omitzero"`
	Raised int32 `json:"raised,omitzero"`
}

// A Change is a call that moves desired capacity by up to Delta, which is zero
// once its effect has been seen.
type Change struct {
	Delta     int32     `json:"delta,omitzero"`
	Instances []string  `json:"instances,omitzero"`
	At        time.Time `json:"at"`
}
