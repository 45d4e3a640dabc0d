package fleettest_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	cloudwatch "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
)

func (w world) notified() (subjects string) {
	for _, n := range w.SNS.Published {
		subjects += strings.TrimSuffix(strings.TrimPrefix(n.Subject, "drover: Rollout "), " in prod") + ";"
	}
	return subjects
}

func (w world) awaitCanary() *ec2instances.Instance {
	w.t.Helper()
	w.await(time.Hour, "a canary", func() bool { return len(w.Instances.Canaries()) > 0 })
	return w.Instances.Canaries()[0]
}

func TestAnImageThatNeverJoinsCostsOneCanaryAndIsRemembered(t *testing.T) {
	w := start(t, web(), group("works", "rollout: {mode: report}"))
	old, image := w.web().Members(), w.release(true)
	w.Run(3 * time.Hour)
	entry, barred := w.quarantined().Image(image)
	w.want(barred && len(w.Journal.Canaries) == 1 && slices.Equal(old, w.web().Members()), "got %+v and %d canaries", entry, len(w.Journal.Canaries))
	w.ask(intent.Intent{Kind: intent.Roll, Group: "prod-works"})
	w.Run(time.Hour)
	consoles, err := groupstate.Consoles.Values(context.Background(), w.State())
	w.must(err)
	w.want(len(w.Journal.Canaries) == 1 && strings.Contains(consoles[0].Output, "kubelet.service: Failed") && w.notified() == "Started;Rejected;", "got %+v and %s", consoles, w.notified())
	good := w.release(false)
	w.await(time.Hour, "the next image to roll", func() bool { return w.runs(good) == 3 })
}

func TestACanaryWhoseDaemonSetsDoNotRunFails(t *testing.T) {
	w := start(t, web())
	w.Instances.Boot = func(_ *ec2instances.Instance, m *k8s.Machine) { m.CrashPods = true }
	w.release(false)
	canary := w.awaitCanary()
	w.Run(2 * time.Minute)
	node := canary.Kubelet.Node()
	w.want(node.Spec.Unschedulable && node.Labels[corev1.LabelNodeExcludeBalancers] == "true" && canary.Owner == nil, "the canary is not kept apart")
	w.Run(20 * time.Minute)
	w.want(strings.Contains(w.quarantined()[0].Reason, "did not run DaemonSet kube-system/aws-node"), "got %+v", w.quarantined())
}

func TestAnInterruptedCanaryProvesNothingAndIsTriedAgain(t *testing.T) {
	w := start(t, web())
	image, first := w.release(false), w.awaitCanary()
	w.Run(3 * time.Minute)
	w.Instances.Reclaim(first)
	w.Run(10 * time.Second)
	second := w.awaitCanary()
	w.want(strings.HasSuffix(second.Tags[names.TagAttempt], "-2") && len(w.quarantined()) == 0, "got the attempt %s", second.Tags[names.TagAttempt])
	w.awaitImage(image)
}

func TestAnInvocationKilledAsItLaunchesACanaryLaunchesNoSecond(t *testing.T) {
	w := start(t, web(quick))
	killed := false
	w.Account.After(func(c *wire.Call) error {
		if c.Action == "ec2:CreateFleet" && !killed {
			killed = true
			c.Caller.Kill()
		}
		return nil
	})
	w.awaitImage(w.release(false))
	w.want(killed && len(w.Journal.Canaries) == 1, "got %d canaries", len(w.Journal.Canaries))
}

func TestALeakedCanaryIsReapedOnceItExpires(t *testing.T) {
	w := start(t, web())
	leaked, err := w.Instances.Launch(ec2instances.Launch{Template: w.first().Template, Type: "m5.large", Subnet: w.first().Subnet, Tags: map[string]string{
		names.TagCluster: "prod", names.TagCanary: "prod-web", names.TagExpires: w.Now().Add(time.Hour).Format(time.RFC3339),
	}})
	w.must(err)
	w.Run(55 * time.Minute)
	w.want(leaked.Alive(), "it was reaped before it expired")
	w.await(40*time.Minute, "the reaping", leaked.Ended)
}

