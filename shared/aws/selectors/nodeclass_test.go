package selectors_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/google/go-cmp/cmp"

	"github.com/nodedrover/drover/shared/aws/selectors"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
)

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// An account notes each query, and answers it with all that it has.
type account struct {
	selectors.EC2
	selectors.IAM
	subnets      []types.Subnet
	reservations []types.CapacityReservation
	role         string
	queries      []string
}

func newAccount() *account {
	return &account{role: "eks-node", subnets: []types.Subnet{{SubnetId: new("subnet-1"), VpcId: new("vpc-1")}}}
}

func (a *account) note(query string, filters []types.Filter) {
	for _, f := range filters {
		query += fmt.Sprint(" ", *f.Name, f.Values)
	}
	a.queries = append(a.queries, query)
}

func (a *account) DescribeSubnets(_ context.Context, in *ec2.DescribeSubnetsInput, _ ...func(*ec2.Options)) (*ec2.DescribeSubnetsOutput, error) {
	a.note("subnets", in.Filters)
	return &ec2.DescribeSubnetsOutput{Subnets: a.subnets}, nil
}

func (a *account) DescribeSecurityGroups(_ context.Context, in *ec2.DescribeSecurityGroupsInput, _ ...func(*ec2.Options)) (*ec2.DescribeSecurityGroupsOutput, error) {
	a.note("groups", in.Filters)
	return &ec2.DescribeSecurityGroupsOutput{SecurityGroups: []types.SecurityGroup{{GroupId: new("sg-1"), VpcId: new("vpc-1")}}}, nil
}

func (a *account) DescribeCapacityReservations(context.Context, *ec2.DescribeCapacityReservationsInput, ...func(*ec2.Options)) (*ec2.DescribeCapacityReservationsOutput, error) {
	return &ec2.DescribeCapacityReservationsOutput{CapacityReservations: a.reservations}, nil
}

func (a *account) GetInstanceProfile(context.Context, *iam.GetInstanceProfileInput, ...func(*iam.Options)) (*iam.GetInstanceProfileOutput, error) {
	a.note("profile", nil)
	return &iam.GetInstanceProfileOutput{InstanceProfile: &iamtypes.InstanceProfile{Roles: []iamtypes.Role{{RoleName: &a.role}}}}, nil
}

// resolve resolves the class twice, as two groups would.
func (a *account) resolve(t *testing.T, spec string) (r selectors.Resolved, err error) {
	cfg := manifesttest.Parse(t, manifesttest.Cluster(""), manifesttest.Class(spec))
	resolver := selectors.NewResolver(a, a, cfg, "us-east-1")
	for range 2 {
		r, err = resolver.Resolve(t.Context(), &cfg.NodeClasses[0], config.Reserved)
	}
	return r, err
}

func TestEachTermIsOneQueryAndIdsShareOne(t *testing.T) {
	a := newAccount()
	r, err := a.resolve(t, "subnetSelectorTerms: [{tags: {b: '*', a: x}}, {tags: {a: x}}, {id: subnet-2}, {id: subnet-1}]\n"+
		"securityGroupSelectorTerms: [{name: nodes}, {id: sg-1}]")
	equal(t, err, nil)
	equal(t, a.queries, []string{
		"subnets tag:a[x] tag-key[b]", "subnets tag:a[x]", "subnets subnet-id[subnet-1 subnet-2]", "groups group-name[nodes]", "groups group-id[sg-1]", "profile",
	})
	equal(t, r.Subnets, []selectors.Subnet{{ID: "subnet-1", VPC: "vpc-1"}})
	equal(t, r.SecurityGroups, []string{"sg-1"})
	equal(t, r.Warnings, []string{"class default names subnet-2, which EC2 does not have"})
}

func TestWhatNoGroupCouldLaunchWithIsAnError(t *testing.T) {
	for want, change := range map[string]func(*account){
		"lives in one VPC": func(a *account) {
			a.subnets = append(a.subnets, types.Subnet{SubnetId: new("subnet-2"), VpcId: new("vpc-2")})
		},
		"somebody put admin": func(a *account) { a.role = "admin" },
	} {
		a := newAccount()
		change(a)
		if _, err := a.resolve(t, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
}

func TestReservationTermsMatchAsEC2sFiltersDo(t *testing.T) {
	a := newAccount()
	for i, pool := range []string{"ml-a", "ml-bb", "mlxa", "ml-a"} {
		a.reservations = append(a.reservations, types.CapacityReservation{
			CapacityReservationId: new(fmt.Sprint("cr-", i)), OwnerId: new(fmt.Sprint("11112222333", i)), Interruptible: new(i == 3),
			InstanceMatchCriteria: []types.InstanceMatchCriteria{"open", "targeted"}[i%2], Tags: []types.Tag{{Key: new("pool"), Value: &pool}},
		})
	}
	for terms, want := range map[string]string{
		"{id: cr-1}, {tags: {pool: ml-a}}":                      "cr-0 cr-1",
		"{tags: {pool: '*'}, ownerID: '111122223332'}":          "cr-2",
		"{tags: {'*': '*'}, instanceMatchCriteria: open}":       "cr-0 cr-2",
		"{tags: {pool: 'ml-*'}}":                                "cr-0 cr-1",
		"{tags: {pool: 'ml-?'}}":                                "cr-0",
		"{tags: {pool: 'ml.a'}}, {tags: {pool: '*', a: b}}":     "",
		"{tags: {pool: ml}}, {tags: {'po*': ml-a}}, {id: cr-3}": "",
	} {
		r, err := a.resolve(t, "capacityReservationSelectorTerms: ["+terms+"]")
		var got []string
		for _, reservation := range r.Reservations {
			got = append(got, reservation.ID)
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q and error %v, want %q", terms, got, err, want)
		}
	}
}
