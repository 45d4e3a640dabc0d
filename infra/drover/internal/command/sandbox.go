package command

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodedrover/drover/infra/drover/internal/host"
	"github.com/nodedrover/drover/infra/sandbox"
)

func sandboxCommand(h *host.Host) *cobra.Command {
	var (
		options sandbox.Options
		verbose bool
		list    strings.Builder
		choices []cobra.Completion
	)
	for _, s := range sandbox.Scenarios() {
		fmt.Fprintf(&list, "\n  %-14s %s", s.Name, s.Summary)
		choices = append(choices, cobra.CompletionWithDesc(s.Name, s.Summary))
	}
	cmd := &cobra.Command{
		Use:   "sandbox [SCENARIO]",
		Short: "Rehearse on a simulated account and cluster",
		Long: `Run the real functions against an embedded model of an AWS account and a
cluster, on virtual time, and check drover's promises. It needs no credentials
and reaches no network. With -f the account is built to fit your manifests;
without, it uses built-in ones. The exit code is 1 when a promise was broken or
the scenario did not reach its end.

Scenarios, of which the first is the default:` + list.String(),
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: choices,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				options.Scenario = args[0]
			}
			if cmd.Flags().Changed("nodes") && options.Nodes == 0 {
				return host.Misusef("the number of nodes must be from 1 to %d", sandbox.MaxNodes)
			}
			return runSandbox(h, options, verbose)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&options.Nodes, "nodes", 0, "nodes to share out over the groups, in place of their sizes")
	flags.Uint64Var(&options.Seed, "seed", 1, "settles every random choice, so that a run can be replayed")
	flags.BoolVar(&options.Faults, "faults", false, "lose, repeat and delay events, fail calls and kill invocations")
	flags.BoolVarP(&verbose, "verbose", "v", false, "print every line of the timeline")
	return cmd
}

func runSandbox(h *host.Host, options sandbox.Options, verbose bool) (err error) {
	if err := options.Check(); err != nil {
		return host.Misusef("%v", err)
	}
	if len(h.Files) > 0 {
		options.Config, err = h.Manifests()
		if err != nil {
			return err
		}
	}
	report, err := sandbox.Run(options)
	if err != nil {
		return err
	}
	if err := h.Print(report, func(w io.Writer) { report.WriteText(w, verbose) }); err != nil {
		return err
	}
	if !report.OK {
		return errors.New("the rehearsal failed: " + report.Violations[0])
	}
	return nil
}
