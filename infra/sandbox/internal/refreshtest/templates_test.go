package refreshtest_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"

	"github.com/nodedrover/drover/events"
	simec2 "github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/template/built"
)

func numbers(t *simec2.Template) (all []int64) {
	for _, v := range t.Versions {
		all = append(all, v.Number)
	}
	return all
}

func TestTheScheduleTurnsANewImageIntoOneNewVersion(t *testing.T) {
	for seed := range uint64(8) {
		w := prepareWith(t, sandboxtest.Options{Seed: seed}, class(""), group("web", "instanceTypes: [m5.large, m7g.large]")).deploy()
		before := w.build("prod-web").Templates
		next := w.EC2.AddImage(simec2.ImageSpec{}).ID()
		w.SSM.Set(recommended, next)
		w.Run(time.Hour)
		after := w.build("prod-web").Templates
		equal(t, *w.version("prod-web").Data.ImageId, next)
		equal(t, after[0].SettingsHash, before[0].SettingsHash)
		equal(t, after[1], before[1])
		equal(t, [][]int64{numbers(w.EC2.Templates()[0]), numbers(w.EC2.Templates()[1])}, [][]int64{{1, 2}, {1}})
	}
}

func TestAThousandRefreshesOfAnUnchangedAccountWriteNothing(t *testing.T) {
	w := prepare(t, class(""), group("web", "")).deploy()
	start := w.Now()
	w.Run(1000 * time.Hour)
	equal(t, w.Calls(start).Writes().Count(), map[string]int{})
	equal(t, w.Calls(start).Count()["ssm:GetParameters"], 1000)
}

func TestOverlappingAndLaggingPassesMakeEachVersionOnce(t *testing.T) {
	for seed := range uint64(12) {
		w := prepareWith(t, sandboxtest.Options{Seed: seed}, class(""), group("a", ""), group("b", ""))
		w.Account.MaxLag = 5 * time.Second
		storm := func() {
			for range 8 {
				w.Publish(events.RefreshRequested{Cluster: "prod"})
				w.Publish(events.RebuildRequested{Cluster: "prod"})
				w.Run(400 * time.Millisecond)
			}
			w.Run(5 * time.Minute)
		}
		w.must(w.Deploy())
		storm()
		w.SSM.Set(recommended, w.EC2.AddImage(simec2.ImageSpec{}).ID())
		storm()
		equal(t, len(w.EC2.Templates()), 2)
		for _, template := range w.EC2.Templates() {
			equal(t, numbers(template), []int64{1, 2})
		}
		equal(t, *w.version("prod-b").Data.ImageId, w.recommended())
		equal(t, w.DeadLetters(), nil)
	}
}

func TestAPassThatIsKilledAfterAnyWriteIsFinishedByTheNext(t *testing.T) {
	for fatal, killed := 1, true; killed; fatal++ {
		w, writes := prepare(t, class(""), group("web", "")), 0
		w.Account.After(func(c *wire.Call) error {
			if c.Write && !c.Caller.Admin {
				if writes++; writes == fatal {
					c.Caller.Kill()
				}
			}
			return nil
		})
		w.deploy().Run(time.Hour)
		next := w.release()
		w.Run(time.Hour)
		equal(t, *w.version("prod-web").Data.ImageId, next)
		equal(t, numbers(w.EC2.Templates()[0]), []int64{1, 2})
		equal(t, w.IAM.Profiles()[0].RoleARN, w.build("prod-web").NodeRoleARN)
		killed = writes >= fatal
	}
}

func TestPruningSparesWhatIsInUseAndTheRollbackTarget(t *testing.T) {
	w := prepare(t, class(""), group("web", "")).deploy()
	ref := func() asg.Ref { return w.build("prod-web").Templates[0].Ref() }
	w.release()
	w.release()
	w.use("prod-web", built.Use{Keep: []asg.Ref{ref()}})
	w.release()
	w.release()
	w.createGroup("prod-web", true, ref())
	for range 9 {
		w.release()
	}
	// EC2 keeps the default version, which is the first.
	equal(t, numbers(w.EC2.Templates()[0]), []int64{1, 3, 5, 9, 10, 11, 12, 13, 14})
	equal(t, len(w.build("prod-web").Known), 2)
}

