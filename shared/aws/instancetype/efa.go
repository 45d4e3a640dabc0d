package instancetype

import "slices"

// The types of network interface, spelled as EC2 does.
const (
	// Interface carries IP traffic alone, EFAOnly the fabric's alone, and EFA both.
	Interface = "interface"
	EFA       = "efa"
	EFAOnly   = "efa-only"
)

// Takes reports whether a network card takes a type of interface. It does not
// check that the card exists.
func (t Type) Takes(card int32, interfaceType string) bool {
	described, _ := t.Network.Card(card)
	if len(described.InterfaceTypes) > 0 {
		return slices.Contains(described.InterfaceTypes, interfaceType)
	}
	// EC2 has not always listed a card's interface types. Without them, nothing in
	// its reply says that the first of this series' 17 cards is for IP traffic alone.
	if t.Series() == "p6-b300" && card == 0 {
		return interfaceType == Interface
	}
	return true
}

// An Adapter is the place and the interface type of one Elastic Fabric Adapter.
type Adapter struct {
	Card          int32
	InterfaceType string
}

// Adapters returns as many EFAs as the type holds, one on each of the first cards
// that take one. Each carries IP traffic too, where its card allows that.
func (t Type) Adapters() []Adapter {
	var adapters []Adapter
	cards := max(int32(len(t.Network.Cards)), t.Network.EFAs)
	for card := range cards {
		switch {
		case len(adapters) == int(t.Network.EFAs):
			return adapters
		case t.Takes(card, EFA):
			adapters = append(adapters, Adapter{Card: card, InterfaceType: EFA})
		case t.Takes(card, EFAOnly):
			adapters = append(adapters, Adapter{Card: card, InterfaceType: EFAOnly})
		}
	}
	return adapters
}
