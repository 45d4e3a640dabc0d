package disk

import (
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
)

// A Mapping is one of a launch template's block device mappings.
type Mapping = types.LaunchTemplateBlockDeviceMappingRequest

// OfClass returns the class's mappings or, when it has none, its family's.
func OfClass(class *config.NodeClass) []Mapping {
	var mappings []Mapping
	for _, own := range class.BlockDeviceMappings {
		mappings = append(mappings, Mapping{DeviceName: &own.DeviceName, Ebs: volume(own.EBS)})
	}
	if len(mappings) > 0 {
		return mappings
	}
	for _, disk := range family.Of(class.AMIFamily).Disks {
		mappings = append(mappings, Mapping{DeviceName: &disk.Device, Ebs: &types.LaunchTemplateEbsBlockDeviceRequest{
			VolumeSize: &disk.GiB, VolumeType: types.VolumeTypeGp3, Encrypted: new(true),
		}})
	}
	return mappings
}

func volume(ebs config.EBS) *types.LaunchTemplateEbsBlockDeviceRequest {
	const gibibyte = 1 << 30
	v := &types.LaunchTemplateEbsBlockDeviceRequest{
		VolumeInitializationRate: ebs.VolumeInitializationRate,
		VolumeType:               types.VolumeType(ebs.VolumeType), Iops: ebs.IOPS, Throughput: ebs.Throughput,
		Encrypted: ebs.Encrypted, DeleteOnTermination: ebs.DeleteOnTermination,
	}
	if ebs.SnapshotID != "" {
		v.SnapshotId = &ebs.SnapshotID
	}
	if ebs.KMSKeyID != "" {
		v.KmsKeyId = &ebs.KMSKeyID
	}
	if ebs.VolumeSize != nil {
		v.VolumeSize = new(int32((ebs.VolumeSize.Value() + gibibyte - 1) / gibibyte))
	}
	return v
}
