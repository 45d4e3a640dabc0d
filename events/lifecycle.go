package events

// The queues in front of the functions that see to nodes.
const (
	LifecycleQueue    = "lifecycle"
	InterruptionQueue = "interruption"
	LabelerQueue      = "labeler"
)

// A LifecycleAction is an instance that waits in a lifecycle hook.
type LifecycleAction struct {
	Group    string `json:"AutoScalingGroupName"`
	Hook     string `json:"LifecycleHookName"`
	Instance string `json:"EC2InstanceId"`
	// Destination is EC2, AutoScalingGroup or WarmPool. Older events have none.
	Destination string `json:"Destination,omitzero"`
}

// LaunchAction is the event of a launch hook.
type LaunchAction struct{ LifecycleAction }

// DetailType implements Detail.
func (LaunchAction) DetailType() string { return "EC2 Instance-launch Lifecycle Action" }

// TerminateAction is the event of a terminate hook.
type TerminateAction struct{ LifecycleAction }

// DetailType implements Detail.
func (TerminateAction) DetailType() string { return "EC2 Instance-terminate Lifecycle Action" }

// NodeJoined reports that a group's new instance has become a Ready node.
type NodeJoined struct {
	Cluster string `json:"cluster"`
	// Group is the Auto Scaling group's name.
	Group    string `json:"group"`
	Instance string `json:"instance"`
	Node     string `json:"node"`
}

// DetailType implements Detail.
func (NodeJoined) DetailType() string { return "Node Joined" }

// CanaryIsolated reports that a canary's Node is cordoned, and so may get its group's labels.
type CanaryIsolated NodeJoined

// DetailType implements Detail.
func (CanaryIsolated) DetailType() string { return "Canary Isolated" }

// NodeDrained reports that a voluntary drain has ended, well or not, so that
// its owner need not wait for a tick. Nobody waits for a forced one.
type NodeDrained struct {
	Cluster string `json:"cluster"`
	// Group is the Auto Scaling group's name.
	Group    string `json:"group"`
	Instance string `json:"instance"`
	Node     string `json:"node"`
	Owner    string `json:"owner"`
	TimedOut bool   `json:"timedOut"`
}

// DetailType implements Detail.
func (NodeDrained) DetailType() string { return "Node Drained" }
