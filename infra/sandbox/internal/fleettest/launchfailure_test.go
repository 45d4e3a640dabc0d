package fleettest_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	"github.com/nodedrover/drover/shared/records/intent"
)

const canarysKey = "arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab"

// encryptWithCanarysKey deploys a disk whose key admits drover's role, and not Auto Scaling's.
func (w world) encryptWithCanarysKey(nodeGroup string) {
	w.t.Helper()
	w.Instances.KeysRefusedToAutoScaling = []string{canarysKey}
	before := w.web().Templates()
	w.redeploy(nodeGroup, class("blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 20Gi, encrypted: true, kmsKeyID: '"+canarysKey+"'}}]"))
	w.await(time.Hour, "the promotion", func() bool { return !slices.Equal(before, w.web().Templates()) })
}

func TestAGroupThatCannotLaunchItsNewTemplatesGetsTheOldOnesBack(t *testing.T) {
	eachWay(t, func(w world) {
		good := w.web().Templates()
		nodes := w.web().Members()
		w.encryptWithCanarysKey(web(quick))
		w.await(10*time.Minute, "the old templates", func() bool { return slices.Equal(good, w.web().Templates()) })
		w.clean()
		changes := len(w.Journal.TemplateChanges)
		w.Run(time.Hour)
		w.want(slices.Equal(nodes, w.web().Members(inService)) && w.web().Desired() == 3, "the group has other nodes, and a size of %d", w.web().Desired())
		w.want(len(w.quarantined()) == 0 && len(w.Journal.TemplateChanges) == changes, "got %+v, and the templates changed again", w.quarantined())
		w.want(w.audited("The KMS key provided"), "the audit log does not give the cause")
		w.want(strings.Contains(w.state().Next, "The KMS key provided"), "the status says only %q", w.state().Next)
		w.web().SetDesired(5)
		w.settle()

		w.Instances.KeysRefusedToAutoScaling = nil
		w.ask(intent.Intent{Kind: intent.Roll})
		w.await(3*time.Hour, "the old nodes to go", func() bool { return !nodes[0].Alive() && !nodes[1].Alive() && !nodes[2].Alive() })
	}, web(quick))
}

func TestAShortageThatWouldHitTheOldTemplatesTooRestoresNothing(t *testing.T) {
	w := start(t, web(quick))
	image := w.release(false)
	w.await(time.Hour, "the promotion", func() bool { return w.web().Templates()[0].Image == image })
	w.Instances.Shortages = []ec2instances.Shortage{{}}
	w.Run(time.Hour)
	w.want(w.web().Templates()[0].Image == image && strings.Contains(w.state().Blocker, "cannot launch"), "got %+v", w.state())
	w.Instances.Shortages = nil
	w.awaitImage(image)
}

func TestTemplatesThatCannotLaunchAreRestoredLongAfterTheirRollout(t *testing.T) {
	for name, nodeGroup := range map[string]string{
		"an empty group": web(quick, "size: {min: 0, max: 10, desired: 0}"),
		"mode promote":   web("rollout: {bake: 1m, mode: promote}"),
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, nodeGroup)
			good := w.web().Templates()
			w.encryptWithCanarysKey(nodeGroup)
			w.Run(time.Hour)
			// The templates that were never launched must not become the last good ones.
			image := w.release(false)
			w.await(time.Hour, "a second promotion", func() bool { return w.web().Templates()[0].Image == image })
			w.Run(time.Hour)
			w.web().SetDesired(5)
			w.await(15*time.Minute, "five nodes", func() bool { return len(w.web().Members(inService)) == 5 })
			w.Run(time.Hour)
			w.want(slices.Equal(good, w.web().Templates()) && len(w.quarantined()) == 0, "got %+v and %+v", w.web().Templates(), w.quarantined())
		})
	}
}
