package trial_test

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/trial"
	"github.com/nodedrover/drover/functions/groups/internal/planner/workloads"
	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// due has a retry of shop that is yet to choose a pod. Its pods are shop-1 on i-2, and shop-2 on i-1.
func due(w *world) *groupstate.Retry {
	w.Trying(groupstate.Waiting)
	w.Deploy("shop", "i-2", "i-1")
	w.Deploy("mail", "i-1")
	w.Stored.Trial.Retry = groupstate.Retry{Workload: string(plannertest.WorkloadID("shop")), Since: w.Ago(2 * time.Minute)}
	return &w.Stored.Trial.Retry
}

func TestTheRetry(t *testing.T) {
	const goesOn = "i-1 draining; Drain i-1"
	plannertest.Run(t, []plannertest.Case{
		{Name: "moves one pod, and nothing else", Want: "Move [shop-2]", Code: result.Retrying, Given: func(w *world) { due(w) }},
		{Name: "not while the suspect takes pods", Code: result.Retrying, Given: func(w *world) {
			due(w)
			w.Disrupt("i-4", groupstate.Suspect, groupstate.Waiting)
		}},
		{Name: "a suspect that stays is tainted first", Want: "Fence i-api", Given: func(w *world) {
			due(w)
			w.AddNode("i-api")
			w.Moved("shop", 2, time.Hour, func(r *groupstate.Workload) { r.Failure.Instance = "i-api" })
		}},
		{Name: "and the pod then moves", Want: "Move [shop-2]", Given: func(w *world) {
			retry := due(w)
			retry.Pods = 1
			retry.Since = w.Ago(5 * time.Second)
			w.AddNode("i-api")
			action.Fence{On: true}.Apply(w.Nodes["i-api"])
			w.Stored.Fenced = true
			w.Moved("shop", 2, 5*time.Second, func(r *groupstate.Workload) {
				r.Failure.Instance = "i-api"
				r.Retried = "shop-2"
			})
		}},
		{Name: "no pod is chosen until a taint is off", Want: "Fence i-4 no more", Code: result.Retrying, Given: func(w *world) {
			due(w).Pods = 1
			action.Fence{On: true}.Apply(w.Nodes["i-4"])
			w.Stored.Fenced = true
		}},
		{Name: "it ends if the suspect is the only new node", Want: goesOn, Given: func(w *world) {
			due(w)
			w.Moved("shop", 2, time.Hour, func(r *groupstate.Workload) { r.Failure.Instance = "i-4" })
		}},
		{Name: "not during a pause", Code: result.Paused, Given: func(w *world) {
			due(w)
			w.Stored.Paused = true
		}},
		{Name: "never a pod that protects itself", Want: "Move [shop-1]", Given: func(w *world) {
			due(w)
			w.Pods["i-1"][0].Annotations[podrules.DoNotDisruptAnnotation] = "true"
		}},
		{Name: "or whose node is held", Want: "Move [shop-1]", Given: func(w *world) {
			due(w)
			w.Protect("i-1")
		}},
		{Name: "it waits for the pod", Code: result.Retrying, Given: func(w *world) {
			due(w).Pods = 1
			w.Moved("shop", 3, 2*time.Minute)
			w.StartPod("shop", "i-4", time.Minute)
		}},
		{Name: "which clears the change by proving it", Want: goesOn, Given: func(w *world) {
			due(w).Pods = 1
			w.Ready(w.StartPod("shop", "i-4", time.Minute), time.Minute)
		}},
		{Name: "it outlasts another workload's experiment", Want: "Move [shop-2]", Code: result.Retrying, Given: func(w *world) {
			due(w)
			w.Stored.Trial.Experiment.Began = w.Ago(time.Minute)
		}},
		{Name: "three that land on old nodes end it", Want: goesOn, Given: func(w *world) { due(w).Pods = 3 }},
	})
}

func TestWhenARetryIsGivenUp(t *testing.T) {
	goesOn := func(d decision) bool { return d.State.Trial.Retry.Workload != "" }
	onlySuspect := func(w *world) {
		due(w)
		w.Moved("shop", 2, time.Hour, func(r *groupstate.Workload) { r.Failure.Instance = "i-4" })
	}
	check(t, trial.Watch, goesOn, []row[bool]{
		{"it has the time for a node to join and a pod to start", true, func(w *world) { due(w).Since = w.Ago(30 * time.Minute) }},
		{"it ends after that", false, func(w *world) { due(w).Since = w.Ago(30*time.Minute + time.Second) }},
		{"it ends with the rollout", false, func(w *world) {
			due(w)
			w.Stored.Run = nil
		}},
		{"it ends when the rollout is not replacing nodes", false, func(w *world) {
			due(w)
			w.Stored.Run.Step = groupstate.Promote
		}},
		{"it waits for a node that is on its way", true, func(w *world) {
			onlySuspect(w)
			w.Group.Desired++
		}},
		{"it waits while the new nodes cannot be examined", true, func(w *world) {
			onlySuspect(w)
			w.AddDaemon("i-4", "agent", false)
			w.Unreadable = []facts.Need{facts.NeedBrokenDaemonSets}
		}},
	})
}

