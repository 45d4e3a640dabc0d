package ec2

import (
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// A Version is one version of a launch template.
type Version struct {
	TemplateID, TemplateName string
	// Tags are the template's, since a version has none.
	Tags        map[string]string
	Number      int64
	Description string
	Data        *types.ResponseLaunchTemplateData

	created, visible time.Time
}

// AddVersion adds a version as the template's owner would, visible at once.
func (e *EC2) AddVersion(t *Template, data types.RequestLaunchTemplateData) Version {
	t.issued++
	t.Versions = append(t.Versions, Version{
		TemplateID: t.ID, TemplateName: t.Name, Tags: t.Tags, Number: t.issued, Data: stored(data), created: e.now(),
	})
	return t.Latest()
}

// Resolve finds a version as another service does: by the template's id or
// name, and by number, $Latest or $Default, which is also what "" means. A new
// one may not be there yet.
func (e *EC2) Resolve(id, name, version string) (Version, error) {
	t := e.Template(id, name)
	if t == nil || e.now().Before(t.visible) {
		return Version{}, noTemplate(id, name)
	}
	return t.version(e.visibleVersions(t), version)
}

func (e *EC2) visibleVersions(t *Template) []Version {
	end := len(t.Versions)
	for end > 1 && e.now().Before(t.Versions[end-1].visible) {
		end--
	}
	return t.Versions[:end]
}

func (t *Template) version(among []Version, version string) (Version, error) {
	switch version {
	case "$Latest":
		return among[len(among)-1], nil
	case "", "$Default":
		version = strconv.FormatInt(t.Default, 10)
	}
	number, _ := strconv.ParseInt(version, 10, 64)
	if i := slices.IndexFunc(among, func(v Version) bool { return v.Number == number }); i >= 0 {
		return among[i], nil
	}
	return Version{}, wire.Errorf("InvalidLaunchTemplateId.VersionNotFound", "Could not find launch template version %s for template %s.", version, t.ID)
}

func (t *Template) describe(v Version) types.LaunchTemplateVersion {
	described := types.LaunchTemplateVersion{
		LaunchTemplateId: &t.ID, LaunchTemplateName: &t.Name, VersionNumber: &v.Number,
		DefaultVersion: new(v.Number == t.Default), CreateTime: &v.created, LaunchTemplateData: v.Data,
	}
	if v.Description != "" {
		described.VersionDescription = &v.Description
	}
	return described
}

func (e *EC2) createVersion(r *wire.Request, in *ec2.CreateLaunchTemplateVersionInput) (*ec2.CreateLaunchTemplateVersionOutput, error) {
	t, err := e.find(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	return once(e, r, in.ClientToken, in, func() (*ec2.CreateLaunchTemplateVersionOutput, error) {
		if len(t.Versions) >= e.MaxVersions {
			return nil, wire.Errorf("VersionLimitExceeded", "You have reached the limit of %d versions of a launch template.", e.MaxVersions)
		}
		if err := checkData(in.LaunchTemplateData, in.VersionDescription); err != nil {
			return nil, err
		}
		var source Version
		if in.SourceVersion != nil {
			if source, err = t.version(e.visibleVersions(t), *in.SourceVersion); err != nil {
				return nil, err
			}
		}
		e.AddVersion(t, *in.LaunchTemplateData)
		v := &t.Versions[len(t.Versions)-1]
		v.Description, v.visible = aws.ToString(in.VersionDescription), e.now().Add(e.account.Lag())
		if source.Data != nil {
			inherit(v.Data, source.Data)
		}
		return &ec2.CreateLaunchTemplateVersionOutput{LaunchTemplateVersion: new(t.describe(*v)), Warning: e.warning(v.Data)}, nil
	})
}

func (e *EC2) describeVersions(r *wire.Request, in *ec2.DescribeLaunchTemplateVersionsInput) (*ec2.DescribeLaunchTemplateVersionsOutput, error) {
	type described = types.LaunchTemplateVersion
	matches, err := Filter(r, in.Filters, nil, Fields[described]{
		"image-id":           func(v described) string { return aws.ToString(v.LaunchTemplateData.ImageId) },
		"is-default-version": func(v described) string { return strconv.FormatBool(*v.DefaultVersion) },
	})
	if err != nil {
		return nil, err
	}
	templates, err := e.versionScope(in)
	if err != nil {
		return nil, err
	}
	var chosen []described
	for _, t := range templates {
		versions, err := e.askedVersions(t, in)
		if err != nil {
			return nil, err
		}
		for _, v := range versions {
			if aws.ToBool(in.ResolveAlias) {
				v, err = e.resolved(v)
				if err != nil {
					return nil, err
				}
			}
			if d := t.describe(v); matches(d) {
				chosen = append(chosen, d)
			}
		}
	}
	if e.account.Sim.Either("EC2 lists the newest first") {
		slices.Reverse(chosen)
	}
	page, token, err := wire.Page(r, templatePaging(in.Filters), chosen, in.NextToken, in.MaxResults)
	return &ec2.DescribeLaunchTemplateVersionsOutput{LaunchTemplateVersions: page, NextToken: token}, err
}

// versionScope is one template, or all of them when only aliases are asked for.
func (e *EC2) versionScope(in *ec2.DescribeLaunchTemplateVersionsInput) ([]*Template, error) {
	if in.LaunchTemplateId != nil || in.LaunchTemplateName != nil {
		t, err := e.find(in.LaunchTemplateId, in.LaunchTemplateName)
		return []*Template{t}, err
	}
	if len(in.Versions) == 0 || slices.ContainsFunc(in.Versions, func(v string) bool { return v != "$Latest" && v != "$Default" }) {
		return nil, wire.Errorf("MissingParameter", "Name a launch template, or ask only for $Latest and $Default")
	}
	return e.visibleTemplates(), nil
}

func (e *EC2) askedVersions(t *Template, in *ec2.DescribeLaunchTemplateVersionsInput) ([]Version, error) {
	visible := e.visibleVersions(t)
	asked := map[int64]bool{}
	for _, version := range in.Versions {
		v, err := t.version(visible, version)
		if err != nil {
			return nil, err
		}
		asked[v.Number] = true
	}
	least, _ := strconv.ParseInt(aws.ToString(in.MinVersion), 10, 64)
	most, _ := strconv.ParseInt(aws.ToString(in.MaxVersion), 10, 64)
	return slices.DeleteFunc(slices.Clone(visible), func(v Version) bool {
		return len(asked) > 0 && !asked[v.Number] || v.Number < least || most > 0 && v.Number > most
	}), nil
}

// deleteVersions reports each failure inside a successful answer, and does not
// ask whether a group still uses a version.
func (e *EC2) deleteVersions(_ *wire.Request, in *ec2.DeleteLaunchTemplateVersionsInput) (*ec2.DeleteLaunchTemplateVersionsOutput, error) {
	t, err := e.find(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	if len(in.Versions) > 200 {
		return nil, wire.Errorf("InvalidParameterValue", "At most 200 versions can be deleted in one request")
	}
	out := &ec2.DeleteLaunchTemplateVersionsOutput{}
	for _, version := range in.Versions {
		number, _ := strconv.ParseInt(version, 10, 64)
		i := slices.IndexFunc(t.Versions, func(v Version) bool { return v.Number == number })
		if i >= 0 && number != t.Default {
			t.Versions = slices.Delete(t.Versions, i, i+1)
			out.SuccessfullyDeletedLaunchTemplateVersions = append(out.SuccessfullyDeletedLaunchTemplateVersions,
				types.DeleteLaunchTemplateVersionsResponseSuccessItem{LaunchTemplateId: &t.ID, LaunchTemplateName: &t.Name, VersionNumber: &number})
			continue
		}
		failure := &types.ResponseError{Code: types.LaunchTemplateErrorCodeLaunchTemplateVersionDoesNotExist, Message: new("The launch template version does not exist.")}
		if i >= 0 {
			failure = &types.ResponseError{Code: types.LaunchTemplateErrorCodeUnexpectedError, Message: new("The default version cannot be deleted.")}
		}
		out.UnsuccessfullyDeletedLaunchTemplateVersions = append(out.UnsuccessfullyDeletedLaunchTemplateVersions,
			types.DeleteLaunchTemplateVersionsResponseErrorItem{LaunchTemplateId: &t.ID, LaunchTemplateName: &t.Name, VersionNumber: &number, ResponseError: failure})
	}
	return out, nil
}
