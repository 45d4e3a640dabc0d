package groupstate

import (
	"time"

	"github.com/nodedrover/drover/shared/template/built"
)

// A LaunchedImage is one that a group gives its new instances.
type LaunchedImage struct {
	ID string `json:"id"`
	// Name and Kubelet are kept here because EC2 forgets an image that is deregistered.
	Name    string `json:"name,omitzero"`
	Kubelet string `json:"kubelet,omitzero"`
}

// Launched returns a version's image.
func Launched(v built.Version) LaunchedImage {
	return LaunchedImage{ID: v.ImageID, Name: v.ImageName, Kubelet: v.Kubelet}
}

// An ImageRequest is a person's `roll --image`. The catalog chooses that image for
// as long as the request stands.
type ImageRequest struct {
	// ID is the intent's, so requests sort by time.
	ID    string    `json:"id"`
	Group string    `json:"group"`
	Image string    `json:"image"`
	Actor string    `json:"actor"`
	Asked time.Time `json:"asked"`
	// Newest is zero until the request is accepted. It is then the creation time of its image,
	// or of a newer one that the person passed over. Only a later image ends the request.
	Newest time.Time `json:"newest,omitzero"`
}
