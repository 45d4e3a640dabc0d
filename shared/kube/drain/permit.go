package drain

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/platform/names"
)

// PermitsAnnotation holds a Node's Permits as JSON. Only the groups function writes it.
const PermitsAnnotation = names.Prefix + "permits"

// Permits say which pods a paced drain may evict. The groups function decides that under
// its lease, since only it sees a workload's pods on every node.
type Permits struct {
	Format int      `json:"format"`
	Pods   []Permit `json:"pods,omitzero"`
	// Left are the workloads that have had a permit here. The node stays until they are back.
	Left []workload.ID `json:"left,omitzero"`
}

// A Permit lets one pod be evicted. It expires, since it rests on how the workload was doing.
type Permit struct {
	Pod   types.UID `json:"uid"`
	Until time.Time `json:"until"`
	// IfUnready is set for a pod that may go only because it does no work. It may recover first.
	IfUnready bool `json:"ifUnready,omitzero"`
}

// PermitsOf reads a Node's permits. An annotation that this version cannot read permits nothing.
func PermitsOf(node *corev1.Node) Permits {
	text, present := node.Annotations[PermitsAnnotation]
	if !present {
		return Permits{}
	}
	var permits Permits
	if err := json.Unmarshal([]byte(text), &permits); err != nil || permits.Format != format {
		return Permits{}
	}
	return permits
}

// For returns a pod's permit, which is zero if it has none that applies.
func (p Permits) For(pod *corev1.Pod) Permit {
	i := slices.IndexFunc(p.Pods, func(permit Permit) bool { return permit.Pod == pod.UID })
	if i < 0 || (p.Pods[i].IfUnready && kube.PodReady(pod)) {
		return Permit{}
	}
	return p.Pods[i]
}

// Allow reports whether the pod may be evicted now.
func (p Permits) Allow(pod *corev1.Pod, now time.Time) bool { return now.Before(p.For(pod).Until) }

// Write puts the permits on the Node, or takes the annotation off when there are none.
func (p Permits) Write(node *corev1.Node) {
	if len(p.Pods)+len(p.Left) == 0 {
		delete(node.Annotations, PermitsAnnotation)
		return
	}
	p.Format = format
	text, err := json.Marshal(p)
	if err != nil {
		panic(err) // Only a year past 9999 fails.
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, PermitsAnnotation, string(text))
}
