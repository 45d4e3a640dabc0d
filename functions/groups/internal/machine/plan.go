package machine

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

// A Plan is a decision. While it has Needs it is void: read them, and decide
// again. Otherwise store State, and only then take the Actions.
type Plan struct {
	Needs Needs
	State groupstate.State
	// Forget is set when the group's record has served its purpose.
	Forget bool
	// Actions do not depend on each other, and each may be repeated. One that
	// must follow another is planned only once the other's effect is seen.
	Actions []Action
	// Unread is the first fact that was asked for and could not be read.
	Unread error
	// Again is how soon to look again; zero leaves it to the next tick.
	Again time.Duration
	// Terminations is how many of the snapshot's it used, and Deferred is set when it
	// wanted more. Those of instances that are doomed anyway do not count.
	Terminations int
	Deferred     bool
}

// An Action is one write.
type Action interface{ action() }

type (
	// Create makes the group, with both hooks.
	Create struct {
		Layout            groupstate.LaunchSpec
		Min, Max, Desired int32
		Subnets           []string
		Tags              map[string]string
		Context           *string
	}
	// Update changes the settings that are not nil.
	Update struct {
		Min, Max *int32
		Subnets  []string
		Context  *string
	}
	// Point makes the group launch a layout. For an adopted group, Swap gives
	// what is to stand in place of each of its references.
	Point struct {
		Layout groupstate.LaunchSpec
		Swap   map[asg.Ref]asg.Ref
		// Subnets are set for a created group.
		Subnets []string
	}
	// Tag sets and removes tags of the group.
	Tag struct {
		Set    map[string]string
		Remove []string
	}
	// PutHook adds or repairs a lifecycle hook.
	PutHook struct{ Hook Hook }
	// RemoveHook lets the waiting instances go on, and then deletes the hook.
	RemoveHook struct {
		Name    string
		Waiting []string
	}
	// Suspend stops one of Auto Scaling's processes.
	Suspend struct{ Process string }
	// Delete removes the group, unless it has instances.
	Delete struct{}

	// SetDesired sets desired capacity.
	SetDesired struct{ Desired int32 }
	// EnterStandby takes instances out of service, keeping desired capacity.
	EnterStandby struct{ Instances []string }
	// ExitStandby puts them back, which raises desired capacity.
	ExitStandby struct{ Instances []string }
	// Terminate gives one of the group's instances up.
	Terminate struct {
		Instance  string
		Decrement bool
	}

	// Mark makes a Node carry just these marks of ours.
	Mark struct {
		Node  *corev1.Node
		Marks Marks
	}
	// Drain asks the lifecycle function to empty a Node.
	Drain struct {
		Node  *corev1.Node
		Order drain.Order
	}
	// CancelDrain puts a Node back to work.
	CancelDrain struct{ Node *corev1.Node }

	// Launch starts a canary.
	Launch struct {
		Token    string
		Template built.Template
		// InstanceTypes may be empty, and so may one of Subnets and Zones.
		InstanceTypes, Subnets, Zones []string
		Tags                          map[string]string
	}
	// Isolate keeps work, traffic and autoscalers away from a canary's Node.
	Isolate struct{ Node *corev1.Node }
	// Discard terminates a canary.
	Discard struct{ Instance string }

	// Rebuild asks the templates function to look at the groups now.
	Rebuild struct{}
	// Refresh asks the catalog function to choose the groups' images now.
	Refresh struct{}
)

func (Create) action()       {}
func (Update) action()       {}
func (Point) action()        {}
func (Tag) action()          {}
func (PutHook) action()      {}
func (RemoveHook) action()   {}
func (Suspend) action()      {}
func (Delete) action()       {}
func (SetDesired) action()   {}
func (EnterStandby) action() {}
func (ExitStandby) action()  {}
func (Terminate) action()    {}
func (Mark) action()         {}
func (Drain) action()        {}
func (CancelDrain) action()  {}
func (Launch) action()       {}
func (Isolate) action()      {}
func (Discard) action()      {}
func (Rebuild) action()      {}
func (Refresh) action()      {}

// A Result is what came of an Action.
type Result struct {
	Action Action
	// Failure is empty when it worked. Refused is set when AWS gave an answer
	// that trying again at once would not change.
	Failure string
	Refused bool
	// Instance is the one that a Launch started.
	Instance string
}
