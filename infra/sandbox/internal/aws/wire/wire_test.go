package wire_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	simec2 "github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	simssm "github.com/nodedrover/drover/infra/sandbox/internal/aws/ssm"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/sim"
	"github.com/nodedrover/drover/shared/platform/awserr"
	"github.com/nodedrover/drover/shared/platform/permission"
)

func account(t *testing.T, seed uint64) *wire.Account {
	s := sim.New(seed)
	t.Cleanup(s.Close)
	return wire.New(s)
}

func admin(a *wire.Account) *ec2.Client {
	return ec2.NewFromConfig(a.Config(&wire.Caller{Admin: true}))
}

func TestIAMAllowsOnlyWhatAStatementDoes(t *testing.T) {
	grant := func(action, resource string, conditions ...permission.Condition) permission.Statement {
		return permission.Statement{Actions: []string{action}, Resources: []string{resource}, Conditions: conditions}
	}
	const action, tag = "ec2:DeleteLaunchTemplate", "aws:ResourceTag/"
	for name, test := range map[string]struct {
		statement permission.Statement
		allowed   bool
	}{
		"the action on the type":   {grant(action, wire.ARN("ec2", "launch-template/*")), true},
		"another action":           {grant("ec2:DeleteLaunchTemplateVersions", "*"), false},
		"another type":             {grant(action, wire.ARN("ec2", "instance/*")), false},
		"the owner's tag":          {grant(action, "*", permission.Equals(tag+"owner", "us")), true},
		"another owner's tag":      {grant(action, "*", permission.Equals(tag+"owner", "them")), false},
		"a tag that it lacks":      {grant(action, "*", permission.Equals(tag+"team", "us")), false},
		"a tag that the call sets": {grant(action, "*", permission.Equals("aws:RequestTag/owner", "us")), false},
	} {
		t.Run(name, func(t *testing.T) {
			a := account(t, 1)
			store := simec2.New(a)
			id := store.AddTemplate("nodes", types.RequestLaunchTemplateData{}, map[string]string{"owner": "us"}).TemplateID
			client := ec2.NewFromConfig(a.Config(&wire.Caller{Name: "f", Statements: []permission.Statement{test.statement}}))
			_, err := client.DeleteLaunchTemplate(t.Context(), &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: &id})
			deleted, refused := store.Template(id, "") == nil, awserr.IsDenied(err) && len(a.Defects) == 1
			if deleted != test.allowed || refused == test.allowed {
				t.Errorf("got deleted %t, error %v and defects %q; want allowed %t", deleted, err, a.Defects, test.allowed)
			}
		})
	}
}

func TestACallThatIsNotModelledIsADefect(t *testing.T) {
	a := account(t, 1)
	if _, err := admin(a).DescribeVpnGateways(t.Context(), nil); err == nil || len(a.Defects) != 1 {
		t.Errorf("got error %v and defects %q, want one of each", err, a.Defects)
	}
}

func TestTheSDKStillValidatesItsInput(t *testing.T) {
	a := account(t, 1)
	simec2.New(a)
	if _, err := admin(a).CreateLaunchTemplate(t.Context(), &ec2.CreateLaunchTemplateInput{}); err == nil || len(a.Calls) != 0 {
		t.Errorf("got error %v after %d calls, want a refusal before any", err, len(a.Calls))
	}
}

func TestAFilteredReadPagesAndItsFirstPageCanBeEmpty(t *testing.T) {
	emptyFirst := 0
	const seeds = 12
	for seed := range uint64(seeds) {
		a := account(t, seed)
		store := simec2.New(a)
		for range 12 {
			store.AddImage(simec2.ImageSpec{})
		}
		pages := ec2.NewDescribeImagesPaginator(admin(a), &ec2.DescribeImagesInput{
			MaxResults: new(int32(5)), Filters: []types.Filter{{Name: new("state"), Values: []string{"available"}}},
		})
		seen := map[string]bool{}
		for pages.HasMorePages() {
			page, err := pages.NextPage(t.Context())
			if err != nil || len(page.Images) > 5 {
				t.Fatalf("seed %d: got %v, %v; want a page of up to 5", seed, page, err)
			}
			if len(page.Images) == 0 {
				emptyFirst++
			}
			for _, image := range page.Images {
				seen[*image.ImageId] = true
			}
		}
		if len(seen) != 12 {
			t.Errorf("seed %d: got %d images, want 12", seed, len(seen))
		}
	}
	if emptyFirst == 0 || emptyFirst == seeds {
		t.Errorf("%d of %d seeds had an empty page, want some but not all", emptyFirst, seeds)
	}
}

func TestABurstIsThrottledAndTheSDKRetriesOnVirtualTime(t *testing.T) {
	a := account(t, 1)
	simec2.New(a)
	client := admin(a)
	err := a.Sim.Each(130, 130, func(int) error {
		_, err := client.DescribeSubnets(t.Context(), nil)
		return err
	})
	throttled := 0
	for _, c := range a.Calls {
		if awserr.Is(c.Err, "RequestLimitExceeded") {
			throttled++
		}
	}
	if err != nil || throttled < 25 || a.Sim.Elapsed() < time.Second {
		t.Errorf("got %v after %s and %d throttles, want success after a wait and about 30 or more", err, a.Sim.Elapsed(), throttled)
	}
}

func TestAWriteWhoseAnswerIsLostIsSentAgain(t *testing.T) {
	a := account(t, 1)
	simssm.New(a)
	a.After(func(c *wire.Call) error {
		if len(a.Calls) == 1 {
			return c.Unavailable()
		}
		return nil
	})
	client := ssm.NewFromConfig(a.Config(&wire.Caller{Admin: true}))
	_, err := client.PutParameter(t.Context(), &ssm.PutParameterInput{Name: new("/a"), Value: new("b"), Type: "String"})
	if !awserr.IsAlreadyExists(err) {
		t.Errorf("got %v, want the retry to meet its own write", err)
	}
}

func TestACallerCannotChangeTheAccountThroughAnAnswer(t *testing.T) {
	a := account(t, 1)
	subnet := simec2.New(a).AddSubnet("", "us-east-1a", map[string]string{"team": "web"})
	out, err := admin(a).DescribeSubnets(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	if *out.Subnets[0].Tags[0].Value = "changed"; *subnet.Tags[0].Value != "web" {
		t.Error("the stored tag changed")
	}
}

func TestAStaleReadGetsARecentAnswerButNoOldOne(t *testing.T) {
	a := account(t, 1)
	store := simec2.New(a)
	a.Remember, a.MaxLag = true, 10*time.Second
	a.Before(func(c *wire.Call) error {
		c.Stale = true
		return nil
	})
	for _, step := range []struct {
		after time.Duration
		want  int
	}{{0, 1}, {5 * time.Second, 1}, {6 * time.Second, 3}} {
		store.AddSubnet("", "us-east-1a", nil)
		a.Sim.Run(step.after)
		if out, err := admin(a).DescribeSubnets(t.Context(), nil); err != nil || len(out.Subnets) != step.want {
			t.Errorf("at %s: got %v, %v; want %d subnets", a.Sim.Elapsed(), out, err, step.want)
		}
	}
}
