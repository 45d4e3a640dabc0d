package fleettest_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	cloudwatch "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/shared/records/intent"
)

const gpu = "nvidia.com/gpu"

func askForAGPU(t *corev1.PodTemplateSpec) {
	t.Spec.Containers[0].Resources.Requests[gpu] = resource.MustParse("1")
}

// readyAndWrong holds defects of nodes that are Ready, by a word that must be said of each.
var readyAndWrong = map[string]k8s.Defect{
	"DiskPressure":    {Condition: corev1.NodeDiskPressure},
	"MemoryPressure":  {Condition: corev1.NodeMemoryPressure},
	"NetworkingReady": {Condition: "NetworkingReady"},
	"uninitialized":   {Taint: "node.cloudprovider.kubernetes.io/uninitialized"},
	"agent-not-ready": {Taint: "node.cilium.io/agent-not-ready"},
	gpu:               {Lacks: gpu},
	"aws-node":        {Pods: crash, Workloads: []string{"aws-node"}},
}

// gpuCluster has a group with GPUs, and a pod on each of them.
func gpuCluster(t *testing.T) (world, *downtime) {
	w := start(t, class("amiSelectorTerms: [{alias: bottlerocket@latest}]"), web("instanceTypes: [g4dn.xlarge]"))
	return w, w.follow(k8s.Workload{Name: "infer", Replicas: 3, Edit: askForAGPU})
}

func TestACanaryThatIsReadyAndWrongFails(t *testing.T) {
	t.Parallel()
	for word, defect := range readyAndWrong {
		t.Run(word, func(t *testing.T) {
			w, d := gpuCluster(t)
			old := w.web().Members()
			w.releaseDefective(defect)
			w.Run(2 * time.Hour)
			w.want(slices.Equal(old, w.web().Members()), "the group's instances have changed")
			quarantined := w.quarantined()
			w.want(len(quarantined) > 0 && strings.Contains(quarantined[0].Reason, word), "got the quarantine %+v", quarantined)
			d.wantMostDown(0)
		})
	}
}

func TestNewNodesThatAreReadyAndWrongAfterAGoodCanaryRollBack(t *testing.T) {
	t.Parallel()
	for word, defect := range readyAndWrong {
		t.Run(word, func(t *testing.T) {
			w, d := gpuCluster(t)
			good := w.first().Image
			w.Instances.Boot = func(i *ec2instances.Instance, m *k8s.Machine) {
				if i.Owner == nil {
					m.ImageDefect = nil
				}
			}
			w.releaseDefective(defect)
			w.await(4*time.Hour, "the rollback", func() bool { return strings.Contains(w.notified(), "Rolled Back") })
			w.awaitImage(good)
			w.want(w.audited(word), "the history does not say %s", word)
			d.wantMostDown(0)
		})
	}
}

func TestADaemonSetThatFailsOnAnotherTypeThanTheCanarysRollsBack(t *testing.T) {
	w := start(t, class("kubelet: {maxPods: 29}"), web("instanceTypes: [m5.large, m6i.large]"))
	d := w.follow(tenShops)
	good := w.first().Image
	image := w.releaseDefective(k8s.Defect{Pods: crash, Workloads: []string{"aws-node"}, InstanceTypes: []string{"m6i.large"}})
	w.want(w.awaitCanary().Type == "m5.large", "the canary is of the broken type")
	w.Instances.Shortages = []ec2instances.Shortage{{Type: "m5.large"}}
	w.awaitCondemned(4*time.Hour, image)
	w.awaitImage(good)
	d.wantMostDown(0)
}

func TestATaintFromUserDataThatNothingRemovesIsNoOutage(t *testing.T) {
	w := start(t, web())
	d := w.follow(tenShops)
	w.redeploy(web(), class(`userData: |
  apiVersion: node.eks.aws/v1alpha1
  kind: NodeConfig
  spec:
    kubelet:
      flags: ["--register-with-taints=karpenter.sh/unregistered:NoExecute"]`))
	w.Run(2 * time.Hour)
	w.want(len(w.Journal.Canaries) > 0, "the change had no canary")
	d.wantMostDown(0)
}

