package canary

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/gate"
	"github.com/nodedrover/drover/functions/groups/internal/planner/launchspec"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

// launch starts an attempt that has no instance yet.
func launch(d *draft.Draft, c *groupstate.Canary, t built.Template) result.Result {
	if d.Now.Before(c.Due) {
		return result.Wait(result.CanaryRetryDue, "trying another canary at %s", c.Due.UTC().Format(time.RFC3339))
	}
	// An attempt that has a token may have an instance already. It skips the gates,
	// since only repeating the launch finds that instance.
	if c.Token == "" {
		if r := gate.All(d, gate.NotPaused, gate.ClusterActive); r.Stops() {
			return r
		}
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %d", d.Name, t.Ref(), d.State.Run.Started.UnixNano(), c.Attempt))
		c.Token = fmt.Sprintf("%x-%d", sum[:16], c.Attempt)
		lifetime := 2*(d.Spec.Rollout.JoinTimeout+d.Spec.Rollout.Bake) + time.Hour
		c.Expires = d.Now.Add(lifetime).Truncate(time.Second)
		d.Note("launching a canary of %s outside the group", t.ImageID)
	}
	d.State.LastCanary = d.Now
	planned := action.LaunchCanary{Token: c.Token, Template: t, InstanceTypes: instanceTypes(d, t), Subnets: subnets(d, t, c.Attempt), Tags: tags(d, *c)}
	if len(planned.Subnets) == 0 {
		planned.Zones = d.Group.ASG.AvailabilityZones
	}
	d.Do(planned)
	d.LookAgain(draft.QuickPoll)
	return result.GoOn()
}

// instanceTypes returns the template's types. A group that picks types by their
// attributes lists none, so its canary borrows the type of one of its instances.
func instanceTypes(d *draft.Draft, t built.Template) []string {
	if len(t.InstanceTypes) > 0 {
		return t.InstanceTypes
	}
	onlyTemplate := len(d.State.Run.Target.Templates) == 1
	for _, member := range slices.Backward(d.Group.Members) {
		version, _ := launchspec.Version(d, member.Template)
		if onlyTemplate || version.SettingsHash == t.SettingsHash {
			return []string{member.Type}
		}
	}
	return nil
}

// subnets returns at most one subnet for each zone, since EC2 refuses a fleet with
// two in one. Each attempt tries others.
func subnets(d *draft.Draft, t built.Template, attempt int) []string {
	if d.Spec.Adopted() {
		// The zones of an adopted group's subnets are not known, so if two must share
		// a zone, only one subnet is safe.
		ids := d.Group.Subnets()
		if len(ids) > len(d.Group.ASG.AvailabilityZones) {
			return []string{ids[attempt%len(ids)]}
		}
		return ids
	}
	usable := launchspec.Subnets(d.Build, []built.Template{t})
	byZone := map[string][]string{}
	for _, subnet := range d.Build.Subnets {
		if slices.Contains(usable, subnet.ID) {
			byZone[subnet.Zone] = append(byZone[subnet.Zone], subnet.ID)
		}
	}
	var ids []string
	for _, inZone := range byZone {
		ids = append(ids, inZone[attempt%len(inZone)])
	}
	slices.Sort(ids)
	return ids
}

// tags returns what the group would give an instance, and then drover's own.
func tags(d *draft.Draft, c groupstate.Canary) map[string]string {
	tags := map[string]string{}
	for _, tag := range d.Group.ASG.Tags {
		key := aws.ToString(tag.Key)
		if aws.ToBool(tag.PropagateAtLaunch) && !strings.HasPrefix(key, "aws:") {
			tags[key] = aws.ToString(tag.Value)
		}
	}
	tags[names.TagCluster] = d.Config.Cluster.Name
	tags[names.TagCanary] = d.Name
	tags[names.TagAttempt] = c.Token
	tags[names.TagExpires] = c.Expires.UTC().Format(time.RFC3339)
	return tags
}

// RecordLaunch stores the instance that a launch started or, if EC2 refused it, the next attempt.
func RecordLaunch(run *groupstate.Run, token string, outcome action.Outcome, now time.Time) {
	i := slices.IndexFunc(run.Canaries, func(c groupstate.Canary) bool { return c.Token == token })
	c := &run.Canaries[i]
	if outcome.Failure != "" {
		*c = nextAttempt(*c, "it could not be launched: "+outcome.Failure, now)
		return
	}
	c.Instance = outcome.Instance
	c.Launched = now
}

// nextAttempt gives an attempt up as inconclusive. The wait doubles each time, up to half an hour.
func nextAttempt(c groupstate.Canary, cause string, now time.Time) groupstate.Canary {
	wait := min(time.Minute<<min(c.Attempt-1, 6), 30*time.Minute)
	return groupstate.Canary{Hash: c.Hash, Attempt: c.Attempt + 1, Due: now.Add(wait), RetryCause: cause}
}
