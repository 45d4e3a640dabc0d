package templates

import (
	"context"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/template/built"
	"github.com/nodedrover/drover/shared/template/desired"
	"github.com/nodedrover/drover/shared/template/render"
)

// storeCanary stores what the canaries of a version launch from, if it needs any. That is
// a template of its own, so that no group can come to launch it as $Latest.
func (g *group) storeCanary(ctx context.Context, t desired.Template, proves asg.Ref) (*built.Canary, error) {
	needed, err := g.survey.NeedsCanary(ctx, g.Target, t)
	if err != nil {
		return nil, err
	}
	if !needed {
		return g.lastCanary(proves), nil
	}
	store := func(content render.Template) (asg.Ref, error) {
		id, number, err := g.store(ctx, desired.Template{
			Template: content, Name: g.survey.NameOf(g.Target, content.Key), Tags: t.Tags, Source: &built.Source{Ref: proves},
		})
		return built.Version{TemplateID: id, Number: number}.Ref(), err
	}
	canary := &built.Canary{PlainTags: t.Canary.PlainTags}
	canary.Ref, err = store(t.Canary.Template)
	if err != nil {
		return nil, err
	}
	if t.Canary.Unreserved != nil {
		canary.Unreserved, err = store(*t.Canary.Unreserved)
		if err != nil {
			return nil, err
		}
	}
	canary.Subnets, err = g.survey.AdoptedSubnets(ctx, g.Target)
	return canary, err
}

// lastCanary keeps the record as it is once the group launches a version, so that a
// group at rest costs no read of its canaries' templates, and no write.
func (g *group) lastCanary(proves asg.Ref) *built.Canary {
	for _, last := range g.last().Templates {
		if last.Ref() == proves {
			return last.Canary
		}
	}
	return nil
}

// canaryTemplates refers to the canaries' templates that the blueprint's next change would use again.
func (g *group) canaryTemplates(b desired.Blueprint) []asg.Ref {
	var refs []asg.Ref
	for _, t := range b.Templates {
		keys := []string{t.Canary.Key}
		if t.Canary.Unreserved != nil {
			keys = append(keys, t.Canary.Unreserved.Key)
		}
		for _, key := range keys {
			if own, exists := g.template(g.survey.NameOf(g.Target, key)); exists {
				refs = append(refs, asg.Ref{ID: own.ID})
			}
		}
	}
	return refs
}
