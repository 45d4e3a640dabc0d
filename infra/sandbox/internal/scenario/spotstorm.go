package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
)

// What a storm of up to stormSize nodes must keep to, in an account with ten
// concurrent executions.
const (
	stormSize   = 500
	cordonLimit = 15 * time.Second
	evictLimit  = 100 * time.Second
)

func spotStorm() Scenario {
	return Scenario{
		Name:    "spot-storm",
		Summary: "Every node gets a spot warning within five seconds",
		Adapt:   stopAutoscaling,
		Prepare: addWorkloads,
		Play: func(s *Stage) error {
			start := s.Now()
			warned := s.members(s.Managed()...)
			var pods []string
			for _, m := range warned {
				pods = append(pods, m.Kubelet.Undrained()...)
				s.Sim.After(s.Sim.Rand("storm").Between(0, 5*time.Second), func() { s.Instances.WarnSpot(m.Instance) })
			}
			s.Tell("EC2 warns that it will take back all %s", count(len(warned), "instance"))
			s.Run(ec2instances.Notice)
			if !s.Disturbed && len(warned) <= stormSize {
				if err := s.judgeStorm(start, warned, pods); err != nil {
					return err
				}
			}
			err := s.Await(time.Hour, func() string {
				if slices.ContainsFunc(warned, func(m *autoscaling.Member) bool { return s.AutoScaling.Member(m.ID) != nil }) {
					return "a warned instance is still in its group"
				}
				return s.whyNotSteady()
			})
			if err == nil {
				s.Tell("every group is whole again")
			}
			return err
		},
	}
}

func (s *Stage) judgeStorm(start time.Time, warned []*autoscaling.Member, pods []string) error {
	// Reading the journal backwards leaves the time of each one's first entry.
	cordons := map[string]time.Time{}
	evictions := map[string]time.Time{}
	for _, c := range slices.Backward(s.Journal.Cordons) {
		cordons[c.Instance] = c.At
	}
	for _, e := range slices.Backward(s.Journal.Evictions) {
		evictions[e.Pod] = e.At
	}
	var cordoned, evicted time.Duration
	for _, m := range warned {
		if cordons[m.ID].IsZero() {
			return fmt.Errorf("the node of %s was not cordoned", m.ID)
		}
		cordoned = max(cordoned, cordons[m.ID].Sub(start))
	}
	for _, pod := range pods {
		if evictions[pod].IsZero() {
			return fmt.Errorf("no eviction was sent for pod %s", pod)
		}
		evicted = max(evicted, evictions[pod].Sub(start))
	}
	s.Tell("every node was cordoned within %.1f s of the first warning, and every eviction sent within %.1f s", cordoned.Seconds(), evicted.Seconds())
	if cordoned > cordonLimit || evicted > evictLimit {
		return fmt.Errorf("the limits are %s and %s", cordonLimit, evictLimit)
	}
	return s.checkNoPodLost()
}
