package rollout_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func TestRunningAQuarantinedImage(t *testing.T) {
	running := func(change func(*world)) func(*world) {
		return func(w *world) {
			w.QuarantineImage("ami-1")
			change(w)
		}
	}
	const blocked = result.RunsQuarantinedImage
	plannertest.Run(t, []plannertest.Case{
		{Name: "with no other", Code: blocked, Given: running(func(*world) {})},
		{Name: "with none built", Code: blocked, Given: running(func(w *world) { w.Publish() })},
		{Name: "with one that is too young", Code: blocked, Given: running(func(w *world) { w.Build.Awaited = []string{"ami-2"} })},
		{Name: "with one that waits for a person", Manifest: reportOnly, Code: blocked, Given: running(func(w *world) { w.Publish(two) })},
		{Name: "behind another blocker", Code: blocked, Given: running(func(w *world) { w.Build.Error = "no subnet matches" })},
		{Name: "on old nodes alone", Manifest: reportOnly, Code: blocked, Given: running(promoted)},
		{Name: "under two template versions", Code: blocked, Given: running(func(w *world) {
			again := one
			again.Number = 7
			w.Publish(one, again)
			w.Stored.Live = w.LaunchSpec(one, again)
			w.PointAt(one.Ref(), again.Ref())
		})},
		{Name: "not on nodes that are going", Code: result.UpToDate, Given: running(func(w *world) {
			promoted(w)
			for i := range w.Group.Members {
				w.Group.Members[i].State = types.LifecycleStateTerminatingWait
			}
		})},
		{Name: "not while a rollout takes it away", Want: startsNext, Given: running(func(w *world) { w.Publish(two) })},
		{Name: "or somebody is asking for one", Given: running(func(w *world) { requested(w, "ami-2", time.Minute) })},
	})
}

func TestProvenImagesInSSM(t *testing.T) {
	const parameter = "/drover/prod/proven/web/amd64-standard"
	published := func(w *world, image groupstate.PublishedImage) {
		image.Parameter = parameter
		w.Stored.Published = []groupstate.PublishedImage{{Parameter: "/other", ID: "ami-9"}, image}
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "a quarantined one gives way to the group's own", Given: func(w *world) {
			published(w, groupstate.PublishedImage{ID: "ami-2"})
			w.QuarantineImage("ami-2")
			w.QuarantineImage("ami-9")
		}},
		{Name: "it is not put back while the quarantine cannot be read", Given: func(w *world) {
			published(w, groupstate.PublishedImage{ID: "ami-1", Withdrawn: "ami-2"})
			w.Unreadable = []facts.Need{facts.NeedQuarantine}
		}},
		{Name: "it is once the quarantine is lifted", Given: func(w *world) { published(w, groupstate.PublishedImage{ID: "ami-1", Withdrawn: "ami-2"}) }},
		{Name: "a template that names no platform, or no image, has none", Want: "step promote", Given: func(w *world) {
			proving(w)
			noPlatform := two
			noPlatform.Architecture = ""
			noImage := three
			noImage.ImageID = ""
			w.Publish(noPlatform, noImage)
			w.Stored.Run.Target = w.LaunchSpec(noPlatform, noImage)
			w.Stored.Proven = []string{two.Hash, three.Hash}
			w.Stored.Paused = true
		}},
	})
}
