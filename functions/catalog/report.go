package catalog

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/nodedrover/drover/shared/image/catalog"
	"github.com/nodedrover/drover/shared/platform/state"
)

// A note is one piece of news about a group.
type note struct {
	level slog.Level
	text  string
}

// report logs each piece of news once, with all the groups that it concerns,
// and gives each group one entry in the audit log.
func (h *handler) report(ctx context.Context, changes []catalog.Change) error {
	var (
		order   []note
		groups  = map[note][]string{}
		entries []state.Entry
	)
	for _, change := range changes {
		var texts []string
		for _, n := range news(change.Before, change.After) {
			if groups[n] == nil {
				order = append(order, n)
			}
			groups[n] = append(groups[n], change.Group)
			texts = append(texts, n.text)
		}
		if len(texts) > 0 {
			entries = append(entries, state.Entry{Actor: name, Group: change.Group, Message: strings.Join(texts, "; ")})
		}
	}
	for _, n := range order {
		h.env.Log.Log(ctx, n.level, subject(groups[n])+": "+n.text)
	}
	for _, entry := range entries {
		if err := h.sources.Table.Audit(ctx, entry); err != nil {
			return err
		}
	}
	return nil
}

func subject(groups []string) string {
	const named = 3
	if len(groups) > named+1 {
		return fmt.Sprintf("%s and %d more groups", strings.Join(groups[:named], ", "), len(groups)-named)
	}
	return strings.Join(groups, ", ")
}

// news says how a group's record changed, causes before effects. A record that
// only answers a new configuration in the same way makes none.
func news(before, after catalog.Record) []note {
	var notes []note
	add := func(level slog.Level, format string, args ...any) {
		notes = append(notes, note{level, fmt.Sprintf(format, args...)})
	}
	switch {
	case after.Unread != "":
		add(slog.LevelError, "%s; the last answer stands", after.Unread)
		return notes
	case after.Digest == "":
		add(slog.LevelInfo, "drover no longer picks its images")
		return notes
	case before.Unread != "":
		add(slog.LevelInfo, "its images can be read again")
	}
	for _, passed := range after.Passed {
		if passed.Reason != catalog.Outranked && !slices.Contains(before.Passed, passed) {
			add(slog.LevelInfo, "passing over %s, which is %s", label(passed.ID, passed.Name), passed.Why)
		}
	}
	for _, warning := range after.Warnings {
		if !slices.Contains(before.Warnings, warning) {
			add(slog.LevelWarn, "%s", warning)
		}
	}
	if after.Error == "" {
		return append(notes, imageNews(before.Images, after.Images)...)
	}
	if after.Error != before.Error {
		add(slog.LevelError, "%s; its templates stay as they are", after.Error)
	}
	return notes
}

func imageNews(before, after []catalog.Choice) []note {
	var notes []note
	for _, next := range after {
		text := fmt.Sprintf("the %s image is %s", next.Hardware(), label(next.ID, next.Name))
		switch last, had := forHardware(before, next); {
		case had && last.ID != next.ID:
			text = fmt.Sprintf("the %s image changes from %s to %s", next.Hardware(), last.ID, label(next.ID, next.Name))
		case had && last.TooYoung && !next.TooYoung:
			text += ", and need wait no longer: " + next.Why
		case had:
			continue
		}
		notes = append(notes, note{slog.LevelInfo, text})
	}
	for _, last := range before {
		if _, has := forHardware(after, last); !has {
			notes = append(notes, note{slog.LevelWarn, fmt.Sprintf("there is no %s image any more; it was %s", last.Hardware(), last.ID)})
		}
	}
	return notes
}

func forHardware(choices []catalog.Choice, like catalog.Choice) (catalog.Choice, bool) {
	for _, c := range choices {
		if c.Hardware() == like.Hardware() {
			return c, true
		}
	}
	return catalog.Choice{}, false
}

func label(id, name string) string {
	if name == "" {
		return id
	}
	return id + " (" + name + ")"
}
