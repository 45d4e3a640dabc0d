package fleettest_test

import (
	"slices"
	"testing"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	simulated "github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
)

const (
	al2023Stem = "amazon-eks-node-al2023-x86_64-"
	gpuAndCPU  = "instanceTypes: [g5.xlarge, m5.large]"
	tenDays    = 240 * time.Hour
)

// deployOnly deploys manifests without adding to the account what they name.
func (w world) deployOnly(manifests ...string) world {
	w.t.Helper()
	w.Config = manifesttest.Parse(w.t, complete(manifests)...)
	return w.deploy()
}

// imageFor returns the image of the template that was last built for an instance type.
func (w world) imageFor(instanceType string) string {
	for _, template := range w.buildOf(w.web().Name).Templates {
		if slices.Contains(template.InstanceTypes, instanceType) {
			return template.ImageID
		}
	}
	return ""
}

func TestAGPUTypeNeverFallsBackToTheImageOfTheOtherTypes(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(w world, running string){
		"its next image is quarantined": func(w world, _ string) {
			next := w.publishAs(al2023Stem+"nvidia-1.34-v20270102", 0)
			w.quarantineImage(next)
			w.SSM.Set("/gpu", next)
		},
		"its only image is quarantined": func(w world, running string) { w.quarantineImage(running) },
		"its parameter is deleted":      func(w world, _ string) { w.SSM.Delete("/gpu") },
	} {
		t.Run(name, func(t *testing.T) {
			w := prepare(t, sandboxtest.Options{}, web())
			nvidia := w.publishAs(al2023Stem+"nvidia-1.34-v20261220", tenDays)
			w.SSM.Set("/golden", w.EC2.AddImage(ec2.ImageSpec{Name: "golden-7", Age: time.Hour}).ID())
			w.SSM.Set("/gpu", nvidia)
			w.deployOnly(web(quick, gpuAndCPU), class("amiFamily: AL2023\namiSelectorTerms: [{ssmParameter: /golden}, {ssmParameter: /gpu}]"))
			spoil(w, nvidia)
			w.Run(2 * time.Hour)
			w.want(w.imageFor("g5.xlarge") == nvidia && w.runs(nvidia) == 3, "g5.xlarge has image %s, want %s", w.imageFor("g5.xlarge"), nvidia)
		})
	}
}

func TestOneVariantMayBeAKubeletAheadOfAnother(t *testing.T) {
	t.Parallel()
	w := prepare(t, sandboxtest.Options{}, web())
	nvidia := w.publishAs(al2023Stem+"nvidia-1.33-v20260901", tenDays)
	w.SSM.Set("/gpu", nvidia)
	w.SSM.Set("/cpu", w.publishAs(al2023Stem+"standard-1.34-v20260901", tenDays))
	w.deployOnly(web(quick, gpuAndCPU), class("amiFamily: AL2023\namiSelectorTerms: [{ssmParameter: /cpu}, {ssmParameter: /gpu}]"))
	next := w.publishAs(al2023Stem+"standard-1.34-v20270101", 0)
	w.SSM.Set("/cpu", next)
	w.Run(5 * time.Minute)
	w.want(w.imageFor("m5.large") == next && w.imageFor("g5.xlarge") == nvidia, "got the build %+v", w.buildOf("prod-web"))
}

func TestAGPUTypeThatRunsAStandardImageGoesOnWithThem(t *testing.T) {
	t.Parallel()
	w := prepare(t, sandboxtest.Options{AdoptedSizes: map[string]int{"web": -1}},
		adopted("web", "adopt: {name: workers}\namiSelectorTerms: [{name: '"+al2023Stem+"standard-*'}]\nrollout: {mode: replace, bake: 1m}"))
	w.AddGroup(simulated.OwnersGroup{Name: "workers", Size: 1, Template: func(d *ec2types.RequestLaunchTemplateData) { d.InstanceType = "g5.xlarge" }})
	w.deploy().awaitImage(w.release(false))
	w.want(w.Said("templates", "has no drivers for the accelerators of g5.xlarge") > 0, "nothing was said of the drivers")
}

func TestAnImageThatLosesItsTagIsRecalled(t *testing.T) {
	t.Parallel()
	w := prepare(t, sandboxtest.Options{}, web())
	approved := func(age time.Duration) *ec2.Image {
		return w.EC2.AddImage(ec2.ImageSpec{Tags: map[string]string{"approved": "yes"}, Age: age})
	}
	earlier, running := approved(2*tenDays), approved(tenDays)
	w.deployOnly(web(quick, threeDaysOld), class("amiFamily: AL2023\namiSelectorTerms: [{tags: {approved: 'yes'}}]"))
	approved(0)
	running.Tags = nil
	w.awaitImage(earlier.ID())
}

func TestAClassThatChangesFamilyLeavesTheSeriesThatItLaunches(t *testing.T) {
	t.Parallel()
	const terms = "\namiSelectorTerms: [{name: 'amazon-eks-node-*-v2027*'}]"
	w := prepare(t, sandboxtest.Options{}, web())
	al2 := w.publishAs("amazon-eks-node-1.32-v20270101", tenDays)
	al2023 := w.publishAs(al2023Stem+"standard-1.32-v20270101", 2*tenDays)
	w.deployOnly(web(quick), class("amiFamily: AL2"+terms))
	w.want(w.runs(al2) == 3, "%d of 3 nodes run AL2", w.runs(al2))
	w.Run(time.Hour)
	w.redeploy(web(quick), class("amiFamily: AL2023"+terms))
	w.awaitImage(al2023)
}
