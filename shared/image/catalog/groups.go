package catalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// A liveState is what a NodeGroup's Auto Scaling groups, taken together, launch
// now and were asked to take.
type liveState struct {
	launched []groupstate.LaunchedImage
	// requests are oldest first.
	requests []groupstate.ImageRequest
	// states are by the names of the Auto Scaling groups.
	states map[string]groupstate.State
}

// boundBy returns the entries that keep an image from the NodeGroup. Its Auto Scaling groups
// share one choice. When an image fails in one and another has it, the choice stays, so that
// the other does not go back, and the groups function keeps the first off the image.
func (s liveState) boundBy(set quarantine.Set) quarantine.Set {
	var binding quarantine.Set
	for _, entry := range set {
		if s.isBoundBy(entry) {
			binding = append(binding, entry)
		}
	}
	return binding
}

func (s liveState) isBoundBy(entry quarantine.Entry) bool {
	failed := false
	for name, state := range s.states {
		if state.Has(entry) && !entry.Binds(name, true) {
			return false
		}
		failed = failed || entry.FailedIn(name)
	}
	// A group that has yet to be adopted has no record.
	launchesIt := slices.ContainsFunc(s.launched, func(image groupstate.LaunchedImage) bool { return image.ID == entry.ID })
	return failed || entry.Binds("", launchesIt)
}

// liveStates is keyed by NodeGroup. Where seen is not nil, it says what they launch
// in place of the records.
func liveStates(states map[string]groupstate.State, seen map[string][]groupstate.LaunchedImage) map[string]liveState {
	all := map[string]liveState{}
	for _, name := range slices.Sorted(maps.Keys(states)) {
		st := states[name]
		s := all[st.NodeGroup]
		if s.states == nil {
			s.states = map[string]groupstate.State{}
		}
		s.states[name] = st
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
