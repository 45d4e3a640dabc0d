package machine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodedrover/drover/shared/built"
	"github.com/nodedrover/drover/shared/intent"
	"github.com/nodedrover/drover/shared/rollout"
)

// This file holds `roll --image`. The order is stored in the group's record, where
// the catalog reads it. The catalog's verdict comes back in the build, and only
// then is the person answered. A refused order is dropped.

// verdictLimit is how long an order waits for the catalog and the templates.
const verdictLimit = 10 * time.Minute

func (m *machine) rollImage(i intent.Intent) (string, error) {
	message, err := m.judgeOrder(i)
	if err == nil || errors.Is(err, errNotYet) {
		return message, err
	}
	m.st.ImageOrders = slices.DeleteFunc(m.st.ImageOrders, func(o rollout.ImageOrder) bool { return o.ID == i.ID() })
	// A group with no other image to go back to keeps the templates that were built for the order.
	verdict, judged := m.verdict(i.ID())
	if target := m.target(); judged && verdict.Refusal == "" && slices.Contains(target.Images(), i.Image) {
		m.st.Shelved = target.ID()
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
	case m.Build.Error != "":
		return "", fmt.Errorf("image %s is unsuitable, or the group cannot be built: %s", i.Image, m.Build.Error)
	case m.Build.Held && m.awaitsVerdict():
		return "", errNotYet // Another order may be for the image that holds the build.
	case m.Build.Held:
		return "", fmt.Errorf("the group needs another image as well: %s, if you add --image %s", m.awaited(), i.Image)
	case !slices.Contains(m.target().Images(), i.Image):
		return "", fmt.Errorf("image %s is unsuitable: it is for an architecture or an accelerator that none of the group's instance types has", i.Image)
	}
	message, err := m.orderRollout(i)
	message += ": image " + i.Image
	if m.downgrades(i.Image) {
		message += ", which is a downgrade"
	}
	return message, err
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
func (m *machine) placeOrder(i intent.Intent) rollout.ImageOrder {
	if at := slices.IndexFunc(m.st.ImageOrders, func(o rollout.ImageOrder) bool { return o.ID == i.ID() }); at >= 0 {
		return m.st.ImageOrders[at]
	}
	order := rollout.ImageOrder{ID: i.ID(), Group: m.Name, Image: i.Image, Actor: i.Actor, Asked: m.Now}
	for _, t := range slices.Concat(m.Build.Templates, m.st.Live.Templates) {
		if created := m.imageOf(t).Created; created.After(order.Newest) {
			order.Newest = created
		}
	}
	m.st.ImageOrders = append(m.st.ImageOrders, order)
	m.st.RefreshAsked = time.Time{}
	return order
}

func (m *machine) verdict(order string) (built.Verdict, bool) {
	at := slices.IndexFunc(m.Build.Verdicts, func(v built.Verdict) bool { return v.Order == order })
	if at < 0 || m.Build.Digest != m.Digest {
		return built.Verdict{}, false
	}
	return m.Build.Verdicts[at], true
}

// awaitsVerdict reports whether a person is waiting to hear of an order.
func (m *machine) awaitsVerdict() bool {
	return slices.ContainsFunc(m.st.ImageOrders, func(o rollout.ImageOrder) bool {
		_, judged := m.verdict(o.ID)
		return !judged && m.unanswered(o)
	})
}

func (m *machine) unanswered(o rollout.ImageOrder) bool {
	return slices.ContainsFunc(m.pending(), func(i intent.Intent) bool { return i.ID() == o.ID })
}

// dropLapsedOrders forgets the orders that the catalog no longer obeys.
func (m *machine) dropLapsedOrders() {
	var standing []rollout.ImageOrder
	for _, order := range m.st.ImageOrders {
		verdict, _ := m.verdict(order.ID)
		if verdict.Refusal == "" || m.unanswered(order) {
			standing = append(standing, order)
			continue
		}
		m.note("the request for image %s has ended: it is %s", order.Image, verdict.Refusal)
	}
	m.st.ImageOrders = standing
}

// withdrawOrders drops the orders for images that the group does not launch yet.
func (m *machine) withdrawOrders() {
	m.st.ImageOrders = slices.DeleteFunc(m.st.ImageOrders, func(o rollout.ImageOrder) bool {
		return !slices.Contains(m.st.Live.Images(), o.Image) && !slices.Contains(m.st.Pointing.Images(), o.Image)
	})
}

// obeysWithdrawnOrder reports whether the build still follows an order that has been dropped.
func (m *machine) obeysWithdrawnOrder() bool {
	return slices.ContainsFunc(m.Build.Verdicts, func(v built.Verdict) bool {
		standing := slices.ContainsFunc(m.st.ImageOrders, func(o rollout.ImageOrder) bool { return o.ID == v.Order })
		return v.Refusal == "" && !standing
	})
}
