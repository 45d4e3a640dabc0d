package fleettest_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
	"github.com/nodedrover/drover/shared/records/deployment"
)

func TestAFailedUpdateGoesBackToTheOldConfiguration(t *testing.T) {
	w := start(t, web())
	old, members := w.Config.Digest(), len(w.Instances.All())
	err := w.Redeploy(manifesttest.Parse(t, cluster(""), class("userData: '"+strings.Repeat("x", 17000)+"'"), web()))
	w.want(err != nil && strings.Contains(err.Error(), "prod-web") && strings.Contains(err.Error(), "16"), "got %v", err)
	active, err := deployment.Read(context.Background(), w.State())
	w.must(err)
	w.Run(time.Hour)
	w.want(active.Digest == old && len(w.Instances.All()) == members && len(w.Journal.TemplateChanges) == 1 && w.state().Blocker == "", "got %+v and %+v", active, w.state())
}

func TestCloudFormationIsAnsweredWhenTheGroupsNeverFollow(t *testing.T) {
	w := start(t, web())
	w.fail("sqs:")
	w.Account.Before(func(c *wire.Call) error {
		if c.Caller.Name == "groups" {
			return c.Unavailable()
		}
		return nil
	})
	err := w.Redeploy(manifesttest.Parse(t, cluster(""), class(""), web(), group("more")))
	w.want(err != nil && strings.Contains(err.Error(), "not finished after 30 minutes: ") && !strings.Contains(err.Error(), "did not answer"), "got %v", err)
	err = w.Destroy()
	w.want(err != nil && strings.Contains(err.Error(), "prod-web is not released yet"), "got %v", err)
}

func TestCloudFormationIsAnsweredAfterAPanic(t *testing.T) {
	w := prepare(t, sandboxtest.Options{}, web())
	panicked := false
	w.Account.Before(func(c *wire.Call) error {
		if c.Caller.Name == "provision" && c.Service == "autoscaling" && !panicked {
			panicked = true
			panic("a fault")
		}
		return nil
	})
	err := w.Deploy()
	w.want(err != nil && strings.Contains(err.Error(), "a fault in drover"), "got %v", err)
}

func TestATableThatCannotBeReadIsNeverTakenForNoGroups(t *testing.T) {
	w := start(t, web())
	for _, action := range []string{"dynamodb:GetItem", "dynamodb:Query", "autoscaling:DescribeAutoScalingGroups"} {
		stop := w.fail(action)
		since := w.Now()
		w.Round()
		w.Run(10 * time.Minute)
		stop()
		changes := w.Calls(since).Changes().Where(func(c *wire.Call) bool { return c.Service != "sqs" && c.Service != "dynamodb" })
		w.want(len(changes) == 0 && len(w.web().Hooks()) == 2, "without %s, got %v", action, changes.Count())
	}
}

func TestAnUninstallDeletesOnlyWhatNoGroupNeeds(t *testing.T) {
	roles := cluster("outputBucket: logs\nnodeRoles: [{name: eks-node}, {name: spare}]")
	spare := strings.Replace(class("role: spare"), "name: default", "name: spare", 1)
	w := start(t, roles, class(""), spare, web(), group("x", "nodeClass: spare", "deletionPolicy: Delete", "size: {min: 0, max: 1}"))
	unused := w.IAM.Role("spare").ARN
	w.want(w.EKS.AccessEntry(unused) != nil, "the node role has no access entry")
	w.must(w.Destroy())
	w.want(w.IAM.Role("spare") == nil && w.EKS.AccessEntry(unused) == nil && len(w.IAM.Profiles()) == 1 && len(w.EC2.Templates()) == 1, "something unused was kept")
	w.grow()
	w.clean()
}

func TestDocumentsRunOnceOnEachNewNodeFiftyAtATime(t *testing.T) {
	w := start(t, cluster("outputBucket: logs"), web("size: {min: 0, max: 99, desired: 60}", "ssmDocuments: [{name: setup, commands: 'true', timeout: 10m}]"))
	w.Run(15 * time.Minute)
	fresh := w.grow()
	w.Run(15 * time.Minute)
	runs := map[string]int{}
	for _, c := range w.Commands.Sent {
		for _, id := range c.InstanceIds {
			runs[id]++
		}
		w.want(c.Parameters["executionTimeoutSeconds"][0] == "600" && c.Parameters["region"][0] == wire.Region && aws.ToString(c.OutputS3KeyPrefix) == "prod/ssm-outputs", "got %+v", c.SendCommandInput)
	}
	w.want(len(runs) == 61 && runs[fresh.ID] == 1 && runs[w.first().ID] == 1, "got %v", runs)
}

func TestTokensAreRenewedInsideAWarmFunction(t *testing.T) {
	w := start(t, web())
	since := w.Now()
	w.Run(time.Hour)
	calls := w.Calls(since).By("lifecycle")
	refused := calls.Where(func(c *wire.Call) bool { return c.Err != nil })
	w.want(calls.Count()["k8s:list nodes"] == 60 && len(refused) == 0 && calls.Count()["eks:DescribeCluster"] <= 1, "got %v, of which %d failed", calls.Count(), len(refused))
}

func TestARequestThatALaterOneOvertookSwitchesNothing(t *testing.T) {
	w := start(t, web())
	w.Lambda.Function("provision").Enqueue([]byte(`{"RequestType": "Update", "RequestId": "cancelled", "ResponseURL": "https://cloudformation-custom-resource-response.sandbox.invalid/",
		"ResourceProperties": {"Cluster": "prod", "Digest": "new"}, "OldResourceProperties": {"Cluster": "prod", "Digest": "old"},
		"Progress": {"Started": "2020-01-01T00:00:00Z"}}`), 0)
	since := w.Now()
	w.Run(30 * time.Second)
	active, err := deployment.Read(context.Background(), w.State())
	w.must(err)
	w.want(active.Digest == w.Config.Digest() && len(w.Calls(since).By("provision")) > 0, "got %+v", active)
}
