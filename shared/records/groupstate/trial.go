package groupstate

import (
	"slices"
	"time"
)

// A Trial is the time from a promotion until real nodes have shown that the change works.
// It can outlast its rollout, as when the group is empty or the mode replaces no node.
type Trial struct {
	Since time.Time `json:"since"`
	// Reversible is clear when the whole group has long run the templates, so that there is nothing to go back to.
	Reversible bool `json:"reversible,omitzero"`
	// Served is how long the new nodes have worked since the last node was replaced.
	Served Stopwatch `json:"served,omitzero"`
	// ShortSince stands in for the run's, once that is over.
	ShortSince time.Time `json:"short,omitzero"`
	// Reporting are the alarms that have had data during the trial.
	Reporting []string `json:"reporting,omitzero"`

	Experiment Experiment `json:"experiment,omitzero"`
	Retry      Retry      `json:"retry,omitzero"`
	// Strikes counts the experiments in which pods failed on new nodes and recovered on old
	// ones. Struck has the first few of those new nodes, and LastStrike is when the latest ended.
	Strikes    int       `json:"strikes,omitzero"`
	Struck     []string  `json:"struck,omitzero"`
	LastStrike time.Time `json:"lastStrike,omitzero"`
	// Uncompared is how long several workloads have failed with no old node to try them on.
	Uncompared Stopwatch `json:"uncompared,omitzero"`

	// Faulty are a few of the new nodes that have something wrong now, and FaultyNodes counts
	// those that were replaced for it.
	Faulty      []FaultyNode `json:"faulty,omitzero"`
	FaultyNodes int          `json:"faultyNodes,omitzero"`
}

// An Experiment moves pods that fail on new nodes back to old ones, to see whether the
// change is to blame. What became of each workload is in its own record.
type Experiment struct {
	// Began is zero when none is running.
	Began time.Time `json:"began,omitzero"`
	// Fence is when the new nodes were last tainted, while they still should be.
	Fence time.Time `json:"fence,omitzero"`
	// Asked is when the lifecycle function was last asked to move the pods.
	Asked time.Time `json:"asked,omitzero"`
	// Steers is set while the new nodes, and not the old ones, are those that pods should avoid.
	Steers bool `json:"steers,omitzero"`
}

// A Retry moves one pod of a workload that has failed once to another new node.
type Retry struct {
	// Workload is empty when none is due.
	Workload string `json:"workload,omitzero"`
	// Since is when the retry became due, or its latest pod was chosen.
	Since time.Time `json:"since,omitzero"`
	// Pods counts those that it has chosen, as one may land on an old node.
	Pods int `json:"pods,omitzero"`
	// Asked is when the lifecycle function was last asked to move the latest.
	Asked time.Time `json:"asked,omitzero"`
}

// A FaultyNode is a new node that has something wrong which the old ones do not have.
type FaultyNode struct {
	Instance string    `json:"instance"`
	For      Stopwatch `json:"for,omitzero"`
}

func (t Trial) clone() *Trial {
	t.Reporting = slices.Clone(t.Reporting)
	t.Struck = slices.Clone(t.Struck)
	t.Faulty = slices.Clone(t.Faulty)
	return &t
}
