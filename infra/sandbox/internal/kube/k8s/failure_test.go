package k8s

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestACrashLoopBacksOffAsTheKubeletDoes(t *testing.T) {
	b := newBench(t, 1)
	var waits []time.Duration
	b.OnPod(func(_, after *corev1.Pod) {
		for _, s := range after.Status.ContainerStatuses {
			if s.State.Running != nil && s.RestartCount > 0 {
				waits = append(waits, s.State.Running.StartedAt.Sub(s.LastTerminationState.Terminated.FinishedAt.Time))
			}
		}
	})
	b.Deploy(Workload{Name: "shop", Replicas: 1, Failure: Failure{Symptom: Crash, ExitCode: 137}})
	b.sim.Run(18 * time.Minute)
	want := []time.Duration{0, 10, 20, 40, 80, 160, 300, 300}
	if len(waits) != len(want) {
		t.Fatalf("got the waits %v, want %d", waits, len(want))
	}
	for i, wait := range waits {
		if least := want[i] * time.Second; wait < least || wait > least+17*time.Second {
			t.Errorf("restart %d came after %s, want the first sync after %s", i+1, wait, least)
		}
	}
	p := b.pods("shop")[0]
	s := p.Status.ContainerStatuses[0]
	if s.RestartCount != 8 || s.State.Waiting.Reason != "CrashLoopBackOff" || s.LastTerminationState.Terminated.Reason != "OOMKilled" {
		t.Errorf("got %+v, want 8 restarts and CrashLoopBackOff after OOMKilled", s)
	}
	if since := podCondition(p, corev1.PodReady).LastTransitionTime; !since.Equal(&p.CreationTimestamp) {
		t.Errorf("a pod that was never ready has been unready since %s, want its creation", since)
	}
}

func TestEachSymptomOfABadImage(t *testing.T) {
	for symptom, want := range map[Symptom]struct {
		readyTimes int
		waiting    string
		restarts   bool
	}{
		Crash:      {0, "CrashLoopBackOff", true},
		Flap:       {7, "CrashLoopBackOff", true},
		CrashLater: {1, "CrashLoopBackOff", true},
		Hang:       {},
		CannotPull: {waiting: "ImagePullBackOff"},
	} {
		t.Run(string(symptom), func(t *testing.T) {
			b := newBench(t, 0)
			k := b.join(Machine{ImageDefect: &Defect{Pods: Failure{Symptom: symptom}}})
			b.deploy(Workload{Name: "agent", Kind: DaemonSets})
			readyTimes := 0
			b.OnPod(func(before, after *corev1.Pod) {
				if serving(after) && !serving(before) {
					readyTimes++
				}
			})
			b.Deploy(Workload{Name: "shop", Replicas: 1})
			b.sim.Run(9*time.Minute + 30*time.Second)
			p := b.pods("shop")[0]
			s := p.Status.ContainerStatuses[0]
			var waiting string
			if s.State.Waiting != nil {
				waiting = s.State.Waiting.Reason
			}
			if readyTimes != want.readyTimes || waiting != want.waiting || (s.RestartCount > 0) != want.restarts {
				t.Errorf("got %d times ready and %+v, want %+v", readyTimes, s, want)
			}
			if b.CauseOf(p) != ByImage || !k.Healthy() {
				t.Errorf("got the cause %q and a healthy node: %t, want the image and true", b.CauseOf(p), k.Healthy())
			}
		})
	}
}

func TestAnOutageFailsThePodsThatStartInIt(t *testing.T) {
	for _, symptom := range []Symptom{Crash, Hang, CannotPull} {
		t.Run(string(symptom), func(t *testing.T) {
			b := newBench(t, 1)
			b.deploy(Workload{Name: "shop", Replicas: 2})
			b.StartOutage(Outage{Workloads: []string{"shop"}, Failure: Failure{Symptom: symptom}, For: time.Minute})
			b.delete(b.pods("shop")[0])
			b.deploy(Workload{Name: "other", Replicas: 1})
			b.sim.Run(45 * time.Second)
			b.wantReady("shop", 1)
			b.wantReady("other", 1)
			b.sim.Run(2 * time.Minute)
			b.wantReady("shop", 2)
		})
	}
}

