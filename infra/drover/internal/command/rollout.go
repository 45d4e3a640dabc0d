package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodedrover/drover/infra/drover/internal/host"
	"github.com/nodedrover/drover/infra/drover/internal/steer"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
)

// A steering is one of the commands that steer a rollout.
type steering struct {
	intent.Intent
	short, long string
	// concerns picks the groups when the command names none; nil picks all.
	concerns func(groupstate.State) bool
	// nothing says that no group was picked.
	nothing string
	wait    time.Duration
}

func pauseCommand(h *host.Host) *cobra.Command {
	return (&steering{
		Intent: intent.Intent{Kind: intent.Pause},
		short:  "Hold rollouts where they are",
		long: `Hold the group's rollout, and start no other, until "drover resume". With no
group, it pauses all. A node that AWS or an autoscaler takes away is still drained.`,
	}).command(h)
}

func resumeCommand(h *host.Host) *cobra.Command {
	return (&steering{
		Intent: intent.Intent{Kind: intent.Resume},
		short:  "End a pause, and try stuck drains again",
		long:   "End a pause, and try again at once the drains that gave up. With no group, it resumes all.",
	}).command(h)
}

func abortCommand(h *host.Host) *cobra.Command {
	return (&steering{
		Intent: intent.Intent{Kind: intent.Abort},
		short:  "Stop a rollout, and leave the nodes as they are",
		long: `Stop the rollout and put its batch back to work. Nodes that were replaced stay,
and a promoted group goes on launching the new templates: "drover rollback"
undoes both. With no group, it aborts every rollout.`,
	}).command(h)
}

func rollbackCommand(h *host.Host) *cobra.Command {
	return (&steering{
		Intent: intent.Intent{Kind: intent.Rollback},
		short:  "Go back to the last good launch templates",
		long: `Restore the last good launch templates, quarantine the newer ones, and replace
the nodes that run them. With no group, it concerns only the groups whose
rollout is promoted and unfinished: name a group to undo a finished one.`,
		concerns: func(s groupstate.State) bool {
			replacing := s.Run != nil && s.Run.Step == groupstate.Replace
			return s.Unconfirmed || replacing
		},
		nothing: "no group has a promoted rollout in flight; name a group to undo its last finished one",
	}).command(h)
}

func (s *steering) command(h *host.Host) *cobra.Command {
	cmd := &cobra.Command{
		Use: string(s.Kind) + " [GROUP...]", Short: s.short, Long: s.long,
		Args: cobra.ArbitraryArgs, ValidArgsFunction: completeGroups(h),
		RunE: func(cmd *cobra.Command, args []string) error { return s.run(cmd.Context(), h, args) },
	}
	cmd.Flags().StringVar(&s.Reason, "reason", "", "why, for the audit log")
	durationFlag(cmd, &s.wait, "timeout", steer.Wait, "how long to wait for the answer")
	return cmd
}

// completeGroups offers the NodeGroups of the manifests, without a call.
func completeGroups(h *host.Host) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
		if cfg, err := h.Manifests(); err == nil {
			for _, g := range cfg.NodeGroups {
				names = append(names, g.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// checkReason keeps a pasted log out of records that have a size limit.
func checkReason(reason string) error {
	const longest = 500
	if len(reason) > longest {
		return host.Misusef("--reason has at most %d bytes", longest)
	}
	return nil
}

func (s *steering) run(ctx context.Context, h *host.Host, names []string) error {
	if err := checkReason(s.Reason); err != nil {
		return err
	}
	account, err := h.Account(ctx)
	if err != nil {
		return err
	}
	groups, err := steer.Groups(ctx, account.Table, names...)
	if err != nil {
		return err
	}
	if len(groups) == 0 {
		return errors.New("drover manages no group in this cluster")
	}
	var intents []intent.Intent
	for _, g := range groups {
		concerned := g.Value.Phase != groupstate.Releasing && (s.concerns == nil || s.concerns(g.Value))
		if len(names) > 0 || concerned {
			s.Group = g.ID
			intents = append(intents, s.Intent)
		}
	}
	if len(intents) == 0 {
		return errors.New(cmp.Or(s.nothing, "every group is being released"))
	}
	answers, err := steer.Ask(ctx, account, s.wait, intents...)
	if err != nil {
		return err
	}
	return printAnswers(h, answers)
}

// printAnswers fails unless every request was accepted.
func printAnswers(h *host.Host, answers []steer.Answer) error {
	result := struct {
		Groups []steer.Answer `json:"groups"`
	}{answers}
	err := h.Print(result, func(w io.Writer) {
		host.Columns(w, func(w io.Writer) {
			for _, a := range answers {
				fmt.Fprintf(w, "%s\t%s\t%s\n", a.Group, a.Result, host.Line(a.Message))
			}
		})
	})
	counts := map[steer.Result]int{}
	for _, a := range answers {
		counts[a.Result]++
	}
	if n := counts[steer.Refused]; n > 0 {
		err = errors.Join(err, fmt.Errorf("refused for %s", plural(n, "group")))
	}
	if n := counts[steer.Pending]; n > 0 {
		err = errors.Join(err, fmt.Errorf("no answer yet for %s: the request stands", plural(n, "group")))
	}
	return err
}