func TestWhichPodsAnswerARetry(t *testing.T) {
	const movesOne = "move [shop-2]"
	check(t, trial.Watch, actions, []row[string]{
		{"one that came to a new node before any was chosen does not", movesOne, func(w *world) {
			due(w)
			w.Ready(w.StartPod("shop", "i-4", time.Minute), time.Minute)
		}},
		{"one that landed on an old node does not", movesOne, func(w *world) {
			due(w).Pods = 1
			w.Ready(w.StartPod("shop", "i-3", time.Minute), time.Minute)
		}},
		{"one that was on a new node all along does not", movesOne, func(w *world) {
			due(w).Pods = 1
			w.Deploy("shop", "i-4")
		}},
		{"one that is ready on a new node gets the time to last", "", func(w *world) {
			due(w).Pods = 1
			w.Ready(w.StartPod("shop", "i-4", time.Minute), 30*time.Second)
		}},
	})
}

func TestARetryGoesOnOnceTheSuspectIsNoObstacle(t *testing.T) {
	const movesOne = "move [shop-2]"
	suspect := func(w *world) *groupstate.Disruption {
		due(w)
		w.Launch()
		return w.Disrupt("i-4", groupstate.Suspect, groupstate.Waiting)
	}
	check(t, trial.Watch, actions, []row[string]{
		{"it waits while the suspect is open to pods", "", func(w *world) { suspect(w) }},
		{"it does not wait for one that is parked", movesOne, func(w *world) { suspect(w).Parked = true }},
		{"it does not wait for one that is stuck", movesOne, func(w *world) { suspect(w).Stage = groupstate.Stuck }},
		{"it does not wait for one that has gone", movesOne, func(w *world) {
			suspect(w)
			w.Remove("i-4")
		}},
		{"one that is cordoned needs no taint", movesOne, func(w *world) {
			suspect(w)
			w.Nodes["i-4"].Spec.Unschedulable = true
			w.Moved("shop", 2, time.Hour, func(r *groupstate.Workload) { r.Failure.Instance = "i-4" })
		}},
	})
}

func TestWhichPodARetryChooses(t *testing.T) {
	check(t, trial.Watch, actions, []row[string]{
		{"none that is on a new node already", "", func(w *world) {
			due(w)
			clear(w.Pods)
			w.Deploy("shop", "i-4", w.Launch())
		}},
		{"none on another group's node", "move [shop-2]", func(w *world) {
			due(w)
			w.AddPeer("i-0", plannertest.Template(1))
			w.Deploy("shop", "i-0")
		}},
		{"none that does not work where it is", "move [shop-1]", func(w *world) {
			due(w)
			w.Deploy("shop", plannertest.Times(20, "i-3")...)
			w.Crash(w.Pods["i-1"][0], 3)
		}},
		{"none while the only other new node is on its way out", "", func(w *world) {
			due(w)
			w.Disrupt("i-4", groupstate.Suspect, groupstate.Stuck)
		}},
	})
}

func TestAskingForARetry(t *testing.T) {
	chosen := func(w *world, ago time.Duration, failedOn string) *groupstate.Retry {
		retry := due(w)
		retry.Pods = 1
		retry.Since = w.Ago(ago)
		w.AddNode("i-api")
		w.Moved("shop", 2, ago, func(r *groupstate.Workload) {
			r.Failure.Instance = failedOn
			r.Retried = "shop-2"
		})
		return retry
	}
	check(t, trial.Watch, actions, []row[string]{
		{"the request is not repeated at once", "", func(w *world) { chosen(w, 10*time.Second, "i-gone").Asked = w.Ago(9 * time.Second) }},
		{"it is repeated after 10 seconds", "move [shop-2]", func(w *world) { chosen(w, 10*time.Second, "i-gone").Asked = w.Ago(10 * time.Second) }},
		{"it is not repeated once it has expired", "", func(w *world) { chosen(w, workloads.RetryLife, "i-gone") }},
		{"it is not repeated for a pod that has gone", "", func(w *world) {
			chosen(w, 10*time.Second, "i-gone")
			w.Delete(w.Pods["i-1"][0])
		}},
		{"the node of the last failure is tainted first", "taint i-api", func(w *world) { chosen(w, 24*time.Second, "i-api") }},
		{"a taint that does not take holds the pod no longer", "move [shop-2]", func(w *world) { chosen(w, 25*time.Second, "i-api") }},
	})
}
