package fleettest_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/template/built"
)

var reservedClass = class("capacityReservationSelectorTerms: [{tags: {use: web}}]")

func (w world) reserveSecondZone() string {
	return *w.EC2.AddReservation("", "m5.large", ec2.Zones()[1], 5, map[string]string{"use": "web"}).CapacityReservationId
}

func TestANewGroupWithTwoReservationsIsRefusedBeforeAnythingIsMade(t *testing.T) {
	t.Parallel()
	w := prepare(t, sandboxtest.Options{}, reservedClass, web(quick, "capacityType: reserved"))
	second := w.reserveSecondZone()
	err := w.Deploy()
	w.wantRefusal(err, second)
	w.wantRefusal(err, "a NodeGroup for each")
	made := w.Calls(time.Time{}).Count()
	w.want(made["ec2:CreateLaunchTemplate"]+made["autoscaling:CreateAutoScalingGroup"] == 0, "got the calls %v", made)
}

func TestASecondReservationStopsOnlyItsOwnGroupsBuilds(t *testing.T) {
	w := start(t, reservedClass, group("a-reserved", quick, "capacityType: reserved"), group("other", quick))
	before := w.web().Templates()
	second := w.reserveSecondZone()
	image := w.release(false)
	w.Run(3 * time.Hour)

	build, err := built.Builds.Get(context.Background(), w.State(), w.web().Name)
	w.must(err)
	w.want(strings.Contains(build.Value.Error, second), "got the build error %q, want it to name %s", build.Value.Error, second)
	w.want(slices.Equal(w.web().Templates(), before), "the group launches %v, want %v", w.web().Templates(), before)
	w.want(w.runs(image) == 3, "%d nodes run the new image, want the other group's 3", w.runs(image))
	w.web().SetDesired(4)
	w.settle()

	w.EC2.Reservation(second).Tags = nil
	w.awaitImage(image)
}

func TestTheCanaryOfAGroupThatFillsItsReservationRunsOutsideIt(t *testing.T) {
	w := start(t, reservedClass, web(quick, "capacityType: reserved"))
	reservation := w.EC2.Reservations()[0]
	reservation.AvailableInstanceCount = new(int32(0))
	image := w.release(false)
	w.await(time.Hour, "the promotion", func() bool { return w.web().Templates()[0].Image == image })
	w.awaitBlocker(time.Hour, "capacity reservation is full: set rollout.strategy to terminate-first")

	reservation.AvailableInstanceCount = new(int32(1))
	w.awaitImage(image)
}

func TestACanaryUsesTheRoomThatItsReservationHas(t *testing.T) {
	w := start(t, reservedClass, web(quick, "capacityType: reserved"))
	w.Instances.Shortages = []ec2instances.Shortage{{}}
	w.awaitImage(w.release(false))
}

func TestACanaryWithRoomNowhereSaysWhatToDo(t *testing.T) {
	w := start(t, reservedClass, web(quick, "capacityType: reserved"))
	w.EC2.Reservations()[0].AvailableInstanceCount = new(int32(0))
	w.Instances.Shortages = []ec2instances.Shortage{{}}
	w.release(false)
	w.awaitBlocker(time.Hour, "terminate-first and run drover roll --skip-canary")
	w.want(len(w.quarantined()) == 0, "got %+v", w.quarantined())
}

func TestAGroupThatFillsItsReservationRollsWhenItTerminatesFirst(t *testing.T) {
	w := start(t, reservedClass, web("rollout: {bake: 1m, strategy: terminate-first}", "capacityType: reserved", "size: {min: 3, max: 3}"))
	free := *w.EC2.Reservations()[0].AvailableInstanceCount
	w.want(free == 0, "the reservation has room for %d more, want none", free)
	w.awaitImage(w.release(false))
	w.want(len(w.Journal.Canaries) == 1, "got %d canaries, want 1", len(w.Journal.Canaries))
}
