package ami_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/google/go-cmp/cmp"

	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/image/ami"
)

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func alias(t *testing.T, text, kubernetes string) (ami.Selection, error) {
	t.Helper()
	var a config.Alias
	if err := a.UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return ami.Select(config.AMISelector{{Alias: &a}}, kubernetes)
}

func TestAnAliasStandsForAWSsParameters(t *testing.T) {
	const eks, rocket = "eks/optimized-ami/1.32/amazon-linux-", "bottlerocket/aws-k8s-1.32"
	bottlerocket := func(v string) []string {
		return []string{
			rocket + "/x86_64/" + v + " amd64 [standard neuron]", rocket + "/arm64/" + v + " arm64 [standard]",
			rocket + "-nvidia/x86_64/" + v + " amd64 [nvidia]", rocket + "-nvidia/arm64/" + v + " arm64 [nvidia]",
		}
	}
	for text, want := range map[string][]string{
		"al2023@latest": {
			eks + "2023/x86_64/standard/recommended amd64 [standard]", eks + "2023/x86_64/nvidia/recommended amd64 [nvidia]",
			eks + "2023/x86_64/neuron/recommended amd64 [neuron]", eks + "2023/arm64/standard/recommended arm64 [standard]",
			eks + "2023/arm64/nvidia/recommended arm64 [nvidia]",
		},
		"al2023@v20240625": {
			eks + "2023/x86_64/standard/amazon-eks-node-al2023-x86_64-standard-1.32-v20240625 amd64 [standard]",
			eks + "2023/x86_64/nvidia/amazon-eks-node-al2023-x86_64-nvidia-1.32-v20240625 amd64 [nvidia]",
			eks + "2023/x86_64/neuron/amazon-eks-node-al2023-x86_64-neuron-1.32-v20240625 amd64 [neuron]",
			eks + "2023/arm64/standard/amazon-eks-node-al2023-arm64-standard-1.32-v20240625 arm64 [standard]",
			eks + "2023/arm64/nvidia/amazon-eks-node-al2023-arm64-nvidia-1.32-v20240625 arm64 [nvidia]",
		},
		"al2@latest": {eks + "2/recommended amd64 [standard]", eks + "2-arm64/recommended arm64 [standard]", eks + "2-gpu/recommended amd64 [nvidia neuron]"},
		"al2@v20240625": {
			eks + "2/amazon-eks-node-1.32-v20240625 amd64 [standard]", eks + "2-arm64/amazon-eks-arm64-node-1.32-v20240625 arm64 [standard]",
			eks + "2-gpu/amazon-eks-gpu-node-1.32-v20240625 amd64 [nvidia neuron]",
		},
		"bottlerocket@latest": bottlerocket("latest"), "bottlerocket@v1.20.0": bottlerocket("1.20.0"), "bottlerocket@1.20.0": bottlerocket("1.20.0"),
		"windows2022@latest": {"ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.32 amd64 [standard]"},
	} {
		selection, err := alias(t, text, "1.32.0")
		equal(t, err, nil)
		var got []string
		for i, p := range selection.Parameters {
			got = append(got, fmt.Sprint(p.Name, " ", p.Architecture, " ", p.Variants))
			if i < len(want) {
				want[i] = "/aws/service/" + strings.Replace(want[i], " ", "/image_id ", 1)
			}
		}
		equal(t, got, want)
	}
}

func TestAnAliasFailsWhereAWSPublishesNothing(t *testing.T) {
	for _, c := range []struct {
		alias, kubernetes string
		fails             bool
	}{
		{"al2@latest", "1.32.0", false}, {"al2@latest", "1.33.0", true}, {"al2@v20240625", "1.34.2", true},
		{"windows2025@latest", "1.34", true}, {"windows2025@latest", "1.35", false}, {"al2023@latest", "1.40", false},
	} {
		if _, err := alias(t, c.alias, c.kubernetes); (err != nil) != c.fails {
			t.Errorf("%s on %s: got error %v", c.alias, c.kubernetes, err)
		}
	}
}

// pagedEC2 records its calls, and gives one image a page.
type pagedEC2 struct {
	images []types.Image
	calls  []string
}

func (e *pagedEC2) DescribeImages(_ context.Context, in *ec2.DescribeImagesInput, _ ...func(*ec2.Options)) (*ec2.DescribeImagesOutput, error) {
	call := fmt.Sprint(in.Owners, " ", aws.ToBool(in.IncludeDeprecated), " ", aws.ToInt32(in.MaxResults))
	for _, f := range in.Filters {
		call += fmt.Sprint(" ", *f.Name, f.Values)
	}
	e.calls = append(e.calls, call)
	page := len(aws.ToString(in.NextToken))
	out := &ec2.DescribeImagesOutput{Images: e.images[page:min(page+1, len(e.images))]}
	if page+1 < len(e.images) {
		out.NextToken = new(strings.Repeat("x", page+1))
	}
	return out, nil
}

