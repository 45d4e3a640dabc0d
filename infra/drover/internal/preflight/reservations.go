package preflight

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/nodedrover/drover/infra/drover/internal/reservation"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/template/existing"
)

// reservations warns of each live group that has filled its capacity reservation.
func (c *check) reservations(ctx context.Context) error {
	set, err := asg.Discover(ctx, autoscaling.NewFromConfig(c.env.AWS), c.env.Config)
	if err != nil {
		return err
	}
	compute := ec2.NewFromConfig(c.env.AWS)
	for _, g := range set.Groups {
		// A created group has a reservation only if its manifest asks for one.
		if !g.Spec.Adopted() && g.Spec.CapacityType != config.Reserved {
			continue
		}
		full, err := reservation.Full(ctx, compute, existing.NewReader(compute), g)
		if err != nil {
			return err
		}
		for _, id := range full {
			c.add(Warning, reservation.Fix, "%s: %s", g.Name, reservation.Problem(id))
		}
	}
	return nil
}
