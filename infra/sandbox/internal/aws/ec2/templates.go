package ec2

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// A Template is a launch template.
type Template struct {
	ID, Name string
	Tags     map[string]string
	// Versions holds those that have not been deleted, oldest first.
	Versions []Version
	Default  int64

	issued  int64
	created time.Time
	visible time.Time
}

// ARN returns the template's ARN.
func (t *Template) ARN() string { return wire.ARN("ec2", "launch-template/"+t.ID) }

// Latest returns the newest version.
func (t *Template) Latest() Version { return t.Versions[len(t.Versions)-1] }

func (e *EC2) registerTemplates(s *wire.Service) {
	wire.Read(s, e.describeTemplates, nil)
	wire.Read(s, e.describeVersions, nil)
	wire.Write(s, e.createTemplate, func(in *ec2.CreateLaunchTemplateInput) []wire.Resource {
		return []wire.Resource{newTemplate(in)}
	})
	wire.Write(s, e.modifyTemplate, func(in *ec2.ModifyLaunchTemplateInput) []wire.Resource {
		return e.onTemplate(in.LaunchTemplateId, in.LaunchTemplateName)
	})
	wire.Write(s, e.deleteTemplate, func(in *ec2.DeleteLaunchTemplateInput) []wire.Resource {
		return e.onTemplate(in.LaunchTemplateId, in.LaunchTemplateName)
	})
	wire.Write(s, e.deleteVersions, func(in *ec2.DeleteLaunchTemplateVersionsInput) []wire.Resource {
		return e.onTemplate(in.LaunchTemplateId, in.LaunchTemplateName)
	})
	wire.Write(s, e.createVersion, func(in *ec2.CreateLaunchTemplateVersionInput) []wire.Resource {
		return e.onTemplate(in.LaunchTemplateId, in.LaunchTemplateName)
	}).Bucket.Burst = 100
}

// onTemplate is empty for a template that does not exist, which the operation then reports.
func (e *EC2) onTemplate(id, name *string) []wire.Resource {
	if t := e.Template(aws.ToString(id), aws.ToString(name)); t != nil {
		return []wire.Resource{{ARN: t.ARN(), Tags: t.Tags}}
	}
	return nil
}

func newTemplate(in *ec2.CreateLaunchTemplateInput) wire.Resource {
	tags := map[string]string{}
	for _, spec := range in.TagSpecifications {
		maps.Copy(tags, Tags(spec.Tags))
	}
	return wire.Resource{
		ARN: wire.ARN("ec2", "launch-template/*"), RequestTags: tags,
		Keys: map[string][]string{"ec2:CreateAction": {"CreateLaunchTemplate"}},
	}
}

// Templates returns every launch template, oldest first.
func (e *EC2) Templates() []*Template { return e.templates }

// Template returns the template of that id or name, or nil.
func (e *EC2) Template(id, name string) *Template {
	for _, t := range e.templates {
		if t.ID == id || id == "" && t.Name == name {
			return t
		}
	}
	return nil
}

// AddTemplate makes a template as somebody else would have, long ago.
func (e *EC2) AddTemplate(name string, data types.RequestLaunchTemplateData, tags map[string]string) Version {
	t := &Template{ID: e.ids.ID("lt"), Name: name, Tags: map[string]string{}, Default: 1, created: e.now()}
	maps.Copy(t.Tags, tags)
	e.templates = append(e.templates, t)
	return e.AddVersion(t, data)
}

// find is Template as a caller sees it: a new one may not be there yet.
func (e *EC2) find(id, name *string) (*Template, error) {
	if (id == nil) == (name == nil) {
		return nil, wire.Errorf("InvalidParameterCombination", "Specify either the launch template's id or its name")
	}
	t := e.Template(aws.ToString(id), aws.ToString(name))
	if t == nil || e.now().Before(t.visible) {
		return nil, noTemplate(aws.ToString(id), aws.ToString(name))
	}
	return t, nil
}

func noTemplate(id, name string) error {
	if id != "" {
		return wire.Errorf("InvalidLaunchTemplateId.NotFound", "The specified launch template, with template ID %s, does not exist.", id)
	}
	return wire.Errorf("InvalidLaunchTemplateName.NotFoundException", "The specified launch template, with template name %s, does not exist.", name)
}

var templateName = regexp.MustCompile(`^[a-zA-Z0-9().\-/_]{3,128}$`)

func (e *EC2) createTemplate(r *wire.Request, in *ec2.CreateLaunchTemplateInput) (*ec2.CreateLaunchTemplateOutput, error) {
	resource, name := newTemplate(in), *in.LaunchTemplateName
	for _, spec := range in.TagSpecifications {
		if spec.ResourceType != types.ResourceTypeLaunchTemplate {
			return nil, wire.Errorf("InvalidParameterValue", "'%s' is not a valid taggable resource type for this operation.", spec.ResourceType)
		}
		if err := cmp.Or(r.Authorize("ec2:CreateTags", resource), CheckTags(spec.Tags)); err != nil {
			return nil, err
		}
	}
	return once(e, r, in.ClientToken, in, func() (*ec2.CreateLaunchTemplateOutput, error) {
		switch {
		case !templateName.MatchString(name):
			return nil, wire.Errorf("InvalidLaunchTemplateName.MalformedException", "The launch template name %q is not valid.", name)
		case e.Template("", name) != nil:
			return nil, wire.Errorf("InvalidLaunchTemplateName.AlreadyExistsException", "Launch template name already in use.")
		case len(e.templates) >= e.MaxTemplates:
			return nil, wire.Errorf("LaunchTemplateLimitExceeded", "You have reached the limit of %d launch templates.", e.MaxTemplates)
		}
		if err := checkData(in.LaunchTemplateData, in.VersionDescription); err != nil {
			return nil, err
		}
		t := e.Template(e.AddTemplate(name, *in.LaunchTemplateData, resource.RequestTags).TemplateID, "")
		t.visible, t.Versions[0].Description = e.now().Add(e.account.Lag()), aws.ToString(in.VersionDescription)
		r.Targets = []string{t.ARN()}
		return &ec2.CreateLaunchTemplateOutput{LaunchTemplate: new(e.describeTemplate(t)), Warning: e.warning(t.Latest().Data)}, nil
	})
}

