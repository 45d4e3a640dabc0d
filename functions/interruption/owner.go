package interruption

import (
	"context"
	"slices"
	"time"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/aws/instance"
	"github.com/nodedrover/drover/shared/config"
)

// An owner places an instance in one of the configured groups.
type owner struct {
	group string
	spec  *config.NodeGroup
	// described is zero when EC2 did not answer.
	described instance.Instance
}

// owners leaves out the instances of other clusters, whose events come here too.
// EC2's tag settles it for a group that the manifests name, which spares Auto
// Scaling's rate limit. Either API alone is enough.
func (h *handler) owners(ctx context.Context, ids []string) (map[string]owner, error) {
	quick, cancel := h.env.Clock.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	described, _ := instance.ByID(quick, h.ec2, ids...)
	adoptsByTags := slices.ContainsFunc(h.env.Config.NodeGroups, func(g config.NodeGroup) bool { return g.Adopted() && g.Adopt.Name == "" })
	owners := map[string]owner{}
	known := map[string]instance.Instance{}
	for _, i := range described {
		known[i.ID] = i
	}
	var unsure []string
	for _, id := range ids {
		switch i, ok := known[id]; {
		case h.named[i.Group()] != nil:
			owners[id] = owner{i.Group(), h.named[i.Group()], i}
		case !ok:
			// EC2 did not answer, or does not show the instance.
			unsure = append(unsure, id)
		case adoptsByTags && i.Group() != "":
			// Only Auto Scaling knows whether the instance's group has the tags.
			unsure = append(unsure, id)
		}
	}
	if len(unsure) == 0 {
		return owners, nil
	}
	quick, cancel = h.env.Clock.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	set, err := h.groups.Lookup(quick, unsure...)
	for _, id := range unsure {
		if g := ownerIn(set, id); g != nil {
			owners[id] = owner{g.Name, g.Spec, known[id]}
		}
	}
	return owners, err
}

func ownerIn(set *asg.Set, id string) *asg.Group {
	if set == nil {
		return nil
	}
	return set.Owner(id)
}
