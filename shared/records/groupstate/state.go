// Package groupstate holds what the groups function remembers of each Auto Scaling
// group: whether the manifests are applied, where its rollout stands, and which
// instances are on their way out. Only that function writes it.
package groupstate

import (
	"slices"
	"time"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/platform/state"
)

// States are keyed by Auto Scaling group name. A record goes when its group has
// been released.
var States = state.Kind[State]{Name: "group", Format: 1}

// A Phase sums up a group for people. No decision depends on it.
type Phase string

// The phases in which drover is doing nothing.
const (
	// Unmanaged groups select no image, and get draining and labels only.
	Unmanaged Phase = "unmanaged"
	Current   Phase = "current"
	// Available, Proved and Promoted are as far as a mode lets a change go.
	Available Phase = "available"
	Proved    Phase = "proved"
	Promoted  Phase = "promoted"
	// Held changes were aborted or quarantined, the owner repointed the group, or
	// the group runs a quarantined image and has no other to take.
	Held Phase = "held"
	// Halted rollouts should go back, and have nothing to go back to.
	Halted Phase = "halted"
)

// The phases of work.
const (
	Preparing   Phase = "preparing"
	Proving     Phase = "proving"
	Promoting   Phase = "promoting"
	Replacing   Phase = "replacing"
	RollingBack Phase = "rolling-back"
	Unwinding   Phase = "unwinding"
	Releasing   Phase = "releasing"
)

// State is one group's record. Each step is stored before it is taken.
type State struct {
	NodeGroup string `json:"nodeGroup"`
	// AppliedDigest is the digest of the last configuration that is wholly in force:
	// the group exists with its settings and hooks, and its templates are built.
	AppliedDigest string `json:"applied,omitzero"`
	// Error says why the configuration with the digest Failed cannot be applied.
	Error        string `json:"error,omitzero"`
	FailedDigest string `json:"failed,omitzero"`

	Phase Phase `json:"phase"`
	// Next says what drover does or waits for; Blocker, what needs a person.
	Next    string `json:"next,omitzero"`
	Blocker string `json:"blocker,omitzero"`
	// Outdated counts the instances that do not run what the group should.
	Outdated int     `json:"outdated,omitzero"`
	Trouble  Trouble `json:"trouble,omitzero"`

	// GroupCreated is the group's creation time, which tells it from a namesake.
	GroupCreated time.Time `json:"born,omitzero"`
	// Bounds and Tags are what drover last set, so that it changes only those.
	Bounds *config.Bounds `json:"bounds,omitzero"`
	Tags   []string       `json:"tags,omitzero"`

	// Live is what drover pointed the group at, at the time Pointed. It is empty
	// while an adopted group is on its owner's templates.
	Live      LaunchSpec `json:"live,omitzero"`
	LiveSince time.Time  `json:"pointed,omitzero"`
	// Launches are the images of the templates that the group points at, whoever made them.
	Launches []LaunchedImage `json:"launches,omitzero"`
	// Pending is about to become Live.
	Pending LaunchSpec `json:"pointing,omitzero"`
	// LastGood is what a rollback restores. Trial is set from a promotion until its
	// rollout finishes, so that a half-tried layout never becomes LastGood.
	LastGood    LaunchSpec `json:"good,omitzero"`
	Unconfirmed bool       `json:"trial,omitzero"`
	// Proven are the hashes of the latest templates that passed a canary.
	Proven []string `json:"proven,omitzero"`
	// Published are the proven images that SSM has been given.
	Published []PublishedImage `json:"published,omitzero"`

	Paused      bool        `json:"paused,omitzero"`
	RollRequest RollRequest `json:"order,omitzero"`
	// ImageRequests are oldest first.
	ImageRequests []ImageRequest `json:"imageOrders,omitzero"`
	// AbortedID is the id of a layout whose rollout was aborted.
	AbortedID string `json:"shelved,omitzero"`
	Run       *Run   `json:"run,omitzero"`

	Disruptions []Disruption `json:"moves,omitzero"`
	Evacuations []Evacuation `json:"evacuations,omitzero"`
	Unwind      *Unwind      `json:"unwind,omitzero"`
	// Marked is set while a Node may carry a taint, annotation or drain of ours.
	Marked bool `json:"marked,omitzero"`
	// Autoscaled is set while the scaler may mark the group's Nodes.
	Autoscaled bool `json:"autoscaled,omitzero"`
	// LastCanary is when one was last launched, until none is left.
	LastCanary time.Time `json:"lastCanary,omitzero"`
	// RebuildAsked is when a rebuild was last asked for, while one is needed.
	RebuildAsked time.Time `json:"asked,omitzero"`
	// RefreshAsked is when a refresh of the catalog was last asked for, while one is needed.
	RefreshAsked time.Time `json:"refreshAsked,omitzero"`
	// ReleaseBegan is when the group's release began, and Hooked when it last saw a hook.
	ReleaseBegan time.Time `json:"leaving,omitzero"`
	HookLastSeen time.Time `json:"hooked,omitzero"`

	Outbox Outbox `json:"outbox,omitzero"`
}

// Trouble is a call that has been failing.
type Trouble struct {
	Message string    `json:"message"`
	Since   time.Time `json:"since"`
	Last    time.Time `json:"last"`
}

// Clone returns a copy that can be changed. Layouts are shared, as they never are.
func (s State) Clone() State {
	s.Tags, s.Proven, s.Published = slices.Clone(s.Tags), slices.Clone(s.Proven), slices.Clone(s.Published)
	s.Disruptions, s.Evacuations = slices.Clone(s.Disruptions), slices.Clone(s.Evacuations)
	s.ImageRequests = slices.Clone(s.ImageRequests)
	s.Outbox = s.Outbox.clone()
	if s.Run != nil {
		run := *s.Run
		run.Canaries = slices.Clone(run.Canaries)
		s.Run = &run
	}
	if s.Unwind != nil {
		unwind := *s.Unwind
		s.Unwind = &unwind
	}
	return s
}

// Draining counts the group's nodes that are in a voluntary drain.
func (s State) Draining() int {
	n := 0
	for _, move := range s.Disruptions {
		if move.Stage == Draining || move.Stage == Terminating {
			n++
		}
	}
	return n
}

// DrainsAllowed returns how many more nodes may enter a voluntary drain, over all groups.
func DrainsAllowed(maxDisrupted config.Count, groups []*asg.Group, states map[string]state.Record[State]) int {
	nodes, disrupted := 0, 0
	for _, g := range groups {
		for _, m := range g.Members {
			if m.InService() {
				nodes++
			}
		}
	}
	for _, r := range states {
		disrupted += r.Value.Draining()
	}
	return maxDisrupted.Resolve(nodes) - disrupted
}
