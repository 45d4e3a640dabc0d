package draft

import (
	"fmt"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// Note adds a line to the audit log.
func (d *Draft) Note(format string, args ...any) {
	d.AddNote(groupstate.Note{Message: fmt.Sprintf(format, args...)})
}

// NoteOnce is Note for a message that is also the group's next step. Every decision
// repeats that, and the audit log should have it only once.
func (d *Draft) NoteOnce(next string) {
	if d.Stored.Next != next {
		d.Note("%s", next)
	}
}

// Announce is Note with a notification, which names the images of the running rollout.
func (d *Draft) Announce(milestone events.Milestone, format string, args ...any) {
	note := groupstate.Note{Message: fmt.Sprintf(format, args...), Milestone: milestone}
	if d.State.Run != nil {
		note.Images = d.State.Run.Target.Images()
	}
	d.AddNote(note)
}

// AddNote puts a note in the outbox.
func (d *Draft) AddNote(note groupstate.Note) {
	// A topic that stays out of reach must not grow the record without end.
	const kept = 50
	notes := append(d.State.Outbox.Notes, note)
	d.State.Outbox.Notes = notes[max(len(notes)-kept, 0):]
}
