// Package faults makes a world hostile. Every choice comes from the world's
// seed, so a run replays exactly.
package faults

import (
	"fmt"
	"math"
	"time"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/sim"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
)

// The kinds of fault. Delays also reorder events.
const (
	Lost       = "lost event"
	Repeated   = "repeated event"
	Delayed    = "delayed event"
	Throttled  = "throttled call"
	Failed     = "failed call"
	Unanswered = "unanswered write"
	Stale      = "stale read"
	Outage     = "outage"
	Killed     = "killed invocation"
)

// Speaker is who the timeline names for a fault.
const Speaker = "fault"

// Span is how long faults go on. They must end for "the work still finishes"
// to be something that a run can show.
const Span = 2 * time.Hour

const (
	maxDelay = 3 * time.Minute
	// maxWarningDelay leaves most of a spot warning's two minutes.
	maxWarningDelay = 10 * time.Second
	maxLag          = 10 * time.Second
	spotWarning     = "EC2 Spot Instance Interruption Warning"
)

// An Injector disturbs one world.
type Injector struct {
	world  *world.World
	random *sim.Rand
	// rates are the chances of each kind; nil once it is calm.
	rates     map[string]float64
	downUntil map[string]time.Time
	// missed holds the schedules whose last tick did not come on time.
	missed   map[string]bool
	timers   []*sim.Timer
	usualLag time.Duration
}

// Inject starts the faults. Each seed leaves some kinds out and weights the
// others, which finds more than a little of everything does.
func Inject(w *world.World) *Injector {
	i := &Injector{
		world: w, random: w.Sim.Rand("faults"), usualLag: w.Account.MaxLag,
		rates: map[string]float64{}, downUntil: map[string]time.Time{}, missed: map[string]bool{},
	}
	for _, kind := range []struct {
		name string
		most float64
	}{
		{Lost, 0.3}, {Repeated, 0.3}, {Delayed, 0.4}, {Throttled, 0.1}, {Failed, 0.05}, {Unanswered, 0.1}, {Stale, 0.4}, {Killed, 0.02},
	} {
		if i.random.Chance(0.7) {
			i.rates[kind.name] = kind.most * i.random.Float64()
		}
	}
	if i.rates[Stale] > 0 {
		w.Account.MaxLag, w.Account.Remember = maxLag, true
	}
	w.Bus.Carry = i.carryEvent
	w.SQS.Carry = func() []time.Duration { return i.carry(true, maxDelay) }
	w.Account.Before(i.before)
	w.Account.After(i.after)
	i.planOutages()
	i.timers = append(i.timers, w.Sim.After(Span, i.Calm))
	return i
}

// Calm ends the faults. Events that are on their way still arrive late.
func (i *Injector) Calm() {
	for _, t := range i.timers {
		t.Stop()
	}
	i.rates, i.world.Account.MaxLag, i.world.Account.Remember = nil, i.usualLag, false
	clear(i.downUntil)
}

func (i *Injector) strikes(kind, service string) bool {
	if i.rates[kind] == 0 || !i.random.Chance(i.rates[kind]) {
		return false
	}
	i.record(kind, service)
	return true
}

func (i *Injector) record(kind, service string) {
	i.world.Faults = append(i.world.Faults, world.Fault{Kind: kind, Service: service, At: i.world.Now()})
}

// carryEvent never loses a spot warning, since nothing could recover it. Nor does
// it lose or delay two ticks of one schedule running: a schedule that stops is
// drover being down, which the hooks' defaults are for.
func (i *Injector) carryEvent(route events.Route, e events.Envelope) []time.Duration {
	if e.DetailType == spotWarning {
		return i.carry(false, maxWarningDelay)
	}
	if i.missed[route.Name] {
		i.missed[route.Name] = false
		return []time.Duration{0}
	}
	delays := i.carry(true, maxDelay)
	i.missed[route.Name] = route.Every > 0 && (len(delays) == 0 || delays[0] > 0)
	return delays
}

func (i *Injector) carry(losable bool, latest time.Duration) []time.Duration {
	if losable && i.strikes(Lost, "") {
		return nil
	}
	delays := []time.Duration{0}
	if i.strikes(Delayed, "") {
		delays[0] = i.random.Between(0, latest)
	}
	if i.strikes(Repeated, "") {
		delays = append(delays, i.random.Between(0, maxDelay))
	}
	return delays
}

func (i *Injector) before(c *wire.Call) error {
	switch {
	case c.Caller.Admin:
	case c.Time.Before(i.downUntil[c.Service]):
		return c.Unavailable()
	case i.strikes(Throttled, c.Service):
		return c.Throttled()
	case i.strikes(Failed, c.Service):
		return c.Unavailable()
	case !c.Write:
		c.Stale = i.rates[Stale] > 0 && i.random.Chance(i.rates[Stale])
	}
	return nil
}

func (i *Injector) after(c *wire.Call) error {
	switch {
	case c.Caller.Admin:
	case c.Past:
		i.record(Stale, c.Service)
	case c.Caller.Kill != nil && i.strikes(Killed, c.Service):
		c.Caller.Kill()
	case c.Write && i.strikes(Unanswered, c.Service):
		return c.Unavailable()
	}
	return nil
}

// planOutages takes the table and the Kubernetes API away for minutes, and
// other services for just long enough to outlast the SDK's retries.
func (i *Injector) planOutages() {
	for _, o := range []struct {
		service, name string
		chance        float64
		longest       time.Duration
	}{
		{"dynamodb", "DynamoDB", 0.4, 5 * time.Minute},
		{"k8s", "the Kubernetes API", 0.4, 5 * time.Minute},
		{"autoscaling", "Auto Scaling's API", 0.2, time.Minute},
		{"ec2", "EC2's API", 0.2, time.Minute},
		{"ssm", "SSM", 0.1, time.Minute},
		{"events", "EventBridge's API", 0.1, time.Minute},
		{"sqs", "SQS's API", 0.1, time.Minute},
		{"eks", "EKS's API", 0.1, time.Minute},
	} {
		if !i.random.Chance(o.chance) {
			continue
		}
		// From one second to an hour, evenly by order of magnitude, so that short
		// scenarios meet outages too.
		start := time.Duration(math.Pow(3600, i.random.Float64())) * time.Second
		length := i.random.Between(20*time.Second, o.longest).Round(time.Second)
		i.timers = append(i.timers, i.world.Sim.After(start, func() {
			now := i.world.Now()
			i.downUntil[o.service] = now.Add(length)
			i.world.Faults = append(i.world.Faults, world.Fault{Kind: Outage, Service: o.service, At: now, Until: now.Add(length)})
			i.world.Say(Speaker, fmt.Sprintf("%s is away for %s", o.name, length))
		}))
	}
}

// KillAfter kills the invocation that makes the functions' nth write from now,
// at the instant that the write has taken effect.
func KillAfter(w *world.World, n int) {
	w.Account.After(func(c *wire.Call) error {
		if !c.Write || c.Caller.Kill == nil {
			return nil
		}
		if n--; n == 0 {
			w.Faults = append(w.Faults, world.Fault{Kind: Killed, Service: c.Service, At: c.Time})
			w.Say(Speaker, c.Caller.Name+" is killed after "+c.Action)
			c.Caller.Kill()
		}
		return nil
	})
}
