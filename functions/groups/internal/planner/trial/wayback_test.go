package trial_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/trial"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func TestWhetherAnEmptiedNodeIsAWayBack(t *testing.T) {
	// onlyKept leaves the failing pod no old node but i-1, and returns that one's disruption.
	onlyKept := func(w *world) *groupstate.Disruption {
		crashing(w)
		dedicate(w.Nodes["i-2"])
		dedicate(w.Nodes["i-3"])
		return &w.Stored.Disruptions[0]
	}
	check(t, trial.Watch, experimenting, []row[bool]{
		{"one that the rollout keeps is", true, func(w *world) { onlyKept(w) }},
		{"one that was swapped for it is", true, func(w *world) { onlyKept(w).Reason = groupstate.Swapped }},
		{"one that leaves for another reason is not", false, func(w *world) { onlyKept(w).Reason = groupstate.Suspect }},
		{"one that is replaced by force is not", false, func(w *world) { onlyKept(w).Force = true }},
		{"one that is being terminated is not", false, func(w *world) { onlyKept(w).Stage = groupstate.Terminating }},
		{"one whose drain is forced is not", false, func(w *world) {
			onlyKept(w)
			w.SetDrain("i-1", drain.Status{Phase: drain.Drained, Order: drain.Order{Forced: true}, Cordoned: true})
		}},
		{"one that is under disk pressure is not", false, func(w *world) {
			onlyKept(w)
			status := &w.Nodes["i-1"].Status
			status.Conditions = append(status.Conditions, corev1.NodeCondition{Type: corev1.NodeDiskPressure, Status: corev1.ConditionTrue})
		}},
	})
}

func TestASpreadOverZonesCanBarTheWayBack(t *testing.T) {
	// The new node is alone in its zone, and the others have a pod each.
	overZones := func(w *world) *corev1.Pod {
		pod := crashing(w)
		w.Nodes["i-4"].Labels[corev1.LabelTopologyZone] = "c"
		w.Deploy("shop", "i-3")
		spread(pod, corev1.LabelTopologyZone, corev1.DoNotSchedule)
		return pod
	}
	check(t, trial.Watch, has(result.CannotCompare), []row[bool]{
		{"the pod is named, since hiding hostnames would not help", true, func(w *world) { overZones(w) }},
		{"a soft spread over hosts changes nothing", true, func(w *world) { spread(overZones(w), corev1.LabelHostname, corev1.ScheduleAnyway) }},
	})
}
