package evict_test

import (
	"context"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/nodedrover/drover/functions/lifecycle/internal/evict"
	lt "github.com/nodedrover/drover/functions/lifecycle/internal/lifecycletest"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/podrules"
)

type nodeClient struct {
	typedcore.NodeInterface
	server *server
}

func (c core) Nodes() typedcore.NodeInterface { return nodeClient{server: c.server} }

func (n nodeClient) Get(context.Context, string, metav1.GetOptions) (*corev1.Node, error) {
	return n.server.node, nil
}

var distantFuture = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

func crashLooping(pod *corev1.Pod) {
	pod.ResourceVersion = "7"
	crashed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{RestartCount: 3, LastTerminationState: crashed}}
}

func TestMove(t *testing.T) {
	failing := lt.Pod("web", crashLooping)
	budget := budgetRefusal("web")
	evicted := []string{"web"}
	deleted := []string{"web", "web deleted"}
	tests := []struct {
		name                        string
		pod                         *corev1.Pod
		refusal                     error
		void, notFailing, untainted bool
		want                        []string
	}{
		{name: "a named pod is evicted", pod: failing, want: evicted},
		{name: "another pod is not", pod: lt.Pod("api")},
		{name: "a late message is void", pod: failing, void: true},
		{name: "do-not-disrupt is respected", pod: lt.Pod("web", crashLooping, lt.DoNotDisrupt)},
		{name: "so is safe-to-evict", pod: lt.Pod("web", crashLooping, lt.Annotated(podrules.SafeToEvictAnnotation, "false"))},
		{name: "an exiting pod is left to exit", pod: lt.Pod("web", lt.ExitsBy(lt.Start))},
		{name: "a crash loop is deleted past its budget", pod: failing, refusal: budget, want: deleted},
		{name: "and past two budgets", pod: failing, refusal: statusError(500, "more than one PodDisruptionBudget"), want: deleted},
		{name: "but not past a webhook", pod: failing, refusal: statusError(403, "no"), want: evicted},
		{name: "nor with a claim", pod: lt.Pod("web", crashLooping, lt.Claim("data")), refusal: budget, want: evicted},
		{name: "nor once it has stopped crashing", pod: lt.Pod("web"), refusal: budget, want: evicted},
		{name: "nor once the node is no longer suspect", pod: failing, refusal: budget, untainted: true, want: evicted},
		{name: "nor for an ordinary move", pod: failing, refusal: budget, notFailing: true, want: evicted},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			api := &server{refusals: map[string]error{"web": test.refusal}, node: lt.Node("i-1")}
			if !test.untainted {
				api.node.Spec.Taints = []corev1.Taint{{Key: drain.SuspectTaint, Effect: corev1.TaintEffectNoSchedule}}
			}
			move := drain.Move{Node: api.node.Name, Pods: []types.UID{"web"}, Failing: !test.notFailing}
			if !test.void {
				move.Until = distantFuture
			}
			if _, err := evict.Move(t.Context(), api.client(), move, pods{test.pod}); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, api.asked); diff != "" {
				t.Errorf("calls (-want +got):\n%s", diff)
			}
		})
	}
}

func TestMoveDoesNotDeleteAPodThatHasChanged(t *testing.T) {
	api := &server{refusals: map[string]error{"web": budgetRefusal("web")}, deleteErr: statusError(409, ""), node: lt.Node("i-1")}
	api.node.Spec.Taints = []corev1.Taint{{Key: drain.SuspectTaint}}
	move := drain.Move{Pods: []types.UID{"web"}, Failing: true, Until: distantFuture}
	moved, err := evict.Move(t.Context(), api.client(), move, pods{lt.Pod("web", crashLooping)})
	if err != nil || len(moved.Deleted)+len(moved.Evicted) > 0 {
		t.Errorf("got %+v and %v, want nothing moved and no error", moved, err)
	}
	want := &metav1.Preconditions{UID: new(types.UID("web")), ResourceVersion: new("7")}
	if diff := cmp.Diff(want, api.options[1].Preconditions); diff != "" {
		t.Errorf("the deletion's preconditions (-want +got):\n%s", diff)
	}
}
