package scenario

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/infra/sandbox/internal/promise"
	"github.com/nodedrover/drover/shared/image/quarantine"
)

func badWorkload() Scenario {
	return Scenario{
		Name:    "bad-workload",
		Summary: "A new image appears in SSM, joins the cluster, and crashes the applications",
		Adapt:   rollNow,
		Prepare: addWorkloads,
		Play: func(s *Stage) error {
			shop := s.watchShop()
			groups := s.release(func(age time.Duration) {
				s.Images.PublishDefective(age, k8s.Defect{Pods: k8s.Failure{Symptom: k8s.Crash}})
			})
			// An empty group has no application to break.
			groups = slices.DeleteFunc(groups, func(g *autoscaling.Group) bool { return g.Desired() == 0 })
			if len(groups) == 0 {
				return nil
			}
			limit := time.Duration(len(groups)) * s.rolloutLimit()
			if err := s.Await(limit, func() string { return s.whyNotRolledBack(groups, shop) }); err != nil {
				return err
			}
			if err := s.Await(10*time.Minute, func() string { return s.whyNotExplained(shop) }); err != nil {
				return err
			}
			s.Run(20 * time.Second)
			s.Tell("the bad image is gone; shop never had more than %d of its %s down, and was whole within %s of each crash",
				shop.mostDown, count(shop.replicas, "pod"), shop.slowest.Round(time.Second))
			return nil
		},
	}
}

// A shopWatch follows the pods of the Deployment default/shop.
type shopWatch struct {
	replicas, ready, mostDown int
	// crashedOn holds the node of each pod that the image crashed.
	crashedOn map[string]string
	// since is the first crash since all pods were last ready, and slowest the longest such spell.
	since   time.Time
	slowest time.Duration
}

func (s *Stage) watchShop() *shopWatch {
	ready := func(p *corev1.Pod) bool {
		return p != nil && p.Labels["app"] == "shop" && p.DeletionTimestamp == nil && k8s.PodReady(p)
	}
	w := &shopWatch{crashedOn: map[string]string{}}
	for _, p := range s.Kube.PodsOf("default", "shop") {
		if ready(p) {
			w.ready++
		}
	}
	w.replicas = w.ready
	s.Kube.OnPod(func(before, after *corev1.Pod) {
		if ready(before) {
			w.ready--
		}
		if ready(after) {
			w.ready++
		}
		w.mostDown = max(w.mostDown, w.replicas-w.ready)
		if after != nil && s.Kube.CauseOf(after) == k8s.ByImage && after.Status.ContainerStatuses[0].State.Terminated != nil {
			if len(w.crashedOn) == 0 {
				s.Tell("the new nodes are Ready, but applications crash on them: %s is the first", after.Name)
			}
			w.crashedOn[after.Name] = after.Spec.NodeName
			if w.since.IsZero() {
				w.since = s.Now()
			}
		}
		if w.ready >= w.replicas && !w.since.IsZero() {
			w.slowest = max(w.slowest, s.Now().Sub(w.since))
			w.since = time.Time{}
		}
	})
	return w
}

// whyNotRolledBack names something that a finished rollback would not leave.
func (s *Stage) whyNotRolledBack(groups []*autoscaling.Group, shop *shopWatch) string {
	if len(shop.crashedOn) == 0 {
		return "no pod has run on the bad image"
	}
	for _, g := range groups {
		for _, t := range g.Templates() {
			if !s.EC2.Image(t.Image).Sound() {
				return fmt.Sprintf("%s still launches the bad image %s", g.Name, t.Image)
			}
		}
		for _, m := range g.Members() {
			if !s.EC2.Image(m.Image).Sound() {
				return fmt.Sprintf("%s still runs the bad image %s", m.ID, m.Image)
			}
		}
	}
	if shop.ready < shop.replicas {
		return fmt.Sprintf("shop has %d of its %s", shop.ready, count(shop.replicas, "pod"))
	}
	if left := promise.Leftovers(s.World); len(left) > 0 {
		return left[0]
	}
	return s.whyNotSteady()
}

// whyNotExplained compares the quarantine's reasons with what really crashed, and where.
func (s *Stage) whyNotExplained(shop *shopWatch) string {
	entries, err := quarantine.Read(context.Background(), s.State())
	if err != nil {
		return "the quarantine cannot be read: " + err.Error()
	}
	for _, entry := range entries {
		for pod, node := range shop.crashedOn {
			facts := []string{"Deployment default/shop", pod, "CrashLoopBackOff", node}
			if !slices.ContainsFunc(facts, func(fact string) bool { return !strings.Contains(entry.Reason, fact) }) {
				return ""
			}
		}
	}
	return "no entry of the quarantine names the workload, a pod that crashed, its last state and its node"
}
