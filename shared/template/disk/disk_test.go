package disk_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/template/disk"
)

type ebs = types.LaunchTemplateEbsBlockDeviceRequest

func sized(device string, gib int32) disk.Mapping {
	return disk.Mapping{DeviceName: &device, Ebs: &ebs{VolumeSize: &gib}}
}

func restored(device, snapshot string) disk.Mapping {
	return disk.Mapping{DeviceName: &device, Ebs: &ebs{SnapshotId: &snapshot}}
}

func TestStorageIsTheVolumeThatKubeletUses(t *testing.T) {
	const xvda, xvdb, sda1 = "/dev/xvda", "/dev/xvdb", "/dev/sda1"
	linux := ami.Image{RootDevice: xvda, RootGiB: 30}
	ubuntu := ami.Image{RootDevice: sda1, RootGiB: 8}
	bottlerocket := ami.Image{Name: "our-copy", RootDevice: xvda, RootGiB: 2, DataDevice: xvdb, DataGiB: 18}
	for name, c := range map[string]struct {
		family   family.Name
		marked   string
		image    ami.Image
		mappings []disk.Mapping
		wantGiB  int32
		warning  string
	}{
		"the image's own root":               {image: linux, wantGiB: 30},
		"a root that the template sizes":     {image: linux, mappings: []disk.Mapping{sized(xvda, 200)}, wantGiB: 200},
		"a root that it only encrypts":       {image: linux, mappings: []disk.Mapping{{DeviceName: new(xvda), Ebs: &ebs{Encrypted: new(true)}}}, wantGiB: 30},
		"a root sized by its snapshot":       {image: linux, mappings: []disk.Mapping{restored(xvda, "snap-1")}, wantGiB: 120},
		"a snapshot that is not described":   {image: linux, mappings: []disk.Mapping{restored(xvda, "snap-2")}, wantGiB: 30, warning: "snapshot snap-2"},
		"a second disk":                      {image: linux, mappings: []disk.Mapping{sized(xvdb, 500)}, wantGiB: 30, warning: "500 GiB of /dev/xvdb go unused"},
		"a second disk that holds data":      {image: linux, mappings: []disk.Mapping{restored(xvdb, "snap-1")}, wantGiB: 30},
		"a second disk that the class marks": {marked: xvdb, image: linux, mappings: []disk.Mapping{sized(xvda, 40), sized(xvdb, 500)}, wantGiB: 500},
		"an instance store's mapping":        {image: linux, mappings: []disk.Mapping{{DeviceName: new(xvdb), VirtualName: new("ephemeral0")}}, wantGiB: 30},
		"a large root beside a second disk":  {image: ami.Image{RootDevice: xvda, RootGiB: 30, DataDevice: xvdb, DataGiB: 99}, wantGiB: 30},
		"another root than the family's": {
			family: family.AL2023, image: ubuntu, mappings: []disk.Mapping{sized(xvda, 100)}, wantGiB: 8, warning: "100 GiB of /dev/xvda go unused",
		},
		"Bottlerocket's own data volume": {family: family.Custom, image: bottlerocket, wantGiB: 18},
		"Bottlerocket's usual mappings":  {family: family.Bottlerocket, image: bottlerocket, mappings: []disk.Mapping{sized(xvda, 4), sized(xvdb, 50)}, wantGiB: 50},
		"Bottlerocket with the wrong disk sized": {
			family: family.Bottlerocket, image: bottlerocket, mappings: []disk.Mapping{sized(xvda, 100)}, wantGiB: 18, warning: "only its system on the 100 GiB",
		},
		"Bottlerocket with its system volume marked": {
			family: family.Bottlerocket, marked: xvda, image: bottlerocket, mappings: []disk.Mapping{sized(xvda, 4), sized(xvdb, 50)}, wantGiB: 50,
		},
		"Bottlerocket named by a parameter": {
			image: ami.Image{Name: "resolve:ssm:/aws/service/bottlerocket/x"}, mappings: []disk.Mapping{sized(xvda, 4), sized(xvdb, 50)}, wantGiB: 50,
		},
		"an unknown image with a mapped root": {mappings: []disk.Mapping{sized(sda1, 70)}, wantGiB: 70},
		"an unknown Windows image":            {family: family.Windows2022, wantGiB: 50},
	} {
		t.Run(name, func(t *testing.T) {
			class := config.NodeClass{AMIFamily: c.family}
			if c.marked != "" {
				class.BlockDeviceMappings = []config.BlockDeviceMapping{{DeviceName: c.marked, RootVolume: true}}
			}
			got := disk.Launch{Image: c.image, Mappings: c.mappings, SnapshotGiB: map[string]int32{"snap-1": 120}}.Storage(class)
			if got.GiB != c.wantGiB {
				t.Errorf("got %d GiB on %s, want %d", got.GiB, got.Device, c.wantGiB)
			}
			warnings := strings.Join(got.Warnings, "\n")
			if !strings.Contains(warnings, c.warning) || (warnings == "") != (c.warning == "") {
				t.Errorf("got the warnings %q, want %q", warnings, c.warning)
			}
		})
	}
}

// snapshots has snap-1 alone, behind an empty page.
type snapshots struct {
	calls int
	err   error
}

func (s *snapshots) DescribeSnapshots(_ context.Context, in *ec2.DescribeSnapshotsInput, _ ...func(*ec2.Options)) (*ec2.DescribeSnapshotsOutput, error) {
	s.calls++
	out := &ec2.DescribeSnapshotsOutput{}
	if in.NextToken == nil {
		out.NextToken = new("more")
	} else if in.Filters[0].Values[0] == "snap-1" {
		out.Snapshots = []types.Snapshot{{VolumeSize: new(int32(120))}}
	}
	return out, s.err
}

func TestASnapshotIsReadOnceAndOnlyForItsSize(t *testing.T) {
	api := &snapshots{}
	reader := disk.NewReader(api)
	stated := disk.Mapping{DeviceName: new("b"), Ebs: &ebs{SnapshotId: new("snap-2"), VolumeSize: new(int32(5))}}
	for range 2 {
		launch, err := reader.Read(t.Context(), ami.Image{}, []disk.Mapping{restored("a", "snap-1"), stated})
		if err != nil || launch.SnapshotGiB["snap-1"] != 120 || api.calls != 2 {
			t.Errorf("got %v and %v after %d calls, want 120 GiB after its two pages", launch.SnapshotGiB, err, api.calls)
		}
	}
}

func TestAFailedReadIsNoMissingSnapshot(t *testing.T) {
	failure := errors.New("throttled")
	_, err := disk.NewReader(&snapshots{err: failure}).Read(t.Context(), ami.Image{}, []disk.Mapping{restored("a", "snap-1")})
	if !errors.Is(err, failure) {
		t.Errorf("got %v, want %v", err, failure)
	}
}
