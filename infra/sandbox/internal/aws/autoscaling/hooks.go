package autoscaling

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/sim"
)

const (
	launchTransition    = "autoscaling:EC2_INSTANCE_LAUNCHING"
	terminateTransition = "autoscaling:EC2_INSTANCE_TERMINATING"
	proceed, abandon    = "CONTINUE", "ABANDON"
)

// An action is one hook holding one instance.
type action struct {
	hook       types.LifecycleHook
	token      string
	started    time.Time
	heartbeats int
	timeout    *sim.Timer
}

// Waiting returns when the named hook began to hold the instance, if it does.
func (m *Member) Waiting(hook string) (time.Time, bool) {
	for _, a := range m.actions {
		if *a.hook.LifecycleHookName == hook {
			return a.started, true
		}
	}
	return time.Time{}, false
}

// hold keeps the instance in a wait state until every hook of the transition
// has ended, or one has abandoned it.
func (m *Member) hold(transition string, wait types.LifecycleState, origin, destination string, then func(abandoned bool)) {
	g := m.Group
	m.enter(wait)
	m.proceed = then
	for _, hook := range g.hooks {
		if *hook.LifecycleTransition != transition {
			continue
		}
		a := &action{hook: hook, token: g.s.rand.UUID(), started: g.s.sim.Now()}
		m.actions = append(m.actions, a)
		m.extend(a)
		detailType := "EC2 Instance-launch Lifecycle Action"
		if transition == terminateTransition {
			detailType = "EC2 Instance-terminate Lifecycle Action"
		}
		g.emit(detailType, map[string]string{
			"LifecycleActionToken": a.token, "LifecycleHookName": *hook.LifecycleHookName, "EC2InstanceId": m.ID,
			"LifecycleTransition": transition, "Origin": origin, "Destination": destination,
		})
	}
	if len(m.actions) == 0 {
		then(false)
	}
}

// extend restarts the action's timeout, up to the global cap.
func (m *Member) extend(a *action) {
	s := m.Group.s
	left, ending := time.Duration(*a.hook.HeartbeatTimeout)*time.Second, journal.HookTimedOut
	if toCap := a.started.Add(time.Duration(*a.hook.GlobalTimeout) * time.Second).Sub(s.sim.Now()); toCap < left {
		left, ending = toCap, journal.HookCapped
	}
	a.timeout.Stop()
	a.timeout = s.sim.After(left, func() { m.conclude(a, journal.AutoScaling, ending, *a.hook.DefaultResult) })
}

func (m *Member) conclude(a *action, caller, ending, result string) {
	m.drop(a, caller, ending, result)
	if result == abandon {
		m.discardActions()
	}
	if len(m.actions) == 0 {
		m.proceed(result == abandon)
	}
}

func (m *Member) drop(a *action, caller, ending, result string) {
	s := m.Group.s
	a.timeout.Stop()
	m.actions = slices.DeleteFunc(m.actions, func(other *action) bool { return other == a })
	s.journal.Hooks = append(s.journal.Hooks, journal.Hook{
		Stamp: s.ec2.Stamp(caller), Place: s.ec2.Place(m.Instance), Name: *a.hook.LifecycleHookName,
		Terminating: *a.hook.LifecycleTransition == terminateTransition, Started: a.started, Heartbeats: a.heartbeats,
		Ending: ending, Result: result, Pods: m.Kubelet.Undrained(),
	})
}

func (m *Member) discardActions() {
	for len(m.actions) > 0 {
		m.drop(m.actions[0], journal.AutoScaling, journal.HookDiscarded, "")
	}
}

func (s *AutoScaling) registerHooks(service *wire.Service) {
	write(s, service, func(in *autoscaling.PutLifecycleHookInput) *string { return in.AutoScalingGroupName }, putHook)
	write(s, service, func(in *autoscaling.DeleteLifecycleHookInput) *string { return in.AutoScalingGroupName }, deleteHook)
	write(s, service, func(in *autoscaling.CompleteLifecycleActionInput) *string { return in.AutoScalingGroupName }, complete)
	write(s, service, func(in *autoscaling.RecordLifecycleActionHeartbeatInput) *string { return in.AutoScalingGroupName }, heartbeat)
	wire.Read(service, s.describeHooks, nil)
}

var hookName = regexp.MustCompile(`^[A-Za-z0-9_/-]{1,255}$`)