func TestEachTermBecomesItsQuery(t *testing.T) {
	selection, _ := ami.Select(config.AMISelector{
		{ID: "ami-2", SSMParameter: "/ignored"}, {ID: "ami-1"}, {SSMParameter: "/mine", Name: "ignored"},
		{Name: "node-*"}, {Name: "node-*", Owner: "123456789012"}, {Tags: config.Tags{"b": "*", "a": "1"}}, {Tags: config.Tags{"*": "*"}}, {Owner: "self"},
	}, "1.34")
	equal(t, selection.Parameters, []ami.Parameter{{Name: "/mine", Variants: []ami.Variant{ami.AnyVariant}}})
	api := &pagedEC2{}
	_, _ = ami.Describe(t.Context(), api)
	_, _ = ami.Describe(t.Context(), api, selection.IDs...)
	for _, search := range selection.Searches {
		_, _ = search.Run(t.Context(), api)
	}
	equal(t, api.calls, []string{
		"[] true 1000 image-id[ami-1 ami-2] state[available]",
		"[self amazon] true 1000 name[node-*] state[available]",
		"[123456789012] true 1000 name[node-*] state[available]",
		"[] true 1000 tag:a[1] tag-key[b] state[available]",
		"[] true 1000 tag-key[*] state[available]",
		"[self] true 1000 state[available]",
	})
}

func TestASearchListsEveryPageNewestFirst(t *testing.T) {
	image := func(id, architecture, created string) types.Image {
		return types.Image{ImageId: &id, Architecture: types.ArchitectureValues(architecture), CreationDate: &created}
	}
	api := &pagedEC2{images: []types.Image{
		image("ami-0", "x86_64", ""), image("ami-3", "arm64", "2026-01-01T00:00:00.900Z"), image("ami-9", "i386", "2026-03-01T00:00:00.000Z"),
		image("ami-2", "x86_64", "2026-01-01T00:00:00.100Z"), image("ami-4", "x86_64", "2026-02-01T00:00:00.000Z"),
	}}
	api.images[4].DeprecationTime = new("2026-02-02T00:00:00.000Z")
	images, err := ami.Search{Name: "*"}.Run(t.Context(), api)
	equal(t, err, nil)
	var got []string
	for _, image := range images {
		got = append(got, image.ID+" "+image.Platform())
	}
	equal(t, got, []string{"ami-4 amd64", "ami-2 amd64", "ami-3 arm64", "ami-0 amd64"})
}

func TestPreferenceGoesByDeprecationDateNameAndID(t *testing.T) {
	now := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	older := now.Add(-time.Hour)
	want := []ami.Image{
		{ID: "ami-5", Created: now, DeprecatedAt: now.Add(time.Second)},
		{ID: "ami-4", Created: older, Name: "b"}, {ID: "ami-2", Created: older, Name: "a"}, {ID: "ami-3", Created: older, Name: "a"},
		{ID: "ami-1", Created: now, DeprecatedAt: now}, {ID: "ami-0", Created: older, DeprecatedAt: older},
	}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, ami.ByPreference(now))
	equal(t, got, want)
}

func TestAnInstanceTypeTakesItsOwnVariantAndNoOther(t *testing.T) {
	gpu := func(maker, architecture string) instancetype.Type {
		return instancetype.Type{Name: maker + architecture, Architecture: architecture, GPUs: []instancetype.Device{{Manufacturer: maker, Count: 1}}}
	}
	all := []instancetype.Type{
		{Name: "plain", Architecture: ami.AMD64}, {Name: "trainium", Architecture: ami.AMD64, Neuron: []instancetype.Device{{Count: 1}}},
		gpu("NVIDIA", ami.AMD64), gpu("AMD", ami.AMD64), gpu("Habana", ami.AMD64), gpu("NVIDIA", ami.ARM64),
	}
	ids := func(images ...ami.Image) (got []string) {
		for _, each := range all {
			image, _ := ami.For(images, each, ami.Image{})
			got = append(got, image.ID)
		}
		return got
	}
	equal(t, ids(
		ami.Image{ID: "gpu", Architecture: ami.AMD64, Variant: ami.NVIDIA}, ami.Image{ID: "std", Architecture: ami.AMD64, Variant: ami.Standard},
		ami.Image{ID: "neuron", Architecture: ami.AMD64, Variant: ami.Neuron}, ami.Image{ID: "arm", Architecture: ami.ARM64, Variant: ami.Standard},
	), []string{"std", "neuron", "gpu", "std", "std", ""})
	equal(t, ids(ami.Image{ID: "a", Architecture: ami.AMD64}, ami.Image{ID: "b", Architecture: ami.AMD64}), []string{"a", "a", "a", "a", "a", ""})
}

func TestAKubeletMayTrailByThreeVersionsAndNeverLead(t *testing.T) {
	for kubelet, want := range map[string]error{"": nil, "1.34": nil, "1.31": nil, "1.35": ami.ErrKubeletTooNew, "1.30": ami.ErrKubeletTooOld, "1.4": ami.ErrKubeletTooOld} {
		if got := ami.CheckSkew(kubelet, "1.34"); !errors.Is(got, want) {
			t.Errorf("kubelet %q: got %v, want %v", kubelet, got, want)
		}
	}
}
