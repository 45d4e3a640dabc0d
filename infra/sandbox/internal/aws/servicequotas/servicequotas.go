// Package servicequotas is Service Quotas, which only `drover check` reads.
package servicequotas

import (
	"github.com/aws/aws-sdk-go-v2/service/servicequotas"
	"github.com/aws/aws-sdk-go-v2/service/servicequotas/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// Quotas holds the account's quotas.
type Quotas struct {
	// VCPUs is every EC2 quota.
	VCPUs float64
}

// New registers the operations.
func New(a *wire.Account) *Quotas {
	q := &Quotas{VCPUs: 1152}
	service := a.Service(wire.Service{Prefix: "servicequotas", Throttled: "TooManyRequestsException", Denied: "AccessDeniedException", Internal: "ServiceException"})
	wire.Read(service, func(_ *wire.Request, in *servicequotas.GetServiceQuotaInput) (*servicequotas.GetServiceQuotaOutput, error) {
		return &servicequotas.GetServiceQuotaOutput{Quota: &types.ServiceQuota{QuotaCode: in.QuotaCode, Value: new(q.VCPUs)}}, nil
	}, nil)
	return q
}
