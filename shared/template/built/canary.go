package built

import "github.com/nodedrover/drover/shared/aws/asg"

// A Canary is what the canaries of a Template launch from: a version of another
// template, which differs only in what a canary needs.
type Canary struct {
	Ref asg.Ref `json:"ref"`
	// Unreserved is set when Ref is bound to a capacity reservation, and launches outside it.
	Unreserved asg.Ref `json:"unreserved,omitzero"`
	// PlainTags is set when EC2 would refuse a tag key with a slash.
	PlainTags bool `json:"plainTags,omitzero"`
	// Subnets are an adopted group's. A created group's are in its Build.
	Subnets []Subnet `json:"subnets,omitzero"`
}
