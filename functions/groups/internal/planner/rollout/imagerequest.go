package rollout

import (
	"slices"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/launchspec"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
	"github.com/nodedrover/drover/shared/template/built"
)

// This file holds `drover roll --image`. The request is stored in the group's record, where
// the catalog reads it. The catalog's verdict comes back in the build, and only then is
// the person answered. A refused request is dropped.

// verdictLimit is how long a request waits for the catalog and the templates.
const verdictLimit = 10 * time.Minute

func rollImage(d *draft.Draft, roll intent.Intent) draft.Answer {
	answer := takeImageRequest(d, roll)
	if !answer.Refused {
		return answer
	}
	d.State.ImageRequests = slices.DeleteFunc(d.State.ImageRequests, func(r groupstate.ImageRequest) bool { return r.ID == roll.ID() })
	// Templates may have been built for the request. They stay while no other image is
	// acceptable, and must not be rolled out unasked.
	verdict, judged := verdictOn(d, roll.ID())
	target := launchspec.Target(d)
	if judged && verdict.Refusal == "" && slices.Contains(target.Images(), roll.Image) {
		d.State.AbortedID = target.ID()
	}
	return answer
}

func takeImageRequest(d *draft.Draft, roll intent.Intent) draft.Answer {
	if refusal := whyNotRoll(d); refusal != "" {
		return draft.Refuse("%s", refusal)
	}
	if stop := laterStop(d, roll); stop != "" {
		return draft.Refuse("`drover %s` came before image %s was ready", stop, roll.Image)
	}
	request := storeImageRequest(d, roll)
	if answer := judgeImageRequest(d, request); !answer.Accepted() {
		return answer
	}
	answer := acceptRoll(d, roll)
	if !answer.Accepted() {
		return answer
	}
	acceptImageRequest(d, request)
	answer.Message += ": image " + roll.Image
	if isDowngrade(d, roll.Image) {
		answer.Message += ", which is a downgrade"
	}
	return answer
}

// laterStop returns the kind of a later command that stops rollouts, or "". Accepting
// the request after it would undo that command.
func laterStop(d *draft.Draft, roll intent.Intent) intent.Kind {
	for _, other := range d.Intents {
		stops := other.Kind == intent.Pause || other.Kind == intent.Abort || other.Kind == intent.Rollback
		if stops && other.At.After(roll.At) {
			return other.Kind
		}
	}
	return ""
}

// storeImageRequest returns the intent's request, and stores it if it is new.
func storeImageRequest(d *draft.Draft, roll intent.Intent) groupstate.ImageRequest {
	if i := slices.IndexFunc(d.State.ImageRequests, func(r groupstate.ImageRequest) bool { return r.ID == roll.ID() }); i >= 0 {
		return d.State.ImageRequests[i]
	}
	request := groupstate.ImageRequest{ID: roll.ID(), Group: d.Name, Image: roll.Image, Actor: roll.Actor, Asked: d.Now}
	d.State.ImageRequests = append(d.State.ImageRequests, request)
	// This makes the next request for a refresh due at once.
	d.State.RefreshAsked = time.Time{}
	return request
}

// judgeImageRequest accepts a request once the group's build has its image.
func judgeImageRequest(d *draft.Draft, request groupstate.ImageRequest) draft.Answer {
	image := request.Image
	verdict, judged := verdictOn(d, request.ID)
	switch {
	case !judged && d.Since(request.Asked) < verdictLimit:
		return draft.Later()
	case !judged:
		return draft.Refuse("no launch template was built for image %s within %s; `drover plan` says why", image, verdictLimit)
	case verdict.Refusal != "":
		return draft.Refuse("image %s is %s", image, verdict.Refusal)
	case verdict.Chosen != image:
		return draft.Refuse("a later request, for image %s, has taken the place of %s", verdict.Chosen, image)
	case d.Build.Error != "":
		return draft.Refuse("image %s is unsuitable, or the group cannot be built: %s", image, d.Build.Error)
	case d.Build.AwaitsImage && awaitsVerdict(d):
		return draft.Later() // Another request may be for the image that the build awaits.
	case d.Build.AwaitsImage:
		return draft.Refuse("the group needs another image as well: %s, if you add --image %s", describeAwaited(d), image)
	case !slices.Contains(launchspec.Target(d).Images(), image):
		answer := draft.Refuse("image %s is unsuitable: it is for an architecture or an accelerator that none of the group's instance types has", image)
		answer.OtherHardware = true
		return answer
	}
	return draft.Accept("")
}

