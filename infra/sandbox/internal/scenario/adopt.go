package scenario

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/platform/names"
)

func adopt() Scenario {
	return Scenario{
		Name:       "adopt",
		Summary:    "drover is deployed onto a group that it did not make, then destroyed",
		Adapt:      onlyAdopted,
		Undeployed: true,
		Prepare:    addWorkloads,
		Play: func(s *Stage) error {
			old := s.members(s.Managed()...)
			s.Tell("cdk deploy, onto %s with %s", count(len(s.Managed()), "existing group"), count(len(old), "node"))
			if err := s.Install(); err != nil {
				return fmt.Errorf("deploy: %w", err)
			}
			if len(s.release(s.publishSound)) > 0 {
				if err := s.Await(10*time.Minute, s.whyNotCopied); err != nil {
					return err
				}
			}
			s.Run(2 * time.Minute)
			s.Tell("cdk destroy")
			if err := s.retry(s.Destroy); err != nil {
				return fmt.Errorf("destroy: %w", err)
			}
			repointed := slices.ContainsFunc(s.Journal.TemplateChanges, func(c journal.TemplateChange) bool { return c.ByDrover() })
			if repointed || !slices.Equal(old, s.members(s.Managed()...)) {
				return errors.New("a group was repointed, or a node replaced")
			}
			for _, g := range s.Managed() {
				g.SetDesired(g.Desired() + 1)
			}
			if err := s.Await(5*time.Minute, s.whyNotSteady); err != nil {
				return err
			}
			s.Tell("no node was replaced, the owner's templates are untouched, and a scale-out without drover has joined")
			return nil
		},
	}
}

// onlyAdopted keeps the adopted groups, in the mode that adoption starts with.
// With none, it adopts a look-alike of the first group.
func onlyAdopted(c *config.Config) (notes []string) {
	first := c.NodeGroups[0]
	c.NodeGroups = slices.DeleteFunc(c.NodeGroups, func(g config.NodeGroup) bool { return !g.Adopted() })
	if len(c.NodeGroups) == 0 {
		c.NodeGroups = []config.NodeGroup{{
			Name: first.Name, Adopt: &config.Adopt{Name: first.Name + "-workers"}, AMISelectorTerms: c.Selector(&first), Rollout: first.Rollout, Drain: first.Drain,
		}}
		notes = append(notes, "for this rehearsal, "+first.Name+" adopts a group that Terraform might have made")
	}
	for i := range c.NodeGroups {
		c.NodeGroups[i].Rollout.Mode = config.ModeReport
	}
	return notes
}

// retry runs a command again if faults made it fail, as an operator would.
func (s *Stage) retry(command func() error) error {
	err := command()
	for tries := 0; err != nil && s.Disturbed && tries < 5; tries++ {
		s.Tell("that failed, and is tried again: %v", err)
		err = command()
	}
	return err
}

// Install deploys drover, and tries again after an outage.
func (s *Stage) Install() error { return s.retry(s.deploy) }

// deploy first deletes a stack whose creation could not be rolled back.
func (s *Stage) deploy() error {
	if s.Deployed() {
		if err := s.Destroy(); err != nil {
			return err
		}
	}
	return s.Deploy()
}

func (s *Stage) whyNotCopied() string {
	for _, t := range s.EC2.Templates() {
		if t.Tags[names.TagCluster] == s.Cluster() && !s.Images.Superseded(*t.Latest().Data.ImageId) {
			return ""
		}
	}
	return "drover has no copy of a template with the new image"
}
