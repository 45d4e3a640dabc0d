package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/spf13/cobra"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/infra/drover/internal/host"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/platform/state"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/yamldoc"
)

var quarantinedImage = regexp.MustCompile(`^ami-([0-9a-f]{8}|[0-9a-f]{17})$`)

func quarantineCommand(h *host.Host) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "quarantine",
		Short: "List, add and lift the images and templates that must not be launched",
		Long: `The quarantine holds images and launch template contents that groups may not
move to. An entry that you add binds every group. A failed canary or a rollback adds
one that binds its own group, and holds the others back until one of them runs the
image well. An entry stays until it is removed.`,
	}
	var reason string
	add := &cobra.Command{
		Use:   "add IMAGE...",
		Short: "Quarantine images, for every group",
		Long:  "Quarantine images for every group. A rollout to one is stopped or rolled back, and a group that runs one is offered another.",
		Args:  cobra.MinimumNArgs(1),
		RunE:  func(cmd *cobra.Command, ids []string) error { return addQuarantine(cmd.Context(), h, ids, reason) },
	}
	add.Flags().StringVar(&reason, "reason", "", "why, for whoever finds the entry")
	cmd.AddCommand(add, &cobra.Command{
		Use:   "remove IMAGE|TEMPLATE...",
		Short: "Lift entries, so that they may be tried again",
		Long:  "Lift entries by the ids that \"drover quarantine list\" shows. Lifting an image also lifts the templates that were condemned with it.",
		Args:  cobra.MinimumNArgs(1),
		RunE:  func(cmd *cobra.Command, ids []string) error { return removeQuarantine(cmd.Context(), h, ids) },
	}, &cobra.Command{
		Use:   "list",
		Short: "List the entries",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return listQuarantine(cmd.Context(), h) },
	}, &cobra.Command{
		Use:   "show IMAGE|TEMPLATE",
		Short: "Show why something is quarantined, with its canary's console output",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, ids []string) error { return showQuarantine(cmd.Context(), h, ids[0]) },
	})
	return cmd
}

func readQuarantine(ctx context.Context, h *host.Host) (host.Account, quarantine.Set, error) {
	account, err := h.Account(ctx)
	if err != nil {
		return account, nil, err
	}
	set, err := quarantine.Read(ctx, account.Table)
	return account, set, err
}

// entriesOf returns the entries that the ids name, an image's templates
// included. An id that names none is an error.
func entriesOf(set quarantine.Set, ids ...string) (quarantine.Set, error) {
	names := func(id string, e quarantine.Entry) bool { return id != "" && (e.ID == id || e.Image == id) }
	for _, id := range ids {
		if !slices.ContainsFunc(set, func(e quarantine.Entry) bool { return names(id, e) }) {
			return nil, fmt.Errorf("%s is not quarantined; `drover quarantine list` shows what is", yamldoc.Quote(id))
		}
	}
	return slices.DeleteFunc(slices.Clone(set), func(e quarantine.Entry) bool {
		return !slices.ContainsFunc(ids, func(id string) bool { return names(id, e) })
	}), nil
}

func addQuarantine(ctx context.Context, h *host.Host, ids []string, reason string) error {
	for _, id := range ids {
		if !quarantinedImage.MatchString(id) {
			return host.Misusef("%s is not an image id, such as ami-0123456789abcdef0", yamldoc.Quote(id))
		}
	}
	if err := checkReason(reason); err != nil {
		return err
	}
	account, err := h.Account(ctx)
	if err != nil {
		return err
	}
	var entries quarantine.Set
	for _, id := range ids {
		entries = append(entries, quarantine.Entry{
			Kind: quarantine.Image, ID: id, Reason: cmp.Or(strings.TrimSpace(reason), "no reason was given"), By: account.Caller, At: account.Clock.Now(),
		})
	}
	return changeQuarantine(ctx, h, account, entries, func(e quarantine.Entry) (string, error) {
		added, err := quarantine.Add(ctx, account.Table, e)
		if !added {
			return "", err
		}
		return fmt.Sprintf("quarantined image %s: %s", e.ID, e.Reason), err
	})
}

