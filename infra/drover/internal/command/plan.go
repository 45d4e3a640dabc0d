package command

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nodedrover/drover/infra/drover/internal/host"
	"github.com/nodedrover/drover/infra/drover/internal/plan"
)

func planCommand(h *host.Host) *cobra.Command {
	var options plan.Options
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show the images and launch templates that each group would get",
		Long: `Show the image that each group would get and why, its launch templates, and how
they differ from what is live. It only reads, and works before any deploy.

The diffs hide your own lines of user data. With -o json, data.UserData holds all
of it in base64, with any secret in it.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runPlan(cmd.Context(), h, options) },
	}
	cmd.Flags().BoolVar(&options.ShowUserData, "show-user-data", false, "show your own lines of user data in the diffs, with any secret in them")
	return cmd
}

func runPlan(ctx context.Context, h *host.Host, options plan.Options) error {
	account, err := h.Account(ctx)
	if err != nil {
		return err
	}
	p, err := plan.Make(ctx, account.Env, account.Table, options)
	if err != nil {
		return err
	}
	for _, g := range p.Groups {
		for _, warning := range g.Warnings {
			h.Warnf("%s: %s", g.Name, warning)
		}
	}
	if err := h.Print(p, p.Write); err != nil {
		return err
	}
	if n := p.Failed(); n > 0 {
		return fmt.Errorf("%s could not be planned", plural(n, "group"))
	}
	return nil
}
