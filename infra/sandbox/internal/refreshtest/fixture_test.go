// Package refreshtest_test runs the catalog and templates functions in the
// sandbox, with the test in the place of the groups function.
package refreshtest_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/google/go-cmp/cmp"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/image/catalog"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/template/built"
)

const (
	day         = 24 * time.Hour
	recommended = "/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id"
)

var (
	class   = manifesttest.Class
	group   = manifesttest.Group
	adopted = manifesttest.Adopted
)

type world struct {
	*sandboxtest.World
	t *testing.T
}

// prepare returns an account for the Cluster prod and the manifests, not yet deployed.
func prepare(t *testing.T, manifests ...string) world {
	t.Helper()
	return prepareWith(t, sandboxtest.Options{}, manifests...)
}

func prepareWith(t *testing.T, o sandboxtest.Options, manifests ...string) world {
	t.Helper()
	w := world{sandboxtest.NewWith(t, o, append(manifests, manifesttest.Cluster(""))...), t}
	w.Only("catalog", "templates")
	return w
}

func (w world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// deploy takes other manifests, if any, without adding to the account what they name.
func (w world) deploy(manifests ...string) world {
	w.t.Helper()
	if len(manifests) > 0 {
		w.Config = manifesttest.Parse(w.t, append(manifests, manifesttest.Cluster(""))...)
	}
	w.must(w.Deploy())
	w.Run(time.Minute)
	return w
}

func (w world) redeploy(manifests ...string) {
	w.t.Helper()
	w.must(w.Redeploy(manifesttest.Parse(w.t, append(manifests, manifesttest.Cluster(""))...)))
	w.Run(time.Minute)
}

// refresh does what the schedule does.
func (w world) refresh() {
	w.Publish(events.RefreshRequested{Cluster: "prod"})
	w.Publish(events.RebuildRequested{Cluster: "prod"})
	w.Run(time.Minute)
}

// release makes a new image the recommended one, and refreshes.
func (w world) release() string {
	id := w.EC2.AddImage(ec2.ImageSpec{}).ID()
	w.SSM.Set(recommended, id)
	w.refresh()
	return id
}

func (w world) recommended() string {
	id, _ := w.SSM.Value(recommended)
	return id
}

func (w world) record(nodeGroup string) catalog.Record {
	w.t.Helper()
	records, err := catalog.Read(context.Background(), w.State())
	w.must(err)
	return records[nodeGroup]
}

// image returns the catalog's choice for plain amd64 instance types.
func (w world) image(nodeGroup string) string {
	w.t.Helper()
	for _, choice := range w.record(nodeGroup).Images {
		if platform := choice.Platform(); platform == "amd64 standard" || platform == "amd64" {
			return choice.ID
		}
	}
	return ""
}

func (w world) build(name string) built.Build {
	w.t.Helper()
	r, err := built.Builds.Get(context.Background(), w.State(), name)
	w.must(err)
	return r.Value
}

// version returns, from EC2, the version that a group's first template names.
func (w world) version(name string) ec2.Version {
	w.t.Helper()
	b := w.build(name)
	if len(b.Templates) == 0 {
		w.t.Fatalf("%s has no template: %+v", name, b)
	}
	return w.resolve(b.Templates[0].Ref())
}

func (w world) resolve(ref asg.Ref) ec2.Version {
	w.t.Helper()
	v, err := w.EC2.Resolve(ref.ID, "", ref.Version)
	w.must(err)
	return v
}

func (w world) use(name string, use built.Use) {
	w.t.Helper()
	w.must(built.Uses.Update(context.Background(), w.State(), name, func(stored *built.Use) error {
		*stored = use
		return nil
	}))
}

// createGroup makes an empty Auto Scaling group, as drover's own if owned.
func (w world) createGroup(name string, owned bool, main asg.Ref, overrides ...types.LaunchTemplateOverrides) {
	w.t.Helper()
	in := &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: &name, MinSize: new(int32(0)), MaxSize: new(int32(5)), VPCZoneIdentifier: w.EC2.Subnets()[0].SubnetId,
		MixedInstancesPolicy: policy(main, overrides...),
	}
	if owned {
		in.Tags = []types.Tag{{Key: new(names.TagCluster), Value: new("prod")}}
	}
	_, err := autoscaling.NewFromConfig(w.Operator().AWS).CreateAutoScalingGroup(context.Background(), in)
	w.must(err)
	w.Run(5 * time.Second)
}

func (w world) point(name string, main asg.Ref, overrides ...types.LaunchTemplateOverrides) {
	w.t.Helper()
	_, err := autoscaling.NewFromConfig(w.Operator().AWS).UpdateAutoScalingGroup(context.Background(),
		&autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &name, MixedInstancesPolicy: policy(main, overrides...)})
	w.must(err)
	w.Run(5 * time.Second)
}

func policy(main asg.Ref, overrides ...types.LaunchTemplateOverrides) *types.MixedInstancesPolicy {
	return &types.MixedInstancesPolicy{LaunchTemplate: &types.LaunchTemplate{
		LaunchTemplateSpecification: main.Specification(),
		Overrides:                   slices.Concat([]types.LaunchTemplateOverrides{{InstanceType: new("m5.large")}}, overrides),
	}}
}

// fail makes an action answer the functions with a code, until stop is called.
func (w world) fail(action, code string) (stop func()) {
	failing := true
	w.Account.Before(func(c *wire.Call) error {
		if failing && c.Action == action && !c.Caller.Admin {
			return wire.Errorf(code, "The test refuses the call.")
		}
		return nil
	})
	return func() { failing = false }
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func mentions(t *testing.T, want string, texts ...string) {
	t.Helper()
	if !strings.Contains(strings.Join(texts, "\n"), want) {
		t.Errorf("got %q, want %q", texts, want)
	}
}
