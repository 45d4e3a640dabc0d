package planner

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
	"github.com/nodedrover/drover/shared/template/built"
)

// This file holds `roll --image`. The order is stored in the group's record, where
// the catalog reads it. The catalog's verdict comes back in the build, and only
// then is the person answered. A refused order is dropped.

// verdictLimit is how long an order waits for the catalog and the templates.
const verdictLimit = 10 * time.Minute

var errOtherHardware = errors.New("it is for an architecture or an accelerator that none of the group's instance types has")

func (m *machine) rollImage(i intent.Intent) (string, error) {
	message, err := m.judgeOrder(i)
	if err == nil || errors.Is(err, errNotYet) {
		return message, err
	}
	m.st.ImageRequests = slices.DeleteFunc(m.st.ImageRequests, func(o groupstate.ImageRequest) bool { return o.ID == i.ID() })
	// Templates may have been built for the order. They stay while no other image is
	// acceptable, and must not be rolled out unasked.
	verdict, judged := m.verdict(i.ID())
	if target := m.target(); judged && verdict.Refusal == "" && slices.Contains(target.Images(), i.Image) {
		m.st.AbortedID = target.ID()
	}
	return "", err
}

func (m *machine) judgeOrder(i intent.Intent) (string, error) {
	if err := m.mayRoll(); err != nil {
		return "", err
	}
	if stop := m.stoppedBy(i); stop != "" {
		return "", fmt.Errorf("`drover %s` came before image %s was ready", stop, i.Image)
	}
	order := m.placeOrder(i)
	verdict, judged := m.verdict(order.ID)
	switch {
	case !judged && m.since(order.Asked) < verdictLimit:
		return "", errNotYet
	case !judged:
		return "", fmt.Errorf("no launch template was built for image %s within %s; `drover plan` says why", i.Image, verdictLimit)
	case verdict.Refusal != "":
		return "", fmt.Errorf("image %s is %s", i.Image, verdict.Refusal)
	case verdict.Chosen != i.Image:
		return "", fmt.Errorf("a later request, for image %s, has taken the place of %s", verdict.Chosen, i.Image)
	case m.Build.Error != "":
		return "", fmt.Errorf("image %s is unsuitable, or the group cannot be built: %s", i.Image, m.Build.Error)
	case m.Build.AwaitsImage && m.awaitsVerdict():
		return "", errNotYet // Another order may be for the image that holds the build.
	case m.Build.AwaitsImage:
		return "", fmt.Errorf("the group needs another image as well: %s, if you add --image %s", m.awaited(), i.Image)
	case !slices.Contains(m.target().Images(), i.Image):
		return "", fmt.Errorf("image %s is unsuitable: %w", i.Image, errOtherHardware)
	}
	message, err := m.orderRollout(i)
	if err != nil {
		return "", err
	}
	m.acceptOrder(order, verdict)
	message += ": image " + i.Image
	if m.downgrades(i.Image) {
		message += ", which is a downgrade"
	}
	return message, nil
}

// acceptOrder makes the order the group's latest, in place of any other for its image.
// What an earlier order passed over stays passed over.
func (m *machine) acceptOrder(order groupstate.ImageRequest, verdict built.ImageVerdict) {
	order.Newest = verdict.Newest
	for _, earlier := range m.st.ImageRequests {
		if earlier.Newest.After(order.Newest) {
			order.Newest = earlier.Newest
		}
	}
	m.st.ImageRequests = slices.DeleteFunc(m.st.ImageRequests, func(o groupstate.ImageRequest) bool {
		return o.ID == order.ID || (o.Image == order.Image && !m.unanswered(o))
	})
	m.st.ImageRequests = append(m.st.ImageRequests, order)
}

// downgrades reports whether the target's image is older than one that the group launches.
func (m *machine) downgrades(image string) bool {
	current := m.st.Live
	if current.IsZero() {
		for _, slot := range m.Group.Slots() {
			t, _ := m.inSlot(slot, m.target())
			current.Templates = append(current.Templates, t)
		}
	}
	target := m.target()
	target.Templates = slices.DeleteFunc(target.Templates, func(t built.Template) bool { return t.ImageID != image })
	return len(m.downgraded(current, target)) > 0
}

