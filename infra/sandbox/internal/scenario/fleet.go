package scenario

import (
	"fmt"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
)

// addWorkloads waits for the groups' nodes, and gives them pods with a budget.
func addWorkloads(s *Stage) error {
	if err := s.Await(s.rolloutLimit(), s.whyNotSteady); err != nil {
		return err
	}
	s.AddWorkloads()
	return nil
}

func (s *Stage) members(groups ...*autoscaling.Group) (members []*autoscaling.Member) {
	for _, g := range groups {
		members = append(members, g.Members()...)
	}
	return members
}

func (s *Stage) whyNotSteady() string {
	for _, g := range s.Managed() {
		if !g.Steady() {
			return fmt.Sprintf("%s has %d instances and %d Ready, and wants %d", g.Name, len(g.Members()), g.Ready(), g.Desired())
		}
	}
	return ""
}

// checkNoPodLost fails when pods went down with an instance of the configured groups.
func (s *Stage) checkNoPodLost() error {
	for _, d := range s.Journal.Deaths {
		if len(d.Pods) > 0 && s.SpecOf(d.Group) != nil {
			return fmt.Errorf("%s went down with %s on it", d.Instance, d.Pods[0])
		}
	}
	return nil
}
