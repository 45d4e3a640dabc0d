package ec2

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// stored turns a request's data into a reply's. The SDK has two families of
// types for them, with the same field names.
func stored(request types.RequestLaunchTemplateData) *types.ResponseLaunchTemplateData {
	var data types.ResponseLaunchTemplateData
	encoded, err := json.Marshal(request)
	if err == nil {
		err = json.Unmarshal(encoded, &data)
	}
	if err != nil {
		panic("the SDK's request and response types for launch template data no longer match: " + err.Error())
	}
	return &data
}

// inherit fills the parameters that data lacks from a source version. Lists
// are replaced whole, and inherited volumes lose their snapshots.
func inherit(data, source *types.ResponseLaunchTemplateData) {
	source = wire.Clone(source)
	for _, mapping := range source.BlockDeviceMappings {
		if mapping.Ebs != nil {
			mapping.Ebs.SnapshotId = nil
		}
	}
	to, from := reflect.ValueOf(data).Elem(), reflect.ValueOf(source).Elem()
	for i := range to.NumField() {
		field := to.Field(i)
		if field.CanSet() && (field.IsZero() || field.Kind() == reflect.Slice && field.Len() == 0) {
			field.Set(from.Field(i))
		}
	}
}

// checkData refuses the little that EC2 refuses before a launch.
func checkData(data *types.RequestLaunchTemplateData, description *string) error {
	if reflect.ValueOf(*data).IsZero() {
		return wire.Errorf("MissingParameter", "The request must contain the parameter LaunchTemplateData")
	}
	if len(aws.ToString(description)) > 255 {
		return wire.Errorf("InvalidParameterValue", "The version description is longer than 255 characters")
	}
	userData, err := base64.StdEncoding.DecodeString(aws.ToString(data.UserData))
	if err != nil {
		return wire.Errorf("InvalidUserData.Malformed", "Invalid BASE64 encoding of user data.")
	}
	if len(userData) > 16384 {
		return wire.Errorf("InvalidUserData.Malformed", "User data is limited to 16384 bytes")
	}
	for _, spec := range data.TagSpecifications {
		if !slices.Contains([]types.ResourceType{"instance", "volume", "network-interface", "spot-instances-request"}, spec.ResourceType) {
			return wire.Errorf("InvalidParameterValue", "'%s' is not a valid taggable resource type for this operation.", spec.ResourceType)
		}
		if err := CheckTags(spec.Tags); err != nil {
			return err
		}
	}
	return nil
}

// warning reports, inside a successful answer, a security group that is not there.
func (e *EC2) warning(data *types.ResponseLaunchTemplateData) *types.ValidationWarning {
	groups := slices.Clone(data.SecurityGroupIds)
	for _, n := range data.NetworkInterfaces {
		groups = append(groups, n.Groups...)
	}
	for _, id := range groups {
		if e.SecurityGroup(id) == nil {
			return &types.ValidationWarning{Errors: []types.ValidationError{{
				Code: new("InvalidSecurityGroupID.NotFound"), Message: new("The security group '" + id + "' does not exist"),
			}}}
		}
	}
	return nil
}
