// Package act makes the writes that the planner asks for. Each may be repeated, so
// meeting its own earlier effect counts as success.
package act

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/awserr"
	"github.com/nodedrover/drover/shared/platform/function"
)

const (
	inFlight = 16
	// writeLimit leaves the pass the time to store what came of the writes.
	writeLimit = 15 * time.Second
)

// An Actor writes to AWS and to the cluster.
type Actor struct {
	env       function.Env
	kube      *kube.Client
	drains    *drain.Requester
	lifecycle drain.Queue
	scaling   *autoscaling.Client
	ec2       *ec2.Client
	bus       events.Bus
	// These say when a rebuild and a refresh were last asked for, in Unix nanoseconds.
	rebuildAsked, refreshAsked atomic.Int64
}

// New makes no call.
func New(env function.Env, client *kube.Client) *Actor {
	return &Actor{
		env: env, kube: client, drains: drain.NewRequester(env, client), lifecycle: drain.NewQueue(env),
		scaling: autoscaling.NewFromConfig(env.AWS), ec2: ec2.NewFromConfig(env.AWS), bus: eventbridge.NewFromConfig(env.AWS),
	}
}

// errRepeated marks an action whose effect was there already, and is no news.
var errRepeated = errors.New("done before")

// A refusal is an answer that trying again at once would not change.
type refusal struct{ error }

// Do takes the actions on a group, which is nil when it does not exist.
func (a *Actor) Do(ctx context.Context, name string, g *asg.Group, actions []action.Action) []action.Outcome {
	ctx, cancel := a.env.Clock.WithTimeout(ctx, writeLimit)
	defer cancel()
	results := make([]action.Outcome, len(actions))
	errs := make([]error, len(actions))
	_ = a.env.Clock.Each(len(actions), inFlight, func(i int) error { // The results hold the errors.
		results[i].Action = actions[i]
		if launch, ok := actions[i].(action.LaunchCanary); ok {
			results[i].Instance, errs[i] = a.launch(ctx, launch)
		} else {
			errs[i] = a.do(ctx, name, g, actions[i])
		}
		return nil
	})
	var news []action.Outcome
	for i, result := range results {
		if errs[i] != nil {
			result.Failure = errs[i].Error()
			_, result.Refused = errors.AsType[refusal](errs[i])
		}
		if !errors.Is(errs[i], errRepeated) {
			news = append(news, result)
		}
	}
	return news
}

func (a *Actor) do(ctx context.Context, name string, g *asg.Group, planned action.Action) error {
	switch planned := planned.(type) {
	case action.Mark:
		return a.patch(ctx, planned.Node, planned.Marks.Apply)
	case action.IsolateCanary:
		return a.isolate(ctx, name, planned)
	case action.Permit:
		return a.patch(ctx, planned.Node, planned.Apply)
	case action.Fence:
		return a.patch(ctx, planned.Node, planned.Apply)
	case action.Move:
		return a.lifecycle.SendMove(ctx, planned.Move)
	case action.Drain:
		return a.drains.Request(ctx, planned.Order, planned.Node.DeepCopy())
	case action.CancelDrain:
		return a.drains.Cancel(ctx, draft.Actor, planned.Node.DeepCopy())
	case action.TerminateCanary:
		return a.discard(ctx, planned.Instance)
	case action.Rebuild:
		return a.ask(ctx, &a.rebuildAsked, time.Minute, events.RebuildRequested{Cluster: a.env.Cluster()})
	case action.Refresh:
		return a.ask(ctx, &a.refreshAsked, 5*time.Second, events.RefreshRequested{Cluster: a.env.Cluster()})
	case action.SetDesired:
		return a.setDesired(ctx, name, planned.Desired)
	case action.EnterStandby:
		return a.enterStandby(ctx, name, planned.Instances)
	case action.ExitStandby:
		return a.exitStandby(ctx, name, planned.Instances)
	case action.Terminate:
		return a.terminate(ctx, planned)
	}
	return a.configure(ctx, name, g, planned)
}

// ask sends a request unless the last was a short while ago. Each covers every group,
// and one for each of hundreds would fill the account's concurrency for hours.
func (a *Actor) ask(ctx context.Context, asked *atomic.Int64, every time.Duration, request events.Detail) error {
	last := asked.Load()
	now := a.env.Clock.Now().UnixNano()
	if time.Duration(now-last) < every || !asked.CompareAndSwap(last, now) {
		return errRepeated
	}
	return events.Publish(ctx, a.bus, request)
}

// patch works on a copy, since the snapshot's Nodes are shared.
func (a *Actor) patch(ctx context.Context, node *corev1.Node, change func(*corev1.Node)) error {
	if _, err := a.kube.PatchNode(ctx, node.DeepCopy(), change); !errors.Is(err, kube.ErrNodeGone) {
		return err
	}
	return nil
}

// failed words an error for a blocker: without the request id, which would make
// each try look like a new one.
func failed(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s: %s", what, awserr.Message(err))
}
