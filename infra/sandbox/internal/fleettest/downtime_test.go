package fleettest_test

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/shared/kube/drain"
)

// An account is what one application has suffered, by the model's own state.
type account struct {
	name string
	// whole is how many pods were up at the start.
	whole int
	up    map[types.UID]bool
	// mostDown is the most pods that were down at once.
	mostDown int
	// evicted counts the ready pods that drover took.
	evicted int
	// crashed is when a pod first crashed, until the application is whole again.
	crashed time.Time
	// slowest is the longest that this has taken.
	slowest time.Duration
}

// downtime follows the applications of the default namespace, and the marks of experiments.
type downtime struct {
	w    world
	apps map[string]*account
	// fenced holds when each Node that has the suspect taint got it.
	fenced       map[string]time.Time
	longestFence time.Duration
}

func nodesOf(n int) string { return fmt.Sprintf("size: {min: 0, max: %d, desired: %d}", 2*n+2, n) }

// follow deploys applications, lets them start, and keeps their accounts from then on.
func (w world) follow(loads ...k8s.Workload) *downtime {
	w.t.Helper()
	for _, load := range loads {
		w.Kube.Deploy(load)
		w.Run(200 * time.Millisecond)
	}
	w.Run(5 * time.Minute)
	d := &downtime{w: w, apps: map[string]*account{}, fenced: map[string]time.Time{}}
	for _, o := range w.Kube.List(k8s.Pods, "default") {
		name := o.GetLabels()["app"]
		if d.apps[name] == nil {
			d.apps[name] = &account{name: name, up: map[types.UID]bool{}}
		}
		if k8s.PodReady(o.(*corev1.Pod)) {
			d.apps[name].up[o.GetUID()] = true
			d.apps[name].whole++
		}
	}
	for _, load := range loads {
		sound := load.Failure.Symptom == "" && !load.LeaderOnly
		w.want(!sound || d.apps[load.Name].whole == load.Replicas, "%s starts with %d of %d pods", load.Name, d.apps[load.Name].whole, load.Replicas)
	}
	w.Kube.OnPod(d.seePod)
	w.Kube.OnNode(d.seeNode)
	w.Kube.OnRemoval(func(r k8s.Removal) {
		a := d.apps[r.Pod.Labels["app"]]
		if a != nil && a.up[r.Pod.UID] && (journal.Stamp{Caller: r.Caller}).ByDrover() {
			a.evicted++
		}
	})
	return d
}

func (d *downtime) seePod(before, after *corev1.Pod) {
	if before == nil || d.apps[before.Labels["app"]] == nil {
		return
	}
	a := d.apps[before.Labels["app"]]
	delete(a.up, before.UID)
	if after != nil && after.DeletionTimestamp == nil && len(after.Status.ContainerStatuses) > 0 {
		status := after.Status.ContainerStatuses[0]
		// A pod that is ready between two crashes is not back.
		looping := status.RestartCount > 0 && d.w.Kube.CauseOf(after) != ""
		if k8s.PodReady(after) && !looping {
			a.up[after.UID] = true
		}
		if status.State.Terminated != nil && a.crashed.IsZero() {
			a.crashed = d.w.Now()
		}
	}
	a.mostDown = max(a.mostDown, a.whole-len(a.up))
	if len(a.up) >= a.whole && !a.crashed.IsZero() {
		a.slowest = max(a.slowest, d.w.Now().Sub(a.crashed))
		a.crashed = time.Time{}
	}
}

func (d *downtime) seeNode(before, after *corev1.Node) {
	fenced := func(n *corev1.Node) bool {
		return n != nil && slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == drain.SuspectTaint })
	}
	if fenced(after) && !fenced(before) {
		d.fenced[after.Name] = d.w.Now()
	}
	if fenced(before) && !fenced(after) {
		d.longestFence = max(d.longestFence, d.w.Now().Sub(d.fenced[before.Name]))
		delete(d.fenced, before.Name)
	}
}

// wantWhole fails the test unless every application has all its pods now.
func (d *downtime) wantWhole() {
	d.w.t.Helper()
	for _, a := range d.apps {
		d.w.want(len(a.up) >= a.whole, "%s has %d of %d pods; the blocker is %q", a.name, len(a.up), a.whole, d.w.state().Blocker)
	}
}

// wantMostDown fails the test if an application ever had more pods down, or has any down now.
func (d *downtime) wantMostDown(limit int) {
	d.w.t.Helper()
	for _, a := range d.apps {
		d.w.want(a.mostDown <= limit, "%s had %d of %d pods down at once, want at most %d", a.name, a.mostDown, a.whole, limit)
	}
	d.wantWhole()
}

// wantQuickReturns fails the test unless pods crashed, and each was ready again in three minutes.
func (d *downtime) wantQuickReturns() {
	d.w.t.Helper()
	worst := &account{}
	struck := 0
	mostDown := 0
	for _, a := range d.apps {
		if a.slowest > worst.slowest {
			worst = a
		}
		if a.slowest > 0 {
			struck++
			mostDown = max(mostDown, a.mostDown)
		}
	}
	d.w.t.Logf("%d of %d workloads had a crash; at most %d of one's pods were down at once; the slowest was ready again %s after its first crash",
		struck, len(d.apps), mostDown, worst.slowest.Round(time.Second))
	d.w.want(struck > 0, "no pod crashed and came back")
	d.w.want(worst.slowest <= 3*time.Minute, "a pod of %s was ready again %s after its first crash, want 3m at most", worst.name, worst.slowest)
}

// manyApps returns applications without budgets.
func manyApps(n, replicas int) []k8s.Workload {
	loads := make([]k8s.Workload, n)
	for i := range loads {
		loads[i] = k8s.Workload{Name: fmt.Sprint("app", i), Replicas: replicas, CPU: "10m", Memory: "16Mi"}
	}
	return loads
}

// awaitCondemned waits for the image's quarantine, and returns the reason.
func (w world) awaitCondemned(limit time.Duration, image string) string {
	w.t.Helper()
	for end := w.Now().Add(limit); w.Now().Before(end); w.Run(30 * time.Second) {
		if entry, barred := w.quarantined().Image(image); barred {
			return entry.Reason
		}
	}
	s := w.state()
	w.t.Fatalf("after %s the image is not in quarantine, and %d nodes run it; next: %q; blocker: %q", limit, w.runs(image), s.Next, s.Blocker)
	return ""
}

// awaitFinished waits until the image is on every node and its trial is over, with nothing condemned.
func (w world) awaitFinished(image string) {
	w.t.Helper()
	w.awaitImage(image)
	w.await(2*time.Hour, "the end of the trial", func() bool { return w.state().Trial == nil })
	w.want(len(w.quarantined()) == 0, "got the quarantine %+v", w.quarantined())
}
