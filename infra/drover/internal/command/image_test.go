package command_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
	"github.com/nodedrover/drover/shared/platform/metric"
)

const patient = "images: {minimumAge: 72h}\nrollout: {bake: 1m}"

func (a account) launches() string { return a.Group("web").Templates()[0].Image }

func (a account) awaitNodes(image string) {
	a.t.Helper()
	done := func() bool { return a.runs(image) == 3 && len(a.Group("web").Members()) == 3 }
	if !a.RunUntil(2*time.Hour, done) {
		a.t.Fatalf("%d of 3 nodes run %s", a.runs(image), image)
	}
	a.Run(2 * time.Minute)
}

// deploy returns the account with the group's spec changed.
func (a account) deploy(class, group string) account {
	a.t.Helper()
	a.manifests = prodWith(class, "size: {min: 1, max: 5, desired: 3}\n"+group)
	if err := a.Redeploy(manifesttest.Parse(a.t, a.manifests)); err != nil {
		a.t.Fatal(err)
	}
	return a
}

func TestRollTakesAYoungImageThroughACanaryAndKeepsIt(t *testing.T) {
	for _, mode := range []string{"replace", "report"} {
		t.Run(mode, func(t *testing.T) {
			a := running(t, "", "images: {minimumAge: 72h}\nrollout: {bake: 1m, mode: "+mode+"}")
			a.Images.Publish(0, false) // No refresh has seen it.
			fix := a.Images.Latest(family.AL2023, "x86_64").ID()
			a.drover("roll web --reason CVE-1 --image "+fix, 0, "accepted", fix)
			a.awaitNodes(fix)
			same(t, len(a.Journal.Canaries), 1)
			a.release()
			a.Run(3 * time.Hour)
			same(t, a.launches(), fix)
			a.drover("plan", 0, "image: "+fix, "no change")
			a.drover("history", 0, "CVE-1")
			a.drover("status", 0, ": current")
		})
	}
}

func TestAnImageThatWasAskedForGivesWayToANewerOneThatHasAged(t *testing.T) {
	a := running(t, "", "images: {minimumAge: 3h}\nrollout: {bake: 1m}")
	fix := a.release()
	a.drover("roll web --image "+fix, 0, "accepted")
	a.awaitNodes(fix)
	next := a.release()
	a.Run(170 * time.Minute)
	same(t, a.launches(), fix)
	a.awaitNodes(next)
}

func TestADowngradeIsCalledOneAndIsKept(t *testing.T) {
	a := running(t, "", "rollout: {bake: 1m}")
	old, image := a.launches(), a.release()
	a.awaitNodes(image)

	denying := a
	denying.manifests = prodWith("", "images: {deny: ["+image+"]}")
	denying.drover("plan", 0, "a downgrade from "+image)
	denying.drover("plan -o json", 0, `"downgrade": true`)

	a.drover("roll web --image "+old, 0, "accepted", "downgrade")
	a.drover("status", 0, "downgrade")
	a.drover("status -o json", 0, `"downgrade": true`)
	a.awaitNodes(old)
	a.Run(3 * time.Hour)
	same(t, a.launches(), old)

	a.Images.Publish(0, false)
	same(t, strings.Contains(a.drover("plan", 0, "out of date").Out, "downgrade"), false)
	a.awaitNodes(a.Images.Latest(family.AL2023, "x86_64").ID())
}

func TestStatusCallsADowngradeOneBeforeItIsApplied(t *testing.T) {
	a := running(t, "", "rollout: {bake: 1m}")
	old, image := a.launches(), a.release()
	a.awaitNodes(image)
	a = a.deploy("", "images: {deny: ["+image+"]}\nrollout: {mode: report}")
	a.Run(5 * time.Minute)
	a.drover("status", 0, "a downgrade to image "+old)
}

