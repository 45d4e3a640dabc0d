package render_test

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/template/render"
)

type edit = func(*render.Input)

// edits each change something that a template uses.
var edits = map[string]edit{
	"cluster name":    func(in *render.Input) { in.Cluster.Name = "other" },
	"endpoint":        func(in *render.Input) { in.Cluster.Endpoint += "/" },
	"CA":              func(in *render.Input) { in.Cluster.CA = "b3RoZXIK" },
	"service CIDR":    func(in *render.Input) { in.Cluster.ServiceCIDR = "10.100.0.0/17" },
	"DNS address":     func(in *render.Input) { in.Cluster.DNSAddress = "10.0.0.53" },
	"class name":      func(in *render.Input) { in.Class.Name = "other" },
	"profile":         func(in *render.Input) { in.Resolved.Profile.Name = "other" },
	"security groups": func(in *render.Input) { in.Resolved.SecurityGroups = []string{"sg-3"} },
	"tags":            func(in *render.Input) { in.Class.Tags = map[string]string{"a": ""} },
	"image":           func(in *render.Input) { in.Images[0].ID = "ami-next" },
	"disks": func(in *render.Input) {
		in.Class.BlockDeviceMappings = []config.BlockDeviceMapping{{DeviceName: "a", EBS: config.EBS{SnapshotID: "snap-1"}}}
	},
	"store policy":  func(in *render.Input) { in.Class.InstanceStorePolicy = "RAID0" },
	"monitoring":    func(in *render.Input) { in.Class.DetailedMonitoring = true },
	"public IP":     func(in *render.Input) { in.Class.AssociatePublicIPAddress = new(false) },
	"prefixes":      func(in *render.Input) { in.Class.IPPrefixCount = new(int32(0)) },
	"EFA":           func(in *render.Input) { in.Group.EFA = true },
	"capacity type": func(in *render.Input) { in.Group.CapacityType = config.Spot },
	"kubelet":       func(in *render.Input) { in.Class.Kubelet.CPUCFSQuota = new(false) },
	"user data":     func(in *render.Input) { in.Class.UserData = "#!/bin/sh" },
	"labels":        func(in *render.Input) { in.Group.Labels = map[string]string{"a": "b"} },
	"taints": func(in *render.Input) {
		in.Group.StartupTaints = []config.Taint{{Key: "c", Effect: "NoExecute"}}
	},
}

// shuffles change nothing that a template uses.
var shuffles = []edit{
	func(in *render.Input) { slices.Reverse(in.Resolved.SecurityGroups) },
	func(in *render.Input) { slices.Reverse(in.Group.Taints) },
	func(in *render.Input) { in.Group.InstanceTypes = append(in.Group.InstanceTypes, "c6g.large") },
	func(in *render.Input) { in.Resolved.Subnets = in.Resolved.Subnets[:1] },
	func(in *render.Input) { in.Group.Size.Max++ },
}

func edited(t *testing.T, names []string, more ...edit) render.Template {
	in := input(t, "", "instanceTypes: [hpc.large]\ntaints: [{key: a, effect: NoSchedule}, {key: b, effect: NoSchedule}]")
	// With no version, each render would spend most of its time checking every kubelet.
	in.Images[0].Kubelet = "1.34"
	for _, name := range names {
		edits[name](&in)
	}
	for _, change := range more {
		change(&in)
	}
	return mustRender(t, in).Templates[0]
}

func TestEachHashCoversWhatItShould(t *testing.T) {
	before := edited(t, nil).Hashes
	for name := range edits {
		after := edited(t, []string{name}).Hashes
		got := [3]bool{after.Content != before.Content, after.Node != before.Node, after.Settings != before.Settings}
		if want := [3]bool{true, name != "labels" && name != "taints", name != "image"}; got != want {
			t.Errorf("%s: content, node and settings changed: got %v, want %v", name, got, want)
		}
	}
}

func TestIdentityChangesExactlyWhenContentDoes(t *testing.T) {
	name := rapid.SampledFrom(slices.Sorted(maps.Keys(edits)))
	rapid.Check(t, func(r *rapid.T) {
		first := rapid.SliceOfN(name, 0, 8).Draw(r, "edits")
		further := rapid.SliceOfN(name, 0, 1).Draw(r, "further edit")
		a := edited(t, first)
		b := edited(t, slices.Concat(further, first), rapid.SliceOfN(rapid.SampledFrom(shuffles), 0, 3).Draw(r, "shuffles")...)
		want := len(further) == 0 || slices.Contains(first, further[0])
		if content, identity := reflect.DeepEqual(a.Data, b.Data), a.Hashes == b.Hashes; content != want || identity != want {
			r.Fatalf("equal content is %v and equal identity is %v, want %v", content, identity, want)
		}
	})
}

// A release that moved a hash by accident would replace every node.
func TestHashesDoNotMoveBetweenReleases(t *testing.T) {
	equal(t, mustRender(t, input(t, "", "")).Templates[0].Hashes, render.Hashes{
		Content: "e25331f93ca1be270c81d985273667c5", Node: "e25331f93ca1be270c81d985273667c5", Settings: "b21e53527fbc56f1c3ef6a404a4291ce",
	})
}

func BenchmarkRender(b *testing.B) {
	in := input(b, "", "instanceTypes: [m5.large, m5.xlarge, c6g.large]")
	for b.Loop() {
		mustRender(b, in)
	}
}
