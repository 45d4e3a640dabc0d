package rollout

import "time"

// A LaunchedImage is one that a group gives its new instances.
type LaunchedImage struct {
	ID string `json:"id"`
	// Kubelet is kept here because EC2 forgets an image that is deregistered.
	Kubelet string `json:"kubelet,omitzero"`
}

// An ImageOrder is a person's `roll --image`. The catalog chooses that image for
// as long as the order stands.
type ImageOrder struct {
	// ID is the intent's, so orders sort by time.
	ID    string    `json:"id"`
	Group string    `json:"group"`
	Image string    `json:"image"`
	Actor string    `json:"actor"`
	Asked time.Time `json:"asked"`
	// Newest is the creation time of the newest image that the group had, or was
	// about to take. The person passed that one over, so only a later one ends the order.
	Newest time.Time `json:"newest,omitzero"`
}