func removeQuarantine(ctx context.Context, h *host.Host, ids []string) error {
	account, set, err := readQuarantine(ctx, h)
	if err != nil {
		return err
	}
	entries, err := entriesOf(set, ids...)
	if err != nil {
		return err
	}
	return changeQuarantine(ctx, h, account, entries, func(e quarantine.Entry) (string, error) {
		removed, err := quarantine.Remove(ctx, account.Table, e.Kind, e.ID)
		if !removed {
			return "", err
		}
		return fmt.Sprintf("lifted the quarantine of %s %s", e.Kind, e.ID), err
	})
}

// changeQuarantine applies change, which says what it did, to each entry. What
// did change is audited and acted on even if the rest fails.
func changeQuarantine(ctx context.Context, h *host.Host, account host.Account, entries quarantine.Set, change func(quarantine.Entry) (string, error)) error {
	result := struct {
		Changed quarantine.Set `json:"changed"`
	}{quarantine.Set{}}
	var lines []string
	var failure error
	for _, e := range entries {
		var done string
		done, failure = change(e)
		if failure != nil {
			break
		}
		lines = append(lines, cmp.Or(done, e.ID+": no change"))
		if done == "" {
			continue
		}
		result.Changed = append(result.Changed, e)
		if err := account.Table.Audit(ctx, state.Entry{Actor: account.Caller, Group: e.Group, Message: done}); err != nil {
			h.Warnf("the change is made, but is missing from the audit log: %v", err)
		}
	}
	if len(lines) == 0 {
		return failure
	}
	if len(result.Changed) > 0 {
		// The catalog picks another image, and groups looks at its rollouts again.
		cluster := account.Cluster()
		err := events.Publish(ctx, eventbridge.NewFromConfig(account.AWS), events.RefreshRequested{Cluster: cluster}, events.IntentSubmitted{Cluster: cluster})
		if err != nil {
			h.Warnf("the change is made, and the images follow it at the next refresh: %v", err)
		}
	}
	return errors.Join(failure, h.Print(result, func(w io.Writer) { fmt.Fprintln(w, host.Plain(strings.Join(lines, "\n"))) }))
}

func listQuarantine(ctx context.Context, h *host.Host) error {
	_, set, err := readQuarantine(ctx, h)
	if err != nil {
		return err
	}
	result := struct {
		Entries quarantine.Set `json:"entries"`
	}{set}
	return h.Print(result, func(w io.Writer) {
		if len(set) == 0 {
			fmt.Fprintln(w, "Nothing is quarantined.")
			return
		}
		host.Columns(w, func(w io.Writer) {
			fmt.Fprintln(w, "KIND\tID\tSINCE\tBY\tGROUP\tBINDS\tREASON")
			for _, e := range set {
				fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", e.Kind, e.ID, host.Time(e.At), shortActor(e.By), cmp.Or(e.Group, "-"), host.Line(e.Scope()), host.Line(e.Reason))
			}
		})
	})
}

func showQuarantine(ctx context.Context, h *host.Host, id string) error {
	account, set, err := readQuarantine(ctx, h)
	if err != nil {
		return err
	}
	result := struct {
		Entries  quarantine.Set       `json:"entries"`
		Consoles []groupstate.Console `json:"consoles"`
	}{Consoles: []groupstate.Console{}}
	result.Entries, err = entriesOf(set, id)
	if err != nil {
		return err
	}
	for _, e := range result.Entries {
		console, err := groupstate.Consoles.Get(ctx, account.Table, e.ID)
		if err != nil {
			return err
		}
		if console.Exists() {
			result.Consoles = append(result.Consoles, console.Value)
		}
	}
	return h.Print(result, func(w io.Writer) {
		for _, e := range result.Entries {
			fmt.Fprintf(w, "%s %s was %s\n", e.Kind, e.ID, host.Line(e.String()))
			fmt.Fprintf(w, "  It binds %s.\n", host.Line(e.Scope()))
			if len(e.WellIn) > 0 {
				fmt.Fprintf(w, "  It has run well in %s.\n", host.Line(strings.Join(e.WellIn, ", ")))
			}
		}
		for _, c := range result.Consoles {
			fmt.Fprintf(w, "\nThe console of canary %s, of %s, at %s:\n%s\n", c.Instance, c.Group, host.Time(c.At), strings.TrimRight(host.Plain(c.Output), "\n"))
		}
		if len(result.Consoles) == 0 {
			fmt.Fprintln(w, "\nNo canary's console output is kept for it.")
		}
	})
}
