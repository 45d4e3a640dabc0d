//go:build e2e

package servers_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nodedrover/drover/infra/e2e/internal/bed"
	"github.com/nodedrover/drover/shared/kube/drain"
)

func TestAnImageOnWhichPodsCrashIsRolledBack(t *testing.T) {
	t.Parallel()
	f := startFleet(t)
	k := f.Kube
	good := k.ImageOf(f.old[0])
	// shop has no probe, so it is ready between its crashes. The image does not break steady.
	k.Deployment(bed.Pod("shop", ""), 6)
	k.Deployment(bed.Pod("steady", ""), 4)
	probed := bed.Pod("guarded", "")
	probed.Spec.Containers[0].ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(80)}}}
	k.Deployment(probed, 4)
	k.Budget("guarded", "guarded", 1)

	bad := f.Publish()
	k.Break(bad, "shop", "guarded")
	f.startRollout()
	// A budget that is met lets a crashing pod go, so its owner tightens this one once a pod has moved.
	f.await(func() string {
		if len(f.crashed("guarded")) == 0 {
			return "no pod of guarded has moved to a new node"
		}
		return ""
	})
	k.Kubectl("", "patch", "pdb", "guarded", "--patch", `{"spec":{"maxUnavailable":0}}`)
	notification := f.awaitNotification("Rolled Back")

	shop := f.crashed("shop")
	guarded := f.crashed("guarded")
	if len(shop) != 2 || len(guarded) != 1 {
		t.Fatalf("%d pods of shop and %d of guarded crashed, want 2 and 1", len(shop), len(guarded))
	}
	suspect := shop[0].Spec.NodeName
	second := shop[1].Spec.NodeName
	if suspect == second {
		t.Errorf("both pods of shop were tried on %s, want two nodes", suspect)
	}
	facts := []string{"Deployment default/shop", "default/" + shop[1].Name, "CrashLoopBackOff (Error, exit code 1)", second}
	wantFacts := func(where, text string) {
		t.Helper()
		if missing := lacking(text, facts...); len(missing) > 0 {
			t.Errorf("%s lacks %q:\n%s", where, missing, text)
		}
	}
	wantFacts("the notification", notification)
	wantFacts("the status during the rollback", f.Drover("status"))

	f.awaitNotification("Finished")
	f.awaitRest(good)
	wantFacts("the status after the rollback", f.Drover("status"))
	history := f.history()
	_, rollingBack, _ := strings.Cut(history, "rolling back: ")
	rollingBack, _, _ = strings.Cut(rollingBack, "\n")
	wantFacts("the history's line for the rollback", rollingBack)
	wantFacts("the image's quarantine", f.Drover("quarantine", "show", bad))
	if want := "in case it is a bad host: pod default/" + shop[0].Name; !strings.Contains(history, want) {
		t.Errorf("the history lacks %q", want)
	}

	for app, replicas := range map[string]int{"shop": 6, "guarded": 4, "steady": 4} {
		k.AwaitReady(app, replicas)
		f.wantFewestServing(app, replicas-1)
	}
	for _, pod := range slices.Concat(shop, guarded) {
		f.wantSentBack(pod)
	}
	f.wantOnlyDeletion(guarded[0])
}

// crashed returns, in order, an app's pods that have been on a node whose image breaks them.
func (f *fleet) crashed(app string) []*corev1.Pod {
	var pods []*corev1.Pod
	seen := map[string]bool{}
	for m := range f.journal.Moments {
		for name, pod := range m.Pods {
			if pod.Labels["app"] == app && f.Kube.Crashes(pod) && !seen[name] {
				seen[name] = true
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

// wantSentBack checks that a pod left a node that had the taint and no cordon, and that the
// next pod of its app started on an old node.
func (f *fleet) wantSentBack(failing *corev1.Pod) {
	f.T.Helper()
	left := false
	bound := map[string]bool{}
	for m := range f.journal.Moments {
		if pod := m.Pods[failing.Name]; pod != nil && pod.DeletionTimestamp != nil && !left {
			left = true
			node := m.Nodes[pod.Spec.NodeName]
			tainted := slices.Contains(node.Spec.Taints, corev1.Taint{Key: drain.SuspectTaint, Effect: corev1.TaintEffectNoSchedule})
			if !tainted || node.Spec.Unschedulable {
				f.T.Errorf("%s left a node with the taints %v and the cordon %t, want %s and no cordon", pod.Name, node.Spec.Taints, node.Spec.Unschedulable, drain.SuspectTaint)
			}
		}
		for name, pod := range m.Pods {
			if pod.Labels["app"] != failing.Labels["app"] || pod.Spec.NodeName == "" || bound[name] {
				continue
			}
			bound[name] = true
			if !left {
				continue
			}
			if !slices.Contains(f.old, pod.Spec.NodeName) {
				f.T.Errorf("the replacement of %s is on %s, want one of %q", failing.Name, pod.Spec.NodeName, f.old)
			}
			return
		}
	}
	f.T.Errorf("%s was never replaced", failing.Name)
}

// wantOnlyDeletion checks that drover deleted one pod, whose eviction was refused, and no other.
func (f *fleet) wantOnlyDeletion(pod *corev1.Pod) {
	f.T.Helper()
	refused := f.evictions(pod.Name, "429")
	if all := f.evictions(pod.Name, ""); refused == 0 || refused != all {
		f.T.Errorf("%d of %d evictions of %s were refused, want at least one, and all", refused, all, pod.Name)
	}
	deleted := f.Kube.Requests(bed.User, `"verb":"delete"`, "/pods/"+pod.Name, `"code":200`)
	if all := f.Kube.Requests(bed.User, `"verb":"delete"`, `"code":200`); deleted != 1 || all != 1 {
		f.T.Errorf("drover deleted %s %d times, and %d pods in all; want 1 and 1", pod.Name, deleted, all)
	}
}
