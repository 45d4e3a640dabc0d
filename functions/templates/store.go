package templates

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/platform/awserr"
	"github.com/nodedrover/drover/shared/template/built"
	"github.com/nodedrover/drover/shared/template/desired"
	"github.com/nodedrover/drover/shared/template/existing"
	"github.com/nodedrover/drover/shared/template/render"
)

// store returns a version that holds the template, and makes one if it must.
func (g *group) store(ctx context.Context, t desired.Template) (id string, number int64, err error) {
	own, exists := g.template(t.Name)
	if !exists {
		id, number, err = g.createTemplate(ctx, t)
		if !awserr.IsAlreadyExists(err) {
			return id, number, err
		}
		// Another pass has just made it, or it is somebody else's.
		err = g.await(ctx, func() (bool, error) {
			own, exists = g.template(t.Name)
			return exists, nil
		})
		if err != nil {
			return "", 0, err
		}
		if !exists {
			return "", 0, fmt.Errorf("launch template %s exists, and lacks drover's tags: delete it if nothing uses it", t.Name)
		}
	}
	versions, err := g.versions.Versions(ctx, own.ID)
	if err != nil {
		return "", 0, err
	}
	if len(versions) == 0 {
		return "", 0, fmt.Errorf("the first version of launch template %s %w", t.Name, errNotYet)
	}
	if err := g.retag(ctx, own, t.Tags); err != nil {
		return "", 0, err
	}
	if v, ok := g.reusable(t, versions); ok {
		return own.ID, v.Number, nil
	}
	number, err = g.createVersion(ctx, t, versions[0])
	return own.ID, number, err
}

// reusable prefers the version that the group points at, then the last build's.
func (g *group) reusable(t desired.Template, versions []existing.Version) (existing.Version, bool) {
	equal := slices.DeleteFunc(slices.Clone(versions), func(v existing.Version) bool { return !v.Holds(t.Template) || *v.Stamp != t.Stamp() })
	preferred := []asg.Ref{g.lastOf(t).Ref()}
	if t.Live != nil {
		preferred = slices.Insert(preferred, 0, t.Live.Ref())
	}
	for _, ref := range preferred {
		if i := slices.IndexFunc(equal, func(v existing.Version) bool { return v.Ref() == ref }); i >= 0 {
			return equal[i], true
		}
	}
	if len(equal) == 0 {
		return existing.Version{}, false
	}
	return equal[0], true
}

func (g *group) lastOf(t desired.Template) built.Version {
	for _, last := range g.last().Templates {
		if last.Key == t.Key {
			return last.Version
		}
	}
	return built.Version{}
}

func (g *group) createTemplate(ctx context.Context, t desired.Template) (string, int64, error) {
	out, err := g.ec2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &t.Name, LaunchTemplateData: &t.Data, VersionDescription: new(t.Stamp().String()),
		TagSpecifications: []types.TagSpecification{{ResourceType: types.ResourceTypeLaunchTemplate, Tags: render.TagList(t.Tags)}},
	})
	if err != nil {
		return "", 0, fmt.Errorf("create launch template %s: %w", t.Name, err)
	}
	g.relay(t, out.Warning)
	return aws.ToString(out.LaunchTemplate.LaunchTemplateId), aws.ToInt64(out.LaunchTemplate.LatestVersionNumber), nil
}

// createVersion sends whole content, since a version made from a source version
// cannot drop a field.
func (g *group) createVersion(ctx context.Context, t desired.Template, latest existing.Version) (int64, error) {
	// A token of the content alone would, when that content comes round again,
	// hand back a version that has been deleted since.
	token := sha256.Sum256(fmt.Appendf(nil, "%s %s %s", t.Stamp(), latest.Ref(), g.lastOf(t).Ref()))
	out, err := g.ec2.CreateLaunchTemplateVersion(ctx, &ec2.CreateLaunchTemplateVersionInput{
		LaunchTemplateId: &latest.TemplateID, LaunchTemplateData: &t.Data, VersionDescription: new(t.Stamp().String()),
		ClientToken: new(fmt.Sprintf("%x", token[:24])),
	})
	if err != nil {
		return 0, fmt.Errorf("add a version to launch template %s: %w", t.Name, err)
	}
	g.relay(t, out.Warning)
	g.grown = append(g.grown, latest.TemplateID)
	return aws.ToInt64(out.LaunchTemplateVersion.VersionNumber), nil
}

// relay passes on what EC2 found wrong with content that it accepted.
func (g *group) relay(t desired.Template, warning *types.ValidationWarning) {
	if warning == nil {
		return
	}
	for _, e := range warning.Errors {
		g.env.Log.Warn(fmt.Sprintf("%s: EC2 accepted launch template %s, but warns: %s", g.Name, t.Name, aws.ToString(e.Message)))
	}
}

// retag never removes a tag, since it cannot tell a class's old one from
// somebody else's.
func (g *group) retag(ctx context.Context, own existing.Template, want map[string]string) error {
	missing := maps.Clone(want)
	maps.DeleteFunc(missing, func(key, value string) bool { has, ok := own.Tags[key]; return ok && has == value })
	if len(missing) == 0 {
		return nil
	}
	if _, err := g.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{own.ID}, Tags: render.TagList(missing)}); err != nil {
		return fmt.Errorf("tag launch template %s: %w", own.Name, err)
	}
	return nil
}

// awaitLastBuild tells a version that was deleted from one that is too new for
// EC2 to show, which would otherwise be made twice.
func (g *group) awaitLastBuild(ctx context.Context) error {
	if g.last().Error != "" {
		return nil // They may have been missing for long.
	}
	return g.await(ctx, func() (bool, error) {
		for _, t := range g.last().Templates {
			versions, err := g.versions.Versions(ctx, t.TemplateID)
			if !slices.ContainsFunc(versions, func(v existing.Version) bool { return v.Number == t.Number }) ||
				!slices.ContainsFunc(g.owned, func(own existing.Template) bool { return own.ID == t.TemplateID }) {
				return false, err
			}
		}
		return true, nil
	})
}

// await looks again a few times, until seen says so. Giving up is no error.
func (g *group) await(ctx context.Context, seen func() (bool, error)) error {
	for pause := time.Second; ; pause *= 2 {
		ok, err := seen()
		if ok || err != nil || pause > min(8*time.Second, g.waitBudget) {
			return err
		}
		g.waitBudget -= pause
		if err := g.env.Clock.Sleep(ctx, pause); err != nil {
			return err
		}
		g.versions.Forget()
		owned, err := existing.Owned(ctx, g.ec2, g.env.Cluster())
		if err != nil {
			return err
		}
		g.owned = owned
	}
}
