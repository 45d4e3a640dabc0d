package iam

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// A Profile is an instance profile.
type Profile struct {
	Name, Path, ARN string
	// RoleARN is empty while the profile holds no role.
	RoleARN string
	Tags    map[string]string

	created, visible time.Time
}

func (i *IAM) registerProfiles(s *wire.Service) {
	wire.Read(s, i.getProfile, func(in *iam.GetInstanceProfileInput) []wire.Resource { return i.on(in.InstanceProfileName) })
	wire.Read(s, i.listProfiles, nil)
	wire.Write(s, i.createProfile, func(in *iam.CreateInstanceProfileInput) []wire.Resource { return []wire.Resource{newProfile(in)} })
	wire.Write(s, i.addRole, func(in *iam.AddRoleToInstanceProfileInput) []wire.Resource { return i.on(in.InstanceProfileName) })
	wire.Write(s, i.removeRole, func(in *iam.RemoveRoleFromInstanceProfileInput) []wire.Resource { return i.on(in.InstanceProfileName) })
	wire.Write(s, i.deleteProfile, func(in *iam.DeleteInstanceProfileInput) []wire.Resource { return i.on(in.InstanceProfileName) })
	wire.Write(s, i.tagProfile, func(in *iam.TagInstanceProfileInput) []wire.Resource {
		resources := i.on(in.InstanceProfileName)
		resources[0].RequestTags = tagMap(in.Tags)
		return resources
	})
}

// on has no path for a profile that does not exist, so a policy that is scoped
// by path gets AccessDenied in place of NoSuchEntity.
func (i *IAM) on(name *string) []wire.Resource {
	if p := i.profiles[*name]; p != nil {
		return []wire.Resource{{ARN: p.ARN, Tags: p.Tags}}
	}
	return wire.On(wire.IAMARN("instance-profile/" + *name))
}

func newProfile(in *iam.CreateInstanceProfileInput) wire.Resource {
	path := cmp.Or(aws.ToString(in.Path), "/")
	return wire.Resource{ARN: wire.IAMARN("instance-profile" + path + *in.InstanceProfileName), RequestTags: tagMap(in.Tags)}
}

// AddProfile adds a profile that holds a role.
func (i *IAM) AddProfile(name string, role *Role) *Profile {
	i.profiles[name] = &Profile{
		Name: name, Path: "/", ARN: wire.IAMARN("instance-profile/" + name), RoleARN: role.ARN,
		Tags: map[string]string{}, created: i.account.Sim.Now(),
	}
	return i.profiles[name]
}

// Profile returns the profile of that name or ARN as EC2 sees it: nil while it
// is new, which lasts longer than EC2's own lag.
func (i *IAM) Profile(nameOrARN string) *Profile {
	if p := i.profiles[lastSegment(nameOrARN)]; p != nil && !i.account.Sim.Now().Before(p.visible) {
		return p
	}
	return nil
}

// Profiles lists every profile, in order of name.
func (i *IAM) Profiles() []*Profile {
	return slices.SortedFunc(maps.Values(i.profiles), func(a, b *Profile) int { return cmp.Compare(a.Name, b.Name) })
}

func (i *IAM) find(name *string) (*Profile, error) {
	if p := i.profiles[*name]; p != nil {
		return p, nil
	}
	return nil, noSuch("instance profile", *name)
}

func (i *IAM) describe(p *Profile) types.InstanceProfile {
	described := types.InstanceProfile{
		InstanceProfileName: &p.Name, Path: &p.Path, Arn: &p.ARN, CreateDate: &p.created, Tags: tagList(p.Tags),
	}
	if role := i.Role(p.RoleARN); role != nil {
		described.Roles = []types.Role{role.describe()}
	}
	return described
}

func (i *IAM) getProfile(_ *wire.Request, in *iam.GetInstanceProfileInput) (*iam.GetInstanceProfileOutput, error) {
	p, err := i.find(in.InstanceProfileName)
	if err != nil {
		return nil, err
	}
	return &iam.GetInstanceProfileOutput{InstanceProfile: new(i.describe(p))}, nil
}