// PutHook adds or changes a lifecycle hook.
func (g *Group) PutHook(spec types.LifecycleHookSpecification) error {
	at := slices.IndexFunc(g.hooks, func(h types.LifecycleHook) bool { return *h.LifecycleHookName == *spec.LifecycleHookName })
	hook := types.LifecycleHook{HeartbeatTimeout: new(int32(3600)), DefaultResult: new(abandon), LifecycleTransition: new("")}
	if at >= 0 {
		hook = g.hooks[at]
	}
	hook.AutoScalingGroupName, hook.LifecycleHookName, hook.NotificationMetadata = &g.Name, spec.LifecycleHookName, spec.NotificationMetadata
	hook.LifecycleTransition = cmp.Or(spec.LifecycleTransition, hook.LifecycleTransition)
	hook.HeartbeatTimeout, hook.DefaultResult = cmp.Or(spec.HeartbeatTimeout, hook.HeartbeatTimeout), cmp.Or(spec.DefaultResult, hook.DefaultResult)
	hook.GlobalTimeout = new(min(48*3600, 100**hook.HeartbeatTimeout))
	switch {
	case !hookName.MatchString(*hook.LifecycleHookName), *hook.HeartbeatTimeout < 30, *hook.HeartbeatTimeout > 7200,
		*hook.DefaultResult != proceed && *hook.DefaultResult != abandon,
		*hook.LifecycleTransition != launchTransition && *hook.LifecycleTransition != terminateTransition:
		return invalid("The lifecycle hook's name, transition, timeout or default result is not valid")
	case at >= 0:
		g.hooks[at] = hook
	case len(g.hooks) == 50:
		return &types.LimitExceededFault{Message: new("A group may have at most 50 lifecycle hooks")}
	default:
		g.hooks = append(g.hooks, hook)
	}
	return nil
}

func putHook(_ *wire.Request, g *Group, in *autoscaling.PutLifecycleHookInput) (*autoscaling.PutLifecycleHookOutput, error) {
	return &autoscaling.PutLifecycleHookOutput{}, g.PutHook(types.LifecycleHookSpecification{
		LifecycleHookName: in.LifecycleHookName, LifecycleTransition: in.LifecycleTransition,
		HeartbeatTimeout: in.HeartbeatTimeout, DefaultResult: in.DefaultResult, NotificationMetadata: in.NotificationMetadata,
	})
}

// deleteHook abandons the instances that it holds on their way in, and lets go
// those on their way out.
func deleteHook(r *wire.Request, g *Group, in *autoscaling.DeleteLifecycleHookInput) (*autoscaling.DeleteLifecycleHookOutput, error) {
	named := func(h types.LifecycleHook) bool { return *h.LifecycleHookName == *in.LifecycleHookName }
	if !slices.ContainsFunc(g.hooks, named) {
		return nil, invalid("No Lifecycle Hook found with name '%s' for group '%s'", *in.LifecycleHookName, g.Name)
	}
	g.hooks = slices.DeleteFunc(g.hooks, named)
	for _, m := range g.Members() {
		if at := slices.IndexFunc(m.actions, func(a *action) bool { return named(a.hook) }); at >= 0 {
			a, result := m.actions[at], proceed
			if *a.hook.LifecycleTransition == launchTransition {
				result = abandon
			}
			m.conclude(a, r.Caller.Name, journal.HookDeleted, result)
		}
	}
	return &autoscaling.DeleteLifecycleHookOutput{}, nil
}

func (g *Group) active(hook, instance, token *string) (*Member, *action, error) {
	candidates := g.members
	if m := g.s.members[aws.ToString(instance)]; m != nil && m.Group == g {
		candidates = []*Member{m}
	}
	for _, m := range candidates {
		for _, a := range m.actions {
			if *a.hook.LifecycleHookName == *hook && (token != nil && *token == a.token || token == nil && aws.ToString(instance) == m.ID) {
				return m, a, nil
			}
		}
	}
	return nil, nil, invalid("No active Lifecycle Action found with instance ID %s", aws.ToString(instance))
}

func complete(r *wire.Request, g *Group, in *autoscaling.CompleteLifecycleActionInput) (*autoscaling.CompleteLifecycleActionOutput, error) {
	if result := *in.LifecycleActionResult; result != proceed && result != abandon {
		return nil, invalid("'LifecycleActionResult' must be one of: CONTINUE, ABANDON")
	}
	m, a, err := g.active(in.LifecycleHookName, in.InstanceId, in.LifecycleActionToken)
	if err == nil {
		m.conclude(a, r.Caller.Name, journal.HookCompleted, *in.LifecycleActionResult)
	}
	return &autoscaling.CompleteLifecycleActionOutput{}, err
}

func heartbeat(_ *wire.Request, g *Group, in *autoscaling.RecordLifecycleActionHeartbeatInput) (*autoscaling.RecordLifecycleActionHeartbeatOutput, error) {
	m, a, err := g.active(in.LifecycleHookName, in.InstanceId, in.LifecycleActionToken)
	if err == nil {
		a.heartbeats++
		m.extend(a)
	}
	return &autoscaling.RecordLifecycleActionHeartbeatOutput{}, err
}

func (s *AutoScaling) describeHooks(_ *wire.Request, in *autoscaling.DescribeLifecycleHooksInput) (*autoscaling.DescribeLifecycleHooksOutput, error) {
	g, err := s.find(in.AutoScalingGroupName)
	if err != nil {
		return nil, err
	}
	return &autoscaling.DescribeLifecycleHooksOutput{LifecycleHooks: slices.DeleteFunc(slices.Clone(g.hooks), func(h types.LifecycleHook) bool {
		return len(in.LifecycleHookNames) > 0 && !slices.Contains(in.LifecycleHookNames, *h.LifecycleHookName)
	})}, nil
}