func TestContentThatComesRoundAgainGetsAVersionThatExists(t *testing.T) {
	w := prepare(t, class(""), group("web", "")).deploy()
	deploy := func(tier string) int64 {
		w.redeploy(class(""), group("web", "labels: {tier: "+tier+"}"))
		return w.version("prod-web").Number
	}
	equal(t, []int64{deploy("a"), deploy("b"), deploy("a")}, []int64{2, 3, 2})
	for range 2 {
		gone := w.version("prod-web")
		_, err := ec2.NewFromConfig(w.Operator().AWS).DeleteLaunchTemplateVersions(context.Background(),
			&ec2.DeleteLaunchTemplateVersionsInput{LaunchTemplateId: &gone.TemplateID, Versions: []string{fmt.Sprint(gone.Number)}})
		w.must(err)
		w.refresh()
		equal(t, *w.version("prod-web").Data.UserData, *gone.Data.UserData)
	}
}

func TestADeletedTemplateIsMadeAgain(t *testing.T) {
	w := prepare(t, class(""), group("web", "")).deploy()
	before := w.build("prod-web").Templates[0]
	_, err := ec2.NewFromConfig(w.Operator().AWS).DeleteLaunchTemplate(context.Background(), &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: &before.TemplateID})
	w.must(err)
	w.refresh()
	equal(t, w.version("prod-web").TemplateName, "drover/prod/web/amd64-standard-29pods")
	equal(t, w.build("prod-web").Templates[0].Hash, before.Hash)
}

func TestATemplateIsRetiredOnlyOnceNothingLaunchesFromIt(t *testing.T) {
	w := prepare(t, class(""), group("web", ""), group("never", ""), group("retained", "")).deploy()
	for _, name := range []string{"prod-web", "prod-retained"} {
		w.createGroup(name, name == "prod-web", w.build(name).Templates[0].Ref())
	}
	w.redeploy(class("kubelet: {maxPods: 20}"), group("web", ""))
	left := func() (names []string) {
		w.Run(2 * time.Hour)
		for _, template := range w.EC2.Templates() {
			names = append(names, strings.TrimPrefix(template.Name, "drover/prod/"))
		}
		return names
	}
	equal(t, left(), []string{"retained/amd64-standard-29pods", "web/amd64-standard-29pods", "web/amd64-standard-20pods", "web/amd64-standard-20pods/canary"})
	equal(t, w.build("prod-never"), built.Build{})
	w.point("prod-web", w.build("prod-web").Templates[0].Ref())
	equal(t, left(), []string{"retained/amd64-standard-29pods", "web/amd64-standard-20pods", "web/amd64-standard-20pods/canary"})
}

func TestARoleGetsOneProfileAndANamedProfileIsUsedAsItIs(t *testing.T) {
	named := strings.Replace(class("role:\ninstanceProfile: mine"), "name: default", "name: named", 1)
	w := prepare(t, class(""), named, group("a", ""), group("b", ""), group("c", "nodeClass: named")).deploy()
	profile := func(name string) string { return *w.version(name).Data.IamInstanceProfile.Name }
	equal(t, []string{profile("prod-b"), profile("prod-c")}, []string{profile("prod-a"), "mine"})
	equal(t, w.IAM.Profile(profile("prod-a")).RoleARN, w.IAM.Role("eks-node").ARN)
	equal(t, len(w.IAM.Profiles()), 2)
	equal(t, len(w.EC2.Templates()), 3)
}

func TestAClassThatCannotBeResolvedCreatesNothing(t *testing.T) {
	for cause, spec := range map[string]string{
		"match no subnet":              "subnetSelectorTerms: [{tags: {karpenter.sh/discovery: prod, other: '*'}}, {id: subnet-0}]",
		"match no security group":      "securityGroupSelectorTerms: [{name: absent}]",
		"no IAM role absent":           "role: absent",
		"no instance profile absent":   "role:\ninstanceProfile: absent",
		"no available placement group": "placementGroupSelector: {name: absent}",
		"not a valid MIME document":    "userData: 'MIME-Version: 1.0'",
	} {
		t.Run(cause, func(t *testing.T) {
			w := prepare(t, class(""), group("web", "")).deploy(class(spec), group("web", ""))
			mentions(t, cause, w.build("prod-web").Error)
			equal(t, len(w.EC2.Templates())+len(w.IAM.Profiles()), 0)
		})
	}
}

func TestBadUserDataIsAnErrorForItsGroupAloneAndLeavesItsTemplate(t *testing.T) {
	other := func(spec string) string { return strings.Replace(class(spec), "name: default", "name: other", 1) }
	groups := group("bad", "nodeClass: other") + "---\n" + group("web", "")
	w := prepare(t, class(""), other(""), groups).deploy()
	before := w.build("prod-bad").Templates
	w.redeploy(class(""), other("userData: '#!"+strings.Repeat("hunter2", 2400)+"'"), groups)
	next := w.release()
	mentions(t, "EC2NodeClass other: user data is", w.build("prod-bad").Error)
	equal(t, w.build("prod-bad").Templates, before)
	equal(t, *w.version("prod-web").Data.ImageId, next)
	equal(t, []int{w.Said("templates", "cannot build"), w.Said("", "hunter2")}, []int{1, 0})
}

