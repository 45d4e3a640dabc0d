package interruption

import (
	"context"
	"time"

	"github.com/nodedrover/drover/shared/kube"
)

// nodeNames holds the names of the Nodes, from a recent list. Most instances
// that end have no Node left, and only a list can show that; in a rollout, one for
// each would have the API server send the whole cluster thousands of times.
type nodeNames struct {
	byInstance map[string]string
	listed     time.Time
}

// lookup says where the Node of a notice's instance may be.
func (h *handler) lookup(ctx context.Context, it item) kube.Lookup {
	l := kube.Lookup{Instance: it.instance, Name: it.described.PrivateDNS}
	if it.kind != ended {
		return l
	}
	if now := h.env.Clock.Now(); now.Sub(h.nodeNames.listed) > time.Minute {
		nodes, err := h.kube.Nodes(ctx, "")
		if err != nil {
			return l
		}
		h.nodeNames = nodeNames{map[string]string{}, now}
		for id, node := range kube.ByInstance(nodes) {
			h.nodeNames.byInstance[id] = node.Name
		}
	}
	if name := h.nodeNames.byInstance[it.instance]; name != "" {
		l.Name = name
	}
	l.Certain = true
	return l
}
