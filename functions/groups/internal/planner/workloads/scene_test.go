package workloads_test

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/workloads"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// timeout is the default recoveryTimeout.
const timeout = 15 * time.Minute

type record = groupstate.Workload

// A situation starts an hour into a trial, with no pods. i-1 is being drained, i-2 and i-3 are old, and i-4 is new.
type situation[T comparable] struct {
	name  string
	want  T
	given func(*world)
}

// A scene is a judge, with the world that it looks at and the decision that it adds to.
type scene struct {
	*workloads.Judge
	w *world
	d *draft.Draft
}

// ask puts one question to a judge in each situation.
func ask[T comparable](t *testing.T, question func(scene) T, situations []situation[T]) {
	t.Helper()
	for _, tt := range situations {
		t.Run(tt.name, func(t *testing.T) {
			w := plannertest.New(t, "")
			w.Trying(groupstate.Draining)
			tt.given(w)
			d := draft.New(informed(w))
			judge, known := workloads.NewJudge(d)
			if !known {
				t.Fatal("the judge lacks a fact")
			}
			if got := question(scene{judge, w, d}); got != tt.want {
				t.Errorf("got %+v, want %+v", got, tt.want)
			}
		})
	}
}

// informed has read every fact, and the controllers that are in w.Replicas.
func informed(w *world) facts.Snapshot {
	s := w.Informed()
	for name, wanted := range w.Replicas {
		for _, kind := range []string{"ReplicaSet", "StatefulSet", "Cluster"} {
			replicas := facts.Replicas{Wanted: wanted, Created: w.Created[name], Ordered: w.Ordered}
			s.Replicas[facts.Controller{Namespace: "default", Kind: kind, Name: name}] = facts.Known(replicas, nil)
		}
	}
	return s
}

// shop judges the workload of that name, whatever its kind.
func (s scene) shop() *workloads.Standing {
	for id := range s.w.Workloads {
		if strings.HasSuffix(string(id), "/shop") {
			return s.Standing(id)
		}
	}
	if pods := shopPods(s.w); len(pods) > 0 {
		return s.Standing(workload.Of(pods[0]))
	}
	return s.Standing(plannertest.WorkloadID("shop"))
}

func shopPods(w *world) []*corev1.Pod {
	var found []*corev1.Pod
	for _, pods := range w.Pods {
		for _, pod := range pods {
			if pod.Labels["app"] == "shop" {
				found = append(found, pod)
			}
		}
	}
	return found
}

func podNames(pods ...*corev1.Pod) string {
	var names []string
	for _, pod := range pods {
		if pod != nil {
			names = append(names, pod.Name)
		}
	}
	return strings.Join(names, " ")
}

func asItIs(*world) {}

// besideTwo has shop-1 and shop-2 ready on old nodes first.
func besideTwo(then func(*world)) func(*world) {
	return func(w *world) {
		w.Deploy("shop", "i-2", "i-3")
		then(w)
	}
}

func serving(w *world, id string, age time.Duration) *corev1.Pod {
	pod := w.StartPod("shop", id, age)
	w.Ready(pod, age)
	return pod
}

func hanging(w *world, id string, age time.Duration) *corev1.Pod {
	pod := w.StartPod("shop", id, age)
	w.Running(pod, age)
	return pod
}

// crashing adds a pod that is three minutes old.
func crashing(w *world, id string, restarts int32) *corev1.Pod {
	pod := w.StartPod("shop", id, 3*time.Minute)
	w.Crash(pod, restarts)
	return pod
}

func unpulled(w *world, id string, age time.Duration) *corev1.Pod {
	pod := w.StartPod("shop", id, age)
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}}}
	return pod
}

// restarted adds a pod whose last run was that long, and which has been ready since it ended.
func restarted(w *world, id string, restarts int32, ran, since time.Duration) *corev1.Pod {
	pod := w.StartPod("shop", id, ran+since)
	w.Ready(pod, since)
	status := &pod.Status.ContainerStatuses[0]
	status.RestartCount = restarts
	status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{StartedAt: pod.CreationTimestamp, FinishedAt: metav1.NewTime(w.Ago(since))}
	return pod
}

// unready makes a pod cease to be ready just now, and leaves its history alone.
func unready(w *world, pod *corev1.Pod) {
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(w.Now)}}
}

func released(pod *corev1.Pod) { pod.Spec.Containers[0].Image = "v2" }

func unjudged(pod *corev1.Pod) { pod.Annotations[workload.JudgeAnnotation] = "false" }

func terminating(w *world, pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.NewTime(w.Now)) }

func mounting(pod *corev1.Pod) *corev1.Pod {
	claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pod.Name}
	pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
	return pod
}

// wasBack records that shop's two pods moved half an hour ago, and came back.
func wasBack(w *world, change func(*record)) {
	w.Moved("shop", 2, 30*time.Minute, func(r *record) { r.Back = true }, change)
}

// had sets how a workload was doing before it moved.
func had(pods, running, ready int) func(*record) {
	return func(r *record) { r.Before = groupstate.Headcount{Pods: pods, Running: running, Ready: ready} }
}

// ownedBy gives shop's pods and its record another kind of controller. A Deployment has a ReplicaSet for each image, such as shop-v1.
func ownedBy(w *world, kind string) {
	controller := kind + "/shop"
	if kind == "Deployment" {
		controller = "ReplicaSet/shop-v1"
	}
	for _, pod := range shopPods(w) {
		if kind != "Deployment" {
			pod.OwnerReferences[0].Kind = kind
			continue
		}
		image := pod.Spec.Containers[0].Image
		pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = image
		pod.OwnerReferences[0].Name = "shop-" + image
	}
	if r, recorded := w.Workloads[plannertest.WorkloadID("shop")]; recorded {
		clear(w.Workloads)
		r.ID = "default/" + kind + "/shop"
		r.Controller = controller
		w.Workloads[workload.ID(r.ID)] = r
	}
}

// rollingBack gives up the change that i-4 has.
func rollingBack(w *world) {
	w.Stored.Trial = nil
	w.Stored.Live = w.Stored.LastGood
	w.Stored.Run = &groupstate.Run{Target: w.Stored.LastGood, Step: groupstate.Replace, RollbackCause: "a test"}
	w.PointAt(plannertest.Template(1).Ref())
}
