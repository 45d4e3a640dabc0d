package command

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/spf13/cobra"

	"github.com/nodedrover/drover/infra/drover/internal/host"
	"github.com/nodedrover/drover/infra/drover/internal/steer"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/records/intent"
)

type resizeFlags struct {
	reason string
	wait   time.Duration
}

func (f *resizeFlags) on(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&f.reason, "reason", "", "why, for the audit log")
	durationFlag(cmd, &f.wait, "timeout", steer.Wait, "how long to wait for the answer")
	return cmd
}

func scaleCommand(h *host.Host) *cobra.Command {
	flags := &resizeFlags{}
	return flags.on(&cobra.Command{
		Use:   "scale GROUP SIZE",
		Short: "Resize a group",
		Long: `Set a group's desired capacity, within its bounds. To shrink it, drover first
cancels launches, and then picks the nodes with the fewest pods, drains them
and removes them by name. It passes over a node that something holds or that
runs a Job, and changes nothing if too few others are left. "drover status"
follows the drains.`,
		Args: cobra.ExactArgs(2), ValidArgsFunction: completeGroups(h),
		RunE: func(cmd *cobra.Command, args []string) error {
			size, err := strconv.ParseInt(args[1], 10, 32)
			if err != nil || size < 0 {
				return host.Misusef("the size must be a whole number from 0, not %q", args[1])
			}
			return flags.ask(cmd.Context(), h, func(ctx context.Context, account host.Account, set *asg.Set) ([]intent.Intent, error) {
				g, err := oneGroup(set, args[0])
				if err != nil {
					return nil, err
				}
				return steer.Resize(ctx, h.KubeOf(account), g, int32(size))
			})
		},
	})
}

func oneGroup(set *asg.Set, name string) (*asg.Group, error) {
	groups := set.Of(name)
	switch g := set.Group(name); {
	case g != nil:
		return g, nil
	case len(groups) == 0:
		return nil, fmt.Errorf("the manifests stand for no group named %q", name)
	case len(groups) > 1:
		return nil, fmt.Errorf("%s adopts %d groups: name one, such as %s", name, len(groups), groups[0].Name)
	}
	return groups[0], nil
}

// ask submits the intents that are made from the groups as they are now.
func (f *resizeFlags) ask(ctx context.Context, h *host.Host, want func(context.Context, host.Account, *asg.Set) ([]intent.Intent, error)) error {
	if err := checkReason(f.reason); err != nil {
		return err
	}
	account, err := h.Account(ctx)
	if err != nil {
		return err
	}
	set, err := asg.Discover(ctx, autoscaling.NewFromConfig(account.AWS), account.Config)
	if err != nil {
		return err
	}
	intents, err := want(ctx, account, set)
	if err != nil {
		return err
	}
	for i := range intents {
		intents[i].Reason = f.reason
		resizes := intents[i].Kind != intent.Swap
		if i == 0 && resizes && set.Group(intents[i].Group).Spec.Autoscale.Enabled {
			h.Warnf("%s autoscales, so the scaler may undo this", intents[i].Group)
		}
	}
	answers, err := steer.Ask(ctx, account, f.wait, intents...)
	if err != nil {
		return err
	}
	return printAnswers(h, answers)
}
