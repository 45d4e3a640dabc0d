// Package result is how a stage of the planner says how far it got: it went on, it
// waits, or it is blocked, each time with a reason code.
//
// Code steers by kinds and codes. Messages are for people alone.
package result

import (
	"fmt"
	"slices"
	"time"
)

// A Kind says whether work can go on.
type Kind string

// The kinds.
const (
	// Reached conditions hold nothing up. They say where the work stands.
	Reached Kind = "reached"
	// Waiting conditions pass by themselves, or are a pause that somebody chose.
	Waiting Kind = "waiting"
	// Blocked conditions may need a person, and set off an alarm when they last.
	Blocked Kind = "blocked"
)

// A Condition is one thing that is true of a group, as a Kubernetes object has conditions.
type Condition struct {
	Kind Kind
	Code Code
	// Message is empty when there is nothing that a person needs to know.
	Message string
}

// A Result holds the conditions that a stage met, in order. The zero Result goes on.
type Result struct {
	Conditions []Condition
	// Again is how soon a wait is worth another look. Zero leaves it to the next tick.
	Again time.Duration
}

// GoOn is the result of a stage that has nothing to report.
func GoOn() Result { return Result{} }

// Reach says where the work stands.
func Reach(code Code) Result { return of(Reached, code, "") }

// Wait says what the work waits for, or is doing. `drover status` shows that as the next step.
func Wait(code Code, format string, args ...any) Result {
	return of(Waiting, code, fmt.Sprintf(format, args...))
}

// WaitQuietly is Wait for something too brief to show, or that another condition explains.
func WaitQuietly(code Code) Result { return of(Waiting, code, "") }

// Unread waits for a fact that has yet to be read, or whose read failed.
func Unread() Result { return WaitQuietly(FactUnread) }

// Block says what a person may have to see to. `drover status` shows that as the blocker.
func Block(code Code, format string, args ...any) Result {
	return of(Blocked, code, fmt.Sprintf(format, args...))
}

func of(kind Kind, code Code, message string) Result {
	return Result{Conditions: []Condition{{Kind: kind, Code: code, Message: message}}}
}

// And returns the conditions of both results, and the sooner look.
func (r Result) And(other Result) Result { return Join(r, other) }

// Join is And for many results. It copies each condition once, where a chain of And would
// copy all the earlier ones again for each result.
func Join(results ...Result) Result {
	var joined Result
	for _, r := range results {
		joined.Conditions = append(joined.Conditions, r.Conditions...)
		joined.Again = Sooner(joined.Again, r.Again)
	}
	return joined
}

// LookAgain returns the result with another look after d at the latest.
func (r Result) LookAgain(d time.Duration) Result {
	// A queue delays its messages by whole seconds, and zero would mean no look at all.
	r.Again = Sooner(r.Again, max(d, time.Second))
	return r
}

// Sooner returns the shorter of two waits, of which zero is the longest.
func Sooner(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// Stops reports whether the work waits or is blocked.
func (r Result) Stops() bool {
	return slices.ContainsFunc(r.Conditions, func(c Condition) bool { return c.Kind != Reached })
}

// IsBlocked reports whether a person may have to see to something.
func (r Result) IsBlocked() bool {
	return slices.ContainsFunc(r.Conditions, func(c Condition) bool { return c.Kind == Blocked })
}

// Has reports whether one of the conditions has the code.
func (r Result) Has(code Code) bool {
	return slices.ContainsFunc(r.Conditions, func(c Condition) bool { return c.Code == code })
}

// Message returns the first message of a kind, or "".
func (r Result) Message(kind Kind) string {
	for _, c := range r.Conditions {
		if c.Kind == kind && c.Message != "" {
			return c.Message
		}
	}
	return ""
}
