package drain

import (
	"fmt"
	"time"

	"github.com/nodedrover/drover/shared/kube/podrules"
)

// A Cause is why a drain cannot go on.
type Cause string

// The causes.
const (
	Budget       Cause = "budget"
	TwoBudgets   Cause = "two-budgets"
	DoNotDisrupt Cause = "do-not-disrupt"
	// Held is any other way in which a pod holds its node.
	Held Cause = "held"
	// Unfinished is a pod that runs to completion, which a voluntary drain does not evict.
	Unfinished Cause = "unfinished"
	// Denied is any other refusal of an eviction, such as a webhook's or RBAC's.
	Denied Cause = "denied"
	// Exiting, in a drain that has TimedOut, means that no pod is left that was spared on purpose.
	Exiting Cause = "exiting"
	// StuckExiting is a pod that outstays its grace period while others wait for their permits.
	StuckExiting Cause = "stuck-exiting"
	Volume       Cause = "volume"
	OutOfTime    Cause = "out-of-time"
	Unreadable   Cause = "unreadable"
)

// A Blocker is what a drain waits on.
type Blocker struct {
	Cause Cause `json:"cause"`
	// Pod and Budget are spelled namespace/name; TwoBudgets lists them all.
	Pod    string `json:"pod,omitzero"`
	Budget string `json:"budget,omitzero"`
	// Detail is the API server's message for Denied, the hold for Held, and the volume for Volume.
	Detail string `json:"detail,omitzero"`
	// Since is when the drain last got any further.
	Since time.Time `json:"since,omitzero"`
}

// Refusal reports whether a pod may not be evicted, as opposed to being slow.
func (b Blocker) Refusal() bool {
	return b.Cause == Budget || b.Cause == TwoBudgets || b.Cause == DoNotDisrupt || b.Cause == Held || b.Cause == Denied
}

func (b Blocker) String() string {
	switch b.Cause {
	case Budget:
		return fmt.Sprintf("pod %s is protected by disruption budget %s", b.Pod, b.Budget)
	case TwoBudgets:
		return fmt.Sprintf("pod %s matches more than one disruption budget (%s), so Kubernetes will not evict it", b.Pod, b.Budget)
	case DoNotDisrupt:
		return fmt.Sprintf("pod %s is annotated %s", b.Pod, podrules.DoNotDisruptAnnotation)
	case Held:
		return fmt.Sprintf("pod %s %s", b.Pod, b.Detail)
	case Unfinished:
		return fmt.Sprintf("pod %s runs to completion, and has not finished", b.Pod)
	case StuckExiting:
		return fmt.Sprintf("pod %s has not exited, although its grace period is over", b.Pod)
	case Denied:
		return fmt.Sprintf("the eviction of pod %s is refused: %s", b.Pod, b.Detail)
	case Exiting:
		return fmt.Sprintf("pod %s has not exited", b.Pod)
	case Volume:
		return fmt.Sprintf("volume %s is still attached", b.Detail)
	case OutOfTime:
		return fmt.Sprintf("there was no time left to evict pod %s", b.Pod)
	case Unreadable:
		return "the node's " + Annotation + " annotation is damaged or from a later drover: upgrade, or remove it"
	}
	return string(b.Cause)
}
