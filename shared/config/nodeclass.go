package config

import (
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nodedrover/drover/shared/family"
)

// A NodeClass is a Karpenter EC2NodeClass. Pointers tell unset from zero.
type NodeClass struct {
	Name string `json:"name" manifest:"-"`
	// AMIFamily is never empty: it defaults to the alias's family.
	AMIFamily        family.Name `json:"amiFamily" enum:"AL2,AL2023,Bottlerocket,Windows2019,Windows2022,Windows2025,Custom"`
	AMISelectorTerms AMISelector `json:"amiSelectorTerms" required:"true" min:"1" max:"30"`

	SubnetSelectorTerms              []SubnetTerm        `json:"subnetSelectorTerms" required:"true" min:"1" max:"30"`
	SecurityGroupSelectorTerms       []SecurityGroupTerm `json:"securityGroupSelectorTerms" required:"true" min:"1" max:"30"`
	CapacityReservationSelectorTerms []ReservationTerm   `json:"capacityReservationSelectorTerms,omitzero" max:"30"`
	PlacementGroupSelector           *PlacementGroupTerm `json:"placementGroupSelector,omitzero"`

	// Exactly one of Role and InstanceProfile is set.
	Role            string `json:"role,omitzero"`
	InstanceProfile string `json:"instanceProfile,omitzero"`

	UserData            string               `json:"userData,omitzero"`
	Kubelet             Kubelet              `json:"kubelet,omitzero"`
	Tags                map[string]string    `json:"tags,omitzero"`
	BlockDeviceMappings []BlockDeviceMapping `json:"blockDeviceMappings,omitzero" max:"50"`
	InstanceStorePolicy string               `json:"instanceStorePolicy,omitzero" enum:"RAID0"`
	MetadataOptions     MetadataOptions      `json:"metadataOptions"`
	DetailedMonitoring  bool                 `json:"detailedMonitoring,omitzero"`
	CPUOptions          CPUOptions           `json:"cpuOptions,omitzero"`
	// Context is opaque, and becomes the Auto Scaling group's.
	Context string `json:"context,omitzero"`

	AssociatePublicIPAddress *bool               `json:"associatePublicIPAddress,omitzero"`
	IPPrefixCount            *int32              `json:"ipPrefixCount,omitzero" min:"0"`
	NetworkInterfaces        []NetworkInterface  `json:"networkInterfaces,omitzero" max:"150"`
	ConnectionTracking       *ConnectionTracking `json:"connectionTracking,omitzero"`
}

// Alias returns the class's image alias, or nil.
func (c *NodeClass) Alias() *Alias { return c.AMISelectorTerms.Alias() }

// ImageFamily returns the family of the class's images: its alias's, which a
// Custom class may have too, or else its own.
func (c *NodeClass) ImageFamily() family.Name {
	if alias := c.Alias(); alias != nil {
		return alias.Family
	}
	return c.AMIFamily
}

// RAID0 reports whether the instance store holds pods' ephemeral storage.
func (c *NodeClass) RAID0() bool { return c.InstanceStorePolicy == "RAID0" }

// A BlockDeviceMapping is one EBS volume.
type BlockDeviceMapping struct {
	DeviceName string `json:"deviceName" required:"true"`
	// RootVolume marks the volume that holds kubelet's root directory.
	RootVolume bool `json:"rootVolume,omitzero"`
	EBS        EBS  `json:"ebs" required:"true"`
}

// EBS describes a volume. It has a VolumeSize, a SnapshotID or both.
type EBS struct {
	VolumeSize               *resource.Quantity `json:"volumeSize,omitzero"`
	SnapshotID               string             `json:"snapshotID,omitzero"`
	VolumeType               string             `json:"volumeType,omitzero" enum:"standard,io1,io2,gp2,gp3,sc1,st1"`
	IOPS                     *int32             `json:"iops,omitzero" min:"0"`
	Throughput               *int32             `json:"throughput,omitzero" min:"0"`
	Encrypted                *bool              `json:"encrypted,omitzero"`
	KMSKeyID                 string             `json:"kmsKeyID,omitzero"`
	DeleteOnTermination      *bool              `json:"deleteOnTermination,omitzero"`
	VolumeInitializationRate *int32             `json:"volumeInitializationRate,omitzero" min:"100" max:"300"`
}

// MetadataOptions configure the instance metadata service.
type MetadataOptions struct {
	HTTPEndpoint            string `json:"httpEndpoint" default:"enabled" enum:"enabled,disabled"`
	HTTPProtocolIPv6        string `json:"httpProtocolIPv6" default:"disabled" enum:"enabled,disabled"`
	HTTPPutResponseHopLimit int32  `json:"httpPutResponseHopLimit" default:"1" min:"1" max:"64"`
	HTTPTokens              string `json:"httpTokens" default:"required" enum:"required,optional"`
}

// CPUOptions are copied into the launch template.
type CPUOptions struct {
	NestedVirtualization string `json:"nestedVirtualization,omitzero" enum:"enabled,disabled"`
}

// A NetworkInterface is one interface that every instance launches with.
type NetworkInterface struct {
	NetworkCardIndex int32  `json:"networkCardIndex" required:"true" min:"0"`
	DeviceIndex      int32  `json:"deviceIndex" required:"true" min:"0"`
	InterfaceType    string `json:"interfaceType" required:"true" enum:"interface,efa-only"`
}

// EFAOnly reports whether the interface carries no IP traffic.
func (n NetworkInterface) EFAOnly() bool { return n.InterfaceType == "efa-only" }

// ConnectionTracking holds idle timeouts, in seconds.
type ConnectionTracking struct {
	TCPEstablishedTimeout *int32 `json:"tcpEstablishedTimeout,omitzero" min:"60" max:"432000"`
	UDPStreamTimeout      *int32 `json:"udpStreamTimeout,omitzero" min:"60" max:"180"`
	UDPTimeout            *int32 `json:"udpTimeout,omitzero" min:"30" max:"60"`
}
