package autoscaling

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

func (s *AutoScaling) registerReads(service *wire.Service) {
	wire.Read(service, s.describeGroups, nil)
	wire.Read(service, s.describeInstances, nil)
	wire.Read(service, s.describeActivities, nil)
	wire.Read(service, s.describeRefreshes, nil)
	wire.Read(service, s.describeWarmPool, nil)
	wire.Read(service, s.describeConfigurations, nil)
	wire.Read(service, func(*wire.Request, *autoscaling.DescribeAccountLimitsInput) (*autoscaling.DescribeAccountLimitsOutput, error) {
		return &autoscaling.DescribeAccountLimitsOutput{MaxNumberOfAutoScalingGroups: new(int32(s.MaxGroups)), NumberOfAutoScalingGroups: new(int32(len(s.groups)))}, nil
	}, nil)
}

func paging(usual, most int32) wire.Paging {
	return wire.Paging{Default: usual, Max: most, Invalid: "ValidationError"}
}

func (s *AutoScaling) describeGroups(r *wire.Request, in *autoscaling.DescribeAutoScalingGroupsInput) (*autoscaling.DescribeAutoScalingGroupsOutput, error) {
	if len(in.AutoScalingGroupNames) > int(cmp.Or(aws.ToInt32(in.MaxRecords), 50)) {
		return nil, invalid("The number of group names that may be passed in is limited to the page size")
	}
	for _, f := range in.Filters {
		if name := aws.ToString(f.Name); name != "tag-key" && !strings.HasPrefix(name, "tag:") {
			return nil, r.Unmodelled("the filter " + name)
		}
	}
	chosen := slices.DeleteFunc(s.Groups(), func(g *Group) bool {
		return len(in.AutoScalingGroupNames) > 0 && !slices.Contains(in.AutoScalingGroupNames, g.Name) || slices.ContainsFunc(in.Filters, g.misses)
	})
	page, token, err := wire.Page(r, paging(50, 100), chosen, in.NextToken, in.MaxRecords)
	out := &autoscaling.DescribeAutoScalingGroupsOutput{NextToken: token}
	for _, g := range page {
		out.AutoScalingGroups = append(out.AutoScalingGroups, g.describe(in.IncludeInstances == nil || *in.IncludeInstances))
	}
	return out, err
}

func (g *Group) misses(f types.Filter) bool {
	key, byValue := strings.CutPrefix(*f.Name, "tag:")
	return !slices.ContainsFunc(f.Values, func(value string) bool {
		if byValue {
			return g.tags[key].Value != nil && *g.tags[key].Value == value
		}
		return g.tags[value].Key != nil
	})
}

func (g *Group) describe(withInstances bool) types.AutoScalingGroup {
	d := g.Settings
	for _, key := range slices.Sorted(maps.Keys(g.tags)) {
		d.Tags = append(d.Tags, g.tags[key])
	}
	for _, m := range g.members {
		if withInstances && !m.warm() {
			d.Instances = append(d.Instances, m.describe())
		}
	}
	if d.WarmPoolConfiguration != nil {
		d.WarmPoolSize = new(int32(len(g.pool())))
	}
	return d
}

func (m *Member) describe() types.Instance {
	d := types.Instance{
		InstanceId: &m.ID, InstanceType: &m.Type, AvailabilityZone: &m.Zone, ImageId: &m.Image, LifecycleState: m.Phase,
		HealthStatus: new("Healthy"), ProtectedFromScaleIn: &m.Protected, LaunchConfigurationName: m.configuration,
	}
	if m.unhealthy {
		d.HealthStatus = new("Unhealthy")
	}
	if t := &m.Template; t.TemplateID != "" {
		d.LaunchTemplate = &types.LaunchTemplateSpecification{
			LaunchTemplateId: &t.TemplateID, LaunchTemplateName: &t.TemplateName, Version: new(strconv.FormatInt(t.Number, 10)),
		}
	}
	if m.weight > 1 {
		d.WeightedCapacity = new(strconv.Itoa(m.weight))
	}
	return d
}

func (s *AutoScaling) describeInstances(r *wire.Request, in *autoscaling.DescribeAutoScalingInstancesInput) (*autoscaling.DescribeAutoScalingInstancesOutput, error) {
	if len(in.InstanceIds) > 50 {
		return nil, invalid("The number of instance ids that may be passed in is limited to 50")
	}
	ids := in.InstanceIds
	if len(ids) == 0 {
		ids = slices.Sorted(maps.Keys(s.members))
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return s.members[id] == nil })
	page, token, err := wire.Page(r, paging(50, 50), ids, in.NextToken, in.MaxRecords)
	out := &autoscaling.DescribeAutoScalingInstancesOutput{NextToken: token}
	for _, id := range page {
		m := s.members[id]
		d := m.describe()
		out.AutoScalingInstances = append(out.AutoScalingInstances, types.AutoScalingInstanceDetails{
			AutoScalingGroupName: &m.Group.Name, InstanceId: d.InstanceId, InstanceType: d.InstanceType, AvailabilityZone: d.AvailabilityZone,
			LifecycleState: new(string(m.Phase)), HealthStatus: new(strings.ToUpper(*d.HealthStatus)), ProtectedFromScaleIn: d.ProtectedFromScaleIn,
			LaunchTemplate: d.LaunchTemplate, LaunchConfigurationName: d.LaunchConfigurationName, WeightedCapacity: d.WeightedCapacity,
		})
	}
	return out, err
}