func TestAShortageOrAKMSRefusalCondemnsNothing(t *testing.T) {
	const key = "arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab"
	for want, trouble := range map[string]func(world, bool){
		"sufficient m5.large capacity": func(w world, on bool) { w.Instances.Shortages = map[bool][]ec2instances.Shortage{true: {{}}}[on] },
		"KMS key":                      func(w world, on bool) { w.Instances.RefusedKeys = map[bool][]string{true: {key}}[on] },
	} {
		t.Run(want, func(t *testing.T) {
			w := start(t, web(quick), class("blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 20Gi, encrypted: true, kmsKeyID: '"+key+"'}}]"))
			trouble(w, true)
			image := w.release(false)
			w.awaitBlocker(time.Hour, want)
			w.want(len(w.quarantined()) == 0, "got %+v", w.quarantined())
			trouble(w, false)
			w.awaitImage(image)
		})
	}
}

func TestEachModeGoesAsFarAsItSays(t *testing.T) {
	for mode, want := range map[string][3]int{"report": {0, 0, 0}, "prove": {1, 0, 0}, "promote": {1, 1, 0}, "replace": {1, 1, 3}} {
		t.Run(mode, func(t *testing.T) {
			w := start(t, web("rollout: {bake: 1m, mode: "+mode+"}"))
			image := w.release(false)
			w.Run(time.Hour)
			got := [3]int{len(w.Journal.Canaries), len(w.Journal.TemplateChanges) - 1, w.runs(image)}
			published, _ := w.SSM.Value("/drover/prod/proven/web/amd64-standard")
			w.want(got == want && (published == image) == (mode != "report"), "got canaries, promotions and new nodes %v, and %q in SSM", got, published)
			w.ask(intent.Intent{Kind: intent.Roll})
			w.awaitImage(image)
			w.Run(2 * time.Minute)
			w.want(len(w.Journal.Canaries) == 1 && strings.HasSuffix(w.notified(), "Started;Finished;"), "got %d canaries and %s", len(w.Journal.Canaries), w.notified())
		})
	}
}

func TestSkipCanaryPromotesWithoutOne(t *testing.T) {
	w := start(t, web("rollout: {bake: 1m, mode: report}"))
	image := w.release(false)
	w.Run(time.Minute)
	w.ask(intent.Intent{Kind: intent.Roll, SkipCanary: true})
	w.awaitImage(image)
	w.want(len(w.Journal.Canaries) == 0, "there was a canary")
}

func TestEachDistinctTemplateGetsItsOwnCanaryAlsoAtSizeZero(t *testing.T) {
	w := start(t, web(quick, "size: {min: 0, max: 5}", "instanceTypes: [m6i.large, m5.large, m7g.large]", "capacityType: spot"))
	w.awaitImage(w.release(false))
	w.want(len(w.Journal.Canaries) == 2 && len(w.Instances.All()) == 2, "got %d canaries", len(w.Journal.Canaries))
}

func TestAnAlarmInTheFirstBatchRollsBack(t *testing.T) {
	eachWay(t, func(w world) {
		w.AddWorkloads()
		good, image := w.first().Image, w.release(false)
		w.await(time.Hour, "the first new node", func() bool { return w.state().Run != nil && w.state().Run.Bake.Seen > 0 })
		w.CloudWatch.Set("errors", cloudwatch.StateValueAlarm)
		w.awaitImage(good)
		entry, barred := w.quarantined().Image(image)
		w.want(barred && strings.Contains(entry.Reason, `alarm "errors"`) && strings.Contains(w.notified(), "Rolled Back;"), "got %+v and %s", entry, w.notified())
		w.want(len(slices.DeleteFunc(slices.Clone(w.Instances.All()), func(i *ec2instances.Instance) bool { return i.Image != image })) == 2, "more than the canary and one node ran it")
	}, web("rollout: {alarms: [errors]}"))
}