// stoppedBy returns the kind of a later request that stops rollouts. Accepting the
// order after it would undo that request.
func (m *machine) stoppedBy(order intent.Intent) intent.Kind {
	for _, i := range m.Intents {
		stops := i.Kind == intent.Pause || i.Kind == intent.Abort || i.Kind == intent.Rollback
		if stops && i.At.After(order.At) {
			return i.Kind
		}
	}
	return ""
}

// placeOrder returns the intent's order, and stores it if it is new.
func (m *machine) placeOrder(i intent.Intent) groupstate.ImageRequest {
	if at := slices.IndexFunc(m.st.ImageRequests, func(o groupstate.ImageRequest) bool { return o.ID == i.ID() }); at >= 0 {
		return m.st.ImageRequests[at]
	}
	order := groupstate.ImageRequest{ID: i.ID(), Group: m.Name, Image: i.Image, Actor: i.Actor, Asked: m.Now}
	m.st.ImageRequests = append(m.st.ImageRequests, order)
	m.st.RefreshAsked = time.Time{}
	return order
}

func (m *machine) verdict(order string) (built.ImageVerdict, bool) {
	at := slices.IndexFunc(m.Build.Verdicts, func(v built.ImageVerdict) bool { return v.Request == order })
	if at < 0 || m.Build.Digest != m.Digest {
		return built.ImageVerdict{}, false
	}
	return m.Build.Verdicts[at], true
}

// awaitsVerdict reports whether a person is waiting to hear of an order.
func (m *machine) awaitsVerdict() bool {
	return slices.ContainsFunc(m.st.ImageRequests, func(o groupstate.ImageRequest) bool {
		_, judged := m.verdict(o.ID)
		return !judged && m.unanswered(o)
	})
}

func (m *machine) unanswered(o groupstate.ImageRequest) bool {
	return slices.ContainsFunc(m.pending(), func(i intent.Intent) bool { return i.ID() == o.ID })
}

// dropLapsedOrders forgets the orders that the catalog no longer obeys, once the group
// has left their images. Until then the successor may fail, and the order count again.
func (m *machine) dropLapsedOrders() {
	var standing []groupstate.ImageRequest
	for _, order := range m.st.ImageRequests {
		verdict, _ := m.verdict(order.ID)
		mayReturn := m.st.Unconfirmed && slices.Contains(m.st.LastGood.Images(), order.Image)
		if verdict.Refusal == "" || m.unanswered(order) || m.launches(order.Image) || mayReturn {
			standing = append(standing, order)
			continue
		}
		m.note("the request for image %s has ended: it is %s", order.Image, verdict.Refusal)
	}
	m.st.ImageRequests = standing
}

// withdrawOrders drops the orders for images that the group does not launch yet.
func (m *machine) withdrawOrders() {
	m.st.ImageRequests = slices.DeleteFunc(m.st.ImageRequests, func(o groupstate.ImageRequest) bool {
		return !m.launches(o.Image)
	})
}

// launches counts a promotion that has been decided, though AWS may not show it yet.
func (m *machine) launches(image string) bool {
	shown := slices.ContainsFunc(m.st.Launches, func(l groupstate.LaunchedImage) bool { return l.ID == image })
	return shown || slices.Contains(m.st.Live.Images(), image) || slices.Contains(m.st.Pending.Images(), image)
}

// obeysWithdrawnOrder reports whether the build has an image for an order that has been dropped.
func (m *machine) obeysWithdrawnOrder() bool {
	return slices.ContainsFunc(m.Build.Verdicts, func(v built.ImageVerdict) bool {
		wanted := slices.ContainsFunc(m.st.ImageRequests, func(o groupstate.ImageRequest) bool { return o.Image == v.Chosen })
		return v.Chosen != "" && !wanted
	})
}
