package lifecycle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions/internal/inbox"
	"github.com/nodedrover/drover/functions/lifecycle/internal/drainer"
	"github.com/nodedrover/drover/functions/lifecycle/internal/launchgate"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/aws/hook"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/platform/state"
)

type handler struct {
	env     function.Env
	scaling *autoscaling.Client
	kube    *kube.Client
	groups  *asg.Directory
	queue   drain.Queue
	gate    *launchgate.Gate
	drainer *drainer.Drainer
}

func newHandler(env function.Env) *handler {
	h := &handler{env: env, scaling: autoscaling.NewFromConfig(env.AWS), kube: kube.New(env), queue: drain.NewQueue(env)}
	table := state.Open(dynamodb.NewFromConfig(env.AWS), env.Cluster(), env.Clock)
	h.groups = asg.NewDirectory(h.scaling, env.Config, env.Clock)
	h.gate, h.drainer = launchgate.New(env, table, h.kube), drainer.New(env, table, h.kube)
	return h
}

// An action is a hook's event.
type action struct {
	events.LifecycleAction
	at      time.Time
	message *inbox.Message
}

// work is what a batch asks for.
type work struct {
	sweep bool
	// carriers are the messages that the tasks came from.
	tasks    []drain.Task
	carriers []*inbox.Message
	look     launchgate.Request
	actions  []action
}

func (h *handler) handle(ctx context.Context, payload json.RawMessage) (json.RawMessage, error) {
	batch := inbox.Open(payload)
	var w work
	for _, m := range batch.Messages {
		if err := w.read(m); err != nil {
			batch.SetAside(ctx, h.env, m, err)
		}
	}
	h.admit(ctx, &w)
	// Side by side, so that a drain does not wait for the table, nor a launch for a drain.
	jobs := []func(){func() {
		if err := h.drainer.Run(ctx, w.tasks); err != nil {
			for _, m := range w.carriers {
				m.Retry(err)
			}
		}
	}, func() {
		if err := h.gate.Look(ctx, w.look); err != nil {
			h.env.Log.Warn("the launching instances wait for the next sweep", "error", err)
		}
	}}
	_ = h.env.Clock.Each(len(jobs), len(jobs), func(i int) error { jobs[i](); return nil }) // Each job sees to its own errors.
	if w.sweep {
		// Lambda's retry would come no sooner than the next sweep.
		if err := h.sweep(ctx); err != nil {
			h.env.Log.Warn("the sweep left something for the next", "error", err)
		}
	}
	return batch.Reply(h.env)
}

func (w *work) read(m *inbox.Message) error {
	var own drain.Work
	if err := json.Unmarshal(m.Body, &own); err == nil && (len(own.Tasks) > 0 || own.Gate != 0) {
		w.tasks, w.carriers, w.look.Number = append(w.tasks, own.Tasks...), append(w.carriers, m), max(w.look.Number, own.Gate)
		return nil
	}
	event, err := events.Parse(m.Body)
	if err != nil {
		return err
	}
	switch event.DetailType {
	case events.Scheduled{}.DetailType():
		w.sweep = true
	case events.LaunchAction{}.DetailType(), events.TerminateAction{}.DetailType():
		var detail events.TerminateAction // The two have the same fields.
		if err := event.Decode(&detail); err != nil {
			return err
		}
		if detail.Group == "" || detail.Instance == "" {
			return errors.New("the lifecycle action names no group or no instance")
		}
		w.actions = append(w.actions, action{detail.LifecycleAction, event.Time, m})
	default:
		return fmt.Errorf("no event of the type %q is expected here", event.DetailType)
	}
	return nil
}

// admit turns the hooks' events into work. Every stack's hooks have the same
// names, so an event may be another cluster's.
func (h *handler) admit(ctx context.Context, w *work) {
	if len(w.actions) == 0 {
		return
	}
	groups := make([]string, len(w.actions))
	for i, a := range w.actions {
		groups[i] = a.Group
	}
	set, err := h.groups.LookupGroups(ctx, groups...)
	for _, a := range w.actions {
		if err != nil {
			a.message.Retry(err)
			continue
		}
		switch g := set.Held(a.Group); {
		case g == nil:
		case a.Hook == names.TerminateHook:
			w.tasks, w.carriers = append(w.tasks, h.hold(g, a.Instance, a.at)), append(w.carriers, a.message)
		case a.Hook == names.LaunchHook && a.Destination == "WarmPool":
			_, err := hook.Action{Group: a.Group, Hook: a.Hook, Instance: a.Instance}.Complete(ctx, h.scaling, hook.Continue)
			a.message.Retry(err)
		case a.Hook == names.LaunchHook:
			w.look.Announced = true
		}
	}
}

// hold returns the task for an instance that the terminate hook has held since a time.
func (h *handler) hold(g *asg.Group, instance string, since time.Time) drain.Task {
	settings := config.DrainOf(g.Spec)
	order := drain.Forced(g.Name, settings, drainer.Actor, "the group is terminating its instance", since.Add(settings.ForcedDeadline))
	member, _ := g.Member(instance)
	doomed := member.State == types.LifecycleStateTerminating || member.State == types.LifecycleStateTerminatingWait
	return drain.Task{Instance: instance, Generation: h.env.Clock.Now().UnixMilli(), Order: &order, HookWaiting: true, Terminating: doomed}
}