func TestFailedJoinsAfterAGoodCanaryRollBack(t *testing.T) {
	w := start(t, web("rollout: {bake: 1m, joinTimeout: 3m}"))
	good, image := w.first().Image, w.release(false)
	w.Instances.Boot = func(i *ec2instances.Instance, m *k8s.Machine) { m.NeverReady = i.Image == image && i.Owner != nil }
	w.await(time.Hour, "the quarantine", func() bool { _, barred := w.quarantined().Image(image); return barred })
	w.awaitImage(good)
}

func TestAQuarantineMidRolloutActsAtOnce(t *testing.T) {
	w := start(t, web())
	good, image := w.first().Image, w.release(false)
	w.awaitStandby()
	_, err := quarantine.Add(context.Background(), w.State(), quarantine.Entry{Kind: quarantine.Image, ID: image, Reason: "a CVE", By: "operator", At: w.Now()})
	w.must(err)
	w.await(70*time.Second, "the old template", func() bool { return w.web().Templates()[0].Image == good })
	w.awaitImage(good)
}

func TestARollbackToADeregisteredImageHalts(t *testing.T) {
	w := start(t, web(quick))
	good, image := w.first().Image, w.release(false)
	w.awaitImage(image)
	w.EC2.Image(good).State = "deregistered"
	members := w.web().Members()
	w.ask(intent.Intent{Kind: intent.Rollback})
	w.awaitBlocker(5*time.Minute, good+" can no longer be launched")
	w.Run(30 * time.Minute)
	w.want(w.state().Phase == groupstate.Halted && slices.Equal(members, w.web().Members(inService)) && w.web().Launchable() == nil, "got %+v", w.state())
}

func TestNothingStartsDuringAnUpgradeAndSkewIsCheckedAgainAtPromotion(t *testing.T) {
	w := start(t, web())
	image := w.release(false)
	w.awaitCanary()
	w.EKS.Cluster.Status = ekstypes.ClusterStatusUpdating
	w.Run(15 * time.Minute)
	w.want(strings.Contains(w.state().Next, "UPDATING"), "got %q", w.state().Next)
	w.EKS.Cluster.Status, w.EKS.Cluster.Version = ekstypes.ClusterStatusActive, new("1.33")
	w.awaitBlocker(2*time.Minute, "1.33")
	w.want(w.web().Templates()[0].Image != image, "a kubelet newer than the control plane was promoted")
}

func TestSkewIsCheckedAgainAtRollback(t *testing.T) {
	w := start(t, web(quick))
	image := w.release(false)
	w.awaitImage(image)
	w.EKS.Cluster.Version = new("1.38")
	w.ask(intent.Intent{Kind: intent.Rollback})
	w.awaitBlocker(2*time.Minute, "1.38")
	w.want(w.web().Templates()[0].Image == image, "the group went back to a kubelet that is too old")
}

func TestACanaryThatKeepsItsStartupTaintFails(t *testing.T) {
	t.Parallel()
	w := prepare(t, sandboxtest.Options{}, web("startupTaints: [{key: cni, effect: NoSchedule}]"))
	w.Kube.StartupTaints = []string{"cni"}
	w.deploy().Run(time.Minute)
	w.Kube.StartupTaints = nil
	w.release(false)
	w.await(time.Hour, "the quarantine", func() bool { return len(w.quarantined()) > 0 })
	w.want(strings.Contains(w.quarantined()[0].Reason, "did not lose its startup taint cni"), "got %+v", w.quarantined())
}

