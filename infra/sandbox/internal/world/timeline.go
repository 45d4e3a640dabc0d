package world

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/nodedrover/drover/shared/platform/metric"
)

// A Line is one entry of the timeline.
type Line struct {
	// At is the time since the world began.
	At time.Duration
	// Who is a function's name, or the part of the world that acted.
	Who     string
	Level   slog.Level
	Message string
}

func (l Line) String() string {
	seconds := int(l.At.Seconds())
	return fmt.Sprintf("%d:%02d:%02d  %-12s  %s", seconds/3600, seconds/60%60, seconds%60, l.Who, l.Message)
}

// Say adds a line to the timeline.
func (w *World) Say(who, message string) {
	w.Timeline = append(w.Timeline, Line{At: w.Sim.Elapsed(), Who: who, Message: message})
}

// Said counts the lines that hold a text; an empty who stands for anyone.
func (w *World) Said(who, text string) int {
	count := 0
	for _, l := range w.Timeline {
		if (who == "" || l.Who == who) && strings.Contains(l.Message, text) {
			count++
		}
	}
	return count
}

// narrator is a slog.Handler that writes the timeline.
type narrator struct {
	world *World
	who   string
	attrs []slog.Attr
}

func (narrator) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (n narrator) WithGroup(string) slog.Handler { return n }

func (n narrator) WithAttrs(attrs []slog.Attr) slog.Handler {
	n.attrs = slices.Concat(n.attrs, attrs)
	return n
}

// Handle appends those attributes that the sentence does not already hold.
func (n narrator) Handle(_ context.Context, r slog.Record) error {
	var extra []string
	add := func(a slog.Attr) bool {
		if value := a.Value.Resolve().String(); !strings.Contains(r.Message, value) {
			extra = append(extra, a.Key+"="+value)
		}
		return true
	}
	for _, a := range n.attrs {
		add(a)
	}
	r.Attrs(add)
	line := Line{At: n.world.Sim.Elapsed(), Who: n.who, Level: r.Level, Message: r.Message}
	if len(extra) > 0 {
		line.Message += " (" + strings.Join(extra, " ") + ")"
	}
	n.world.Timeline = append(n.world.Timeline, line)
	return nil
}

// A Metric is one value that a function published.
type Metric struct {
	Name  metric.Name
	Value int
	At    time.Time
}

// MetricsSince returns the names of those that were published from a time on.
func (w *World) MetricsSince(since time.Time) (published []metric.Name) {
	for _, m := range w.metrics {
		if !m.At.Before(since) && !slices.Contains(published, m.Name) {
			published = append(published, m.Name)
		}
	}
	return published
}

// Metric returns the values of one metric, in order.
func (w *World) Metric(name metric.Name) []int {
	var values []int
	for _, m := range w.metrics {
		if m.Name == name {
			values = append(values, m.Value)
		}
	}
	return values
}

// meter reads lines in the embedded metric format.
type meter struct{ world *World }

func (m meter) Write(line []byte) (int, error) {
	var fields map[metric.Name]json.RawMessage
	if err := json.Unmarshal(line, &fields); err != nil {
		return 0, err
	}
	for name, field := range fields {
		// The fields that are numbers are the metrics, and the others describe them.
		var value int
		if json.Unmarshal(field, &value) == nil {
			m.world.metrics = append(m.world.metrics, Metric{name, value, m.world.Now()})
		}
	}
	return len(line), nil
}
