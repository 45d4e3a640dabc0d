package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Count is a number of nodes, or a percentage of some total.
type Count struct {
	Value   int
	Percent bool
}

// Resolve returns the number of nodes. A percentage is rounded down, so as not
// to exceed what was allowed, but the result is never below one.
func (c Count) Resolve(total int) int {
	if c.Percent {
		return max(total*c.Value/100, 1)
	}
	return max(c.Value, 1)
}

func (c Count) String() string {
	if c.Percent {
		return strconv.Itoa(c.Value) + "%"
	}
	return strconv.Itoa(c.Value)
}

// MarshalText implements encoding.TextMarshaler.
func (c Count) MarshalText() ([]byte, error) {
	return []byte(Count{max(c.Value, 1), c.Percent}.String()), nil
}

// UnmarshalText reads "3" or "20%".
func (c *Count) UnmarshalText(text []byte) error {
	digits, percent := strings.CutSuffix(string(text), "%")
	n, err := strconv.Atoi(digits)
	if err != nil || n < 1 || (percent && n > 100) {
		return errors.New("want a whole number from 1, or a percentage from 1% to 100%")
	}
	*c = Count{n, percent}
	return nil
}

// A TimeOfDay is a reading of a wall clock.
type TimeOfDay struct{ Hour, Minute int }

func (t TimeOfDay) String() string { return fmt.Sprintf("%02d:%02d", t.Hour, t.Minute) }

// MarshalText implements encoding.TextMarshaler.
func (t TimeOfDay) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads "01:00".
func (t *TimeOfDay) UnmarshalText(text []byte) error {
	parsed, err := time.Parse("15:04", string(text))
	if err != nil {
		return errors.New("want a time from 00:00 to 23:59")
	}
	*t = TimeOfDay{parsed.Hour(), parsed.Minute()}
	return nil
}

// A Date is a calendar day, in no particular time zone.
type Date struct {
	Year  int
	Month time.Month
	Day   int
}

// In returns the day's first instant in a time zone.
func (d Date) In(zone *time.Location) time.Time { return d.At(0, 0, zone) }

// At returns a time of that day. One that the clocks skip comes as much later,
// where time.Date would put it earlier in some zones.
func (d Date) At(hour, minute int, zone *time.Location) time.Time {
	t := time.Date(d.Year, d.Month, d.Day, hour, minute, 0, 0, zone)
	_, offset := t.Zone()
	asked := time.Date(d.Year, d.Month, d.Day, hour, minute, -offset, 0, time.UTC)
	return t.Add(max(asked.Sub(t), 0))
}

func (d Date) String() string { return d.In(time.UTC).Format(time.DateOnly) }

// MarshalText implements encoding.TextMarshaler.
func (d Date) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads "2026-12-20".
func (d *Date) UnmarshalText(text []byte) error {
	parsed, err := time.Parse(time.DateOnly, string(text))
	if err != nil {
		return errors.New("want a date as year-month-day, such as 2026-12-20")
	}
	d.Year, d.Month, d.Day = parsed.Date()
	return nil
}

// A Taint is a Kubernetes taint.
type Taint struct {
	Key    string `json:"key" required:"true"`
	Value  string `json:"value,omitzero"`
	Effect string `json:"effect" required:"true" enum:"NoSchedule,PreferNoSchedule,NoExecute"`
}

// String spells the taint as kubelet does: key=value:Effect, or key:Effect.
func (t Taint) String() string {
	if t.Value == "" {
		return t.Key + ":" + t.Effect
	}
	return t.Key + "=" + t.Value + ":" + t.Effect
}
