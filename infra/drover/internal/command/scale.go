package command

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/infra/drover/internal/host"
	"github.com/nodedrover/drover/infra/drover/internal/steer"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/kube"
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
and removes them by name. "drover status" follows the drains.`,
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

func removeCommand(h *host.Host) *cobra.Command {
	flags := &resizeFlags{}
	return flags.on(&cobra.Command{
		Use:   "remove NODE...",
		Short: "Drain and remove nodes, and shrink their groups by them",
		Long: `Drain the nodes within their disruption budgets, then terminate them and lower
desired capacity. A node is a Node's name or an instance id. If one is in no
group, or a group would fall below its minimum, none is removed.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.ask(cmd.Context(), h, func(ctx context.Context, account host.Account, set *asg.Set) ([]intent.Intent, error) {
				return removals(ctx, h.KubeOf(account), set, args)
			})
		},
	})
}

func removals(ctx context.Context, client *kube.Client, set *asg.Set, nodes []string) (intents []intent.Intent, err error) {
	byGroup := map[string][]string{}
	for _, name := range nodes {
		id := name
		if !strings.HasPrefix(name, "i-") || strings.Contains(name, ".") {
			node, err := client.Core.Nodes().Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return nil, fmt.Errorf("read the node: %w", err)
			}
			id = cmp.Or(kube.InstanceID(node), name)
		}
		g := set.Owner(id)
		if g == nil {
			return nil, fmt.Errorf("%s is in no group that the manifests stand for", name)
		}
		byGroup[g.Name] = append(byGroup[g.Name], id)
	}
	for _, name := range slices.Sorted(maps.Keys(byGroup)) {
		if err := set.Group(name).CheckRemoval(byGroup[name]); err != nil {
			return nil, err
		}
		intents = append(intents, intent.Intent{Kind: intent.Remove, Group: name, Instances: byGroup[name]})
	}
	return intents, nil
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
		if set.Group(intents[i].Group).Spec.Autoscale.Enabled && i == 0 {
			h.Warnf("%s autoscales, so the scaler may undo this", intents[i].Group)
		}
	}
	answers, err := steer.Ask(ctx, account, f.wait, intents...)
	if err != nil {
		return err
	}
	return printAnswers(h, answers)
}
