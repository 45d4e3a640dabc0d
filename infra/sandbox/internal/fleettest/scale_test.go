package fleettest_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/platform/awserr"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/records/intent"
)

// BenchmarkScale grows the nodes tenfold, and then the groups. Time and bytes
// include the sandbox's own, so they bound the functions' from above.
func BenchmarkScale(b *testing.B) {
	for _, size := range [][2]int{{10, 50}, {10, 500}, {50, 2}, {500, 2}} {
		b.Run(fmt.Sprintf("%d-groups-%d-nodes", size[0], size[0]*size[1]), func(b *testing.B) {
			w := fleet(b, size[0], size[1], autoscaled)
			w.Run(10 * time.Minute) // For the queues to empty.
			resume := w.isolate()
			for _, name := range []string{"catalog", "templates", "groups", "lifecycle", "labeler", "scaler"} {
				b.Run(name, func(b *testing.B) {
					b.ReportAllocs()
					since := w.Now()
					for b.Loop() {
						_, err := w.Tick(name)
						w.must(err)
					}
					calls := w.Calls(since).By(name)
					b.Logf("calls: %v", calls.Count())
					b.ReportMetric(float64(len(calls))/float64(b.N), "calls/op")
				})
			}
			resume()
			b.Run("rollout", func(b *testing.B) {
				if size[0]*size[1] > 500 && !*manyPods {
					b.Skip("a rollout of this size takes an hour or more to simulate; give -many-pods")
				}
				rollOut(b, w)
			})
		})
	}
}

// isolate stops every event and message, so that an invocation that waits is not
// charged with the work that other functions do meanwhile.
func (w world) isolate() (resume func()) {
	w.Bus.Carry = func(events.Route, events.Envelope) []time.Duration { return nil }
	w.SQS.Carry = func() []time.Duration { return nil }
	w.Run(2 * time.Minute)
	return func() { w.Bus.Carry, w.SQS.Carry = nil, nil }
}

// replaceAll releases an image, and runs until every group has only that.
func (w world) replaceAll() {
	image := w.release(false)
	for start := w.Now(); slices.ContainsFunc(w.Managed(), func(g *autoscaling.Group) bool {
		return slices.ContainsFunc(g.Members(), func(m *autoscaling.Member) bool { return m.Image != image })
	}); w.Run(time.Minute) {
		w.want(w.Now().Sub(start) < 24*time.Hour, "the rollout has not ended after a day")
	}
}

// rollOut replaces every node, and reports how near that came to the limits.
func rollOut(b *testing.B, w world) {
	since, first := w.Now(), len(w.Lambda.Invocations)
	for b.Loop() {
		w.replaceAll()
	}
	calls, longest := w.Calls(since), 0.0
	for _, i := range w.Lambda.Invocations[first:] {
		longest = max(longest, i.Ended.Sub(i.Started).Seconds()/w.Lambda.Function(i.Function).Timeout.Seconds())
	}
	failed := calls.AWS().Where(throttled)
	b.Logf("calls: %v; throttled: %v", calls.Count(), failed.Count())
	b.ReportMetric(float64(len(calls))/float64(b.N), "calls/op")
	b.ReportMetric(float64(len(failed))/float64(b.N), "throttled/op")
	b.ReportMetric(w.Now().Sub(since).Minutes()/float64(b.N), "simulated-min/op")
	b.ReportMetric(100*longest, "%-of-timeout")
}

func throttled(c *wire.Call) bool { return awserr.Code(c.Err) == awserr.Code(c.Throttled()) }

func TestALargeBatchStaysInsideAutoScalingsRateLimit(t *testing.T) {
	w := start(t, cluster("maxDisrupted: 100%"), web("size: {min: 200, max: 200}", "rollout: {bake: 1m, batch: 100%}"))
	since := w.Now()
	w.awaitImage(w.release(false))
	refused := w.Calls(since).Where(func(c *wire.Call) bool { return c.Service == "autoscaling" && throttled(c) })
	w.want(len(refused) == 0, "throttled: %v", refused.Count())
}

func TestALargeScaleOutLeavesHalfOfAutoScalingsRateLimit(t *testing.T) {
	w := start(t, web("size: {min: 0, max: 1000}"))
	since := w.Now()
	w.web().SetDesired(1000)
	w.settle()
	calls := w.Calls(since).Where(func(c *wire.Call) bool { return c.Service == "autoscaling" })
	const perMinute = 20 * 60 / 2
	for i, c := range calls[perMinute:] {
		w.want(c.Time.Sub(calls[i].Time) > time.Minute, "%d calls took only %s", perMinute, c.Time.Sub(calls[i].Time))
	}
	completed := slices.DeleteFunc(slices.Clone(w.Journal.Hooks), func(h journal.Hook) bool { return h.Ending != journal.HookCompleted })
	w.want(len(completed) == 1000, "drover answered %d launch hooks", len(completed))
}

