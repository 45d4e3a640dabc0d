package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

// publishImages queues the templates' images for SSM, one for each platform. The
// caller has seen that none is quarantined.
func (m *machine) publishImages(templates []built.Template) {
	for _, t := range templates {
		if t.Architecture != "" && t.ImageID != "" {
			m.publish(groupstate.PublishedImage{Parameter: m.parameter(t), ID: t.ImageID})
		}
	}
}

func (m *machine) publish(image groupstate.PublishedImage) {
	same := func(i groupstate.PublishedImage) bool { return i.Parameter == image.Parameter }
	m.st.Outbox.Images = append(slices.DeleteFunc(m.st.Outbox.Images, same), image)
	m.st.Published = append(slices.DeleteFunc(m.st.Published, same), image)
}

func (m *machine) parameter(t built.Template) string {
	return names.ProvenImages(m.Config.Cluster.Name) + m.Spec.Name + "/" + strings.TrimSuffix(t.Architecture+"-"+t.Variant, "-")
}

// retractImages keeps quarantined images out of SSM, and puts a proven one back
// when its quarantine is lifted.
func (m *machine) retractImages(current groupstate.LaunchSpec) {
	if len(m.st.Published) == 0 {
		return
	}
	set, known := m.quarantine()
	if !known {
		return
	}
	for _, published := range slices.Clone(m.st.Published) {
		var standIns []string
		for _, t := range slices.Concat(current.Templates, m.st.LastGood.Templates) {
			if m.parameter(t) == published.Parameter {
				standIns = append(standIns, t.ImageID)
			}
		}
		if next := publishable(published, standIns, set); next != published {
			m.publish(next)
		}
	}
}

// publishable returns what a parameter should hold: its proven image, or else the
// first of the images that have served the group, or else nothing.
func publishable(published groupstate.PublishedImage, standIns []string, set quarantine.Set) groupstate.PublishedImage {
	allowed := func(id string) bool {
		_, barred := set.Image(id)
		return !barred && ami.IsID(id)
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
