package render_test

import (
	"testing"

	"github.com/nodedrover/drover/shared/aws/selectors"
)

func TestAGroupThatWouldNeedTwoReservationsIsRefused(t *testing.T) {
	first := selectors.Reservation{ID: "cr-1", InstanceType: "m5.large", Zone: "a"}
	refused(t, reserved(t, first, selectors.Reservation{ID: "cr-2", InstanceType: "m5.large", Zone: "b"}), "cr-1 (m5.large in a), cr-2 (m5.large in b)")
	refused(t, reserved(t, first, selectors.Reservation{ID: "cr-2", InstanceType: "m5.xlarge", Zone: "a"}), "a NodeGroup for each")
}

func TestReservationsThatTheGroupCannotUseDoNotCount(t *testing.T) {
	in := reserved(t,
		selectors.Reservation{ID: "cr-1", InstanceType: "m5.large", Zone: "a"},
		selectors.Reservation{ID: "cr-2", InstanceType: "c5.large", Zone: "b"},
		selectors.Reservation{ID: "cr-3", InstanceType: "m5.large", Zone: "no subnet"})
	equal(t, parts(t, in), []string{"amd64-standard-29pods-cr-1 ami-x86 [m5.large]"})
}