// acceptImageRequest makes the request the group's latest, in place of any other for its
// image. The newer images that an earlier request passed over stay passed over.
func acceptImageRequest(d *draft.Draft, request groupstate.ImageRequest) {
	verdict, _ := verdictOn(d, request.ID)
	request.Newest = verdict.Newest
	for _, earlier := range d.State.ImageRequests {
		if earlier.Newest.After(request.Newest) {
			request.Newest = earlier.Newest
		}
	}
	d.State.ImageRequests = slices.DeleteFunc(d.State.ImageRequests, func(other groupstate.ImageRequest) bool {
		replaced := other.Image == request.Image && !unanswered(d, other)
		return other.ID == request.ID || replaced
	})
	d.State.ImageRequests = append(d.State.ImageRequests, request)
}

// isDowngrade reports whether one of the target's images is older than one that the group launches.
func isDowngrade(d *draft.Draft, image string) bool {
	target := launchspec.Target(d)
	current := d.State.Live
	if current.IsZero() {
		for _, slot := range d.Group.Slots() {
			t, _ := templateIn(d, slot, target)
			current.Templates = append(current.Templates, t)
		}
	}
	target.Templates = slices.DeleteFunc(target.Templates, func(t built.Template) bool { return t.ImageID != image })
	return len(launchspec.Downgraded(d.Build, current, target)) > 0
}

// verdictOn returns the catalog's answer to a request, if this configuration's build has one.
func verdictOn(d *draft.Draft, id string) (built.ImageVerdict, bool) {
	i := slices.IndexFunc(d.Build.Verdicts, func(v built.ImageVerdict) bool { return v.Request == id })
	if i < 0 || !d.BuildIsCurrent() {
		return built.ImageVerdict{}, false
	}
	return d.Build.Verdicts[i], true
}

// awaitsVerdict reports whether a person is waiting to hear what the catalog makes of a request.
func awaitsVerdict(d *draft.Draft) bool {
	return slices.ContainsFunc(d.State.ImageRequests, func(request groupstate.ImageRequest) bool {
		_, judged := verdictOn(d, request.ID)
		return !judged && unanswered(d, request)
	})
}

func unanswered(d *draft.Draft, request groupstate.ImageRequest) bool {
	return slices.ContainsFunc(d.Unanswered(), func(i intent.Intent) bool { return i.ID() == request.ID })
}

// dropLapsedImageRequests forgets the requests that the catalog no longer obeys, once the
// group has left their images. Until then the successor may fail, and the request count again.
func dropLapsedImageRequests(d *draft.Draft) {
	var standing []groupstate.ImageRequest
	for _, request := range d.State.ImageRequests {
		verdict, _ := verdictOn(d, request.ID)
		mayReturn := d.State.Unconfirmed && slices.Contains(d.State.LastGood.Images(), request.Image)
		if verdict.Refusal == "" || unanswered(d, request) || launchesImage(d, request.Image) || mayReturn {
			standing = append(standing, request)
			continue
		}
		d.Note("the request for image %s has ended: it is %s", request.Image, verdict.Refusal)
	}
	d.State.ImageRequests = standing
}

// withdrawImageRequests drops the requests for images that the group does not launch yet.
func withdrawImageRequests(d *draft.Draft) {
	d.State.ImageRequests = slices.DeleteFunc(d.State.ImageRequests, func(r groupstate.ImageRequest) bool { return !launchesImage(d, r.Image) })
}

// launchesImage counts a promotion that has been decided, though AWS may not show it yet.
func launchesImage(d *draft.Draft, image string) bool {
	shown := slices.ContainsFunc(d.State.Launches, func(l groupstate.LaunchedImage) bool { return l.ID == image })
	return shown || slices.Contains(d.State.Live.Images(), image) || slices.Contains(d.State.Pending.Images(), image)
}

// obeysWithdrawnRequest reports whether the build has an image for a request that has been dropped.
func obeysWithdrawnRequest(d *draft.Draft) bool {
	return slices.ContainsFunc(d.Build.Verdicts, func(v built.ImageVerdict) bool {
		wanted := slices.ContainsFunc(d.State.ImageRequests, func(r groupstate.ImageRequest) bool { return r.Image == v.Chosen })
		return v.Chosen != "" && !wanted
	})
}
