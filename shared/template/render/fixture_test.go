package render_test

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/aws/selectors"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
	"github.com/nodedrover/drover/shared/template/render"
	"github.com/nodedrover/drover/shared/template/userdata"
)

// TestMain fixes the seed, which -rapid.seed overrides.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

var now = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

func machine(name, architecture string, interfaces, addresses int32) instancetype.Type {
	return instancetype.Type{
		Name: name, Architecture: architecture, VCPUs: 2, Hypervisor: "nitro", PlacementStrategies: []string{"spread"},
		Network: instancetype.Network{Cards: []instancetype.Card{{Interfaces: interfaces}}, IPv4PerInterface: addresses, ENA: true},
	}
}

func machines() map[string]instancetype.Type {
	xen, efa := machine("m4.large", ami.AMD64, 2, 10), machine("hpc.large", ami.AMD64, 3, 10)
	xen.Hypervisor, xen.Network.ENA = "xen", false
	efa.Network.EFAs, efa.Network.Cards = 2, append(efa.Network.Cards, instancetype.Card{Index: 1, Interfaces: 3})
	efa.NestedVirtualization, efa.Enclaves, efa.PlacementStrategies = true, true, []string{"cluster", "spread"}
	gpu := machine("g5.xlarge", ami.AMD64, 4, 15)
	gpu.GPUs = []instancetype.Device{{Manufacturer: "NVIDIA", Count: 1}}
	all := map[string]instancetype.Type{}
	for _, each := range []instancetype.Type{
		machine("m5.large", ami.AMD64, 3, 10), machine("c5.large", ami.AMD64, 3, 10), machine("m5.xlarge", ami.AMD64, 4, 15),
		machine("c6g.large", ami.ARM64, 3, 10), machine("a1.large", ami.ARM64, 3, 10), xen, efa, gpu,
	} {
		all[each.Name] = each
	}
	return all
}

func images() []ami.Image {
	return []ami.Image{
		{ID: "ami-x86", Architecture: ami.AMD64, Variant: ami.Standard, RootDevice: "/dev/xvda"},
		{ID: "ami-arm", Architecture: ami.ARM64, Variant: ami.Standard, RootDevice: "/dev/xvda"},
	}
}

// input takes fields for the usual class and group.
func input(t testing.TB, class, group string) render.Input {
	t.Helper()
	cfg := manifesttest.Parse(t, manifesttest.Cluster(""), manifesttest.Class(class), manifesttest.Group("web", group))
	return render.Input{
		Region: "us-east-1", Now: now, Settings: cfg.Cluster, Class: &cfg.NodeClasses[0], Group: &cfg.NodeGroups[0],
		Cluster: userdata.Cluster{Name: "prod", Endpoint: "https://prod.example", CA: "Y2EK", ServiceCIDR: "10.100.0.0/16"},
		Images:  images(), Types: machines(),
		Resolved: selectors.Resolved{
			Subnets:        []selectors.Subnet{{ID: "subnet-a", Zone: "a"}, {ID: "subnet-b", Zone: "b"}},
			SecurityGroups: []string{"sg-2", "sg-1"}, Profile: selectors.Profile{Name: "nodes"},
		},
	}
}

func mustRender(t testing.TB, in render.Input) render.Set {
	t.Helper()
	set, err := render.Render(in)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func refused(t *testing.T, in render.Input, cause string) {
	t.Helper()
	if set, err := render.Render(in); err == nil || !strings.Contains(err.Error(), cause) || len(set.Templates) > 0 {
		t.Errorf("got %d templates and error %v, want none and %q", len(set.Templates), err, cause)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// has checks top-level fields of the first template against YAML, in which null means absent.
func has(t *testing.T, in render.Input, fields string) {
	t.Helper()
	var got, want map[string]any
	if err := json.Unmarshal(render.JSON(mustRender(t, in).Templates[0].Data), &got); err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal([]byte(fields), &want); err != nil {
		t.Fatal(err)
	}
	for name, value := range want {
		if diff := cmp.Diff(value, got[name]); diff != "" {
			t.Errorf("%s (-want +got)\n%s", name, diff)
		}
	}
}

func warned(t *testing.T, warnings []string, text string) {
	t.Helper()
	if !strings.Contains(strings.Join(warnings, "\n"), text) {
		t.Errorf("got warnings %q, want %q", warnings, text)
	}
}
