package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

func (p policy) ordered(id string) bool {
	return slices.ContainsFunc(p.orders, func(o groupstate.ImageRequest) bool { return o.Image == id })
}

// obey puts the images that people asked for in the place of drover's own choices,
// which are keyed by hardware. It returns its verdict on each order.
func (p policy) obey(s snapshot, choices map[string]Choice, candidates []candidate) []built.ImageVerdict {
	var verdicts []built.ImageVerdict
	own := maps.Clone(choices)
	// taken holds, by hardware, the image of the latest order that stands. An earlier
	// order stands too, in case that image fails.
	taken := map[string]string{}
	for _, order := range slices.Backward(p.orders) {
		offers := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return c.ID != order.Image })
		asked := newCandidate(s.image(order.Image), s.described(order.Image), "")
		if len(offers) > 0 {
			asked = offers[0]
		}
		verdict := built.ImageVerdict{Request: order.ID, Group: order.Group}
		verdict.Refusal = cmp.Or(p.unfit(asked, len(offers) > 0), overtaken(order, own[asked.hardware]))
		if verdict.Refusal == "" {
			verdict.Newest = p.newest(asked, own[asked.hardware])
			for _, c := range offers {
				if taken[c.hardware] == "" {
					why := "asked for by " + order.Actor + " with `drover roll --image`, and kept until a newer image has aged"
					choices[c.hardware] = Choice{Image: c.Image, Why: why}
					taken[c.hardware] = c.ID
				}
			}
			verdict.Chosen = taken[asked.hardware]
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts
}

// newest returns the later creation time of the image that was asked for, and of the
// one that the group would run otherwise.
func (p policy) newest(asked candidate, own Choice) time.Time {
	wouldRun := !own.TooYoung || holds(p.launched, own.ID)
	if wouldRun && own.Created.After(asked.Created) {
		return own.Created
	}
	return asked.Created
}

// unfit says why not even a person may have an image, in words that follow "it is".
func (p policy) unfit(c candidate, offered bool) string {
	c.reason = p.forbids(c)
	if c.reason != "" {
		return p.explain(c)
	}
	if err := ami.CheckSkew(c.Kubelet, p.kubernetes); errors.Is(err, ami.ErrKubeletTooOld) {
		return "skewed: " + err.Error()
	}
	if !offered {
		return "not offered by the group's amiSelectorTerms"
	}
	return ""
}

// overtaken says so when drover's own choice has ended an order. That cannot happen
// before the order has been accepted, which sets its Newest.
func overtaken(order groupstate.ImageRequest, own Choice) string {
	if order.Newest.IsZero() || own.TooYoung || !own.Created.After(order.Newest) {
		return ""
	}
	return fmt.Sprintf("succeeded by %s, which is newer and old enough", own.ID)
}

// refuseAll answers the orders of a group whose selector leads nowhere.
func refuseAll(orders []groupstate.ImageRequest, cause error) []built.ImageVerdict {
	var verdicts []built.ImageVerdict
	for _, order := range orders {
		verdicts = append(verdicts, built.ImageVerdict{Request: order.ID, Group: order.Group, Refusal: "not offered: " + cause.Error()})
	}
	return verdicts
}