func TestRollRefusesAnImageAndSaysWhy(t *testing.T) {
	a := running(t, "", patient)
	before := a.launches()
	denied := a.release()
	quarantined := a.release()
	a = a.deploy("", "images: {minimumAge: 72h, deny: ["+denied+"]}")
	a.drover("quarantine add --reason vendor "+quarantined, 0)
	a.release()
	a.Images.AddVersion("1.33")
	unselected, _ := a.SSM.Value("/aws/service/eks/optimized-ami/1.33/amazon-linux-2023/x86_64/standard/recommended/image_id")
	latest := func(system family.Name, architecture string) string {
		return a.Images.Latest(system, architecture).ID()
	}
	for image, why := range map[string]string{
		denied:                                "denied: listed in images.deny",
		quarantined:                           "quarantined by",
		unselected:                            "not offered by the group's amiSelectorTerms",
		"ami-0123456789abcdef0":               "not offered by EC2",
		latest(family.AL2023, "arm64"):        "unsuitable: it is for an architecture",
		latest(family.Bottlerocket, "x86_64"): "unsuitable: its name says Bottlerocket",
	} {
		a.drover("roll web --image "+image, 1, "refused", image, why)
	}
	a.drover("roll web --image latest", 2, "not an image id")
	a.drover("roll --image "+denied, 2, "one group")
	a.Run(time.Hour)
	same(t, a.launches(), before)
	same(t, len(a.Journal.Canaries), 0)
	a.drover("status", 0, ": current")
}

func TestRollTakesALowerKubeletButNotASkewedOne(t *testing.T) {
	a := running(t, "", "rollout: {bake: 1m}")
	a = a.deploy("amiFamily: AL2023\namiSelectorTerms: [{name: 'amazon-eks-node-al2023-x86_64-standard-*'}]", "rollout: {bake: 1m}")
	of := func(version string) string {
		a.Images.AddVersion(version)
		id, _ := a.SSM.Value("/aws/service/eks/optimized-ami/" + version + "/amazon-linux-2023/x86_64/standard/recommended/image_id")
		return id
	}
	a.drover("roll web --image "+of("1.35"), 1, "refused", "skewed", "newer than the cluster's")
	a.drover("roll web --image "+of("1.30"), 1, "refused", "skewed", "three minor versions")
	lower := of("1.33")
	a.drover("roll web --image "+lower, 0, "accepted", "downgrade")
	a.awaitNodes(lower)
	a.Run(2 * time.Hour)
	same(t, a.launches(), lower)
}

func TestAnImageThatWasAskedForAndFailsItsCanaryIsDropped(t *testing.T) {
	a := running(t, "", patient)
	before := a.launches()
	a.Images.Publish(0, true)
	a.drover("roll web --image "+a.Images.Latest(family.AL2023, "x86_64").ID(), 0, "accepted")
	a.Run(2 * time.Hour)
	same(t, []int{len(a.Journal.Canaries), a.runs(before)}, []int{1, 3})
	a.drover("status", 0, ": current")
}

func TestAnAbortWithdrawsAnImageThatWasAskedFor(t *testing.T) {
	a := running(t, "", "images: {minimumAge: 72h}")
	before, fix := a.launches(), a.release()
	a.drover("roll web --image "+fix, 0, "accepted")
	a.drover("abort", 0, "accepted")
	a = a.deploy("", "images: {minimumAge: 72h}\nlabels: {team: a}")
	a.Run(2 * time.Hour)
	same(t, a.launches(), before)
}

func TestAGroupThatRunsAQuarantinedImageSaysSoAndAlarms(t *testing.T) {
	a := running(t, "", patient)
	vulnerable := a.launches()
	a.release()
	fix := a.release()
	a.drover("quarantine add --reason CVE-1 "+vulnerable, 0)
	a.Run(5 * time.Minute)
	command := "drover roll web --image " + fix
	a.drover("status", 0, "held, blocked", "quarantined image "+vulnerable, command)
	a.drover("roll web", 1, command)
	blocked := a.Metric(metric.BlockedRollouts)
	same(t, blocked[len(blocked)-1], 1)

	a.drover(strings.TrimPrefix(command, "drover "), 0, "accepted")
	a.awaitNodes(fix)
	a.drover("status", 0, ": current\n")
}

