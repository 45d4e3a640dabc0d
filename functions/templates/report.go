package templates

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nodedrover/drover/shared/platform/state"
	"github.com/nodedrover/drover/shared/template/built"
)

// report logs how a group's build changed, and gives it one entry in the audit log.
func (g *group) report(ctx context.Context, last, next built.Build) error {
	for _, warning := range next.Warnings {
		// The catalog has told of its own.
		if !slices.Contains(last.Warnings, warning) && !slices.Contains(g.records[g.Spec.Name].Warnings, warning) {
			g.env.Log.Warn(g.Name + ": " + warning)
		}
	}
	var news []string
	if last.Error != "" && next.Error == "" {
		news = append(news, "its launch templates can be built again")
	}
	for _, t := range next.Templates {
		if text := change(last, t); text != "" {
			news = append(news, text)
		}
	}
	for _, text := range news {
		g.env.Log.Info(g.Name + ": " + text)
	}
	if next.Error != "" && next.Error != last.Error {
		news = append(news, "cannot build its launch templates, so they stay as they are: "+next.Error)
		g.env.Log.Error(g.Name + ": " + news[len(news)-1])
	}
	if len(news) == 0 {
		return nil
	}
	return g.table.Audit(ctx, state.Entry{Actor: name, Group: g.Name, Message: strings.Join(news, "; ")})
}

// change says what is new about a template, if anything.
func change(last built.Build, t built.Template) string {
	subject := fmt.Sprintf("version %d of launch template %s", t.Number, t.TemplateID)
	if len(t.InstanceTypes) > 0 {
		subject += ", for " + strings.Join(t.InstanceTypes, ", ") + ","
	}
	i := slices.IndexFunc(last.Templates, func(old built.Template) bool { return old.Key == t.Key })
	if i < 0 {
		if t.Source != nil {
			return fmt.Sprintf("%s is a copy of %s with image %s", subject, t.Source.Ref, t.ImageID)
		}
		return fmt.Sprintf("%s has image %s", subject, t.ImageID)
	}
	switch old := last.Templates[i]; {
	case old.Ref() == t.Ref():
		return ""
	case old.Hash == t.Hash:
		return fmt.Sprintf("%s takes the place of %s, with the same content", subject, old.Ref())
	case old.NodeHash == t.NodeHash:
		return subject + " has new labels or taints"
	case old.ImageID == t.ImageID:
		return subject + " has new settings"
	case old.SettingsHash == t.SettingsHash:
		return fmt.Sprintf("%s has image %s in place of %s", subject, t.ImageID, old.ImageID)
	default:
		return fmt.Sprintf("%s has new settings, and image %s in place of %s", subject, t.ImageID, old.ImageID)
	}
}
