package groupstate

import "time"

// An Unwind records what bringing instances back from Standby has done to a group's
// sizes, so that the owner's figures can be restored.
type Unwind struct {
	// ExpectedDesired is desired capacity as drover last left it.
	ExpectedDesired int32 `json:"expect"`
	// Surplus is how much of that is drover's doing.
	Surplus int32 `json:"surplus,omitzero"`
	// Change is the last call that moves desired capacity.
	Change CapacityChange `json:"change,omitzero"`
	// OwnerMax is the owner's maximum size, while drover has raised it to RaisedMax.
	OwnerMax  int32 `json:"max,omitzero"`
	RaisedMax int32 `json:"raised,omitzero"`
}

// A CapacityChange is a call that moves desired capacity by up to Delta. Delta is zero
// once a read has shown the effect.
type CapacityChange struct {
	Delta     int32     `json:"delta,omitzero"`
	Instances []string  `json:"instances,omitzero"`
	At        time.Time `json:"at"`
}
