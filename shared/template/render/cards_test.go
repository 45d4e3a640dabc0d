package render_test

import (
	"fmt"
	"testing"
)

func TestTypesWithTheirEFAsOnDifferentCardsShareNoTemplate(t *testing.T) {
	in := input(t, "", "efa: true\ninstanceTypes: [p5en.48xlarge, p6-b300.48xlarge]")
	in = withCards(withCards(in, "p5en.48xlarge", 16), "p6-b300.48xlarge", 17)
	equal(t, parts(t, in), []string{
		"amd64-standard-198pods-16efa ami-x86 [p5en.48xlarge]", "amd64-standard-198pods-16efa-p6-b300 ami-x86 [p6-b300.48xlarge]",
	})
}

func TestAClassesInterfaceMustSuitItsCard(t *testing.T) {
	const class = "networkInterfaces: [{networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}, {networkCardIndex: %d, deviceIndex: 1, interfaceType: efa-only}]"
	const group = "instanceTypes: [p6-b300.48xlarge]"
	refused(t, withCards(input(t, fmt.Sprintf(class, 0), group), "p6-b300.48xlarge", 17), "network card 0 takes no interface of type efa-only")
	set := mustRender(t, withCards(input(t, fmt.Sprintf(class, 16), group), "p6-b300.48xlarge", 17))
	equal(t, interfacesOf(set.Templates[0]), []string{"0/0 interface", "16/1 efa-only"})
}
