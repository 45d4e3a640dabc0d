package fleettest_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/sns"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
)

var manyPods = flag.Bool("many-pods", false, "run the tests of large clusters at their full size")

var (
	crash       = k8s.Failure{Symptom: k8s.Crash}
	cannotStart = k8s.Failure{Symptom: k8s.CannotStart}
	breaksAll   = k8s.Defect{Pods: crash}
	tenShops    = k8s.Workload{Name: "shop", Replicas: 10}
)

// rollBackFrom releases an image with a defect, and waits until it is condemned and gone.
func (w world) rollBackFrom(defect k8s.Defect) (image, reason string) {
	w.t.Helper()
	good := w.first().Image
	image = w.releaseDefective(defect)
	reason = w.awaitCondemned(4*time.Hour, image)
	w.awaitImage(good)
	return image, reason
}

func TestAnImageThatBreaksEveryWorkloadCostsEachOnePod(t *testing.T) {
	w := start(t, web(nodesOf(100)))
	d := w.follow(manyApps(50, 8)...)
	good := w.first().Image
	w.Sim.Every(time.Second, func() {
		if proven, _ := w.SSM.Value(provenParameter); proven != "" && proven != good {
			t.Errorf("the bad image %s is published as proven", proven)
		}
	})
	w.rollBackFrom(breaksAll)
	d.wantQuickReturns()
	d.wantMostDown(1)
}

func TestAnImageThatBreaksOneWorkloadOnTheLastNodesCostsItOnePod(t *testing.T) {
	nodes := max(scaled(100), 16)
	w := start(t, web(nodesOf(nodes)))
	last := w.web().Members()[nodes-4:]
	w.hostOn(last, k8s.Workload{Name: "rare", Replicas: 8})
	d := w.follow(manyApps(nodes/2-1, 8)...)
	good := w.first().Image

	// Protecting the nodes for a while makes them the last, whatever order drover prefers.
	for _, m := range last {
		w.protect(m)
	}
	image := w.releaseDefective(k8s.Defect{Pods: crash, Workloads: []string{"rare"}})
	w.await(6*time.Hour, "the other nodes to go", func() bool { return w.runs(good) == len(last) })
	for _, m := range last {
		w.unprotect(m)
	}

	w.awaitCondemned(time.Hour, image)
	w.awaitImage(good)
	d.wantQuickReturns()
	w.want(d.apps["rare"].mostDown == 1, "rare had %d pods down at once", d.apps["rare"].mostDown)
	d.wantMostDown(2)
}

// scaled returns a twentieth of a size, unless -many-pods is given.
func scaled(n int) int {
	if *manyPods {
		return n
	}
	return n / 20
}

func largeNodes(n int) string {
	return web(nodesOf(n), "instanceTypes: [m5.4xlarge]", "rollout: {bake: 2m}")
}

func TestThousandsOfWorkloadsAreJudged(t *testing.T) {
	w := start(t, largeNodes(scaled(200)))
	d := w.follow(manyApps(scaled(5000), 2)...)
	w.rollBackFrom(breaksAll)
	d.wantQuickReturns()
	w.awaitImage(w.release(false))
	d.wantMostDown(1)
}

func TestADeploymentOfThousandsOfPodsIsJudged(t *testing.T) {
	w := start(t, largeNodes(scaled(100)))
	d := w.follow(manyApps(1, scaled(2000))...)
	w.rollBackFrom(breaksAll)
	d.wantQuickReturns()
	d.wantMostDown(1)
	began := w.Now()
	w.awaitImage(w.release(false))
	t.Logf("a sound image then took %s, with at most %d pods down", w.Now().Sub(began).Round(time.Minute), d.apps["app0"].mostDown)
	d.wantMostDown(scaled(2000) / 4)
}

