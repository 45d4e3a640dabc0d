package host

import (
	"context"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/kubeconfig"
	"github.com/nodedrover/drover/shared/platform/clock"
)

// Kube returns a client for the cluster. With --kubeconfig it needs neither the
// manifests nor AWS.
func (h *Host) Kube(ctx context.Context) (*kube.Client, error) {
	if h.Kubeconfig != "" {
		transport, err := kubeconfig.Transport(h.Kubeconfig)
		if err != nil {
			return nil, err
		}
		return kube.Over(transport, clock.Real{}), nil
	}
	account, err := h.Account(ctx)
	if err != nil {
		return nil, err
	}
	return h.KubeOf(account), nil
}

// KubeOf is Kube for a command that has signed in already.
func (h *Host) KubeOf(account Account) *kube.Client {
	if h.Kubeconfig != "" {
		return kube.Over(account.KubeTransport, account.Clock)
	}
	return kube.New(account.Env)
}
