package command

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nodedrover/drover/infra/drover/internal/host"
	"github.com/nodedrover/drover/infra/drover/internal/steer"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
	"github.com/nodedrover/drover/shared/yamldoc"
)

func rollCommand(h *host.Host) *cobra.Command {
	s := &steering{
		Intent: intent.Intent{Kind: intent.Roll},
		short:  "Take the newest launch templates all the way, whatever the rollout mode",
		long: `Prove the newest launch templates, promote them and replace the outdated nodes,
whatever the group's rollout mode. It also ends a pause, and starts an aborted
rollout again. With no group, it rolls each group that selects an image, adopted
ones included. Disruption budgets hold as in any rollout.

With --image, one group takes an image that its selectors offer now, without
waiting for images.minimumAge, and keeps it until a newer one has aged.`,
		concerns: func(s groupstate.State) bool { return s.Phase != groupstate.Unmanaged },
		nothing:  "no group selects an image, so there is nothing to roll",
	}
	cmd := s.command(h)
	var images []string
	cmd.Flags().StringArrayVar(&images, "image", nil, "take this `AMI` now; repeat it for a group with several architectures")
	cmd.Flags().BoolVar(&s.SkipCanary, "skip-canary", false, "promote without proving on a canary first")
	cmd.Flags().BoolVar(&s.IgnoreWindows, "ignore-windows", false, "start batches outside the windows, and in blackouts")
	cmd.RunE = func(cmd *cobra.Command, groups []string) error {
		if len(images) == 0 {
			return s.run(cmd.Context(), h, groups)
		}
		return s.rollImages(cmd.Context(), h, groups, images)
	}
	return cmd
}

func (s *steering) rollImages(ctx context.Context, h *host.Host, names, images []string) error {
	if len(names) != 1 {
		return host.Misusef("--image needs the name of one group")
	}
	for _, id := range images {
		if !ami.IsID(id) {
			return host.Misusef("%s is not an image id, such as ami-0123456789abcdef0", yamldoc.Quote(id))
		}
	}
	if err := checkReason(s.Reason); err != nil {
		return err
	}
	account, err := h.Account(ctx)
	if err != nil {
		return err
	}
	groups, err := steer.Groups(ctx, account.Table, names[0])
	if err != nil {
		return err
	}
	nodeGroup := groups[0].Value.NodeGroup
	siblings, err := steer.Groups(ctx, account.Table, nodeGroup)
	if err != nil {
		return err
	}
	if len(siblings) > len(groups) {
		return fmt.Errorf("the Auto Scaling groups of NodeGroup %s share their images, so name the NodeGroup", nodeGroup)
	}
	var intents []intent.Intent
	for _, g := range groups {
		for _, id := range images {
			s.Group = g.ID
			s.Image = id
			intents = append(intents, s.Intent)
		}
	}
	answers, err := steer.Ask(ctx, account, s.wait, intents...)
	if err != nil {
		return err
	}
	return printAnswers(h, relevant(intents, answers))
}

// relevant leaves out the refusals of an image that was meant for another of the
// NodeGroup's Auto Scaling groups, as when one is on arm64 and one on amd64.
func relevant(intents []intent.Intent, answers []steer.Answer) []steer.Answer {
	suited := map[string]bool{}
	for i, a := range answers {
		if !a.OtherHardware {
			suited[intents[i].Image] = true
		}
	}
	var kept []steer.Answer
	for i, a := range answers {
		if !a.OtherHardware || !suited[intents[i].Image] {
			kept = append(kept, a)
		}
	}
	return kept
}