func TestEveryWayForPodsToFailOnAnImageRollsItBack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		failure k8s.Failure
		load    k8s.Workload
	}{
		"a crash":                 {crash, tenShops},
		"ready, then a crash":     {k8s.Failure{Symptom: k8s.Flap}, tenShops},
		"a crash after 30s":       {k8s.Failure{Symptom: k8s.Flap, After: 30 * time.Second}, tenShops},
		"never ready":             {k8s.Failure{Symptom: k8s.Hang}, tenShops},
		"the runtime refuses it":  {cannotStart, k8s.Workload{Name: "shop", Replicas: 10, MaxUnavailable: "1"}},
		"with a budget":           {crash, k8s.Workload{Name: "shop", Replicas: 10, MaxUnavailable: "25%"}},
		"with a budget of one":    {crash, k8s.Workload{Name: "shop", Replicas: 10, MaxUnavailable: "1"}},
		"a single replica":        {crash, k8s.Workload{Name: "shop", Replicas: 1}},
		"a StatefulSet":           {crash, k8s.Workload{Name: "shop", Replicas: 6, Kind: k8s.StatefulSets, Ordered: true}},
		"a StatefulSet with EBS":  {crash, k8s.Workload{Name: "shop", Replicas: 6, Volume: true}},
		"one pod on each node":    {crash, k8s.Workload{Name: "shop", Replicas: 6, Apart: corev1.LabelHostname}},
		"a hard spread over them": {crash, k8s.Workload{Name: "shop", Replicas: 12, Spread: corev1.LabelHostname}},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, web(nodesOf(6)))
			d := w.follow(c.load)
			w.rollBackFrom(k8s.Defect{Pods: c.failure})
			d.wantMostDown(1)
			if c.failure == crash || c.failure == cannotStart {
				d.wantQuickReturns()
			}
		})
	}
}

func TestAPodThatCannotPullWhereItsNeighboursCanIsNamedAndCondemnsNothing(t *testing.T) {
	w := start(t, web(nodesOf(4)))
	d := w.follow(tenShops, k8s.Workload{Name: "other", Replicas: 4})
	w.releaseDefective(k8s.Defect{Pods: k8s.Failure{Symptom: k8s.CannotPull}, Workloads: []string{"shop"}})
	w.awaitBlocker(time.Hour, "default/shop")
	w.Run(time.Hour)
	w.want(d.apps["shop"].mostDown == 1, "shop had %d pods down at once", d.apps["shop"].mostDown)
	w.want(len(w.quarantined()) == 0, "got the quarantine %+v", w.quarantined())
}

func TestPodsThatFailMinutesAfterTheirStartRollTheImageBack(t *testing.T) {
	w := start(t, web(nodesOf(6)))
	d := w.follow(tenShops)
	w.rollBackFrom(k8s.Defect{Pods: k8s.Failure{Symptom: k8s.CrashLater}})
	d.wantMostDown(2)
}

func TestARollbackNamesTheWorkloadThePodItsLastStateAndTheNode(t *testing.T) {
	w := start(t, web())
	w.follow(tenShops)
	nodeOf := map[string]string{}
	w.Kube.OnPod(func(_, after *corev1.Pod) {
		if after != nil && w.Kube.CauseOf(after) == k8s.ByImage {
			nodeOf[after.Name] = after.Spec.NodeName
		}
	})
	_, reason := w.rollBackFrom(k8s.Defect{Pods: k8s.Failure{Symptom: k8s.Crash, ExitCode: 137}})
	for _, want := range []string{"Deployment default/shop", "CrashLoopBackOff", "OOMKilled", "137"} {
		w.want(strings.Contains(reason, want), "%q lacks %q", reason, want)
	}
	named := ""
	for pod, node := range nodeOf {
		if strings.Contains(reason, pod) && strings.Contains(reason, node) {
			named = pod
		}
	}
	w.want(named != "", "%q names none of the pods that crashed with its node: %v", reason, nodeOf)
	w.want(w.audited(named), "the history does not name %s", named)
	told := slices.ContainsFunc(w.SNS.Published, func(n sns.Notification) bool { return strings.Contains(n.Message, named) })
	w.want(told, "no notification names %s", named)
}

