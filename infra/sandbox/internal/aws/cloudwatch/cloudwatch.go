// Package cloudwatch is CloudWatch's alarms, whose states a scenario sets.
package cloudwatch

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

const maxNames = 100

// An Alarm is a metric alarm or a composite one.
type Alarm struct {
	Name      string
	State     types.StateValue
	Since     time.Time
	Composite bool
}

// CloudWatch holds the account's alarms.
type CloudWatch struct {
	account *wire.Account
	alarms  map[string]*Alarm
}

// New registers DescribeAlarms.
func New(a *wire.Account) *CloudWatch {
	c := &CloudWatch{account: a, alarms: map[string]*Alarm{}}
	s := a.Service(wire.Service{
		Prefix: "cloudwatch", Latency: 50 * time.Millisecond, Throttled: "Throttling", Denied: "AccessDenied", Internal: "InternalServiceError",
		ReadRate: wire.Rate{Burst: 9, PerSecond: 9},
	})
	wire.Read(s, c.describe, on)
	return c
}

func arn(name string) string { return wire.ARN("cloudwatch", "alarm:"+name) }

// on asks for "*" when composite alarms are wanted: CloudWatch returns them
// under no narrower grant.
func on(in *cloudwatch.DescribeAlarmsInput) []wire.Resource {
	switch {
	case slices.Contains(in.AlarmTypes, types.AlarmTypeCompositeAlarm):
		return wire.On("*")
	case len(in.AlarmNames) == 0:
		return wire.On(arn("*"))
	}
	var resources []wire.Resource
	for _, name := range in.AlarmNames {
		resources = append(resources, wire.Resource{ARN: arn(name)})
	}
	return resources
}

// Set puts an alarm in a state, adding it if need be.
func (c *CloudWatch) Set(name string, state types.StateValue) *Alarm {
	if c.alarms[name] == nil {
		c.alarms[name] = &Alarm{Name: name}
	}
	alarm := c.alarms[name]
	if alarm.State != state {
		alarm.State, alarm.Since = state, c.account.Sim.Now()
	}
	return alarm
}

// Alarm returns the alarm of that name, or nil.
func (c *CloudWatch) Alarm(name string) *Alarm { return c.alarms[name] }

// Delete removes an alarm.
func (c *CloudWatch) Delete(name string) { delete(c.alarms, name) }

// listed leaves composite alarms out unless they are asked for, even by name.
func (a *Alarm) listed(in *cloudwatch.DescribeAlarmsInput) bool {
	kind := types.AlarmTypeMetricAlarm
	if a.Composite {
		kind = types.AlarmTypeCompositeAlarm
	}
	return (slices.Contains(in.AlarmTypes, kind) || len(in.AlarmTypes) == 0 && !a.Composite) &&
		(len(in.AlarmNames) == 0 || slices.Contains(in.AlarmNames, a.Name)) &&
		(in.StateValue == "" || in.StateValue == a.State) && strings.HasPrefix(a.Name, aws.ToString(in.AlarmNamePrefix))
}

func (c *CloudWatch) describe(r *wire.Request, in *cloudwatch.DescribeAlarmsInput) (*cloudwatch.DescribeAlarmsOutput, error) {
	if len(in.AlarmNames) > maxNames || len(in.AlarmNames) > 0 && in.AlarmNamePrefix != nil {
		return nil, wire.Errorf("ValidationError", "Give up to %d names, or a prefix", maxNames)
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(c.alarms)), func(name string) bool { return !c.alarms[name].listed(in) })
	page, token, err := wire.Page(r, wire.Paging{Default: 50, Max: 100, Invalid: "InvalidNextToken"}, names, in.NextToken, in.MaxRecords)
	out := &cloudwatch.DescribeAlarmsOutput{NextToken: token}
	for _, name := range page {
		if a := c.alarms[name]; a.Composite {
			out.CompositeAlarms = append(out.CompositeAlarms, types.CompositeAlarm{
				AlarmName: &name, AlarmArn: new(arn(name)), StateValue: a.State, StateUpdatedTimestamp: &a.Since, StateTransitionedTimestamp: &a.Since,
			})
		} else {
			out.MetricAlarms = append(out.MetricAlarms, types.MetricAlarm{
				AlarmName: &name, AlarmArn: new(arn(name)), StateValue: a.State, StateUpdatedTimestamp: &a.Since, StateTransitionedTimestamp: &a.Since,
			})
		}
	}
	return out, err
}
