//go:build e2e

package servers_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/infra/e2e/internal/bed"
)

func TestAPodThatFitsNoNewNodeStaysUntilThatIsMended(t *testing.T) {
	t.Parallel()
	f := startFleet(t)
	k := f.Kube
	// Somebody has labelled both nodes for one app, and one of them for another.
	k.Kubectl("", "label", "nodes", "--all", "disk=fast")
	k.Kubectl("", "label", "node", f.old[0], "licence=paid")
	cache := f.runSelecting("cache", "disk", "fast")
	licensed := f.runSelecting("licensed", "licence", "paid")

	image := f.Publish()
	f.startRollout()
	// The first label shuts a pod out of the whole group, so the change is not even promoted.
	f.awaitStatus("default/"+cache.Name, "would not fit a new node", "disk=fast")
	f.wantUntouched(cache, licensed)
	if n := len(f.Calls("EnterStandby")); n > 0 {
		t.Errorf("drover put instances in Standby %d times, want none", n)
	}

	// The second holds only its own node, and the other node goes first.
	f.deploy("labels: {disk: fast}")
	f.await(func() string {
		if f.Kube.Kubectl("", "get", "node", f.old[1], "--ignore-not-found") != "" {
			return f.old[1] + " has not been replaced"
		}
		return ""
	})
	f.awaitStatus("default/"+licensed.Name, f.old[0], "licence=paid")
	f.wantUntouched(licensed)

	k.Kubectl("", "label", "nodes", "--all", "--overwrite", "licence=paid")
	f.awaitNotification("Finished")
	f.awaitRest(image)
	for _, pod := range []*corev1.Pod{cache, licensed} {
		k.AwaitReady(pod.Labels["app"], 1)
		if n := f.evictions(pod.Name, "201"); n != 1 {
			t.Errorf("%s was evicted %d times, want once", pod.Name, n)
		}
	}
	for m := range f.journal.Moments {
		for name, pod := range m.Pods {
			if why := unschedulable(pod); why != "" {
				t.Fatalf("%s was left pending: %s", name, why)
			}
		}
	}
}

// runSelecting returns the one pod of a new Deployment that needs a label on its node.
func (f *fleet) runSelecting(app, key, value string) *corev1.Pod {
	pod := bed.Pod(app, "")
	pod.Spec.NodeSelector = map[string]string{key: value}
	f.Kube.Deployment(pod, 1)
	return f.Kube.Pods("app="+app, "")[0]
}

func (f *fleet) wantUntouched(pods ...*corev1.Pod) {
	f.T.Helper()
	for _, pod := range pods {
		now := f.Kube.Pods("", "metadata.name="+pod.Name)
		if n := f.evictions(pod.Name, ""); n > 0 || len(now) != 1 || now[0].DeletionTimestamp != nil {
			f.T.Fatalf("%s has no other place, and is gone or going after %d evictions", pod.Name, n)
		}
	}
}

func TestAnEmptiedNodeGoesWhenItKeepsASpreadPodPending(t *testing.T) {
	t.Parallel()
	f := startFleet(t)
	pod := bed.Pod("spread", "")
	spread(pod, corev1.LabelHostname)
	// By default a cordoned node counts in a spread.
	pod.Spec.TopologySpreadConstraints[0].NodeTaintsPolicy = nil
	f.Kube.Deployment(pod, 4)

	image := f.Publish()
	f.startRollout()
	if message := f.awaitNotification("Finished"); !strings.Contains(message, "2 nodes replaced") {
		t.Errorf("the notification is %q, want 2 nodes replaced", message)
	}
	f.awaitRest(image)
	f.Kube.AwaitReady("spread", 4)
	f.wantFewestServing("spread", 3)

	history := f.history()
	for _, node := range f.old {
		pending := f.keptPendingBy(node)
		if pending == "" {
			t.Errorf("the scheduler kept no pod pending for its spread while %s was empty", node)
		} else if want := "letting node " + node + " go early, as it keeps pod default/" + pending; !strings.Contains(history, want) {
			t.Errorf("the history lacks %q", want)
		}
	}
}

// keptPendingBy names a pod that its spread kept pending while a node was cordoned and empty, or returns "".
func (f *fleet) keptPendingBy(node string) string {
	for m := range f.journal.Moments {
		hasPods := slices.ContainsFunc(m.Serving("spread"), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node })
		if m.Nodes[node] == nil || !m.Nodes[node].Spec.Unschedulable || hasPods {
			continue
		}
		for name, pod := range m.Pods {
			if strings.Contains(unschedulable(pod), "topology spread") {
				return name
			}
		}
	}
	return ""
}