func (s *AutoScaling) describeActivities(r *wire.Request, in *autoscaling.DescribeScalingActivitiesInput) (*autoscaling.DescribeScalingActivitiesOutput, error) {
	if len(in.Filters) > 0 || len(in.ActivityIds) > 0 || in.AutoScalingGroupName == nil {
		return nil, r.Unmodelled("anything but one group's activities")
	}
	g, err := s.find(in.AutoScalingGroupName)
	if err != nil {
		return nil, err
	}
	newestFirst := slices.Clone(g.activities)
	slices.Reverse(newestFirst)
	page, token, err := wire.Page(r, paging(100, 100), newestFirst, in.NextToken, in.MaxRecords)
	out := &autoscaling.DescribeScalingActivitiesOutput{NextToken: token}
	for _, a := range page {
		out.Activities = append(out.Activities, *a)
	}
	return out, err
}

func (s *AutoScaling) describeRefreshes(r *wire.Request, in *autoscaling.DescribeInstanceRefreshesInput) (*autoscaling.DescribeInstanceRefreshesOutput, error) {
	g, err := s.find(in.AutoScalingGroupName)
	if err != nil {
		return nil, err
	}
	var newestFirst []types.InstanceRefresh
	for _, refresh := range slices.Backward(g.refreshes) {
		if len(in.InstanceRefreshIds) == 0 || slices.Contains(in.InstanceRefreshIds, *refresh.InstanceRefreshId) {
			newestFirst = append(newestFirst, refresh.InstanceRefresh)
		}
	}
	page, token, err := wire.Page(r, paging(50, 100), newestFirst, in.NextToken, in.MaxRecords)
	return &autoscaling.DescribeInstanceRefreshesOutput{InstanceRefreshes: page, NextToken: token}, err
}

// SetWarmPool gives the group a pool of stopped instances. With reuse, a
// scale-in returns instances to it.
func (g *Group) SetWarmPool(size int, reuse bool) {
	g.Settings.WarmPoolConfiguration = &types.WarmPoolConfiguration{
		MinSize: new(int32(size)), PoolState: types.WarmPoolStateStopped, InstanceReusePolicy: &types.InstanceReusePolicy{ReuseOnScaleIn: &reuse},
	}
	g.wake(reaction)
}

func (s *AutoScaling) describeWarmPool(r *wire.Request, in *autoscaling.DescribeWarmPoolInput) (*autoscaling.DescribeWarmPoolOutput, error) {
	g, err := s.find(in.AutoScalingGroupName)
	if err != nil {
		return nil, err
	}
	page, token, err := wire.Page(r, paging(50, 50), g.pool(), in.NextToken, in.MaxRecords)
	out := &autoscaling.DescribeWarmPoolOutput{WarmPoolConfiguration: g.Settings.WarmPoolConfiguration, NextToken: token}
	for _, m := range page {
		out.Instances = append(out.Instances, m.describe())
	}
	return out, err
}

func (s *AutoScaling) describeConfigurations(r *wire.Request, in *autoscaling.DescribeLaunchConfigurationsInput) (*autoscaling.DescribeLaunchConfigurationsOutput, error) {
	var all []types.LaunchConfiguration
	for _, name := range slices.Sorted(maps.Keys(s.configurations)) {
		if len(in.LaunchConfigurationNames) > 0 && !slices.Contains(in.LaunchConfigurationNames, name) {
			continue
		}
		data := s.configurations[name].Data
		c := types.LaunchConfiguration{
			LaunchConfigurationName: &name, ImageId: data.ImageId, InstanceType: new(string(data.InstanceType)),
			UserData: data.UserData, SecurityGroups: data.SecurityGroupIds,
		}
		if p := data.IamInstanceProfile; p != nil {
			c.IamInstanceProfile = cmp.Or(p.Arn, p.Name)
		}
		for _, m := range data.BlockDeviceMappings {
			if m.Ebs != nil {
				ebs := &types.Ebs{VolumeSize: m.Ebs.VolumeSize, SnapshotId: m.Ebs.SnapshotId}
				c.BlockDeviceMappings = append(c.BlockDeviceMappings, types.BlockDeviceMapping{DeviceName: m.DeviceName, Ebs: ebs})
			}
		}
		all = append(all, c)
	}
	page, token, err := wire.Page(r, paging(50, 100), all, in.NextToken, in.MaxRecords)
	return &autoscaling.DescribeLaunchConfigurationsOutput{LaunchConfigurations: page, NextToken: token}, err
}
