package ec2instances

import (
	"encoding/base64"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	simec2 "github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
)

// seen is Get as a caller sees it: a new instance may not be there yet.
func (e *EC2) seen(id string) *Instance {
	if i := e.byID[id]; i != nil && e.listed(i) {
		return i
	}
	return nil
}

func (e *EC2) listed(i *Instance) bool {
	return !e.now().Before(i.visible) && (!i.Ended() || e.now().Sub(i.ended) < linger)
}

// find fails for them all when one id is unknown.
func (e *EC2) find(ids ...string) ([]*Instance, error) {
	found := make([]*Instance, len(ids))
	for n, id := range ids {
		if found[n] = e.seen(id); found[n] == nil {
			return nil, wire.Errorf("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", id)
		}
	}
	return found, nil
}

func (e *EC2) on(ids ...string) []wire.Resource {
	var resources []wire.Resource
	for _, id := range ids {
		if i := e.seen(id); i != nil {
			resources = append(resources, wire.Resource{ARN: i.ARN(), Tags: i.Tags})
		}
	}
	return resources
}

func (e *EC2) describe(r *wire.Request, in *ec2.DescribeInstancesInput) (*ec2.DescribeInstancesOutput, error) {
	matches, err := simec2.Filter(r, in.Filters, func(i *Instance) map[string]string { return i.Tags }, simec2.Fields[*Instance]{
		"instance-id":              func(i *Instance) string { return i.ID },
		"instance-state-name":      func(i *Instance) string { return string(i.State) },
		"instance-type":            func(i *Instance) string { return i.Type },
		"image-id":                 func(i *Instance) string { return i.Image },
		"private-dns-name":         func(i *Instance) string { return i.PrivateDNS },
		"iam-instance-profile.arn": func(i *Instance) string { return i.host.profile },
		"client-token":             func(i *Instance) string { return i.clientToken },
	})
	if err != nil {
		return nil, err
	}
	chosen := slices.Clone(e.all)
	if len(in.InstanceIds) > 0 {
		if in.MaxResults != nil {
			return nil, wire.Errorf("InvalidParameterCombination", "The parameter instancesSet cannot be used with the parameter maxResults")
		}
		if chosen, err = e.find(in.InstanceIds...); err != nil {
			return nil, err
		}
	}
	chosen = slices.DeleteFunc(chosen, func(i *Instance) bool { return !e.listed(i) || !matches(i) })
	paging := wire.Paging{Min: 5, Max: 1000, Invalid: "InvalidParameterValue", Sparse: len(in.Filters) > 0}
	page, token, err := wire.Page(r, paging, chosen, in.NextToken, in.MaxResults)
	out := &ec2.DescribeInstancesOutput{NextToken: token}
	for _, i := range page {
		out.Reservations = append(out.Reservations, types.Reservation{OwnerId: new(wire.AccountID), Instances: []types.Instance{i.describe()}})
	}
	return out, err
}

func (i *Instance) describe() types.Instance {
	d := types.Instance{
		InstanceId: &i.ID, InstanceType: types.InstanceType(i.Type), ImageId: &i.Image, LaunchTime: &i.Launched,
		Architecture: i.host.image.Architecture, Platform: i.host.image.Platform, ClientToken: &i.clientToken,
		State: &types.InstanceState{Name: i.State}, Tags: simec2.TagList(i.Tags), PrivateDnsName: new(""),
		Placement: &types.Placement{AvailabilityZone: &i.Zone, AvailabilityZoneId: i.host.subnet.AvailabilityZoneId, Tenancy: types.TenancyDefault},
	}
	if i.State != types.InstanceStateNameTerminated {
		d.PrivateDnsName, d.SubnetId, d.VpcId = &i.PrivateDNS, &i.Subnet, new(simec2.VPC)
	}
	if i.host.profile != "" && i.State != types.InstanceStateNameTerminated {
		d.IamInstanceProfile = &types.IamInstanceProfile{Arn: &i.host.profile}
	}
	if i.Spot {
		d.InstanceLifecycle = types.InstanceLifecycleTypeSpot
	}
	if i.reservation != nil {
		d.CapacityReservationId = i.reservation.CapacityReservationId
	}
	if i.Reason.Code != nil {
		d.StateReason = &i.Reason
	}
	return d
}

func (e *EC2) consoleOutput(_ *wire.Request, in *ec2.GetConsoleOutputInput) (*ec2.GetConsoleOutputOutput, error) {
	found, err := e.find(*in.InstanceId)
	if err != nil {
		return nil, err
	}
	out := &ec2.GetConsoleOutputOutput{InstanceId: in.InstanceId, Timestamp: new(e.now())}
	if aws.ToBool(in.Latest) && found[0].host.info.Hypervisor == types.InstanceTypeHypervisorXen {
		return nil, wire.Errorf("UnsupportedOperation", "The instance type does not support the latest console output.")
	}
	if text := found[0].console; text != "" {
		out.Output = new(base64.StdEncoding.EncodeToString([]byte(text + "\n")))
	}
	return out, nil
}

func (e *EC2) terminate(r *wire.Request, in *ec2.TerminateInstancesInput) (*ec2.TerminateInstancesOutput, error) {
	found, err := e.find(in.InstanceIds...)
	if err != nil {
		return nil, err
	}
	for _, i := range found {
		if attribute := i.protection(); attribute != "" {
			return nil, wire.Errorf("OperationNotPermitted", "The instance '%s' may not be terminated. Modify its '%s' instance attribute and try again.", i.ID, attribute)
		}
	}
	out := &ec2.TerminateInstancesOutput{}
	for _, i := range found {
		before := i.State
		e.record(r.Call, i)
		e.Terminate(i, r.Caller.Name, "TerminateInstances")
		out.TerminatingInstances = append(out.TerminatingInstances, types.InstanceStateChange{
			InstanceId: &i.ID, PreviousState: &types.InstanceState{Name: before}, CurrentState: &types.InstanceState{Name: i.State},
		})
	}
	return out, nil
}

// protection names the attribute that makes TerminateInstances fail, or returns "".
// Auto Scaling ends its own instances regardless.
func (i *Instance) protection() string {
	switch {
	case aws.ToBool(i.Template.Data.DisableApiTermination):
		return "disableApiTermination"
	case aws.ToBool(i.Template.Data.DisableApiStop):
		return "disableApiStop"
	}
	return ""
}

func (e *EC2) record(c *wire.Call, i *Instance) {
	e.Journal.Writes = append(e.Journal.Writes, journal.Write{
		Stamp: e.Stamp(c.Caller.Name), Place: e.Place(i), Action: c.Action, Target: journal.TargetInstance, Name: i.ID,
	})
}

func (e *EC2) recordTags(c *wire.Call) error {
	var ids []string
	switch in := c.Input.(type) {
	case *ec2.CreateTagsInput:
		ids = in.Resources
	case *ec2.DeleteTagsInput:
		ids = in.Resources
	}
	for _, id := range ids {
		if i := e.byID[id]; i != nil {
			e.record(c, i)
		}
	}
	return nil
}
