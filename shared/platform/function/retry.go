package function

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
)

// Retryer returns the retry policy for every host's AWS clients. EC2 and Auto
// Scaling throttle by account, so a burst needs more than the SDK's three
// tries; and the SDK's retry budget would outlive the invocation that spent it.
func Retryer(options ...func(*retry.StandardOptions)) *retry.Standard {
	ours := func(o *retry.StandardOptions) {
		o.MaxAttempts = 6
		o.MaxBackoff = 5 * time.Second
		o.RateLimiter = ratelimit.None
	}
	return retry.NewStandard(append([]func(*retry.StandardOptions){ours}, options...)...)
}