func TestAnExperimentTaintsForUnderAMinuteAndCordonsNoNewNode(t *testing.T) {
	w := start(t, web(nodesOf(6)))
	d := w.follow(tenShops)
	w.Kube.OnNode(func(_, after *corev1.Node) {
		if after == nil || !after.Spec.Unschedulable {
			return
		}
		place := w.Kube.Place(after.Name)
		isNew := w.EC2.Image(w.Instances.Get(place.Instance).Image).Defect != nil
		failing := slices.ContainsFunc(w.Kube.PodsOn(after.Name), func(p *corev1.Pod) bool {
			return p.DeletionTimestamp == nil && w.Kube.CauseOf(p) != ""
		})
		if isNew && failing {
			t.Errorf("%s is cordoned while a pod fails on it", after.Name)
		}
	})
	w.rollBackFrom(breaksAll)
	w.want(d.longestFence > 0 && d.longestFence < time.Minute, "the longest taint lasted %s", d.longestFence)
	w.want(len(d.fenced) == 0, "%v are still tainted", d.fenced)
}

func TestOneBadHostCondemnsNothing(t *testing.T) {
	t.Parallel()
	for name, defect := range map[string]k8s.Defect{
		"pods crash":    breaksAll,
		"pods hang":     {Pods: k8s.Failure{Symptom: k8s.Hang}},
		"disk pressure": {Condition: corev1.NodeDiskPressure},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, web(nodesOf(6)))
			d := w.follow(manyApps(5, 4)...)
			var bad *ec2instances.Instance
			w.Instances.Boot = func(i *ec2instances.Instance, m *k8s.Machine) {
				if bad == nil && i.Owner != nil {
					bad = i
					m.HostDefect = &defect
				}
			}
			w.awaitFinished(w.release(false))
			w.want(bad.Ended(), "the bad host still runs")
			d.wantMostDown(1)
		})
	}
}

// onFirstRemoval calls do just after a pod is first evicted or deleted.
func (w world) onFirstRemoval(do func()) {
	done := false
	w.Kube.OnRemoval(func(k8s.Removal) {
		if !done {
			done = true
			w.Sim.After(0, do)
		}
	})
}

func TestAShortOutageCondemnsNothing(t *testing.T) {
	t.Parallel()
	for _, outage := range []k8s.Outage{
		{For: time.Minute}, {For: 100 * time.Second}, {For: 3 * time.Minute}, {For: 8 * time.Minute},
		{For: 90 * time.Second, Running: true}, {For: 5 * time.Minute, Running: true},
	} {
		t.Run(fmt.Sprint(outage.For, " running ", outage.Running), func(t *testing.T) {
			w := start(t, web(nodesOf(6)))
			d := w.follow(manyApps(5, 4)...)
			w.onFirstRemoval(func() { w.Kube.StartOutage(outage) })
			w.awaitFinished(w.release(false))
			d.wantWhole()
			if !outage.Running {
				d.wantMostDown(1)
			}
		})
	}
}

func TestWorkloadsWithTroublesOfTheirOwnCondemnNothing(t *testing.T) {
	t.Parallel()
	for name, load := range map[string]k8s.Workload{
		"a slow starter":         {Replicas: 4, StartTime: 4 * time.Minute},
		"crashing beforehand":    {Replicas: 4, Failure: crash},
		"never ready":            {Replicas: 4, Failure: k8s.Failure{Symptom: k8s.Hang}},
		"its image is gone":      {Replicas: 4, Failure: k8s.Failure{Symptom: k8s.CannotPull}},
		"only a leader is ready": {Replicas: 3, LeaderOnly: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, web(nodesOf(4)))
			load.Name = "odd"
			d := w.follow(load, tenShops)
			w.awaitFinished(w.release(false))
			d.wantMostDown(2)
		})
	}
}

