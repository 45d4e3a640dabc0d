package command

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodedrover/drover/infra/drover/internal/host"
	"github.com/nodedrover/drover/infra/drover/internal/status"
)

func statusCommand(h *host.Host) *cobra.Command {
	var watch bool
	cmd := &cobra.Command{
		Use:   "status [GROUP...]",
		Short: "Say what is happening, what blocks it and what comes next",
		Long: `Say, for each group, what drover is doing, how far it has come, what blocks it
and what comes next. It only reads.

With --watch it writes a line to standard error at each change, and prints the
status once no work is left.`,
		Args: cobra.ArbitraryArgs, ValidArgsFunction: completeGroups(h),
		RunE: func(cmd *cobra.Command, groups []string) error { return runStatus(cmd.Context(), h, groups, watch) },
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "follow the work in progress until it ends")
	return cmd
}

func runStatus(ctx context.Context, h *host.Host, groups []string, watch bool) error {
	account, err := h.Account(ctx)
	if err != nil {
		return err
	}
	reader := status.NewReader(account, h.KubeOf(account), groups)
	s, err := reader.Read(ctx)
	if err != nil {
		return err
	}
	if watch {
		s = followStatus(ctx, h, account, reader, s)
	} else {
		for _, warning := range s.Warnings {
			h.Warnf("%s", warning)
		}
	}
	return h.Print(s, s.Write)
}

// followStatus returns the last status, once the work has ended or the user
// has interrupted.
func followStatus(ctx context.Context, h *host.Host, account host.Account, reader *status.Reader, s status.Status) status.Status {
	const (
		every = 5 * time.Second
		// A refresh that was just asked for takes a moment to become a rollout.
		quietLooks = 4
	)
	shown := map[string]bool{}
	quiet := 0
	for {
		current := map[string]bool{}
		for _, line := range s.Lines() {
			current[line] = true
			if !shown[line] {
				h.Progressf("%s  %s", account.Clock.Now().UTC().Format(time.TimeOnly), line)
			}
		}
		shown = current
		quiet++
		if s.Busy() {
			quiet = 0
		}
		if quiet == quietLooks || account.Clock.Sleep(ctx, every) != nil {
			return s
		}
		if next, err := reader.Read(ctx); err == nil {
			s = next
		} else if ctx.Err() == nil {
			s.Warnings = []string{"this may be out of date: " + err.Error()}
			quiet = 0
		}
	}
}
