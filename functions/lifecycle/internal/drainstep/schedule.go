package drainstep

import (
	"slices"
	"time"
)

// Linger is how long an invocation goes on with rounds, while other work may be queued.
const Linger = 2 * time.Second

// NextRound returns when the next round starts, which may be in the past. It reports false
// when there is none by the end of the invocation's time for rounds.
func NextRound(jobs []*Job, now, end time.Time) (time.Time, bool) {
	var looks []time.Time
	for _, j := range jobs {
		if j.State.InRounds() {
			looks = append(looks, j.NextLook)
		}
	}
	if len(looks) == 0 || now.After(end) {
		return time.Time{}, false
	}
	soonest := slices.MinFunc(looks, time.Time.Compare)
	return soonest, !soonest.After(end)
}

// Due returns the Jobs that take part in a round that starts now.
func Due(jobs []*Job, now time.Time) []*Job {
	return slices.DeleteFunc(slices.Clone(jobs), func(j *Job) bool {
		return !j.State.InRounds() || j.NextLook.After(now)
	})
}
