package refreshtest_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/image/catalog"
	"github.com/nodedrover/drover/shared/image/quarantine"
)

func reason(r catalog.Record, id string) catalog.Reason {
	for _, passed := range r.Passed {
		if passed.ID == id {
			return passed.Reason
		}
	}
	return ""
}

func TestAMissingParameterDropsOnlyItsOwnEntries(t *testing.T) {
	const eks = "/aws/service/eks/optimized-ami/1.32/amazon-linux-"
	for _, c := range []struct {
		alias, missing string
		all, left      int
	}{
		{"al2", eks + "2-gpu/recommended/image_id", 4, 2},
		{"al2023", eks + "2023/arm64/standard/recommended/image_id", 5, 4},
		{"bottlerocket", "/aws/service/bottlerocket/aws-k8s-1.32-nvidia/arm64/latest/image_id", 5, 4},
		{"windows2022", "/aws/service/ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.32/image_id", 1, 0},
	} {
		t.Run(c.alias, func(t *testing.T) {
			w := prepareWith(t, sandboxtest.Options{Version: "1.32"}, class("amiSelectorTerms: [{alias: "+c.alias+"@latest}]"), group("web", "")).deploy()
			equal(t, len(w.record("web").Images), c.all)
			before := w.build("prod-web").Templates
			w.SSM.Delete(c.missing)
			w.refresh()
			equal(t, len(w.record("web").Images), c.left)
			equal(t, w.record("web").Error != "", c.left == 0)
			equal(t, w.build("prod-web").Templates, before)
		})
	}
}

func TestAFailedReadIsNotAMissingImageAndIsNotRemembered(t *testing.T) {
	for action, code := range map[string]string{"ssm:GetParameters": "ThrottlingException", "ec2:DescribeImages": "UnauthorizedOperation"} {
		t.Run(action, func(t *testing.T) {
			w := prepare(t, class(""), group("web", "")).deploy()
			before, stop := w.build("prod-web"), w.fail(action, code)
			next := w.release()
			mentions(t, code, w.record("web").Unread)
			equal(t, w.build("prod-web"), before)
			stop()
			w.Run(5 * time.Minute)
			equal(t, *w.version("prod-web").Data.ImageId, next)
		})
	}
}

func TestAParameterWithoutAnImageIsSkippedWithoutShowingItsValue(t *testing.T) {
	w := prepare(t, class("amiFamily: AL2023\namiSelectorTerms: [{ssmParameter: /gone}, {ssmParameter: /secret}, {id: ami-1}]"), group("web", ""))
	w.SSM.Delete("/gone")
	w.SSM.Set("/secret", "hunter2")
	w.deploy()
	equal(t, w.image("web"), "ami-1")
	mentions(t, "/gone does not exist", w.record("web").Warnings...)
	mentions(t, "/secret does not hold an image id", w.record("web").Warnings...)
	equal(t, w.Said("", "hunter2"), 0)
}

func TestAChangeToAnOwnParameterIsBuiltWithoutWaitingForTheSchedule(t *testing.T) {
	w := prepare(t, class("amiFamily: AL2023\namiSelectorTerms: [{ssmParameter: /mine}]"), group("web", "")).deploy()
	next := w.EC2.AddImage(ec2.ImageSpec{}).ID()
	w.SSM.Set("/mine", next)
	w.Run(time.Minute)
	equal(t, *w.version("prod-web").Data.ImageId, next)
}

func TestASearchByNameIgnoresStrangersAndPrefersWhatIsNotDeprecated(t *testing.T) {
	w := prepare(t, class("amiFamily: AL2023\namiSelectorTerms: [{name: 'node-*'}]"), group("web", "")).deploy()
	first := w.image("web")
	w.EC2.AddImage(ec2.ImageSpec{Name: "node-stranger", Owner: "999999999999"})
	newer := w.EC2.AddImage(ec2.ImageSpec{Name: "node-newer", Age: day})
	newer.Deprecate(w.Now())
	w.refresh()
	equal(t, w.image("web"), first)
	w.EC2.Image(first).Deprecate(w.Now())
	w.refresh()
	equal(t, w.image("web"), newer.ID())
	mentions(t, "deprecated", w.record("web").Warnings...)
}

