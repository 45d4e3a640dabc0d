package rollout

import (
	"slices"
	"strings"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/launchspec"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

// This file notices new templates that Auto Scaling cannot launch. A canary does not show
// that, since drover's role launches it and Auto Scaling's own role launches the group.

// A scaling activity has no error code, so its message is searched for these, in lower case.
var (
	// unrelatedSigns show a launch that somebody ended, or that no template would have saved.
	unrelatedSigns = []string{
		"lifecycle action", "client.userinitiated", "server.internalerror", "server.scheduledstop", "server.spotinstance",
		"request limit", "rate exceeded", "internal error", "free addresses", "subnet id", "volumelimitexceeded",
	}
	// shortageSigns show that EC2 lacks the hardware, or the account a quota for it.
	shortageSigns = []string{"capacity", "quota", "limit", "count exceeded", "spot request", "availability zone"}
	// templateSigns show that something which the template names was refused. EC2 reports
	// a KMS key that it may not use as Client.InternalError, too.
	templateSigns = []string{"kms", "client.internalerror", "snapshot", "image id", "launch template", "not authorized"}
)

// cannotLaunch returns a cause when a launch that began after the given time failed, and
// the last good templates would likely have worked. It blames no template: the cure is
// usually a key's policy or a quota, after which the same templates are right.
func cannotLaunch(d *draft.Draft, since time.Time) (*rollbackCause, result.Result) {
	state := d.State
	changed := launchspec.Changes(state.Live, state.LastGood)
	if state.LastGood.IsZero() || len(changed) == 0 || d.Group.Launched() >= d.Group.Desired {
		return nil, result.GoOn()
	}
	failure, known := d.Read.LaunchFailure()
	if !known {
		return nil, result.Unread()
	}
	// A launch that began before the group was pointed at the templates did not use them.
	if !failure.At.After(since) || !failure.At.After(state.LiveSince) || !causedByChange(d, failure, changed) {
		return nil, result.GoOn()
	}
	return &rollbackCause{message: "Auto Scaling cannot launch the new templates: " + failure.Message, holdTarget: true}, result.GoOn()
}

func causedByChange(d *draft.Draft, failure asg.Failure, changed []built.Template) bool {
	message := strings.ToLower(failure.Message)
	shows := func(signs []string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(message, sign) })
	}
	neverLaunched := slices.ContainsFunc(changed, func(t built.Template) bool { return !hasInstanceInService(d, t) })
	patience := d.Spec.Rollout.JoinTimeout
	switch {
	case shows(unrelatedSigns):
		return false
	case shows(templateSigns):
		// An old failure of templates that do launch has been put right since.
		return neverLaunched || d.Since(failure.At) < patience
	case shows(shortageSigns):
		// Most shortages pass within minutes, so this one must have lasted.
		lasting := failure.At.Sub(d.State.LiveSince) >= patience
		return neverLaunched && lasting && offersOtherHardware(d.State.LastGood, d.State.Live)
	}
	return neverLaunched
}

func hasInstanceInService(d *draft.Draft, t built.Template) bool {
	return slices.ContainsFunc(d.Group.Members, func(member asg.Member) bool { return member.InService() && member.Template == t.Ref() })
}

// offersOtherHardware reports whether one spec can draw on capacity that the other cannot.
func offersOtherHardware(spec, other groupstate.LaunchSpec) bool {
	if spec.CapacityType != other.CapacityType {
		return true
	}
	others := instanceTypes(other)
	return slices.ContainsFunc(instanceTypes(spec), func(name string) bool { return !slices.Contains(others, name) })
}

func instanceTypes(spec groupstate.LaunchSpec) []string {
	var names []string
	for _, t := range spec.Templates {
		names = append(names, t.InstanceTypes...)
	}
	return names
}
