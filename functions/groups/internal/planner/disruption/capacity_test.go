package disruption_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/disruption"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// joinedDown launches an instance whose Node registered that long ago, and is not Ready.
func joinedDown(w *world, ago time.Duration) string {
	id := w.Launch()
	w.Nodes[id].CreationTimestamp.Time = w.Ago(ago)
	w.NotReady(id)
	return id
}

func underPressure(w *world, id string) {
	status := &w.Nodes[id].Status
	status.Conditions = append(status.Conditions, corev1.NodeCondition{Type: corev1.NodeDiskPressure, Status: corev1.ConditionTrue})
}

func TestCountingCapacity(t *testing.T) {
	type figures struct{ short, faulty, awaited int32 }
	inStandby := func(w *world, id string, stage groupstate.Stage) *groupstate.Disruption {
		w.Standby(id)
		return w.Disrupt(id, groupstate.Outdated, stage)
	}
	for name, c := range map[string]struct {
		given func(*world)
		want  figures
	}{
		"a group at rest lacks nothing": {func(*world) {}, figures{}},
		"an instance that was sent to Standby is missing, though a read shows it in service": {func(w *world) {
			chosen(w, "i-1")
		}, figures{short: 1, awaited: 1}},
		"one that is drained in place is not missing": {func(w *world) { chosen(w, "i-1").InPlace = true }, figures{}},
		"one that is down does not work while it waits": {func(w *world) {
			inStandby(w, "i-1", groupstate.Waiting)
			w.NotReady("i-1")
		}, figures{short: 1}},
		"nor does one that is cordoned": {func(w *world) {
			inStandby(w, "i-1", groupstate.Waiting)
			w.Nodes["i-1"].Spec.Unschedulable = true
		}, figures{short: 1}},
		"a replacement that is not Ready has yet to arrive": {func(w *world) {
			inStandby(w, "i-1", groupstate.Waiting)
			joinedDown(w, 30*time.Second)
		}, figures{short: 1, awaited: 1}},
		"though it joined before a second node was chosen": {func(w *world) {
			inStandby(w, "i-1", groupstate.Waiting).Began = w.Ago(10 * time.Minute)
			replaced(w, "i-2", groupstate.Waiting)
			joinedDown(w, 5*time.Minute)
		}, figures{short: 1, awaited: 2}},
		"one that goes down after the drain has begun is not waited for": {func(w *world) {
			inStandby(w, "i-1", groupstate.Draining)
			joinedDown(w, 30*time.Second)
		}, figures{}},
		"nor is a parked node's": {func(w *world) {
			inStandby(w, "i-1", groupstate.Waiting).Parked = true
			joinedDown(w, 30*time.Second)
		}, figures{}},
		"an instance with no Node has yet to arrive": {func(w *world) { delete(w.Nodes, "i-1") }, figures{short: 1}},
		"unless its template is an earlier one": {func(w *world) {
			w.Promote(plannertest.Template(2))
			delete(w.Nodes, "i-1")
		}, figures{}},
		"which cannot be told while the group launches its owner's": {func(w *world) {
			w.Stored.Live = groupstate.LaunchSpec{}
			delete(w.Nodes, "i-1")
		}, figures{short: 1}},
		"a node under a forced drain is about to be replaced": {func(w *world) { w.SetDrain("i-1", forced(drain.Draining)) }, figures{short: 1}},
		"a new node under disk pressure is faulty": {func(w *world) {
			w.Trying(groupstate.Kept)
			underPressure(w, "i-4")
		}, figures{faulty: 1}},
		"but not once it is being removed": {func(w *world) {
			w.Trying(groupstate.Kept)
			underPressure(w, "i-4")
			w.Disrupt("i-4", groupstate.Removed, groupstate.Waiting)
		}, figures{}},
	} {
		w := plannertest.New(t, "")
		c.given(w)
		capacity, known := disruption.CapacityOf(draft.New(w.Informed()))
		got := figures{capacity.Short, capacity.Faulty, capacity.Awaited}
		if !known || got != c.want {
			t.Errorf("%s: got %+v, known %t; want %+v", name, got, known, c.want)
		}
	}
}