func (i *IAM) listProfiles(r *wire.Request, in *iam.ListInstanceProfilesInput) (*iam.ListInstanceProfilesOutput, error) {
	var listed []types.InstanceProfile
	for _, p := range i.Profiles() {
		if strings.HasPrefix(p.Path, aws.ToString(in.PathPrefix)) {
			described := i.describe(p)
			described.Tags = nil // IAM's lists leave tags out.
			listed = append(listed, described)
		}
	}
	page, marker, err := wire.Page(r, listPaging, listed, in.Marker, in.MaxItems)
	return &iam.ListInstanceProfilesOutput{InstanceProfiles: page, Marker: marker, IsTruncated: marker != nil}, err
}

var validName = regexp.MustCompile(`^[\w+=,.@-]{1,128}$`)

func (i *IAM) createProfile(r *wire.Request, in *iam.CreateInstanceProfileInput) (*iam.CreateInstanceProfileOutput, error) {
	name, path, resource := *in.InstanceProfileName, cmp.Or(aws.ToString(in.Path), "/"), newProfile(in)
	if len(in.Tags) > 0 {
		if err := r.Authorize("iam:TagInstanceProfile", resource); err != nil {
			return nil, err
		}
	}
	if !validName.MatchString(name) || !strings.HasPrefix(path, "/") || !strings.HasSuffix(path, "/") {
		return nil, wire.Errorf("ValidationError", "The name %q or the path %q is not valid", name, path)
	}
	if i.profiles[name] != nil {
		return nil, &types.EntityAlreadyExistsException{Message: new("Instance Profile " + name + " already exists.")}
	}
	now := i.account.Sim.Now()
	p := &Profile{Name: name, Path: path, ARN: resource.ARN, Tags: resource.RequestTags, created: now, visible: now.Add(8 * i.account.Lag())}
	i.profiles[name] = p
	return &iam.CreateInstanceProfileOutput{InstanceProfile: new(i.describe(p))}, nil
}

func (i *IAM) addRole(r *wire.Request, in *iam.AddRoleToInstanceProfileInput) (*iam.AddRoleToInstanceProfileOutput, error) {
	p, err := i.find(in.InstanceProfileName)
	if err != nil {
		return nil, err
	}
	passed := wire.Resource{ARN: i.roleARN(*in.RoleName), Keys: map[string][]string{"iam:PassedToService": {"ec2.amazonaws.com"}}}
	if err := r.Authorize("iam:PassRole", passed); err != nil {
		return nil, err
	}
	if i.roles[*in.RoleName] == nil {
		return nil, noSuch("role", *in.RoleName)
	}
	// Also when it is the same role, as after a retry.
	if p.RoleARN != "" {
		return nil, &types.LimitExceededException{Message: new("Cannot exceed quota for InstanceSessionsPerInstanceProfile: 1")}
	}
	p.RoleARN = passed.ARN
	return &iam.AddRoleToInstanceProfileOutput{}, nil
}

func (i *IAM) removeRole(_ *wire.Request, in *iam.RemoveRoleFromInstanceProfileInput) (*iam.RemoveRoleFromInstanceProfileOutput, error) {
	p, err := i.find(in.InstanceProfileName)
	if err != nil {
		return nil, err
	}
	if lastSegment(p.RoleARN) != *in.RoleName {
		return nil, noSuch("role", *in.RoleName)
	}
	p.RoleARN = ""
	return &iam.RemoveRoleFromInstanceProfileOutput{}, nil
}

func (i *IAM) deleteProfile(_ *wire.Request, in *iam.DeleteInstanceProfileInput) (*iam.DeleteInstanceProfileOutput, error) {
	p, err := i.find(in.InstanceProfileName)
	if err != nil {
		return nil, err
	}
	if p.RoleARN != "" {
		return nil, &types.DeleteConflictException{Message: new("Cannot delete entity, must remove roles from instance profile first.")}
	}
	delete(i.profiles, p.Name)
	return &iam.DeleteInstanceProfileOutput{}, nil
}

func (i *IAM) tagProfile(_ *wire.Request, in *iam.TagInstanceProfileInput) (*iam.TagInstanceProfileOutput, error) {
	p, err := i.find(in.InstanceProfileName)
	if err != nil {
		return nil, err
	}
	maps.Copy(p.Tags, tagMap(in.Tags))
	return &iam.TagInstanceProfileOutput{}, nil
}
