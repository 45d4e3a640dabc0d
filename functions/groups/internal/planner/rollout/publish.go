package rollout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/gate"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

// This file keeps the SSM parameters that name a group's proven images.

// publishProven publishes the run's images, but for those whose canary was skipped. Other tools
// launch what the parameters name, so it is called only when the run has no more to find out.
func publishProven(d *draft.Draft) {
	skipped := func(t built.Template) bool { return !slices.Contains(d.State.Proven, t.Hash) }
	publishImages(d, slices.DeleteFunc(slices.Clone(d.State.Run.Target.Templates), skipped))
	d.State.Run.Published = true
}

// publishDespiteHolds is for a run whose remaining nodes are all held or parked, and which may
// never finish. It waits for the bake time after the last node that could go.
func publishDespiteHolds(d *draft.Draft) {
	run := d.State.Run
	served := run.Baked && !run.BatchEnded.IsZero() && d.Since(run.BatchEnded) >= d.Spec.Rollout.Bake
	if !served || run.Published || run.IsRollback() || d.State.Paused {
		return
	}
	if entry, read := doubt(d, run.Target); entry == nil && !read.Stops() {
		publishProven(d)
	}
}

// publishImages queues the templates' images for SSM, one for each platform. The
// caller has seen that none is quarantined.
func publishImages(d *draft.Draft, templates []built.Template) {
	for _, t := range templates {
		if t.Architecture != "" && t.ImageID != "" {
			publish(d, groupstate.PublishedImage{Parameter: parameterOf(d, t), ID: t.ImageID})
		}
	}
}

func publish(d *draft.Draft, image groupstate.PublishedImage) {
	sameParameter := func(other groupstate.PublishedImage) bool { return other.Parameter == image.Parameter }
	d.State.Outbox.Images = append(slices.DeleteFunc(d.State.Outbox.Images, sameParameter), image)
	d.State.Published = append(slices.DeleteFunc(d.State.Published, sameParameter), image)
}

func parameterOf(d *draft.Draft, t built.Template) string {
	platform := strings.TrimSuffix(t.Architecture+"-"+t.Variant, "-")
	return names.ProvenImages(d.Config.Cluster.Name) + d.Spec.Name + "/" + platform
}

// withdrawQuarantinedImages keeps quarantined images out of SSM, and puts a proven one
// back when its quarantine is lifted.
func withdrawQuarantinedImages(d *draft.Draft, current groupstate.LaunchSpec) {
	if len(d.State.Published) == 0 {
		return
	}
	set, known := gate.Quarantine(d)
	if !known {
		return
	}
	for _, published := range slices.Clone(d.State.Published) {
		var standIns []string
		for _, t := range slices.Concat(current.Templates, d.State.LastGood.Templates) {
			if parameterOf(d, t) == published.Parameter {
				standIns = append(standIns, t.ImageID)
			}
		}
		if next := publishable(published, standIns, set); next != published {
			publish(d, next)
		}
	}
}

// publishable returns what a parameter should hold: its proven image, or else the
// first of the images that have served the group, or else nothing.
func publishable(published groupstate.PublishedImage, standIns []string, set quarantine.Set) groupstate.PublishedImage {
	allowed := func(id string) bool {
		_, quarantined := set.Image(id)
		return !quarantined && ami.IsID(id)
	}
	proven := cmp.Or(published.Withdrawn, published.ID)
	if allowed(proven) {
		return groupstate.PublishedImage{Parameter: published.Parameter, ID: proven}
	}
	next := groupstate.PublishedImage{Parameter: published.Parameter, Withdrawn: proven}
	// The stand-in that is there stays, so that the parameter does not change for nothing.
	standIns = slices.Insert(standIns, 0, published.ID)
	if at := slices.IndexFunc(standIns, allowed); at >= 0 {
		next.ID = standIns[at]
	}
	return next
}
