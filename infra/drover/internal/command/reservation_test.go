package command_test

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
)

func TestPlanAndCheckNameAFullReservation(t *testing.T) {
	const (
		selects  = "capacityReservationSelectorTerms: [{tags: {use: web}}]"
		reserved = "capacityType: reserved\nsize: {min: 2, max: 4}\n"
	)
	for name, c := range map[string]struct {
		rollout  string
		deployed bool
		free     int32
		// plan and check say whether each command warns.
		plan, check bool
	}{
		"a new group would fill it":        {free: 2, plan: true},
		"a new group would leave room":     {free: 3},
		"a live group has filled it":       {deployed: true, plan: true, check: true},
		"a live group has left room":       {deployed: true, free: 1},
		"the group terminates first":       {rollout: "rollout: {strategy: terminate-first}", deployed: true},
		"a new group will terminate first": {rollout: "rollout: {strategy: terminate-first}", free: 2},
	} {
		t.Run(name, func(t *testing.T) {
			manifests := prodWith(selects, reserved+c.rollout)
			w := sandboxtest.New(t, manifests)
			if c.deployed {
				same(t, w.Deploy(), nil)
				w.Rest(time.Hour)
			}
			r := w.EC2.Reservations()[0]
			r.AvailableInstanceCount = &c.free
			for command, want := range map[string]bool{"plan": c.plan, "check": c.check} {
				result := withManifests(w, manifests, command)
				output := result.Out + result.Err
				got := strings.Contains(output, *r.CapacityReservationId+" has no room") && strings.Contains(output, "terminate-first")
				if got != want {
					t.Errorf("%s warns: got %t, want %t\n%s", command, got, want, output)
				}
			}
		})
	}
}

func TestPlanNamesTheFullReservationOfAnAdoptedTemplate(t *testing.T) {
	manifests := manifesttest.Cluster("") + "---\n" + manifesttest.Adopted("old", "adopt: {name: workers}\namiSelectorTerms: [{alias: al2023@latest}]")
	w := sandboxtest.NewWith(t, sandboxtest.Options{AdoptedSizes: map[string]int{"old": -1}}, manifests)
	id := w.EC2.AddReservation("", "m5.large", *w.EC2.Subnets()[0].AvailabilityZone, 0, nil).CapacityReservationId
	w.AddGroup(sandboxtest.OwnersGroup{Name: "workers", Template: func(data *types.RequestLaunchTemplateData) {
		data.CapacityReservationSpecification = &types.LaunchTemplateCapacityReservationSpecificationRequest{
			CapacityReservationTarget: &types.CapacityReservationTarget{CapacityReservationId: id},
		}
	}})
	withManifests(w, manifests, "plan").Want(t, 0, *id+" has no room", "terminate-first")
}
