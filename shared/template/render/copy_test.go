package render_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/template/render"
)

// fill sets every field that the SDK has, at every depth.
func fill(v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(now))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(value)
			}
		}
	case v.Kind() == reflect.String:
		v.SetString("x")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1)
	default:
		v.SetFloat(1.5)
	}
}

func tree(t *testing.T, data render.Data) (parsed map[string]any) {
	t.Helper()
	if err := json.Unmarshal(render.JSON(data), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestACopyDropsNoFieldThatTheSDKCanSend(t *testing.T) {
	var described types.ResponseLaunchTemplateData
	var want render.Data
	fill(reflect.ValueOf(&described).Elem())
	fill(reflect.ValueOf(&want).Elem())
	const gzipped = "H4sIAAAAAAAAA0vOzy0oSi0uTk3hAgCSeWJ3CwAAAA=="
	described.UserData, want.UserData = new(gzipped), new(gzipped)
	data, err := render.FromResponse(&described)
	equal(t, err, nil)
	source := render.Source{Data: data, Image: ami.Image{ID: "x", RootDevice: "x"}, Types: []instancetype.Type{machines()["m5.large"]}}
	copied, _, err := render.Copy("key", source, images())
	equal(t, err, nil)
	equal(t, tree(t, source.Data), tree(t, want))

	want.ImageId, want.BlockDeviceMappings[0].Ebs.SnapshotId = new("ami-x86"), nil
	equal(t, tree(t, copied.Data), tree(t, want))
}

func TestACopyKeepsDataSnapshotsAndIsItsSourceWhileTheImageIs(t *testing.T) {
	disk := func(device string) types.LaunchTemplateBlockDeviceMappingRequest {
		return types.LaunchTemplateBlockDeviceMappingRequest{DeviceName: &device, Ebs: &types.LaunchTemplateEbsBlockDeviceRequest{SnapshotId: new("snap-1")}}
	}
	source := render.Source{
		Data:  render.Data{ImageId: new("ami-x86"), BlockDeviceMappings: []types.LaunchTemplateBlockDeviceMappingRequest{disk("/dev/xvda"), disk("/dev/xvdb")}},
		Image: images()[0], Types: []instancetype.Type{machines()["m5.large"]},
	}
	same, _, _ := render.Copy("key", source, images())
	equal(t, same.Hashes, source.Hashes())
	next := images()
	next[0].ID = "ami-next"
	moved, _, _ := render.Copy("key", source, next)
	equal(t, moved.Hashes.Settings, source.Hashes().Settings)
	equal(t, moved.Hashes.Node == source.Hashes().Node, false)
	equal(t, *moved.Data.BlockDeviceMappings[1].Ebs.SnapshotId, "snap-1")
}

func TestACopysImageFollowsItsTypesOrElseItsOldImage(t *testing.T) {
	all := machines()
	old := func(name, kubelet string) ami.Image {
		return ami.Image{ID: "ami-old", Name: name, Architecture: ami.ARM64, Kubelet: kubelet}
	}
	for want, source := range map[string]render.Source{
		"ami-x86":                    {Types: []instancetype.Type{all["m5.large"], all["m5.xlarge"]}},
		"ami-arm":                    {Image: old("amazon-eks-node-al2023-arm64-standard-1.33-v1", "1.33")},
		"no selected image is":       {Image: old("amazon-eks-node-al2023-arm64-nvidia-1.33-v1", "1.33")},
		"does not say which variant": {Image: old("mine", "")},
		"which architecture":         {},
		"need different images":      {Types: []instancetype.Type{all["m5.large"], all["c6g.large"]}},
	} {
		copied, _, err := render.Copy("key", source, images())
		if copied.Image.ID != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("got image %q and error %v, want %q", copied.Image.ID, err, want)
		}
	}
}