func TestADaemonSetThatFailsOnTheOldNodesTooDoesNotFailACanary(t *testing.T) {
	t.Parallel()
	w := prepare(t, sandboxtest.Options{}, web("rollout: {bake: 1m, mode: prove}"), group("works", "rollout: {mode: report}"))
	w.Instances.Boot = func(i *ec2instances.Instance, m *k8s.Machine) { m.CrashPods = i.Tags[names.TagGroup] == "web" }
	w.deploy().release(false)
	w.await(time.Hour, "a verdict", func() bool { return w.state().Phase == groupstate.Proved || len(w.quarantined()) > 0 })
	w.want(len(w.quarantined()) == 0, "got %+v", w.quarantined())
}

func TestACanaryLaunchesWithTwoSubnetsInAZone(t *testing.T) {
	t.Parallel()
	w := prepare(t, sandboxtest.Options{}, web(quick))
	first := w.EC2.Subnets()[0]
	w.EC2.AddSubnet("", *first.AvailabilityZone, ec2.Tags(first.Tags))
	w.deploy().awaitImage(w.release(false))
	w.want(strings.Count(*w.web().Settings.VPCZoneIdentifier, "subnet-") == 4, "got %s", *w.web().Settings.VPCZoneIdentifier)
}

func TestAProvenImageThatIsQuarantinedIsTakenOutOfSSM(t *testing.T) {
	w := start(t, web("rollout: {bake: 1m, mode: prove}"))
	good, image := w.first().Image, w.release(false)
	published := func(id string) func() bool {
		return func() bool { got, _ := w.SSM.Value("/drover/prod/proven/web/amd64-standard"); return got == id }
	}
	w.await(time.Hour, "the new image in SSM", published(image))
	_, err := quarantine.Add(context.Background(), w.State(), quarantine.Entry{Kind: quarantine.Image, ID: image, Reason: "a CVE", By: "operator", At: w.Now()})
	w.must(err)
	w.await(2*time.Minute, "the old image in SSM", published(good))
}

func TestAnAlarmBeforeTheFirstNewNodeStopsTheRolloutAndCondemnsNothing(t *testing.T) {
	w := start(t, web("rollout: {bake: 1m, alarms: [errors]}"))
	old := w.web().Members()
	w.release(false)
	w.awaitCanary()
	w.Instances.Shortages = []ec2instances.Shortage{{}}
	w.awaitStandby()
	w.CloudWatch.Set("errors", cloudwatch.StateValueAlarm)
	w.Run(5 * time.Minute)
	w.CloudWatch.Set("errors", cloudwatch.StateValueOk)
	w.Instances.Shortages = nil
	w.Run(time.Hour)
	w.want(len(w.quarantined()) == 0 && w.state().Phase == groupstate.Held && slices.Equal(old, w.web().Members(inService)), "got %+v and %+v", w.quarantined(), w.state())
}

func TestAGroupKeepsItsPolicyWhileItsNewImageIsTooYoung(t *testing.T) {
	w := start(t, web(quick))
	before := w.state().Live
	w.redeploy(web(quick, "instanceTypes: [m5.large, m7g.large]", "images: {minimumAge: 2000h}"))
	w.Run(30 * time.Minute)
	live := w.state().Live
	w.want(len(w.Journal.Canaries) == 0 && slices.Equal(live.InstanceTypes, before.InstanceTypes), "the group has the types %q", live.InstanceTypes)
}

func TestARollbackMayPassTheRoleOfAClassThatNoGroupUses(t *testing.T) {
	other := strings.Replace(class("role: other-node"), "name: default", "name: other", 1)
	w := start(t, class(""), other, web(quick), group("worker", "nodeClass: other", "size: {min: 0, max: 1}"))
	good, old := w.web().Templates()[0], w.web().Members()
	w.redeploy(class(""), other, web(quick, "nodeClass: other"))
	w.await(time.Hour, "the old nodes to go", func() bool { return !slices.ContainsFunc(old, (*autoscaling.Member).Alive) })
	w.clean()
	w.ask(intent.Intent{Kind: intent.Rollback})
	w.await(5*time.Minute, "the old template", func() bool { return w.web().Templates()[0] == good })
}
