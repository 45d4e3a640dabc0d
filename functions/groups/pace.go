package groups

import "time"

// All of Auto Scaling's calls in an account share one rate limit. Each node that is
// given up costs a termination and two hooks' answers, and a large rollout must
// leave room for forced drains and for other people's autoscalers.
const (
	terminationBurst = 20
	terminationEvery = 250 * time.Millisecond
)

// A terminationBucket is a token bucket, kept as the time at which it is full again.
// One time is easy to store, so the pace holds whichever environment the next pass runs in.
type terminationBucket struct {
	FullAt time.Time `json:"paid,omitzero"`
}

// tokens returns how many instances may be terminated now.
func (b terminationBucket) tokens(now time.Time) int {
	refill := max(b.FullAt.Sub(now), 0)
	missing := int((refill + terminationEvery - 1) / terminationEvery)
	return max(terminationBurst-missing, 0)
}

// take uses up tokens, even more than there are.
func (b *terminationBucket) take(now time.Time, terminations int) {
	// With nothing taken the record must stay as it is, or a cluster at rest would write it.
	if terminations == 0 {
		return
	}
	refill := max(b.FullAt.Sub(now), 0)
	b.FullAt = now.Add(refill + time.Duration(terminations)*terminationEvery)
}
