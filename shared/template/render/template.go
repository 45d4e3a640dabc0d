// Package render turns a group into the launch templates that it needs:
// rendered from its class or, for an adopted group, copied from its owner's. It
// makes no call, and equal input gives equal output.
package render

import (
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/aws/selectors"
	"github.com/nodedrover/drover/shared/image/ami"
)

// Auto Scaling's limits for one group, and EC2's for one resource.
const (
	maxInstanceTypes = 40
	maxTemplates     = 20
	maxTags          = 50
)

// Data is the content of a launch template version.
type Data = types.RequestLaunchTemplateData

// A Template is the content that some of a group's instance types launch from.
type Template struct {
	// Key tells a group's templates apart, and outlives their images and settings.
	Key string
	// InstanceTypes are in the group's order.
	InstanceTypes []string
	Image         ami.Image
	// Reservation is the one that the template targets, if any.
	Reservation *selectors.Reservation
	Data        Data
	Hashes      Hashes
	// TaintedUserData takes the place of Data's in a canary. It is nil where that is not drover's to write.
	TaintedUserData *string
}

// SpotOnly reports whether the template cannot launch an on-demand instance.
func (t Template) SpotOnly() bool {
	for _, spec := range t.Data.TagSpecifications {
		if spec.ResourceType == types.ResourceTypeSpotInstancesRequest {
			return true
		}
	}
	market := t.Data.InstanceMarketOptions
	return market != nil && market.MarketType == types.MarketTypeSpot
}

// LeftOut is an instance type that no template launches.
type LeftOut struct {
	InstanceType string `json:"instanceType"`
	Reason       string `json:"reason"`
}

// A Set is all of one group's templates.
type Set struct {
	// Templates are in the order of their first instance types.
	Templates []Template
	LeftOut   []LeftOut
	Warnings  []string
}
