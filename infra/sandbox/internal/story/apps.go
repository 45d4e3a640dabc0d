package story

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
)

// This file has a plan's apps, and the actions that make them fail on a sound image.

// addApps deploys the apps, and returns how long the slowest takes to start.
func (r *run) addApps() (startTime time.Duration) {
	for _, a := range r.plan.Apps {
		w := k8s.Workload{
			Name: a.Name, Replicas: a.Pods, StartTime: a.StartTime, Volume: a.Volumes,
			LeaderOnly: a.LeaderOnly, Failure: k8s.Failure{Symptom: a.Sick},
		}
		if a.Large {
			w.CPU = "380m"
		}
		if a.Budget.Value > 0 {
			w.MaxUnavailable = a.Budget.String()
		}
		r.Kube.Deploy(w)
		startTime = max(startTime, a.StartTime)
	}
	return startTime
}

func (r *run) podsOf(app string) []*corev1.Pod { return r.Kube.PodsOf(metav1.NamespaceDefault, app) }

// appOf returns the zero App for a pod that belongs to none of the plan's.
func (r *run) appOf(pod *corev1.Pod) App {
	if i := r.plan.appIndex(pod.Labels["app"]); i >= 0 {
		return r.plan.Apps[i]
	}
	return App{}
}

// victims names the workloads that a step strikes, in the way of package k8s.
func (s Step) victims() []string {
	if s.App == "" {
		return nil
	}
	return []string{s.App}
}

func (s Step) failure() k8s.Failure { return k8s.Failure{Symptom: s.Symptom} }

func (r *run) releaseApp(_ *group, s Step) {
	if s.Symptom != "" {
		r.noteInRollout(BadRelease)
	}
	r.Kube.Release(metav1.NamespaceDefault, s.App, k8s.Release{Failure: s.failure()})
}

func (r *run) scaleApp(_ *group, s Step) {
	r.noteInRollout(OwnerScaled)
	r.Kube.Scale(metav1.NamespaceDefault, s.App, s.Pods)
}

// breakPod has one pod fail. A pod that replaces it works.
func (r *run) breakPod(_ *group, s Step) {
	pods := r.podsOf(s.App)
	if i := slices.IndexFunc(pods, k8s.PodReady); i >= 0 {
		r.Kube.BreakPod(metav1.NamespaceDefault, pods[i].Name, s.failure())
	}
}

// preventRestarts fails every pod of the app that starts from now until the story's end.
func (r *run) preventRestarts(_ *group, s Step) {
	r.cannotRestart[s.App] = true
	r.endOutages = append(r.endOutages, r.Kube.StartOutage(k8s.Outage{Workloads: s.victims(), Failure: s.failure()}))
}

func (r *run) failDependency(_ *group, s Step) {
	r.Kube.StartOutage(k8s.Outage{Workloads: s.victims(), Failure: s.failure(), For: s.For, Running: s.Running})
	r.waitUntil(r.Now().Add(s.For))
}

// spoilHost has pods fail on one of the instances that are yet to join, and on no other.
func (r *run) spoilHost(_ *group, s Step) {
	boot := r.Instances.Boot
	joined := 0
	r.Instances.Boot = func(i *ec2instances.Instance, m *k8s.Machine) {
		boot(i, m)
		if place := r.Instances.Place(i); !place.Canary && r.SpecOf(place.Group) == nil {
			return
		}
		joined++
		if joined == s.Launch {
			r.Say(narrator, i.ID+" is a bad host")
			r.badHosts = append(r.badHosts, i)
			m.HostDefect = &k8s.Defect{Pods: s.failure(), Workloads: s.victims()}
		}
	}
}

// healApps does what the applications' owners would. They end the outages, release
// revisions that work, and delete the pods that have failed, so that those start afresh.
func (r *run) healApps() {
	for _, end := range r.endOutages {
		end()
	}
	for _, a := range r.plan.Apps {
		if a.Sick != "" || r.plan.releasesBadly(a.Name) {
			r.Kube.Release(metav1.NamespaceDefault, a.Name, k8s.Release{})
		}
		r.Kube.Scale(metav1.NamespaceDefault, a.Name, a.Pods)
		for _, pod := range r.podsOf(a.Name) {
			if r.Kube.CauseOf(pod) == k8s.ByItself {
				r.Kube.DeletePod(journal.Outsider, pod, nil)
			}
		}
	}
	r.retireBadHosts()
}

func (p Plan) releasesBadly(app string) bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Do == "release-app" && s.App == app && s.Symptom != "" })
}

// retireBadHosts has a person end those that drover has left in service. It has no way
// to find one that its own work puts no pod on.
func (r *run) retireBadHosts() {
	for _, i := range r.badHosts {
		if m := r.AutoScaling.Member(i.ID); m != nil {
			r.sudden[m.ID] = true
			r.terminate(m, Step{})
		}
	}
}
