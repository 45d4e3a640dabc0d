package interruption

import (
	"context"
	"time"

	"github.com/nodedrover/drover/shared/kube"
)

// A roster has the Nodes' names by instance id, from a recent list. Most instances
// that end have no Node left, and only a list can show that; in a rollout, one for
// each would have the API server send the whole cluster thousands of times.
type roster struct {
	names  map[string]string
	listed time.Time
}

// lookup says where the Node of a notice's instance may be.
func (h *handler) lookup(ctx context.Context, it item) kube.Lookup {
	l := kube.Lookup{Instance: it.instance, Name: it.described.PrivateDNS}
	if it.kind != ended {
		return l
	}
	if now := h.env.Clock.Now(); now.Sub(h.roster.listed) > time.Minute {
		nodes, err := h.kube.Nodes(ctx, "")
		if err != nil {
			return l
		}
		h.roster = roster{map[string]string{}, now}
		for id, node := range kube.ByInstance(nodes) {
			h.roster.names[id] = node.Name
		}
	}
	if name := h.roster.names[it.instance]; name != "" {
		l.Name = name
	}
	l.Certain = true
	return l
}