func TestOneTermWithTwoTagsIsNotTwoTermsWithOne(t *testing.T) {
	selecting := func(name, terms string) string {
		return strings.Replace(class("amiFamily: AL2023\namiSelectorTerms: "+terms), "name: default", "name: "+name, 1) +
			"---\n" + group(name, "nodeClass: "+name)
	}
	w := prepare(t, selecting("both", "[{tags: {a: x, b: x}}]"), selecting("either", "[{tags: {a: x}}, {tags: {b: x}}]"))
	both := w.EC2.AddImage(ec2.ImageSpec{Tags: map[string]string{"a": "x", "b": "x"}, Age: day})
	one := w.EC2.AddImage(ec2.ImageSpec{Tags: map[string]string{"a": "x"}})
	w.deploy()
	equal(t, []string{w.image("both"), w.image("either")}, []string{both.ID(), one.ID()})
}

func TestAnImageThatTheParameterWentBackFromIsRecalled(t *testing.T) {
	w := prepare(t, class(""), group("web", "")).deploy()
	a, b := w.recommended(), w.release()
	equal(t, w.image("web"), b)
	w.SSM.Set(recommended, a)
	w.refresh()
	equal(t, w.image("web"), a)
	equal(t, reason(w.record("web"), b), catalog.Recalled)
	// Nor is it a fallback.
	w.redeploy(class(""), group("web", "images: {deny: ["+a+"]}"))
	equal(t, w.image("web"), "")
}

func TestFrequentReleasesStillComeOfAge(t *testing.T) {
	w := prepare(t, class(""), group("web", "images: {minimumAge: 72h}")).deploy()
	releases := []string{w.recommended()}
	for i := range 4 {
		releases = append(releases, w.release())
		equal(t, w.image("web"), releases[max(i-1, 0)])
		equal(t, reason(w.record("web"), releases[i+1]), catalog.TooYoung)
		w.Run(2 * day)
	}
}

func TestADeniedOrQuarantinedImageGivesWayToTheOneBefore(t *testing.T) {
	w := prepare(t, class(""), group("web", ""), group("picky", "")).deploy()
	a, b, c := w.recommended(), w.release(), w.release()
	w.redeploy(class(""), group("web", ""), group("picky", "images: {deny: ["+c+"]}"))
	equal(t, []string{w.image("web"), w.image("picky")}, []string{c, b})
	_, err := quarantine.Add(context.Background(), w.State(), quarantine.Entry{Kind: quarantine.Image, ID: b, Reason: "it never joined", By: "groups", At: w.Now()})
	w.must(err)
	w.refresh()
	equal(t, []string{w.image("web"), w.image("picky")}, []string{c, a})
	_, err = quarantine.Remove(context.Background(), w.State(), quarantine.Image, b)
	w.must(err)
	w.refresh()
	equal(t, w.image("picky"), b)
}

func TestAnImageThatEC2DoesNotOfferLeavesTheLastGoodOne(t *testing.T) {
	w := prepare(t, class(""), group("web", "")).deploy()
	good := w.recommended()
	w.SSM.Set(recommended, "ami-0000")
	w.refresh()
	equal(t, *w.version("prod-web").Data.ImageId, good)
	equal(t, w.Said("catalog", "names ami-0000, which EC2 does not offer"), 1)
}

func TestAGroupThatCannotBeResolvedKeepsItsTemplatesAndStopsNoOther(t *testing.T) {
	old := strings.Replace(class("amiSelectorTerms: [{alias: al2@latest}]"), "name: default", "name: old", 1)
	w := prepare(t, old, class(""), group("legacy", "nodeClass: old"), group("web", "")).deploy()
	before := w.build("prod-legacy").Templates
	w.Images.AddVersion("1.33")
	w.EKS.Cluster.Version = new("1.33")
	w.refresh()
	mentions(t, "AWS stopped at 1.32", w.build("prod-legacy").Error)
	equal(t, w.build("prod-legacy").Templates, before)
	equal(t, w.build("prod-web").Templates[0].Kubelet, "1.33")
	equal(t, w.DeadLetters(), nil)
}

func TestFiftyGroupsThatShareAClassCostTheImageReadsOfOne(t *testing.T) {
	reads := func(n int) map[string]int {
		manifests := []string{class("")}
		for i := range n {
			manifests = append(manifests, group(fmt.Sprint("g", i), ""))
		}
		w := prepare(t, manifests...)
		w.Only("catalog")
		w.deploy()
		start := w.Now()
		_, err := w.Tick("catalog")
		w.must(err)
		return w.Calls(start).Count()
	}
	equal(t, reads(50), reads(1))
}