func TestAnAlarmJustAfterTheLastNodeRollsBack(t *testing.T) {
	w := start(t, web("rollout: {alarms: [errors]}"))
	good := w.first().Image
	image := w.release(false)
	w.await(2*time.Hour, "the last old node to go", func() bool { return w.runs(good) == 0 })
	w.Run(2 * time.Minute)
	w.CloudWatch.Set("errors", cloudwatch.StateValueAlarm)
	w.awaitCondemned(10*time.Minute, image)
	w.awaitImage(good)
}

func TestAnAlarmThatLosesItsDataHoldsTheRollout(t *testing.T) {
	w := start(t, web(nodesOf(6), "rollout: {alarms: [errors]}"))
	image := w.release(false)
	w.await(time.Hour, "a new node", func() bool { return w.runs(image) == 1 })
	w.CloudWatch.Set("errors", cloudwatch.StateValueInsufficientData)
	w.Run(2 * time.Hour)
	w.want(w.runs(image) == 1, "%d nodes were replaced", w.runs(image))
	w.want(strings.Contains(w.state().Blocker, "errors"), "got the blocker %q", w.state().Blocker)
	w.CloudWatch.Set("errors", cloudwatch.StateValueOk)
	w.awaitFinished(image)
}

func TestAChangeThatReplacedNoNodeIsOnTrialUntilRealNodesHaveServed(t *testing.T) {
	t.Parallel()
	for name, manifest := range map[string]string{
		"an empty group": web("size: {min: 0, max: 10, desired: 0}"),
		"mode promote":   web("rollout: {mode: promote}"),
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, manifest)
			image := w.release(false)
			w.Instances.Boot = func(i *ec2instances.Instance, m *k8s.Machine) { m.NeverReady = i.Image == image && i.Owner != nil }
			w.Run(2 * time.Hour)
			w.want(w.web().Templates()[0].Image == image, "the image was not promoted")
			w.web().SetDesired(6)
			w.await(3*time.Hour, "six Ready nodes", func() bool { return w.web().Ready() == 6 })
		})
	}
}

func TestNodesThatAreNotReadyDoNotWaitForEachOther(t *testing.T) {
	w := start(t, web(nodesOf(5)))
	down := w.web().Members()[:2]
	for _, m := range down {
		m.Kubelet.Silence()
	}
	w.Run(2 * time.Minute)
	w.ask(intent.Intent{Kind: intent.Evacuate, Instances: []string{down[0].ID, down[1].ID}, Reason: "it is not Ready"})
	w.await(time.Hour, "both to go", func() bool { return !slices.ContainsFunc(down, (*autoscaling.Member).Alive) })
}

func TestANodeThatIsNotReadyDoesNotHoldUpAHealthEvent(t *testing.T) {
	w := start(t, web(nodesOf(5)))
	members := w.web().Members()
	members[1].Kubelet.Silence()
	members[2].Kubelet.Silence()
	w.Run(2 * time.Minute)
	w.Instances.Announce(ec2instances.Maintenance{Instances: []*ec2instances.Instance{members[0].Instance}, In: 14 * 24 * time.Hour})
	w.await(time.Hour, "the announced instance to go", members[0].Ended)
}

func TestADaemonSetThatIsReadyBetweenItsCrashesRollsBack(t *testing.T) {
	w := start(t, class("kubelet: {maxPods: 29}"), web("instanceTypes: [m5.large, m6i.large]"))
	w.Kube.Deploy(k8s.Workload{Namespace: "kube-system", Name: "logs", Kind: k8s.DaemonSets})
	w.follow(tenShops)
	flaps := k8s.Failure{Symptom: k8s.Flap, After: 30 * time.Second}
	image := w.releaseDefective(k8s.Defect{Pods: flaps, Workloads: []string{"logs"}, InstanceTypes: []string{"m6i.large"}})
	w.awaitCanary()
	w.Instances.Shortages = []ec2instances.Shortage{{Type: "m5.large"}}
	reason := w.awaitCondemned(time.Hour, image)
	for _, want := range []string{"DaemonSet kube-system/logs", "pod kube-system/logs-", "exit code 1", "node ip-"} {
		w.want(strings.Contains(reason, want), "%q lacks %q", reason, want)
	}
}
