package launchspec

import (
	"slices"
	"strings"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

// This file holds what a group needs from the templates function.

// UseOf returns the versions that the states need the templates function to keep,
// and the owner's template behind each copy.
func UseOf(states ...groupstate.State) built.Use {
	var templates []built.Template
	for _, state := range states {
		templates = slices.Concat(templates, state.LastGood.Templates, state.Live.Templates, state.Pending.Templates)
		if state.Run != nil {
			templates = append(templates, state.Run.Target.Templates...)
		}
	}
	var use built.Use
	for _, t := range slices.DeleteFunc(templates, IsOwners) {
		use.Keep = append(use.Keep, t.Ref())
		if t.Source == nil {
			continue
		}
		if use.Sources == nil {
			use.Sources = map[string]asg.Ref{}
		}
		use.Sources[t.TemplateID] = t.Source.Ref
	}
	slices.SortFunc(use.Keep, func(a, b asg.Ref) int { return strings.Compare(a.String(), b.String()) })
	use.Keep = slices.Compact(use.Keep)
	return use
}

// AskRebuild asks the templates function to look at the group, every few minutes for
// as long as that is needed. A build that failed is retried by that function's own schedule.
func AskRebuild(d *draft.Draft, needed bool) {
	const every = 5 * time.Minute
	failed := d.BuildIsCurrent() && d.Build.Error != ""
	switch {
	case !needed || failed:
		d.State.RebuildAsked = time.Time{}
	case d.State.RebuildAsked.IsZero():
		// The event that calls for the build has usually been sent already, so the
		// first request is dated back to fall due only after a short wait.
		d.State.RebuildAsked = d.Now.Add(draft.ReadLag - every)
	case d.Since(d.State.RebuildAsked) >= every:
		d.State.RebuildAsked = d.Now
		d.Do(action.Rebuild{})
	}
}
