// Package existing reads the launch templates that are in the account.
package existing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/platform/awserr"
	"github.com/nodedrover/drover/shared/platform/names"
)

const pageSize = 200

// EC2 is the part of EC2 that this package uses.
type EC2 interface {
	ec2.DescribeLaunchTemplatesAPIClient
	ec2.DescribeLaunchTemplateVersionsAPIClient
}

// A Template is one of drover's own launch templates.
type Template struct {
	ID, Name string
	Created  time.Time
	Tags     map[string]string
}

// Group names the Auto Scaling group that the template was built for.
func (t Template) Group() string { return t.Tags[names.TagBuiltFor] }

// Owned lists the templates of one cluster's stack, in order of name.
func Owned(ctx context.Context, api EC2, cluster string) ([]Template, error) {
	pages := ec2.NewDescribeLaunchTemplatesPaginator(api, &ec2.DescribeLaunchTemplatesInput{
		Filters:    []types.Filter{{Name: aws.String("tag:" + names.TagCluster), Values: []string{cluster}}},
		MaxResults: aws.Int32(pageSize),
	})
	var owned []Template
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("list drover's launch templates: %w", err)
		}
		for _, raw := range page.LaunchTemplates {
			t := Template{
				ID: aws.ToString(raw.LaunchTemplateId), Name: aws.ToString(raw.LaunchTemplateName),
				Created: aws.ToTime(raw.CreateTime), Tags: map[string]string{},
			}
			for _, tag := range raw.Tags {
				t.Tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
			}
			if t.Tags[names.TagCluster] == cluster && t.Group() != "" {
				owned = append(owned, t)
			}
		}
	}
	slices.SortFunc(owned, func(a, b Template) int { return cmp.Compare(a.Name, b.Name) })
	return owned, nil
}

// A Reader reads versions, each once. It is not for concurrent use. Versions
// hold user data, so make one for each group instead of keeping them all.
type Reader struct {
	api    EC2
	lists  map[string][]Version
	single map[asg.Ref][]Version
}

// NewReader makes no call.
func NewReader(api EC2) *Reader {
	return &Reader{api: api, lists: map[string][]Version{}, single: map[asg.Ref][]Version{}}
}

// Versions returns all of a template's versions, newest first. A template that
// does not exist has none.
func (r *Reader) Versions(ctx context.Context, templateID string) ([]Version, error) {
	if list, read := r.lists[templateID]; read {
		return list, nil
	}
	list, err := r.describe(ctx, templateID)
	if err == nil {
		r.lists[templateID] = list
	}
	return list, err
}

// Find returns the version that a reference stands for, if it exists.
func (r *Reader) Find(ctx context.Context, ref asg.Ref) (v Version, found bool, err error) {
	if list, read := r.lists[ref.ID]; read {
		for i, v := range list {
			asLatest := ref.Version == "$Latest" && i == 0
			asDefault := ref.Version == "$Default" && v.Default
			if ref.Version == strconv.FormatInt(v.Number, 10) || asLatest || asDefault {
				return v, true, nil
			}
		}
		return Version{}, false, nil
	}
	list, read := r.single[ref]
	if !read {
		list, err = r.describe(ctx, ref.ID, ref.Version)
		if err != nil {
			return Version{}, false, err
		}
		r.single[ref] = list
	}
	if len(list) == 0 {
		return Version{}, false, nil
	}
	r.single[list[0].Ref()] = list
	return list[0], true, nil
}

// Forget makes the next read ask EC2 again.
func (r *Reader) Forget() {
	clear(r.lists)
	clear(r.single)
}

func (r *Reader) describe(ctx context.Context, templateID string, versions ...string) ([]Version, error) {
	in := &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &templateID, Versions: versions}
	if len(versions) == 0 {
		in.MaxResults = aws.Int32(pageSize)
	}
	var list []Version
	for pages := ec2.NewDescribeLaunchTemplateVersionsPaginator(r.api, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if awserr.IsNotFound(err) {
			return nil, nil
		}
		if err != nil {
			return nil, fmt.Errorf("read launch template %s: %w", templateID, err)
		}
		for _, raw := range page.LaunchTemplateVersions {
			v, err := fromEC2(raw)
			if err != nil {
				return nil, err
			}
			list = append(list, v)
		}
	}
	slices.SortFunc(list, func(a, b Version) int { return cmp.Compare(b.Number, a.Number) })
	return list, nil
}
