package promise

import (
	"slices"
	"time"

	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/shared/config"
)

// A change is a promotion that workloads have to prove.
type change struct {
	at time.Time
	// images are those that it brought. There are none if it changed only something else.
	images []string
	// inGroup is for the group's own instances, which get the rest of a change without its images too.
	inGroup func(*ec2instances.Instance) bool
}

// isOn reports whether an instance, of whichever group, has the change.
func (c *change) isOn(i *ec2instances.Instance) bool {
	if len(c.images) > 0 && !c.inGroup(i) {
		return slices.Contains(c.images, i.Image)
	}
	return i.Launched.After(c.at) || slices.Contains(c.images, i.Image)
}

// changeBehind returns the change for which a pod was removed, or nil if its node is
// not being replaced by one with a change. So a scale-down has none.
func changeBehind(w *world.World, r *removal) *change {
	replacing := r.State == string(asg.LifecycleStateStandby) || terminatesFirst(w, r.Group)
	if !replacing {
		return nil
	}
	c := latestChange(w.Journal, r.Group, w.Instances.Get(r.Instance).Launched)
	if c == nil {
		return nil
	}
	c.inGroup = func(i *ec2instances.Instance) bool { return w.Instances.Place(i).Group == r.Group }
	if c.isOn(w.Instances.Get(r.Instance)) {
		return nil
	}
	return c
}

func terminatesFirst(w *world.World, group string) bool {
	spec := w.SpecOf(group)
	return spec != nil && spec.Rollout.Strategy == config.TerminateFirst
}

// latestChange returns the change that a group launches. It returns nil if the group
// launches its first templates or its owner's, or has been rolled back.
func latestChange(j *journal.Journal, group string, drainedLaunched time.Time) *change {
	var latest *change
	var earlier []journal.Template
	for _, step := range j.TemplateChanges {
		if step.Group != group {
			continue
		}
		newImages := without(imagesOf(step.To), imagesOf(step.From))
		untried := without(step.To, earlier)
		backToImages := len(newImages) > 0 && len(without(newImages, imagesOf(earlier))) == 0
		hadCanary := slices.ContainsFunc(j.Canaries, func(c *journal.Canary) bool { return slices.Contains(untried, c.Template) })
		switch {
		case !step.ByDrover() || len(step.From) == 0 || len(untried) == 0 || backToImages:
			latest = nil
		case len(newImages) == 0 && latest != nil && drainedLaunched.Before(latest.at):
			// It overtook a rollout, and may differ from that only in labels, so that rollout's nodes have it.
		case len(newImages) > 0 || hadCanary:
			latest = &change{at: step.At, images: newImages}
		}
		// What is left is a change of labels or taints, which replaces no node.
		earlier = append(earlier, step.To...)
	}
	return latest
}

func imagesOf(templates []journal.Template) []string {
	var images []string
	for _, t := range templates {
		images = append(images, t.Image)
	}
	return images
}

func without[T comparable](all, unwanted []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return slices.Contains(unwanted, one) })
}
