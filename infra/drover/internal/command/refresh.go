package command

import (
	"context"
	"fmt"
	"io"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/spf13/cobra"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/infra/drover/internal/host"
	"github.com/nodedrover/drover/shared/records/deployment"
)

func refreshCommand(h *host.Host) *cobra.Command {
	return &cobra.Command{
		Use:   "refresh",
		Short: "Run the scheduled refresh now",
		Long: `Ask the deployed functions to look for new images and rebuild the launch
templates, as the schedule does. They use the deployed manifests, and each group
then goes as far as its rollout mode allows. The command does not wait.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runRefresh(cmd.Context(), h) },
	}
}

func runRefresh(ctx context.Context, h *host.Host) error {
	account, err := h.Account(ctx)
	if err != nil {
		return err
	}
	// EventBridge accepts an event that no rule matches, so look for the stack.
	deployed, err := deployment.Read(ctx, account.Table)
	if err != nil {
		return err
	}
	if deployed.Digest != "" && deployed.Digest != account.Config.Digest() {
		h.Warnf("these manifests differ from the deployed ones, which are what the refresh uses")
	}
	cluster := account.Cluster()
	err = events.Publish(ctx, eventbridge.NewFromConfig(account.AWS),
		events.RefreshRequested{Cluster: cluster}, events.RebuildRequested{Cluster: cluster})
	if err != nil {
		return err
	}
	result := struct {
		Cluster   string `json:"cluster"`
		Requested bool   `json:"requested"`
	}{cluster, true}
	return h.Print(result, func(w io.Writer) {
		fmt.Fprintf(w, "Asked for a refresh of %s. `drover status` shows what comes of it.\n", cluster)
	})
}
