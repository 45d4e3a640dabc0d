package fleettest_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/platform/state"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
)

func (w world) recordOf(nodeGroup string) groupstate.State {
	w.t.Helper()
	r, err := groupstate.States.Get(context.Background(), w.State(), w.Group(nodeGroup).Name)
	w.must(err)
	return r.Value
}

// awaitGroupOn waits until one group runs nothing but the image, and has no work left.
func (w world) awaitGroupOn(nodeGroup, image string) {
	w.t.Helper()
	g := w.Group(nodeGroup)
	w.await(4*time.Hour, nodeGroup+" to run "+image, func() bool {
		other := slices.ContainsFunc(g.Members(), func(m *autoscaling.Member) bool { return m.Image != image })
		return !other && g.Steady() && w.recordOf(nodeGroup).Run == nil
	})
}

func TestAnInstanceThatWasTakenIsNoFailedJoin(t *testing.T) {
	for name, take := range map[string]func(world, *ec2instances.Instance){
		"by EC2":           func(w world, i *ec2instances.Instance) { w.Instances.Reclaim(i) },
		"by a stop":        func(w world, i *ec2instances.Instance) { w.Instances.Stop(i, journal.Outsider, "the test") },
		"by a termination": func(w world, i *ec2instances.Instance) { w.Instances.Terminate(i, journal.Outsider, "the test") },
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, web())
			w.Instances.BootTime = 3 * time.Minute
			m := w.grow()
			w.await(time.Minute, "the launch hook", func() bool { return m.Phase == asg.LifecycleStatePendingWait })
			take(w, m.Instance)
			w.awaitHook(20*time.Minute, m, names.LaunchHook)
			w.settle()
			failed, err := drain.FailedJoins.Values(context.Background(), w.State())
			w.must(err)
			w.want(len(failed) == 0, "got the failed joins %+v", failed)
		})
	}
}

func TestOneGroupsRollbackLeavesTheOthersOnTheImage(t *testing.T) {
	w := start(t, group("api", quick), web(quick))
	old := w.first().Image
	image := w.release(false)
	w.awaitImage(image)
	w.awaitGroupOn("api", image)
	w.awaitGroupOn("web", image)
	nodes := w.Group("web").Members()

	w.ask(intent.Intent{Kind: intent.Rollback, Group: w.Group("api").Name})
	w.awaitGroupOn("api", old)
	w.Run(2 * time.Hour)
	record := w.recordOf("web")
	w.want(slices.Equal(nodes, w.Group("web").Members()), "web's nodes were replaced")
	w.want(record.Phase == groupstate.Current && record.Blocker == "", "web is %s, with the blocker %q", record.Phase, record.Blocker)
	w.want(record.Published[0].ID == image, "web publishes %+v", record.Published)
	w.want(w.Group("api").Templates()[0].Image == old, "api has taken the image again")

	// A person's entry takes the place of the first.
	w.quarantineImage(image)
	w.awaitGroupOn("web", old)
}

func TestAGroupWhoseCanariesAlwaysFailHoldsNoImageBackForLong(t *testing.T) {
	w := start(t, group("api", quick), web(quick), group("zoo", quick))
	broken := w.Group("api")
	old := broken.Templates()[0].Image
	w.Instances.Boot = func(i *ec2instances.Instance, m *k8s.Machine) { m.NeverReady = i.Tags[names.TagCanary] == broken.Name }
	failure := func() bool { return w.recordOf("api").Run == nil && len(w.quarantined()) > 0 }

	// api is the first to try this image, so it is held back from the others.
	w.ask(intent.Intent{Kind: intent.Pause, Group: w.Group("zoo").Name})
	w.ask(intent.Intent{Kind: intent.Pause, Group: w.Group("web").Name})
	image := w.release(false)
	w.await(time.Hour, "api's canary to fail", failure)
	w.ask(intent.Intent{Kind: intent.Resume, Group: w.Group("zoo").Name})
	w.Run(time.Hour)
	w.want(w.runs(image) == 0, "a group took an image that has only ever failed")

	// web takes the next image before api's canary has failed, and so vouches for it.
	w.ask(intent.Intent{Kind: intent.Pause, Group: w.Group("zoo").Name})
	w.ask(intent.Intent{Kind: intent.Resume, Group: w.Group("web").Name})
	image = w.release(false)
	w.awaitGroupOn("web", image)
	w.Run(time.Hour)
	w.ask(intent.Intent{Kind: intent.Resume, Group: w.Group("zoo").Name})
	w.awaitGroupOn("zoo", image)

	// From then on, api's failures say nothing about images.
	image = w.release(false)
	w.awaitGroupOn("web", image)
	w.Run(time.Hour)
	_, condemned := w.quarantined().Image(image)
	w.want(!condemned && broken.Templates()[0].Image == old, "got %+v, and api launches %s", w.quarantined(), broken.Templates()[0].Image)
}

func TestAGroupThatIsPartWayHoldsStillAfterAnothersRollback(t *testing.T) {
	w := start(t, group("api", quick), web("rollout: {bake: 1m, batch: 1}", "size: {min: 0, max: 20, desired: 12}"))
	old := w.first().Image
	image := w.release(false)
	onImage := func() int {
		return len(slices.DeleteFunc(w.Group("web").Members(), func(m *autoscaling.Member) bool { return m.Image != image }))
	}
	w.await(2*time.Hour, "both groups to be under way", func() bool { return onImage() > 0 && w.Group("api").Templates()[0].Image == image })
	w.ask(intent.Intent{Kind: intent.Rollback, Group: w.Group("api").Name})
	w.awaitGroupOn("api", old)
	w.Run(20 * time.Minute)
	reached := onImage()
	w.Run(time.Hour)
	record := w.recordOf("web")
	w.want(reached > 0 && reached < 12 && onImage() == reached, "web had %d new nodes, and then %d", reached, onImage())
	w.want(record.Blocker == "" && strings.Contains(record.Next, "holding still"), "web's next step is %q, and its blocker %q", record.Next, record.Blocker)
	notices, err := w.State().History(context.Background(), 100, func(e state.Entry) bool { return strings.Contains(e.Message, "holding still") })
	w.must(err)
	w.want(len(notices) == 1, "got %d notices of the hold, want one", len(notices))
	w.ask(intent.Intent{Kind: intent.Roll, Group: w.Group("web").Name})
	w.awaitGroupOn("web", image)
}
