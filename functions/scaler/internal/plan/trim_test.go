package plan_test

import (
	"testing"

	"github.com/nodedrover/drover/shared/kube/trim"
)

func TestReplicasShareWhatTheyHaveInCommon(t *testing.T) {
	c := newCluster()
	c.addPods(1, c.addNode(0), "1", "{metadata: {annotations: {cni.example.com/ip: 10.0.0.1}}, spec: {volumes: [{name: token-abc, projected: {}}]}}")
	c.addPods(1, c.addNode(0), "1", "{metadata: {annotations: {cni.example.com/ip: 10.0.0.2}}, spec: {volumes: [{name: token-xyz, projected: {}}]}}")
	c.addPods(1, c.addNode(0), "2", "")
	trimmer := trim.New()
	first, replica, larger := trimmer.Trim(c.Pods[0]), trimmer.Trim(c.Pods[1]), trimmer.Trim(c.Pods[2])
	if &first.Spec.Containers[0] != &replica.Spec.Containers[0] || &first.OwnerReferences[0] != &replica.OwnerReferences[0] {
		t.Error("a replica has copies of its own")
	}
	if replica.Name != "p2" || replica.Spec.NodeName != "01" || larger.Spec.Containers[0].Resources.Requests.Cpu().String() != "2" {
		t.Errorf("got %v and %v", replica, larger)
	}
}
