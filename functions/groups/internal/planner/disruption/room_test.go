package disruption_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// tiePod puts a pod on a node, with a volume that can be mounted only in zone a.
func tiePod(w *world, id, name string) *corev1.Pod {
	pod := w.AddPod(id, name)
	claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}
	pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
	inZone := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{"a"}}
	w.Volumes["default/"+name] = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}}}
	return pod
}

// giveRoom lets a node take that many pods besides the one that it has.
func giveRoom(w *world, id string, pods int64) {
	w.Nodes[id].Status.Allocatable = corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(1+pods, resource.DecimalSI)}
}

// daemonFailsOn runs a DaemonSet on four nodes of one type, and has it unready on some for that long.
func daemonFailsOn(since time.Duration, failing ...string) func(*world) {
	return func(w *world) {
		giveRoom(w, "i-3", 2)
		for _, id := range []string{"i-1", "i-2", "i-3", "i-4"} {
			w.AddDaemon(id, "agent", true)
			if slices.Contains(failing, id) {
				w.Lapse(w.Pods[id][len(w.Pods[id])-1], since)
			}
		}
	}
}

func TestRoomForPodsWithZonalVolumes(t *testing.T) {
	const drains = "i-1 draining; Drain i-1"
	// i-1's replacement is in zone b, so its pod has only i-3 to go to.
	tied := func(w *world) {
		replaced(w, "i-1", groupstate.Waiting)
		tiePod(w, "i-1", "db")
		giveRoom(w, "i-3", 1)
		giveRoom(w, "i-4", 10)
	}
	without := func(change func(*world)) func(*world) {
		return func(w *world) {
			tied(w)
			w.Group.Desired--
			change(w)
		}
	}
	// i-2 is being drained too, and also has a pod that is tied to zone a.
	behind := func(w *world, stage groupstate.Stage) {
		tied(w)
		w.Group.Desired--
		w.Standby("i-2")
		w.Disrupt("i-2", groupstate.Evacuated, stage).LastCall = w.Now
		w.SetDrain("i-2", drain.Status{Phase: drain.Draining})
		tiePod(w, "i-2", "queue")
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "a node in the zone has room", Want: drains, Given: tied},
		{Name: "it is full", Code: result.NoRoom, Given: without(func(w *world) { giveRoom(w, "i-3", 0) })},
		{Name: "it is not Ready", Code: result.NoPlace, Given: without(func(w *world) { w.NotReady("i-3") })},
		{Name: "it is cordoned", Code: result.NoPlace, Given: without(func(w *world) { w.Nodes["i-3"].Spec.Unschedulable = true })},
		{Name: "it alone fails a DaemonSet", Code: result.NoPlace, Given: without(daemonFailsOn(2*time.Minute, "i-3"))},
		{Name: "but only just", Want: drains, Given: without(daemonFailsOn(time.Minute, "i-3"))},
		{Name: "or as half of its type do", Want: drains, Given: without(daemonFailsOn(time.Hour, "i-1", "i-3"))},
		{Name: "it is leaving too", Code: result.NoPlace, Given: without(func(w *world) { w.Disrupt("i-3", groupstate.Outdated, groupstate.Waiting) })},
		{Name: "it has room for only one of two", Code: result.NoRoom, Given: without(func(w *world) { tiePod(w, "i-1", "queue") })},
		{Name: "its pods cannot be read", Code: result.FactUnread, Given: without(func(w *world) { w.UnreadablePods = []string{"i-3"} })},
		{Name: "the volumes cannot be read", Code: result.FactUnread, Given: without(func(w *world) { w.Unreadable = []facts.Need{facts.NeedVolumes} })},
		{Name: "the newest node is tried first", Want: drains, Given: without(func(w *world) {
			w.Now = w.Now.Add(time.Second)
			giveRoom(w, w.Launch(), 1)
		})},
		{Name: "a finished pod needs no room", Want: drains, Given: without(func(w *world) { tiePod(w, "i-1", "job").Status.Phase = corev1.PodSucceeded })},
		{Name: "a drain under way has the first claim", Code: result.NoRoom, Given: func(w *world) { behind(w, groupstate.Draining) }},
		{Name: "one that is over has none", Want: drains, Given: func(w *world) {
			behind(w, groupstate.Terminating)
			w.SetDrain("i-2", drain.Status{Phase: drain.Drained})
		}},
		{Name: "its pods must be known", Code: result.FactUnread, Given: func(w *world) {
			behind(w, groupstate.Draining)
			w.UnreadablePods = []string{"i-2"}
		}},
		{Name: "unless its Node has gone", Want: "i-1 draining; i-2 terminating; Drain i-1; Terminate i-2", Given: func(w *world) {
			behind(w, groupstate.Draining)
			delete(w.Nodes, "i-2")
		}},
	})
}

func TestANodeThatLacksRoomForLongMakesWayForOthers(t *testing.T) {
	for waited, want := range map[time.Duration]bool{29 * time.Minute: false, 30 * time.Minute: true} {
		w := plannertest.New(t, "")
		replaced(w, "i-1", groupstate.Waiting)
		w.Stored.Disruptions[0].Since = w.Ago(waited)
		tiePod(w, "i-1", "db")
		giveRoom(w, "i-3", 0)
		plan, _ := w.Decide(planner.Decide)
		if got := plan.State.Disruptions[0].Parked; got != want || !plan.Result.Has(result.NoRoom) {
			t.Errorf("after %s: got parked %t and %v, want %t", waited, got, plan.Result.Conditions, want)
		}
	}
}
