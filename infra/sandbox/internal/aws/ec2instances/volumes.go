package ec2instances

import "github.com/aws/aws-sdk-go-v2/aws"

// volumes returns the size in GiB of each of the instance's EBS volumes, by device:
// the image's, as the template changes them, and those that the template adds.
func (e *EC2) volumes(i *Instance) map[string]int32 {
	sizes := map[string]int32{}
	for _, m := range i.host.image.BlockDeviceMappings {
		sizes[*m.DeviceName] = *m.Ebs.VolumeSize
	}
	for _, m := range i.Template.Data.BlockDeviceMappings {
		device := aws.ToString(m.DeviceName)
		if m.Ebs == nil {
			delete(sizes, device)
			continue
		}
		if snapshot := e.Compute.Snapshot(aws.ToString(m.Ebs.SnapshotId)); snapshot != nil {
			sizes[device] = *snapshot.VolumeSize
		}
		if m.Ebs.VolumeSize != nil {
			sizes[device] = *m.Ebs.VolumeSize
		}
	}
	return sizes
}
