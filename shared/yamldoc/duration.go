package yamldoc

import (
	"errors"
	"math"
	"regexp"
	"time"
)

// withDays matches a sign, a number of days, and the smaller units that may follow.
var withDays = regexp.MustCompile(`^([+-]?)(\d*\.?\d+)d([\d.].*[a-z])?$`)

var errDuration = errors.New("want a duration in d, h, m or s, such as 3d or 1h30m")

// ParseDuration reads what time.ParseDuration does, and days of 24 hours before that.
func ParseDuration(text string) (time.Duration, error) {
	const hoursPerDay = 24
	parts := withDays.FindStringSubmatch(text)
	if parts == nil {
		d, err := time.ParseDuration(text)
		if err != nil {
			return 0, errDuration
		}
		return d, nil
	}
	// The days are read as hours and then scaled, which keeps a fraction exact.
	hours, daysErr := time.ParseDuration(parts[2] + "h")
	rest, restErr := time.ParseDuration("0s" + parts[3])
	if daysErr != nil || restErr != nil || hours > (math.MaxInt64-rest)/hoursPerDay {
		return 0, errDuration
	}
	total := hours*hoursPerDay + rest
	if parts[1] == "-" {
		return -total, nil
	}
	return total, nil
}

// withoutDays respells a duration that has days for a program that reads only Go's
// units. Any other text stays as it was written.
func withoutDays(text string) string {
	d, err := ParseDuration(text)
	if err != nil || !withDays.MatchString(text) {
		return text
	}
	return d.String()
}