func TestABadReleaseInMidRolloutCondemnsNothing(t *testing.T) {
	w := start(t, web(nodesOf(6)))
	d := w.follow(manyApps(3, 8)...)
	w.onFirstRemoval(func() { w.Kube.Release("default", "app0", k8s.Release{Failure: crash}) })
	image := w.release(false)
	w.Run(2 * time.Hour)
	w.want(len(w.quarantined()) == 0, "got the quarantine %+v", w.quarantined())
	// The release itself takes two of the eight.
	w.want(d.apps["app0"].mostDown <= 3, "app0 had %d pods down at once", d.apps["app0"].mostDown)
	w.Kube.Release("default", "app0", k8s.Release{})
	w.Run(5 * time.Minute)
	w.awaitFinished(image)
	d.wantWhole()
}

func TestAWorkloadThatCannotRestartLosesOnePodAndHoldsOnlyItsNodes(t *testing.T) {
	w := start(t, web(nodesOf(8)))
	hosts := w.web().Members()[:3]
	w.hostOn(hosts, k8s.Workload{Name: "fragile", Replicas: 3})
	d := w.follow(tenShops)
	end := w.Kube.StartOutage(k8s.Outage{Workloads: []string{"fragile"}})
	old := w.first().Image
	image := w.release(false)
	w.Run(4 * time.Hour)

	fragile := d.apps["fragile"]
	w.want(fragile.evicted == 1 && len(fragile.up) == 2, "drover took %d of its ready pods, and %d are up", fragile.evicted, len(fragile.up))
	w.want(len(w.quarantined()) == 0, "got the quarantine %+v", w.quarantined())
	w.want(w.runs(old) == 2, "%d old nodes are left, want the 2 with its ready pods", w.runs(old))
	w.want(strings.Contains(w.state().Blocker, "default/fragile"), "got the blocker %q", w.state().Blocker)

	end()
	w.awaitFinished(image)
	d.wantWhole()
}

func TestTwoReplicasWithoutABudgetAreNeverBothDown(t *testing.T) {
	t.Parallel()
	for name, groups := range map[string][]string{
		"one group":  {web(nodesOf(20), quick)},
		"two groups": {web(nodesOf(10), quick), group("works", nodesOf(10), quick)},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, append(groups, cluster(`maxDisrupted: "50%"`))...)
			loads := manyApps(20, 2)
			for i := range loads {
				loads[i].StartTime = time.Minute
			}
			d := w.follow(loads...)
			w.awaitImage(w.release(false))
			d.wantMostDown(1)
		})
	}
}

func TestOfTwoGroupsOnABadImageOnlyTheLeaderTriesIt(t *testing.T) {
	t.Parallel()
	w := prepare(t, sandboxtest.Options{}, web(nodesOf(5)), group("works", nodesOf(5))).deploy()
	d := w.follow(manyApps(5, 8)...)
	tried := map[string]bool{}
	w.Instances.Boot = func(i *ec2instances.Instance, m *k8s.Machine) {
		if m.ImageDefect != nil && i.Owner != nil {
			tried[w.Journal.Place(i.ID, "").Group] = true
		}
	}
	w.rollBackFrom(breaksAll)
	w.want(len(tried) == 1, "%v launched the image", tried)
	d.wantMostDown(1)
}

func TestASecondGroupWaitsOnlyForTheLeadersFirstNode(t *testing.T) {
	w := start(t, web(nodesOf(8)), group("works", nodesOf(8)), cluster(`maxDisrupted: "50%"`))
	w.follow(manyApps(5, 8)...)
	image := w.release(false)
	renewed := func(g *autoscaling.Group) int {
		return len(slices.DeleteFunc(g.Members(), func(m *autoscaling.Member) bool { return m.Image != image }))
	}
	w.await(time.Hour, "a first new node", func() bool { return w.runs(image) > 0 })
	began := w.Now()
	w.await(time.Hour, "both groups to start", func() bool { return renewed(w.web()) > 0 && renewed(w.Group("works")) > 0 })
	waited := w.Now().Sub(began)
	w.want(waited >= 10*time.Minute && w.runs(image) < 8, "the second began %s after the first, with %d new nodes in all", waited, w.runs(image))
	w.awaitFinished(image)
}