// A receipt is what EC2 remembers of a client token.
type receipt struct {
	input  string
	output any
	issued time.Time
}

// once makes a call idempotent. AWS does not say for how long it keeps a token.
func once[Out any](e *EC2, r *wire.Request, token *string, in any, create func() (*Out, error)) (*Out, error) {
	if aws.ToBool(dryRun(in)) {
		return nil, wire.Errorf("DryRunOperation", "Request would have succeeded, but DryRun flag is set.")
	}
	if len(aws.ToString(token)) > 128 {
		return nil, wire.Errorf("InvalidParameterValue", "The client token is longer than 128 characters")
	}
	input, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	key := r.Action + "/" + aws.ToString(token)
	if seen, ok := e.tokens[key]; ok && (e.now().Sub(seen.issued) < time.Hour || e.account.Sim.Either("client tokens are kept for ever")) {
		if seen.input != string(input) {
			return nil, wire.Errorf("IdempotentParameterMismatch", "Client token already used before with different parameters.")
		}
		return seen.output.(*Out), nil
	}
	out, err := create()
	if err == nil && token != nil {
		e.tokens[key] = receipt{string(input), out, e.now()}
	}
	return out, err
}

func dryRun(in any) *bool {
	switch in := in.(type) {
	case *ec2.CreateLaunchTemplateInput:
		return in.DryRun
	case *ec2.CreateLaunchTemplateVersionInput:
		return in.DryRun
	}
	return nil
}

func (e *EC2) describeTemplate(t *Template) types.LaunchTemplate {
	versions := e.visibleVersions(t)
	return types.LaunchTemplate{
		LaunchTemplateId: &t.ID, LaunchTemplateName: &t.Name, CreateTime: new(t.created), Tags: TagList(t.Tags),
		DefaultVersionNumber: new(t.Default), LatestVersionNumber: new(versions[len(versions)-1].Number),
	}
}

func (e *EC2) visibleTemplates() []*Template {
	return slices.DeleteFunc(slices.Clone(e.templates), func(t *Template) bool { return e.now().Before(t.visible) })
}

func (e *EC2) describeTemplates(r *wire.Request, in *ec2.DescribeLaunchTemplatesInput) (*ec2.DescribeLaunchTemplatesOutput, error) {
	ids := in.LaunchTemplateIds
	for _, name := range in.LaunchTemplateNames {
		t, err := e.find(nil, &name)
		if err != nil {
			return nil, err
		}
		ids = append(ids, t.ID)
	}
	chosen, err := listing[Template]{
		items: e.visibleTemplates(), id: func(t *Template) string { return t.ID }, notFound: "InvalidLaunchTemplateId.NotFound",
		tags:   func(t *Template) map[string]string { return t.Tags },
		fields: Fields[*Template]{"launch-template-name": func(t *Template) string { return t.Name }},
	}.choose(r, ids, in.Filters)
	if err != nil {
		return nil, err
	}
	page, token, err := wire.Page(r, templatePaging(in.Filters), chosen, in.NextToken, in.MaxResults)
	out := &ec2.DescribeLaunchTemplatesOutput{NextToken: token}
	for _, t := range page {
		out.LaunchTemplates = append(out.LaunchTemplates, e.describeTemplate(&t))
	}
	return out, err
}

func templatePaging(filters []types.Filter) wire.Paging {
	p := paging(filters)
	p.Default, p.Min, p.Max = 200, 1, 200
	return p
}

func (e *EC2) modifyTemplate(_ *wire.Request, in *ec2.ModifyLaunchTemplateInput) (*ec2.ModifyLaunchTemplateOutput, error) {
	t, err := e.find(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	v, err := t.version(e.visibleVersions(t), aws.ToString(in.DefaultVersion))
	if err != nil {
		return nil, err
	}
	t.Default = v.Number
	return &ec2.ModifyLaunchTemplateOutput{LaunchTemplate: new(e.describeTemplate(t))}, nil
}

// deleteTemplate does not ask whether a group still uses the template.
func (e *EC2) deleteTemplate(_ *wire.Request, in *ec2.DeleteLaunchTemplateInput) (*ec2.DeleteLaunchTemplateOutput, error) {
	t, err := e.find(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	e.templates = slices.DeleteFunc(e.templates, func(other *Template) bool { return other == t })
	return &ec2.DeleteLaunchTemplateOutput{LaunchTemplate: new(e.describeTemplate(t))}, nil
}
