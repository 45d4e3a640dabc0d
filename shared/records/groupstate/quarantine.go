package groupstate

import (
	"slices"

	"github.com/nodedrover/drover/shared/image/quarantine"
)

// Has reports whether the group launches what an entry condemns, is about to, or would go back to it.
func (s State) Has(e quarantine.Entry) bool {
	for _, spec := range []LaunchSpec{s.Live, s.Pending, s.LastGood} {
		if spec.Includes(e) {
			return true
		}
	}
	return e.Kind == quarantine.Image && slices.ContainsFunc(s.Launches, func(image LaunchedImage) bool { return image.ID == e.ID })
}

// Includes reports whether an entry is about one of the templates, or one of their images.
func (l LaunchSpec) Includes(e quarantine.Entry) bool {
	if e.Kind == quarantine.Template {
		return l.Has(e.ID)
	}
	return slices.Contains(l.Images(), e.ID)
}
