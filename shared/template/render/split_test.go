package render_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodedrover/drover/shared/aws/selectors"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/template/render"
)

func parts(t *testing.T, in render.Input) (all []string) {
	t.Helper()
	for _, each := range mustRender(t, in).Templates {
		all = append(all, fmt.Sprint(each.Key, " ", each.Image.ID, " ", each.InstanceTypes))
	}
	return all
}

func TestTypesShareATemplateWhenImagePodsAndEFAsAgree(t *testing.T) {
	const types = "instanceTypes: [m5.large, m5.xlarge, c6g.large, c5.large]"
	equal(t, parts(t, input(t, "", types)), []string{
		"amd64-standard-29pods ami-x86 [m5.large c5.large]", "amd64-standard-58pods ami-x86 [m5.xlarge]", "arm64-standard-29pods ami-arm [c6g.large]",
	})
	equal(t, parts(t, input(t, "kubelet: {maxPods: 50}", types)), []string{
		"amd64-standard-50pods ami-x86 [m5.large m5.xlarge c5.large]", "arm64-standard-50pods ami-arm [c6g.large]",
	})
	equal(t, parts(t, input(t, "", "efa: true\ninstanceTypes: [m5.large, hpc.large]")), []string{
		"amd64-standard-29pods ami-x86 [m5.large]", "amd64-standard-29pods-2efa ami-x86 [hpc.large]",
	})
}

func TestAGroupTakesTwentyTemplatesAndNoMore(t *testing.T) {
	in := input(t, "", "")
	for i := range int32(20) {
		if i == 19 {
			equal(t, len(mustRender(t, in).Templates), 20)
		}
		name := fmt.Sprint("t", i, ".large")
		in.Types[name], in.Group.InstanceTypes = machine(name, ami.AMD64, 1, 100+i), append(in.Group.InstanceTypes, name)
	}
	refused(t, in, "need 21 launch templates")
}

func TestNothingIsRenderedFromAnUnresolvedClass(t *testing.T) {
	for cause, spoil := range map[string]func(*render.Input){
		"there is no class":   func(in *render.Input) { in.Class = nil },
		"selects no image":    func(in *render.Input) { in.Images = nil },
		"an instance profile": func(in *render.Input) { in.Resolved.Profile.Name = "" },
		"a subnet":            func(in *render.Input) { in.Resolved.Subnets = nil },
		"a security group":    func(in *render.Input) { in.Resolved.SecurityGroups = nil },
		"EC2 allows 16384":    func(in *render.Input) { in.Class.UserData = strings.Repeat("#", 16384) },
		"m5.large: no image":  func(in *render.Input) { in.Images = in.Images[1:] },
	} {
		in := input(t, "", "")
		spoil(&in)
		refused(t, in, cause)
	}
}

func TestAnUnsuitedTypeIsLeftOutByName(t *testing.T) {
	const primary = "networkInterfaces: [{networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}"
	for _, c := range []struct{ class, group, name, reason string }{
		{"", "", "g5.xlarge", "needs amd64 nvidia"},
		{"", "", "z9.large", "no such instance type"},
		{"", "", "a1.large", "the a1 series"},
		{"connectionTracking: {udpTimeout: 30}", "", "m4.large", "Nitro"},
		{primary + "]", "", "m4.large", "ENA"},
		{primary + ", {networkCardIndex: 1, deviceIndex: 0, interfaceType: interface}]", "", "m5.large", "no network card 1"},
		{primary + ", {networkCardIndex: 0, deviceIndex: 1, interfaceType: efa-only}]", "", "m5.large", "takes 0 EFA"},
		{"cpuOptions: {nestedVirtualization: enabled}", "", "m5.large", "nested virtualization"},
		{"placementGroupSelector: {name: tight}", "", "m5.large", "cluster strategy"},
		{"", "enclaves: true", "m5.large", "Enclaves"},
	} {
		in := input(t, c.class, c.group+"\ninstanceTypes: [hpc.large, "+c.name+"]")
		if in.Class.PlacementGroupSelector != nil {
			in.Resolved.PlacementGroup = &selectors.PlacementGroup{Name: "tight", Strategy: "cluster"}
		}
		set := mustRender(t, in)
		equal(t, set.Templates[0].InstanceTypes, []string{"hpc.large"})
		if len(set.LeftOut) != 1 || set.LeftOut[0].InstanceType != c.name || !strings.Contains(set.LeftOut[0].Reason, c.reason) {
			t.Errorf("got %v left out, want %s for %q", set.LeftOut, c.name, c.reason)
		}
	}
	refused(t, input(t, primary+", {networkCardIndex: 0, deviceIndex: 3, interfaceType: interface}]", ""), "no device 3")
	equal(t, mustRender(t, input(t, "amiSelectorTerms: [{alias: al2@latest}]", "instanceTypes: [a1.large]")).LeftOut, nil)
}

func TestATypeThatTheGroupLaunchesNeverDropsOutForWantOfAnImage(t *testing.T) {
	in := input(t, "", "instanceTypes: [m5.large, c6g.large]")
	in.Images, in.Launching = in.Images[:1], map[string]ami.Image{"m5.large": {}, "c6g.large": {}}
	refused(t, in, "the group launches c6g.large")
}

func reserved(t *testing.T, reservations ...selectors.Reservation) render.Input {
	in := input(t, "capacityReservationSelectorTerms: [{tags: {a: b}}]", "capacityType: reserved\ninstanceTypes: [m5.large, m5.xlarge]")
	in.Resolved.Reservations = reservations
	return in
}

func TestAGroupGetsTheRoomiestReservationOfItsTypeAndZoneAndKeepsIt(t *testing.T) {
	in := reserved(t,
		selectors.Reservation{ID: "cr-1", InstanceType: "m5.large", Zone: "a", Free: 10}, selectors.Reservation{ID: "cr-2", InstanceType: "m5.large", Zone: "a", Free: 15},
		selectors.Reservation{ID: "cr-5", InstanceType: "m5.xlarge", Zone: "no subnet", Free: 15})
	want := []string{"amd64-standard-29pods-cr-2 ami-x86 [m5.large]"}
	equal(t, parts(t, in), want)
	has(t, in, `{InstanceMarketOptions: null, CapacityReservationSpecification:
  {CapacityReservationPreference: capacity-reservations-only, CapacityReservationTarget: {CapacityReservationId: cr-2}}}`)
	in.Resolved.Reservations[1].Free, in.Reserved = 0, []string{"cr-2"}
	equal(t, parts(t, in), want)
}

func TestACapacityBlockStandsAloneAndExpiresFortyMinutesEarly(t *testing.T) {
	block := selectors.Reservation{ID: "cr-1", InstanceType: "m5.large", Zone: "a", Block: true, Ends: now.Add(40*time.Minute + time.Second)}
	has(t, reserved(t, block), "InstanceType: m5.large\nInstanceMarketOptions: {MarketType: capacity-block}")
	refused(t, reserved(t, block, selectors.Reservation{ID: "cr-2", InstanceType: "m5.large", Zone: "b"}), "make a NodeGroup for each")
	block.Ends = now.Add(40 * time.Minute)
	refused(t, reserved(t, block), "no active capacity reservation")
}

func TestOtherGroupsUseNoReservationUnlessSupportIsOff(t *testing.T) {
	in := input(t, "", "")
	has(t, in, "CapacityReservationSpecification: {CapacityReservationPreference: none}")
	in.Settings.CapacityReservations = false
	has(t, in, "CapacityReservationSpecification: null")
}
