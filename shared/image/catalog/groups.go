package catalog

import (
	"cmp"
	"slices"

	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// A liveState is what a NodeGroup's Auto Scaling groups, taken together, launch
// now and were asked to take.
type liveState struct {
	launched []groupstate.LaunchedImage
	// requests are oldest first.
	requests []groupstate.ImageRequest
}

// liveStates is keyed by NodeGroup. Where seen is not nil, it says what they launch
// in place of the records.
func liveStates(states []groupstate.State, seen map[string][]groupstate.LaunchedImage) map[string]liveState {
	all := map[string]liveState{}
	for _, st := range states {
		s := all[st.NodeGroup]
		s.requests = append(s.requests, st.ImageRequests...)
		slices.SortFunc(s.requests, func(a, b groupstate.ImageRequest) int { return cmp.Compare(a.ID, b.ID) })
		if seen == nil {
			s.launch(st.Launches)
		}
		all[st.NodeGroup] = s
	}
	for group, images := range seen {
		s := all[group]
		s.launch(images)
		all[group] = s
	}
	return all
}

func (s *liveState) launch(images []groupstate.LaunchedImage) {
	for _, image := range images {
		// An owner's template may name a parameter in place of an image.
		if ami.IsID(image.ID) && !slices.Contains(s.launched, image) {
			s.launched = append(s.launched, image)
		}
	}
}
