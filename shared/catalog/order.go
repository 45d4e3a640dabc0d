package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/nodedrover/drover/shared/ami"
	"github.com/nodedrover/drover/shared/built"
	"github.com/nodedrover/drover/shared/rollout"
)

func (p policy) ordered(id string) bool {
	return slices.ContainsFunc(p.orders, func(o rollout.ImageOrder) bool { return o.Image == id })
}

// obey puts the images that people asked for in the place of drover's own choices,
// which are keyed by hardware. It returns its verdict on each order.
func (p policy) obey(s snapshot, choices map[string]Choice, candidates []candidate) []built.Verdict {
	var verdicts []built.Verdict
	// taken holds, by hardware, the image of the latest order that stands.
	taken := map[string]string{}
	for _, order := range slices.Backward(p.orders) {
		offers := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return c.ID != order.Image })
		asked := newCandidate(s.image(order.Image), s.described(order.Image), "")
		if len(offers) > 0 {
			asked = offers[0]
		}
		refusal := cmp.Or(p.unfit(asked, len(offers) > 0), overtaken(order, asked, choices[asked.hardware], taken[asked.hardware]))
		verdicts = append(verdicts, built.Verdict{Order: order.ID, Group: order.Group, Refusal: refusal})
		if refusal != "" {
			continue
		}
		for _, c := range offers {
			why := "asked for by " + order.Actor + " with `drover roll --image`, and kept until a newer image has aged"
			choices[c.hardware] = Choice{Image: c.Image, Why: why}
			taken[c.hardware] = c.ID
		}
	}
	return verdicts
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

// overtaken says what has come in the place of an order, if anything has: the image
// of a later order, or drover's own choice.
func overtaken(order rollout.ImageOrder, asked candidate, own Choice, later string) string {
	if later != "" && later != asked.ID {
		return "followed by a later request, for " + later
	}
	if !own.TooYoung && own.Created.After(asked.Created) && own.Created.After(order.Newest) {
		return fmt.Sprintf("followed by %s, which is newer and old enough", own.ID)
	}
	return ""
}

// refuseAll answers the orders of a group whose selector leads nowhere.
func refuseAll(orders []rollout.ImageOrder, cause error) []built.Verdict {
	var verdicts []built.Verdict
	for _, order := range orders {
		verdicts = append(verdicts, built.Verdict{Order: order.ID, Group: order.Group, Refusal: "not offered: " + cause.Error()})
	}
	return verdicts
}
