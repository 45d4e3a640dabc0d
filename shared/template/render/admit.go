package render

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
)

// admits says why an instance type cannot do what the class and the group ask.
// EC2 would accept the template, and refuse each launch.
func (in Input) admits(t instancetype.Type) error {
	class := in.Class
	placement := in.Resolved.PlacementGroup
	images := class.ImageFamily()
	switch {
	case slices.Contains(family.Of(images).UnsupportedSeries, t.Series()):
		return fmt.Errorf("%s does not run on the %s series", images, t.Series())
	case class.ConnectionTracking != nil && !t.Nitro():
		return errors.New("connectionTracking needs a Nitro instance type")
	case class.CPUOptions.NestedVirtualization == "enabled" && !t.NestedVirtualization:
		return errors.New("it does not support nested virtualization")
	case placement != nil && !slices.Contains(t.PlacementStrategies, placement.Strategy):
		return fmt.Errorf("it does not support the %s strategy of placement group %s", placement.Strategy, placement.Name)
	case in.Group.Enclaves && !t.Enclaves:
		return errors.New("it does not support Nitro Enclaves")
	case in.Group.CapacityType == config.Spot && len(t.UsageClasses) > 0 && !slices.Contains(t.UsageClasses, "spot"):
		return errors.New("it is not sold as Spot")
	}
	return holds(t, class.NetworkInterfaces)
}

// holds says why a type's network cards cannot take the interfaces.
func holds(t instancetype.Type, interfaces []config.NetworkInterface) error {
	network := t.Network
	if len(interfaces) > 0 && !network.ENA {
		return errors.New("networkInterfaces needs an instance type with ENA")
	}
	var efas int32
	for _, nic := range interfaces {
		card, ok := network.Card(nic.NetworkCardIndex)
		if !ok {
			return fmt.Errorf("it has no network card %d", nic.NetworkCardIndex)
		}
		if nic.DeviceIndex >= card.Interfaces {
			return fmt.Errorf("its network card %d takes %d interfaces, so it has no device %d", card.Index, card.Interfaces, nic.DeviceIndex)
		}
		if nic.EFAOnly() {
			efas++
		}
	}
	if efas > network.EFAs {
		return fmt.Errorf("it takes %d EFA interfaces, and the class asks for %d", network.EFAs, efas)
	}
	for _, nic := range interfaces {
		if !t.Takes(nic.NetworkCardIndex, nic.InterfaceType) {
			return fmt.Errorf("its network card %d takes no interface of type %s", nic.NetworkCardIndex, nic.InterfaceType)
		}
	}
	return nil
}
