package fleettest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	simec2 "github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	sandboxworld "github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/aws/instance"
	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/aws/selectors"
	"github.com/nodedrover/drover/shared/config"
)

// Each read here is given more ids or names than AWS takes in one call.

func TestMoreInstancesAreReadThanOneFilterTakes(t *testing.T) {
	t.Parallel()
	w := prepare(t, sandboxtest.Options{}, web())
	var ids []string
	for _, m := range w.AddGroup(sandboxworld.OwnersGroup{Name: "workers", Size: 201}).Members() {
		ids = append(ids, m.ID)
	}
	found, err := instance.ByID(t.Context(), ec2.NewFromConfig(w.Operator().AWS), ids...)
	w.want(err == nil && len(found) == 201, "got %d instances and %v, want 201", len(found), err)
}

func TestMoreInstanceTypesAreReadThanOneFilterTakes(t *testing.T) {
	t.Parallel()
	w := prepare(t, sandboxtest.Options{}, web())
	var names []string
	for n := range 201 {
		names = append(names, fmt.Sprintf("m9.%dxlarge", n))
		w.EC2.ApproximateType(names[n])
	}
	set, err := instancetype.NewReader(ec2.NewFromConfig(w.Operator().AWS)).Read(t.Context(), names)
	w.want(err == nil && len(set.Types) == 201, "got %d types and %v, want 201", len(set.Types), err)
}

func TestClassesMayNameMoreSubnetsThanOneFilterTakes(t *testing.T) {
	t.Parallel()
	w := prepare(t, sandboxtest.Options{}, web())
	cfg := config.Config{Cluster: w.Config.Cluster}
	for range 7 {
		class := w.Config.NodeClasses[0]
		class.SubnetSelectorTerms = nil
		for range 30 {
			id := *w.EC2.AddSubnet("", simec2.Zones()[0], nil).SubnetId
			class.SubnetSelectorTerms = append(class.SubnetSelectorTerms, config.SubnetTerm{ID: id})
		}
		cfg.NodeClasses = append(cfg.NodeClasses, class)
	}
	account := w.Operator().AWS
	resolver := selectors.NewResolver(ec2.NewFromConfig(account), iam.NewFromConfig(account), &cfg, account.Region)
	for i := range cfg.NodeClasses {
		resolved, err := resolver.Resolve(t.Context(), &cfg.NodeClasses[i], config.OnDemand)
		w.want(err == nil && len(resolved.Subnets) == 30, "class %d: got %d subnets and %v, want 30", i, len(resolved.Subnets), err)
	}
}

func TestMoreGroupsAreFoundByNameThanOneCallTakes(t *testing.T) {
	t.Parallel()
	var manifests []string
	for n := range 101 {
		manifests = append(manifests, adopted(fmt.Sprint("g", n), fmt.Sprintf("adopt: {name: workers-%d}", n)))
	}
	w := prepare(t, sandboxtest.Options{}, strings.Join(manifests, "\n---\n"))
	set, err := asg.Discover(t.Context(), autoscaling.NewFromConfig(w.Operator().AWS), w.Config)
	w.must(err)
	w.want(len(set.Groups) == 101, "got %d groups, want 101", len(set.Groups))
}
