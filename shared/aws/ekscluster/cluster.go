// Package ekscluster reads what EKS says of a cluster.
package ekscluster

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// API is the part of EKS that Describe uses.
type API interface {
	DescribeCluster(context.Context, *eks.DescribeClusterInput, ...func(*eks.Options)) (*eks.DescribeClusterOutput, error)
}

// Info describes a cluster. The certificate authority can rotate and the
// version can move either way, so keep an Info only for a short time.
type Info struct {
	Name   string
	Status string
	// Version is the control plane's major and minor version, such as 1.34.
	Version  string
	Endpoint string
	// CA is the certificate authority's PEM, in base64.
	CA string
	// ServiceCIDR is the IPv6 range in an IPv6 cluster, else the IPv4 one.
	ServiceCIDR string

	VPC           string
	SecurityGroup string
	// PublicCIDRs may reach the public endpoint; there are none when it is off.
	PublicCIDRs     []string
	PrivateEndpoint bool
	// AuthenticationMode is CONFIG_MAP, API_AND_CONFIG_MAP or API.
	AuthenticationMode string
}

// Active reports whether the control plane is neither being made nor changed.
func (i Info) Active() bool { return i.Status == string(types.ClusterStatusActive) }

// Describe reads the named cluster.
func Describe(ctx context.Context, api API, name string) (Info, error) {
	out, err := api.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
	if err != nil {
		return Info{}, fmt.Errorf("describe EKS cluster %s: %w", name, err)
	}
	c := out.Cluster
	if c == nil {
		return Info{}, fmt.Errorf("describe EKS cluster %s: the reply is empty", name)
	}
	info := Info{
		Name: name, Status: string(c.Status), Version: aws.ToString(c.Version), Endpoint: aws.ToString(c.Endpoint),
		AuthenticationMode: string(types.AuthenticationModeConfigMap),
	}
	if c.CertificateAuthority != nil {
		info.CA = aws.ToString(c.CertificateAuthority.Data)
	}
	if n := c.KubernetesNetworkConfig; n != nil {
		info.ServiceCIDR = cmp.Or(aws.ToString(n.ServiceIpv6Cidr), aws.ToString(n.ServiceIpv4Cidr))
	}
	if v := c.ResourcesVpcConfig; v != nil {
		info.VPC = aws.ToString(v.VpcId)
		info.SecurityGroup = aws.ToString(v.ClusterSecurityGroupId)
		info.PrivateEndpoint = v.EndpointPrivateAccess
		if v.EndpointPublicAccess {
			info.PublicCIDRs = v.PublicAccessCidrs
		}
	}
	if c.AccessConfig != nil && c.AccessConfig.AuthenticationMode != "" {
		info.AuthenticationMode = string(c.AccessConfig.AuthenticationMode)
	}
	return info, nil
}