func TestAFailedCallIsRecordedOnlyWhenItIsARefusal(t *testing.T) {
	for code, recorded := range map[string]bool{"RequestLimitExceeded": false, "VersionLimitExceeded": true} {
		w := prepare(t, class(""), group("web", "")).deploy()
		before, stop := w.build("prod-web").Templates, w.fail("ec2:CreateLaunchTemplateVersion", code)
		next := w.release()
		equal(t, w.build("prod-web").Templates, before)
		equal(t, strings.Contains(w.build("prod-web").Error, code), recorded)
		stop()
		w.Run(5 * time.Minute)
		equal(t, []string{*w.version("prod-web").Data.ImageId, w.build("prod-web").Error}, []string{next, ""})
	}
}

func TestNothingIsBuiltUnlessTheClusterIsActiveAndNoOlderThanTheKubelet(t *testing.T) {
	w := prepare(t, class(""), group("web", "")).deploy()
	w.EKS.Cluster.Status = ekstypes.ClusterStatusUpdating
	next := w.release()
	equal(t, numbers(w.EC2.Templates()[0]), []int64{1})
	w.EKS.Cluster.Status, w.EKS.Cluster.Version = ekstypes.ClusterStatusActive, new("1.33")
	_, err := w.Tick("templates")
	w.must(err)
	mentions(t, "may not be newer than the control plane", w.build("prod-web").Error)
	w.EKS.Cluster.Version = new("1.34")
	w.refresh()
	equal(t, *w.version("prod-web").Data.ImageId, next)
}

func TestATemplateThatIsNotDroversIsNeverWritten(t *testing.T) {
	w := prepare(t, class(""), group("web", ""))
	w.EC2.AddTemplate("drover/prod/web/amd64-standard-29pods", ownersData(w.recommended()), nil)
	w.deploy()
	mentions(t, "lacks drover's tags", w.build("prod-web").Error)
	equal(t, numbers(w.EC2.Templates()[0]), []int64{1})
}

func TestATemplateCarriesItsClassesTags(t *testing.T) {
	w := prepare(t, class("tags: {team: a}"), group("web", "")).deploy()
	w.redeploy(class("tags: {team: b}"), group("web", ""))
	equal(t, w.EC2.Templates()[0].Tags, map[string]string{
		"team": "b", "Name": "prod-web", "kubernetes.io/cluster/prod": "owned",
		"drover/cluster": "prod", "drover/group": "web", "drover/nodeclass": "default", "drover/built-for": "prod-web",
	})
}

func TestAReservedGroupKeepsTheReservationThatItHasFilled(t *testing.T) {
	w := prepare(t, class("capacityReservationSelectorTerms: [{tags: {pool: a}}]"), group("web", "capacityType: reserved")).deploy()
	chosen := w.EC2.Reservations()[0]
	chosen.AvailableInstanceCount = new(int32(0))
	w.EC2.AddReservation("", "m5.large", *chosen.AvailabilityZone, 100, map[string]string{"pool": "a"})
	w.EC2.AddReservation("", "m5.large", simec2.Zones()[1], 100, map[string]string{"pool": "other"})
	w.refresh()
	equal(t, len(w.build("prod-web").Templates), 1)
	equal(t, w.build("prod-web").Templates[0].Reservation.ID, *chosen.CapacityReservationId)
}

func TestAPassThatRunsOutOfTimeGoesOnInAnotherInvocation(t *testing.T) {
	manifests := []string{class("")}
	for i := range 60 {
		manifests = append(manifests, group(fmt.Sprintf("g%02d", i), ""))
	}
	w, last := prepare(t, manifests...), time.Time{}
	w.Account.Before(func(c *wire.Call) error {
		if c.Action != "ec2:CreateLaunchTemplate" {
			return nil
		}
		if c.Time.Sub(last) < 5*time.Second {
			return wire.Errorf("RequestLimitExceeded", "Request limit exceeded.")
		}
		last = c.Time
		return nil
	})
	w.deploy().Run(20 * time.Minute)
	equal(t, len(w.EC2.Templates()), 60)
	equal(t, w.build("prod-g59").Digest, w.Config.Digest())
	resumed := w.Calls(time.Time{}).By("templates").Where(func(c *wire.Call) bool {
		put, ok := c.Input.(*eventbridge.PutEventsInput)
		return ok && strings.Contains(*put.Entries[len(put.Entries)-1].Detail, `"from":"prod-g`)
	})
	equal(t, len(resumed) > 0, true)
}
