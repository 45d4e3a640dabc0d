// Package kms is KMS, which only `drover check` reads.
package kms

import (
	"github.com/aws/aws-sdk-go-v2/service/kms"
	kmstypes "github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// KMS holds the account's keys.
type KMS struct {
	// KeyPolicies are those of the customer keys, by ARN.
	KeyPolicies map[string]string
}

// New registers the operations.
func New(a *wire.Account) *KMS {
	k := &KMS{KeyPolicies: map[string]string{}}
	keys := a.Service(wire.Service{Prefix: "kms", Throttled: "ThrottlingException", Denied: "AccessDeniedException", Internal: "KMSInternalException"})
	find := func(id *string) (string, error) {
		policy, ok := k.KeyPolicies[*id]
		if !ok {
			return "", &kmstypes.NotFoundException{Message: new("Key '" + *id + "' does not exist")}
		}
		return policy, nil
	}
	wire.Read(keys, func(_ *wire.Request, in *kms.DescribeKeyInput) (*kms.DescribeKeyOutput, error) {
		_, err := find(in.KeyId)
		return &kms.DescribeKeyOutput{KeyMetadata: &kmstypes.KeyMetadata{Arn: in.KeyId, Enabled: true, KeyManager: kmstypes.KeyManagerTypeCustomer}}, err
	}, nil)
	wire.Read(keys, func(_ *wire.Request, in *kms.GetKeyPolicyInput) (*kms.GetKeyPolicyOutput, error) {
		policy, err := find(in.KeyId)
		return &kms.GetKeyPolicyOutput{Policy: &policy}, err
	}, nil)
	return k
}
