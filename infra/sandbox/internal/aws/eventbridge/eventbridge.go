// Package eventbridge is EventBridge's default bus, with a rule for each route.
package eventbridge

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/sim"
)

const (
	maxEntries = 10
	maxRequest = 256 << 10
)

// A Bus matches events against rules and delivers them.
type Bus struct {
	// Events holds every event that was put on the bus; ticks are left out.
	Events []events.Envelope
	// Carry, when set, decides one delivery's fate: it returns a further delay
	// for each copy that arrives, so none loses the event.
	Carry func(events.Route, events.Envelope) []time.Duration

	account *wire.Account
	random  *sim.Rand
	deliver func(events.Route, []byte)
	rules   []*rule
}

type rule struct {
	events.Route
	timer *sim.Timer
}

// New registers PutEvents and takes over the account's Emit.
func New(a *wire.Account, deliver func(events.Route, []byte)) *Bus {
	b := &Bus{account: a, random: a.Sim.Rand("bus"), deliver: deliver}
	a.Emit = b.emit
	s := a.Service(wire.Service{
		Prefix: "events", Latency: 25 * time.Millisecond,
		Throttled: "ThrottlingException", Denied: "AccessDeniedException", Internal: "InternalException",
		WriteRate: wire.Rate{Burst: 400, PerSecond: 400},
	})
	wire.Write(s, b.putEvents, func(in *eventbridge.PutEventsInput) []wire.Resource {
		var resources []wire.Resource
		for _, e := range in.Entries {
			resources = append(resources, wire.Resource{ARN: wire.ARN("events", "event-bus/default"), Keys: map[string][]string{
				"events:source": {aws.ToString(e.Source)}, "events:detail-type": {aws.ToString(e.DetailType)},
			}})
		}
		return resources
	})
	return b
}

// SetRoutes replaces the rules. A schedule that is unchanged keeps its beat.
func (b *Bus) SetRoutes(routes []events.Route) {
	old := b.rules
	b.rules = nil
	for _, route := range routes {
		i := slices.IndexFunc(old, func(r *rule) bool { return r.Name == route.Name && r.Every == route.Every })
		if i >= 0 {
			old[i].Route = route
			b.rules, old = append(b.rules, old[i]), slices.Delete(old, i, i+1)
			continue
		}
		r := &rule{Route: route}
		if route.Every > 0 {
			b.schedule(r)
		}
		b.rules = append(b.rules, r)
	}
	for _, r := range old {
		r.timer.Stop()
	}
}

// schedule starts at some second of the coming minute, as a rate expression does.
func (b *Bus) schedule(r *rule) {
	tick := func() { b.tick(r) }
	r.timer = b.account.Sim.After(b.random.Between(time.Second, time.Minute), func() {
		r.timer = b.account.Sim.Every(r.Every, tick)
		tick()
	})
}

func (b *Bus) tick(r *rule) {
	resources := []string{wire.ARN("events", "rule/"+r.Name)}
	b.send(r.Route, b.envelope("aws.events", events.Scheduled{}.DetailType(), resources, []byte("{}")))
}

// Hasten fires now, besides their usual beat, the schedules that are slower
// than once a minute, so that a run need not sit out an idle hour. Given
// functions, it fires only theirs.
func (b *Bus) Hasten(functions ...string) {
	for _, r := range b.rules {
		if r.Every > time.Minute && (len(functions) == 0 || slices.Contains(functions, r.Function)) {
			b.tick(r)
		}
	}
}

func (b *Bus) envelope(source, detailType string, resources []string, detail []byte) events.Envelope {
	return events.Envelope{
		Version: "0", ID: b.random.UUID(), DetailType: detailType, Source: source, Account: wire.AccountID,
		Time: b.account.Sim.Now().Truncate(time.Second), Region: wire.Region, Resources: append([]string{}, resources...), Detail: detail,
	}
}

func (b *Bus) emit(source, detailType string, resources []string, detail any) {
	body, err := json.Marshal(detail)
	if err != nil {
		b.account.Defect("the event %q cannot be encoded: %v", detailType, err)
		return
	}
	b.Put(b.envelope(source, detailType, resources, body))
}

// Put sends an event down every route that matches it.
func (b *Bus) Put(e events.Envelope) {
	b.Events = append(b.Events, e)
	for _, r := range b.rules {
		if r.Pattern != nil && Matches(r.Pattern, e) {
			b.send(r.Route, e)
		}
	}
}

func (b *Bus) send(route events.Route, e events.Envelope) {
	payload, err := json.Marshal(e)
	if err != nil {
		b.account.Defect("the event %q cannot be encoded: %v", e.DetailType, err)
		return
	}
	delays := []time.Duration{0}
	if b.Carry != nil {
		delays = b.Carry(route, e)
	}
	for _, delay := range delays {
		b.account.Sim.After(delay+b.random.Between(50*time.Millisecond, 500*time.Millisecond), func() { b.deliver(route, payload) })
	}
}

// Matches reports whether a rule with that pattern takes the event.
func Matches(p *events.Pattern, e events.Envelope) bool {
	if !slices.Contains(p.Source, e.Source) || !slices.Contains(p.DetailType, e.DetailType) {
		return false
	}
	var detail map[string]any
	if len(p.Detail) > 0 && json.Unmarshal(e.Detail, &detail) != nil {
		return false
	}
	for field, wanted := range p.Detail {
		// A field that holds a list matches by any of its elements.
		values, ok := detail[field].([]any)
		if !ok {
			values = []any{detail[field]}
		}
		if !slices.ContainsFunc(wanted, func(w string) bool { return slices.Contains(values, any(w)) }) {
			return false
		}
	}
	return true
}

func (b *Bus) putEvents(_ *wire.Request, in *eventbridge.PutEventsInput) (*eventbridge.PutEventsOutput, error) {
	total := 0
	for _, e := range in.Entries {
		total += len(aws.ToString(e.Source)) + len(aws.ToString(e.DetailType)) + len(aws.ToString(e.Detail))
	}
	if len(in.Entries) == 0 || len(in.Entries) > maxEntries || total > maxRequest {
		return nil, wire.Errorf("ValidationException", "A request takes 1 to %d entries, of at most %d bytes together", maxEntries, maxRequest)
	}
	out := &eventbridge.PutEventsOutput{}
	for _, entry := range in.Entries {
		if code := refusal(entry); code != "" {
			out.FailedEntryCount++
			out.Entries = append(out.Entries, types.PutEventsResultEntry{ErrorCode: &code, ErrorMessage: new("The entry was not accepted.")})
			continue
		}
		e := b.envelope(*entry.Source, *entry.DetailType, entry.Resources, []byte(*entry.Detail))
		out.Entries = append(out.Entries, types.PutEventsResultEntry{EventId: &e.ID})
		// An entry for a bus that does not exist is accepted, and dropped.
		if name := aws.ToString(entry.EventBusName); name == "" || name == "default" {
			b.Put(e)
		}
	}
	return out, nil
}

func refusal(e types.PutEventsRequestEntry) string {
	var object map[string]json.RawMessage
	switch {
	case aws.ToString(e.Source) == "" || aws.ToString(e.DetailType) == "" || e.Detail == nil:
		return "InvalidArgument"
	case strings.HasPrefix(*e.Source, "aws."):
		return "NotAuthorizedForSourceException"
	case json.Unmarshal([]byte(*e.Detail), &object) != nil:
		return "MalformedDetail"
	}
	return ""
}