func TestRunningPodsFailWithADependencyOrAHost(t *testing.T) {
	b := newBench(t, 2)
	b.deploy(Workload{Name: "shop", Replicas: 4})
	end := b.StartOutage(Outage{Running: true})
	b.wantReady("shop", 0)
	end()
	b.kubelets[0].Spoil(Defect{Pods: Failure{Symptom: Hang}})
	b.sim.Run(time.Minute)
	b.wantReady("shop", 2)
}

func TestASlowStarterRunsBeforeItIsReady(t *testing.T) {
	b := newBench(t, 1)
	b.deploy(Workload{Name: "shop", Replicas: 1, StartTime: 3 * time.Minute})
	if p := b.pods("shop")[0]; p.Status.ContainerStatuses[0].State.Running == nil || PodReady(p) {
		t.Errorf("got %+v, want running and not ready", p.Status)
	}
	b.sim.Run(171 * time.Second)
	b.wantReady("shop", 1)
}

func TestAStandbyTakesOverFromItsLeader(t *testing.T) {
	for name, lose := range map[string]func(*bench, *corev1.Pod){
		"deleted": (*bench).delete,
		"crashed": func(b *bench, p *corev1.Pod) { b.BreakPod(p.Namespace, p.Name, Failure{Symptom: Crash}) },
		"cut off": func(b *bench, p *corev1.Pod) { b.nodes[p.Spec.NodeName].kubelet.Silence() },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, 3)
			b.deploy(Workload{Name: "vault", Replicas: 3, LeaderOnly: true})
			b.wantReady("vault", 1)
			pods := b.pods("vault")
			leader := pods[slices.IndexFunc(pods, PodReady)]
			lose(b, leader)
			b.sim.Run(time.Minute)
			b.wantReady("vault", 1)
			if serving(b.Pod(leader.Namespace, leader.Name)) {
				t.Error("the old leader is still the ready one")
			}
		})
	}
}

func TestAJobGivesUpAfterSevenFailedPods(t *testing.T) {
	b := newBench(t, 1)
	b.Deploy(Workload{Name: "batch", Kind: Jobs, Replicas: 1, Failure: Failure{Symptom: Crash}})
	b.sim.Run(time.Hour)
	if got := b.count("batch", finished); got != 7 || len(b.pods("batch")) != 7 {
		t.Errorf("got %d failed pods of %d, want 7 of 7", got, len(b.pods("batch")))
	}
}

func TestDefectsOfANodeThatIsReady(t *testing.T) {
	for name, c := range map[string]struct {
		defect Defect
		// ready is how many of two pods run there.
		ready int
		shows func(*corev1.Node) bool
	}{
		"disk pressure": {Defect{Condition: corev1.NodeDiskPressure}, 0, func(n *corev1.Node) bool {
			return n.Spec.Taints[0].Key == corev1.TaintNodeDiskPressure
		}},
		"a condition of the agent": {Defect{Condition: "KernelReady"}, 2, func(n *corev1.Node) bool {
			return nodeCondition(n, "KernelReady") == corev1.ConditionFalse
		}},
		"a stuck taint":     {Defect{Taint: "agent"}, 0, func(n *corev1.Node) bool { return n.Spec.Taints[0].Key == "agent" }},
		"no GPU":            {Defect{Lacks: gpu}, 2, func(n *corev1.Node) bool { return len(n.Status.Allocatable) == 3 }},
		"on another's type": {Defect{Taint: "agent", InstanceTypes: []string{"large"}}, 2, func(n *corev1.Node) bool { return len(n.Spec.Taints) == 0 }},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, 0)
			k := b.join(Machine{ImageDefect: &c.defect})
			b.deploy(Workload{Name: "shop", Replicas: 2})
			b.wantReady("shop", c.ready)
			if !k.Ready() || !c.shows(k.Node()) {
				t.Errorf("got %+v", k.Node())
			}
		})
	}
}
