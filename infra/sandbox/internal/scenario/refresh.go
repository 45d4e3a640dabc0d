package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/promise"
	"github.com/nodedrover/drover/infra/sandbox/internal/releases"
	"github.com/nodedrover/drover/shared/config"
)

func refresh() Scenario {
	return Scenario{
		Name:    "refresh",
		Summary: "A new image appears in SSM, and the schedule fires",
		Adapt:   rollNow,
		Prepare: addWorkloads,
		Play: func(s *Stage) error {
			groups := s.release(s.publishSound)
			nodes := len(s.members(groups...))
			if err := s.Await(s.rolloutLimit(), func() string { return s.whyNotRolled(groups) }); err != nil {
				return err
			}
			if len(groups) == 0 {
				return nil
			}
			// The images are on trial for one more bake, and must come through it.
			s.Run(s.longestBake() + time.Minute)
			if err := s.Await(time.Minute, func() string { return s.whyNotRolled(groups) }); err != nil {
				return err
			}
			s.Tell("all %s run the new images, and no disruption budget was broken", count(nodes, "node"))
			return nil
		},
	}
}

// rollNow has every group that selects an image go all the way, at any hour.
func rollNow(c *config.Config) (notes []string) {
	for i := range c.NodeGroups {
		g := &c.NodeGroups[i]
		r := &g.Rollout
		restricted := r.Mode != config.ModeReplace || len(r.Windows) > 0 || len(r.Blackouts) > 0
		if restricted && len(c.Selector(g)) > 0 {
			r.Mode = config.ModeReplace
			r.Windows = nil
			r.Blackouts = nil
			notes = append(notes, "for this rehearsal, "+g.Name+" has mode replace and no windows")
		}
	}
	return notes
}

func (s *Stage) longestBake() (longest time.Duration) {
	for _, g := range s.Config.NodeGroups {
		longest = max(longest, g.Rollout.Bake)
	}
	return longest
}

// rolloutLimit is time enough to replace every node, one at a time.
func (s *Stage) rolloutLimit() time.Duration {
	var longest time.Duration
	for _, g := range s.Config.NodeGroups {
		longest = max(longest, 2*g.Rollout.Bake+g.Rollout.JoinTimeout)
	}
	return time.Hour + longest + time.Duration(len(s.members(s.Managed()...)))*5*time.Minute
}

func (s *Stage) publishSound(age time.Duration) { s.Images.Publish(age, false) }

// release publishes new images and fires the schedule. It returns the groups
// whose selectors follow releases.
func (s *Stage) release(publish func(age time.Duration)) []*autoscaling.Group {
	age := releases.MinimumAge(s.Config)
	publish(age)
	if age > 0 {
		s.Tell("new node images were released, and have reached images.minimumAge (%s); the schedule fires", age)
	} else {
		s.Tell("new node images are released, and the schedule fires")
	}
	s.Bus.Hasten("catalog")
	groups := slices.DeleteFunc(s.Managed(), func(g *autoscaling.Group) bool { return !releases.Follows(s.Config.Selector(s.SpecOf(g.Name))) })
	if len(groups) == 0 {
		s.Tell("no group follows new releases, so nothing should change")
		s.Run(5 * time.Minute)
	}
	return groups
}

// whyNotRolled names something that a finished rollout would not leave.
func (s *Stage) whyNotRolled(groups []*autoscaling.Group) string {
	for _, g := range groups {
		for _, t := range g.Templates() {
			if s.Images.Superseded(t.Image) {
				return fmt.Sprintf("%s still launches the old image %s", g.Name, t.Image)
			}
		}
		for _, m := range g.Members() {
			if s.Images.Superseded(m.Image) {
				return fmt.Sprintf("%s still runs the old image %s", m.ID, m.Image)
			}
		}
	}
	if left := promise.Leftovers(s.World); len(left) > 0 {
		return left[0]
	}
	return s.whyNotSteady()
}