func TestADeployOfManyGroupsLeavesNoBacklogAndRebuildsWithinEC2sRateLimit(t *testing.T) {
	t.Parallel()
	var manifests []string
	for n := range 500 {
		manifests = append(manifests, group(fmt.Sprint("g", n), "size: {min: 0, max: 1}"))
	}
	w := prepare(t, sandboxtest.Options{}, manifests...).deploy()
	w.Run(10 * time.Minute)
	w.Account.Quick = true
	since := w.Now()
	for range 2 {
		_, err := w.Tick("templates")
		w.must(err)
	}
	reads := w.Calls(since).Count()["ec2:DescribeLaunchTemplateVersions"]
	w.want(reads == 1000, "two passes over 500 groups took %d reads, with retries", reads)
}

func TestAnInstanceThatNeverJoinsIsAbandonedBehindThousandsThatDo(t *testing.T) {
	w := start(t, web("size: {min: 0, max: 2000}", "rollout: {joinTimeout: 6m}"))
	var broken string
	w.Instances.Boot = func(i *ec2instances.Instance, m *k8s.Machine) {
		broken = cmp.Or(broken, i.ID)
		m.NeverReady = i.ID == broken
	}
	w.web().SetDesired(2000)
	w.await(5*time.Minute, "an instance to boot", func() bool { return broken != "" })
	members := w.web().Members()
	h := w.awaitHook(10*time.Minute, members[slices.IndexFunc(members, func(m *autoscaling.Member) bool { return m.ID == broken })], names.LaunchHook)
	w.want(h.Result == "ABANDON", "the hook ended as %s, %s", h.Ending, h.Result)
}

func TestABlockedNodeDoesNotSlowTheRestOfItsBatch(t *testing.T) {
	w := start(t, cluster("maxDisrupted: 100%"), web("size: {min: 100, max: 100}", "rollout: {bake: 1m, batch: 100%}"))
	w.Account.Quick = true // A pass then outruns the pace, and must ask for another look.
	old := w.web().Members()
	left := func() int { return len(slices.DeleteFunc(slices.Clone(old), (*autoscaling.Member).Ended)) }
	w.release(false)
	w.await(time.Hour, "the second batch", func() bool { return len(w.web().Members(standby)) > 1 })
	w.Kube.EditNode(w.web().Members(standby)[0].NodeName(), func(n *corev1.Node) { n.Annotations[podrules.DoNotDisruptAnnotation] = "true" })
	w.await(time.Hour, "the batch to start going", func() bool { return left() < 90 })
	w.await(90*time.Second, "all but the protected node to go", func() bool { return left() == 1 })
}

func TestTerminationsThatFailInOneGroupDoNotHoldUpAnother(t *testing.T) {
	w := start(t, group("spot", "size: {min: 60, max: 60}"), web())
	spot, m := w.Group("spot"), w.Group("web").Members()[0]
	w.Account.Before(func(c *wire.Call) error {
		if c.Action == "autoscaling:TerminateInstanceInAutoScalingGroup" && statusOf(m).Phase != drain.Drained {
			return wire.Errorf("ScalingActivityInProgress", "Scaling activity is in progress.")
		}
		return nil
	})
	for _, member := range spot.Members() {
		w.Instances.WarnSpot(member.Instance)
	}
	w.Run(20 * time.Second)
	asked := w.Now()
	w.ask(intent.Intent{Kind: intent.Remove, Group: w.Group("web").Name, Instances: []string{m.ID}})
	w.await(time.Hour, "the instance to be given up", func() bool { return len(w.Group("web").Members(inService)) == 2 })
	w.want(w.Now().Sub(asked) < 30*time.Second, "it took %s", w.Now().Sub(asked))
}

func TestARolloutOfManyGroupsStaysInsideTheRateLimits(t *testing.T) {
	t.Parallel()
	w := fleet(t, 50, 2)
	since := w.Now()
	w.replaceAll()
	refused := w.Calls(since).AWS().Where(throttled)
	w.want(len(refused) == 0, "throttled: %v", refused.Count())
}
