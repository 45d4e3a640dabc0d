package draft

import (
	"fmt"
	"slices"

	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
)

// An Answer is what a stage makes of an intent.
type Answer struct {
	intent.Outcome
	// Later keeps the intent pending. It is taken up again by the next decision,
	// as when its write is planned and a read has yet to show the effect.
	Later bool
}

// Accept answers that the request has been granted.
func Accept(format string, args ...any) Answer {
	return Answer{Outcome: intent.Outcome{Message: fmt.Sprintf(format, args...)}}
}

// Refuse answers why it has not.
func Refuse(format string, args ...any) Answer {
	return Answer{Outcome: intent.Outcome{Message: fmt.Sprintf(format, args...), Refused: true}}
}

// Later gives no answer yet.
func Later() Answer { return Answer{Later: true} }

// Accepted reports whether the request has been granted.
func (a Answer) Accepted() bool { return !a.Later && !a.Refused }

// Unanswered returns the intents that have no reply in the outbox, oldest first.
func (d *Draft) Unanswered() []intent.Intent {
	return slices.DeleteFunc(slices.Clone(d.Intents), func(i intent.Intent) bool {
		return slices.ContainsFunc(d.State.Outbox.Replies, func(r groupstate.Reply) bool { return r.Intent == i.ID() })
	})
}

// Reply settles an intent. Wanted says that somebody is waiting to read the answer.
func (d *Draft) Reply(id string, wanted bool, answer Answer) {
	answer.At = d.Now
	d.State.Outbox.Replies = append(d.State.Outbox.Replies, groupstate.Reply{Intent: id, Wanted: wanted, Outcome: answer.Outcome})
}