func TestAnAdoptedGroupThatRunsAQuarantinedImageSaysSoBeforeItHasACopy(t *testing.T) {
	t.Parallel()
	manifests := manifesttest.Cluster("") + "---\n" + manifesttest.Adopted("web", "adopt: {name: workers}\namiSelectorTerms: [{alias: al2023@latest}]\n"+patient)
	a := account{sandboxtest.New(t, manifests), t, manifests}
	vulnerable := a.launches()
	a.Images.Publish(0, false)
	fix := a.Images.Latest(family.AL2023, "x86_64").ID()
	if err := a.Deploy(); err != nil {
		t.Fatal(err)
	}
	a.drover("quarantine add "+vulnerable, 0)
	a.Run(5 * time.Minute)
	a.drover("status", 0, "quarantined image "+vulnerable, "drover roll web --image "+fix)
	a.drover("roll web --image "+fix, 0, "accepted")
	a.awaitNodes(fix)
}

func TestAFixThatFailsLeavesTheGroupOnTheImageThatItWasSentBackTo(t *testing.T) {
	for name, try := range map[string]func(a account){
		"a scheduled one": func(a account) { a.drover("refresh", 0) },
		"an urgent one": func(a account) {
			a.drover("roll web --image "+a.Images.Latest(family.AL2023, "x86_64").ID(), 0, "accepted")
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := running(t, "", "rollout: {bake: 1m}")
			old := a.launches()
			a.awaitNodes(a.release())
			a.drover("roll web --image "+old, 0, "accepted")
			a.awaitNodes(old)
			canaries := len(a.Journal.Canaries)
			a.Images.Publish(0, true)
			try(a)
			a.Run(3 * time.Hour)
			same(t, []int{len(a.Journal.Canaries), a.runs(old)}, []int{canaries + 1, 3})
		})
	}
}

func TestADowngradeCanBeRepeatedAndTakenFurther(t *testing.T) {
	a := running(t, "", "rollout: {bake: 1m}")
	first, second := a.launches(), a.release()
	a.awaitNodes(second)
	a.awaitNodes(a.release())
	a.Images.Publish(0, false) // No refresh has seen it.
	for _, image := range []string{second, second, first} {
		a.drover("roll web --image "+image, 0, "accepted")
		a.awaitNodes(image)
	}
	a.Run(2 * time.Hour)
	same(t, a.runs(first), 3)
}

func TestRollGivesEachOfANodeGroupsAutoScalingGroupsItsOwnImage(t *testing.T) {
	t.Parallel()
	manifests := manifesttest.Cluster("") + "---\n" + manifesttest.Adopted("web", "adopt: {tags: {team: a}}\namiSelectorTerms: [{alias: al2023@latest}]\n"+patient)
	a := account{sandboxtest.NewWith(t, sandboxtest.Options{AdoptedSizes: map[string]int{"web": -1}}, manifests), t, manifests}
	for _, architecture := range []string{"x86_64", "arm64"} {
		image := a.Images.Latest(family.AL2023, architecture)
		a.AddGroup(sandboxtest.OwnersGroup{Name: architecture, Size: 1, Tags: map[string]string{"team": "a"}, Image: image})
	}
	if err := a.Deploy(); err != nil {
		t.Fatal(err)
	}
	a.release()
	amd, arm := a.Images.Latest(family.AL2023, "x86_64").ID(), a.Images.Latest(family.AL2023, "arm64").ID()
	a.drover("roll arm64 --image "+arm, 1, "name the NodeGroup")
	a.drover("roll web --image "+amd+" --image "+arm, 0, amd, arm)
	a.Run(time.Hour)
	same(t, []string{a.Group("x86_64").Members()[0].Image, a.Group("arm64").Members()[0].Image}, []string{amd, arm})
}

func TestAnUrgentImageIsRolledOutThoughTheTemplatesChangeMeanwhile(t *testing.T) {
	for name, rollout := range map[string]string{
		"past the mode":   "rollout: {bake: 5m, mode: report}",
		"past a blackout": "rollout: {bake: 5m, blackouts: [{from: 2000-01-01, through: 2099-01-01}]}",
	} {
		t.Run(name, func(t *testing.T) {
			spec := "images: {minimumAge: 72h}\n" + rollout
			a := running(t, "", spec)
			fix := a.release()
			a.drover("pause", 0)
			a.drover("roll web --ignore-windows --image "+fix, 0, "accepted", "no longer paused")
			a.Run(3 * time.Minute)
			a.deploy("", spec+"\nlabels: {team: a}").awaitNodes(fix)
		})
	}
}
