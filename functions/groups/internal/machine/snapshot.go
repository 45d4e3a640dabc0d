package machine

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/aws/ekscluster"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
	"github.com/nodedrover/drover/shared/template/built"
)

// A Snapshot is all that a decision about one group rests on.
type Snapshot struct {
	Now    time.Time
	Config *config.Config
	Digest string

	// Name is the Auto Scaling group's.
	Name string
	// Spec is nil when the group is to be released.
	Spec *config.NodeGroup
	// Group is nil when it does not exist, or is not drover's to touch, which
	// Refusal then explains.
	Group   *asg.Group
	Refusal string
	Build   built.Build
	State   groupstate.State
	Intents []intent.Intent
	// Slots is how many more nodes may enter a voluntary drain, over all groups.
	Slots int
	// Terminations is how many of the moves' instances may be given up now.
	Terminations int
	// CheckHooks is set now and then, as nothing says when a hook is deleted.
	CheckHooks bool

	*Common
	Own
}

// A Fact is something that costs a call to learn, and so is read only when a
// decision asks for it. One that could not be read decides nothing.
type Fact[T any] struct {
	Value T
	Read  bool
	Err   error
}

// Known returns a fact that has been read.
func Known[T any](value T, err error) Fact[T] { return Fact[T]{value, true, err} }

// Common holds the facts that are the same for every group.
type Common struct {
	Cluster    Fact[ekscluster.Info]
	Quarantine Fact[quarantine.Set]
	// Nodes are the whole cluster's, by instance id.
	Nodes Fact[map[string]*corev1.Node]
	// Pods are by node name.
	Pods map[string]Fact[[]*corev1.Pod]
	// Volumes says where each claim, as namespace/name, can be mounted. Claims
	// that can be mounted anywhere are left out.
	Volumes Fact[map[string]*corev1.NodeSelector]
	// Broken are the DaemonSets, as namespace/name, that work on no node.
	Broken      Fact[map[string]bool]
	Canaries    Fact[[]Instance]
	FailedJoins Fact[[]drain.FailedJoin]
}

// Own holds the facts about one group.
type Own struct {
	Hooks Fact[[]Hook]
	// Alarms gives the state of each of the group's alarms that exists.
	Alarms Fact[map[string]string]
	// Refreshing is set while somebody's instance refresh is active.
	Refreshing Fact[bool]
	// Failure is the group's latest launch, if that failed.
	Failure Fact[asg.Failure]
	// Moving has the instances of the state's moves, as EC2 sees them, among other groups'.
	Moving Fact[[]Instance]
	// Restorable says which images of the state's Good layout can be launched.
	Restorable Fact[map[string]bool]
}

// An Instance is what EC2 says of one.
type Instance struct {
	ID, State string
	// Reason is why it stopped or was terminated.
	Reason string
	// Group, Token and Expires are a canary's tags.
	Group, Token string
	Expires      time.Time
}

// Dead reports whether the instance has stopped running, or is about to.
func (i Instance) Dead() bool { return i.State != "pending" && i.State != "running" }

// A Hook is one of a group's lifecycle hooks.
type Hook struct {
	Name, Transition, DefaultResult string
	Timeout                         time.Duration
}

// A Need names a fact.
type Need string

// The facts, as the snapshot's fields are named.
const (
	NeedCluster     Need = "cluster"
	NeedQuarantine  Need = "quarantine"
	NeedNodes       Need = "nodes"
	NeedVolumes     Need = "volumes"
	NeedBroken      Need = "broken"
	NeedCanaries    Need = "canaries"
	NeedFailedJoins Need = "failed joins"
	NeedHooks       Need = "hooks"
	NeedAlarms      Need = "alarms"
	NeedRefreshing  Need = "refreshing"
	NeedFailure     Need = "failure"
	NeedMoving      Need = "moving"
	NeedRestorable  Need = "restorable"
)

// Needs are the facts that a decision asked for and did not find.
type Needs struct {
	Facts []Need
	// Pods names nodes.
	Pods []string
}

// None reports whether the decision had all that it asked for.
func (n Needs) None() bool { return len(n.Facts)+len(n.Pods) == 0 }
