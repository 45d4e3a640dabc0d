package render_test

import (
	"fmt"
	"testing"

	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/template/render"
)

// withCards adds a type of 16 EFAs, whose cards EC2 says nothing more about.
func withCards(in render.Input, name string, cards int32) render.Input {
	t := machine(name, ami.AMD64, 4, 50)
	t.Network.EFAs = 16
	for index := int32(1); index < cards; index++ {
		t.Network.Cards = append(t.Network.Cards, instancetype.Card{Index: index, Interfaces: 4})
	}
	in.Types[name] = t
	return in
}

func interfacesOf(template render.Template) []string {
	var spelled []string
	for _, n := range template.Data.NetworkInterfaces {
		spelled = append(spelled, fmt.Sprintf("%d/%d %s", *n.NetworkCardIndex, *n.DeviceIndex, *n.InterfaceType))
	}
	return spelled
}

func TestAFirstCardThatTakesNoEFAGetsThePrimaryInterfaceAlone(t *testing.T) {
	in := withCards(input(t, "", "efa: true\ninstanceTypes: [p6-b300.48xlarge]"), "p6-b300.48xlarge", 17)
	want := []string{"0/0 interface"}
	for card := 1; card <= 16; card++ {
		want = append(want, fmt.Sprintf("%d/1 efa", card))
	}
	equal(t, interfacesOf(mustRender(t, in).Templates[0]), want)
}

func TestEachCardGetsTheKindOfEFAThatEC2SaysItTakes(t *testing.T) {
	in := input(t, "", "efa: true\ninstanceTypes: [hpc.large]")
	hpc := in.Types["hpc.large"]
	hpc.Network.EFAs = 3
	hpc.Network.Cards = []instancetype.Card{
		{Index: 0, Interfaces: 3, InterfaceTypes: []string{"efa-only", "interface"}},
		{Index: 1, Interfaces: 1, InterfaceTypes: []string{"efa-only"}},
		{Index: 2, Interfaces: 2, InterfaceTypes: []string{"interface"}},
		{Index: 3, Interfaces: 2, InterfaceTypes: []string{"efa", "efa-only", "interface"}},
		{Index: 4, Interfaces: 2, InterfaceTypes: []string{"efa", "efa-only", "interface"}},
	}
	in.Types["hpc.large"] = hpc
	equal(t, interfacesOf(mustRender(t, in).Templates[0]), []string{"0/0 interface", "0/1 efa-only", "1/0 efa-only", "3/1 efa"})
}
