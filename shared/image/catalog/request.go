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
	return slices.ContainsFunc(p.requests, func(o groupstate.ImageRequest) bool { return o.Image == id })
}

// obey puts the images that people asked for in the place of drover's own choices,
// which are keyed by hardware. It returns its verdict on each request.
func (p policy) obey(s snapshot, choices map[string]Choice, candidates []candidate) []built.ImageVerdict {
	var verdicts []built.ImageVerdict
	own := maps.Clone(choices)
	// taken holds, by hardware, the image of the latest request that stands. An earlier
	// request stands too, in case that image fails.
	taken := map[string]string{}
	for _, request := range slices.Backward(p.requests) {
		offers := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return c.ID != request.Image })
		asked := newCandidate(s.image(request.Image), s.described(request.Image), "")
		if len(offers) > 0 {
			asked = offers[0]
		}
		verdict := built.ImageVerdict{Request: request.ID, Group: request.Group}
		verdict.Refusal = cmp.Or(p.unfit(asked, len(offers) > 0), overtaken(request, own[asked.hardware]))
		if verdict.Refusal == "" {
			verdict.Newest = p.newest(asked, own[asked.hardware])
			for _, c := range offers {
				if taken[c.hardware] == "" {
					why := "asked for by " + request.Actor + " with `drover roll --image`, and kept until a newer image has aged"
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

// overtaken says so when drover's own choice has ended a request. That cannot happen
// before the request has been accepted, which sets its Newest.
func overtaken(request groupstate.ImageRequest, own Choice) string {
	if request.Newest.IsZero() || own.TooYoung || !own.Created.After(request.Newest) {
		return ""
	}
	return fmt.Sprintf("succeeded by %s, which is newer and old enough", own.ID)
}

// refuseAll answers the requests of a group whose selector leads nowhere.
func refuseAll(requests []groupstate.ImageRequest, cause error) []built.ImageVerdict {
	var verdicts []built.ImageVerdict
	for _, request := range requests {
		verdicts = append(verdicts, built.ImageVerdict{Request: request.ID, Group: request.Group, Refusal: "not offered: " + cause.Error()})
	}
	return verdicts
}
