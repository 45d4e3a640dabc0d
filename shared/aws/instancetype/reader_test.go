package instancetype_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/google/go-cmp/cmp"

	"github.com/nodedrover/drover/shared/aws/instancetype"
)

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// region has every type whose name starts with m, and fails its nth call.
type region struct{ calls, failAt int }

func (r *region) DescribeInstanceTypes(_ context.Context, in *ec2.DescribeInstanceTypesInput, _ ...func(*ec2.Options)) (*ec2.DescribeInstanceTypesOutput, error) {
	if r.calls++; r.calls == r.failAt || len(in.Filters[0].Values) > 200 || *in.MaxResults > 100 {
		return nil, errors.New("refused")
	}
	names := slices.DeleteFunc(slices.Clone(in.Filters[0].Values), func(name string) bool { return !strings.HasPrefix(name, "m") })
	from, _ := strconv.Atoi(aws.ToString(in.NextToken))
	to, out := min(from+int(*in.MaxResults), len(names)), &ec2.DescribeInstanceTypesOutput{}
	for _, name := range names[from:to] {
		out.InstanceTypes = append(out.InstanceTypes, types.InstanceTypeInfo{InstanceType: types.InstanceType(name)})
	}
	if to < len(names) {
		out.NextToken = new(strconv.Itoa(to))
	}
	return out, nil
}

func many(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("m%d.large", i))
	}
	return names
}

func TestEachNameIsAskedForOnceInBatchesAndPages(t *testing.T) {
	api := &region{}
	reader := instancetype.NewReader(api)
	for range 2 {
		set, err := reader.Read(t.Context(), append(many(250), "m1.large", "z9.large"))
		equal(t, err, nil)
		equal(t, []int{len(set.Types), api.calls}, []int{250, 3})
		equal(t, set.Unknown, []string{"z9.large"})
	}
}

func TestAFailedPageMakesNoTypeUnknown(t *testing.T) {
	reader := instancetype.NewReader(&region{failAt: 2})
	if _, err := reader.Read(t.Context(), many(150)); err == nil {
		t.Fatal("half a reply passed for a whole one")
	}
	set, err := reader.Read(t.Context(), many(150))
	equal(t, err, nil)
	equal(t, len(set.Types), 150)
}

func TestTheArchitectureIsOneThatNodesRun(t *testing.T) {
	for supported, want := range map[string]string{"i386 x86_64": "amd64", "arm64": "arm64", "arm64_mac": "", "": ""} {
		info := types.InstanceTypeInfo{ProcessorInfo: &types.ProcessorInfo{}}
		for name := range strings.FieldsSeq(supported) {
			info.ProcessorInfo.SupportedArchitectures = append(info.ProcessorInfo.SupportedArchitectures, types.ArchitectureType(name))
		}
		equal(t, instancetype.FromEC2(info).Architecture, want)
	}
}

func TestAChipThatEC2ListsTwiceCountsOnce(t *testing.T) {
	inferentia := types.InferenceDeviceInfo{Manufacturer: new("AWS"), Name: new("Inferentia"), Count: new(int32(4))}
	info := types.InstanceTypeInfo{InferenceAcceleratorInfo: &types.InferenceAcceleratorInfo{Accelerators: []types.InferenceDeviceInfo{inferentia}}}
	equal(t, instancetype.FromEC2(info).Neuron, []instancetype.Device{{Manufacturer: "AWS", Model: "Inferentia", Count: 4}})
	info.NeuronInfo = &types.NeuronInfo{NeuronDevices: []types.NeuronDeviceInfo{
		{Name: inferentia.Name, Count: inferentia.Count, CoreInfo: &types.NeuronDeviceCoreInfo{Count: new(int32(4))}},
	}}
	equal(t, instancetype.FromEC2(info).Neuron, []instancetype.Device{{Manufacturer: "AWS", Model: "Inferentia", Count: 4, Cores: 4}})
}

func TestASliceOfAGPUCountsAsADevice(t *testing.T) {
	slice := types.GpuDeviceInfo{Manufacturer: new("NVIDIA"), Count: new(int32(0)), LogicalGpuCount: new(int32(1))}
	got := instancetype.FromEC2(types.InstanceTypeInfo{GpuInfo: &types.GpuInfo{Gpus: []types.GpuDeviceInfo{slice}}})
	equal(t, []int32{got.GPUCount(instancetype.NVIDIA), got.GPUCount(instancetype.AMD)}, []int32{1, 0})
}
