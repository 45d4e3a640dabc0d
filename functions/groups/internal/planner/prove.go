package planner

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

// unproven returns the templates that still need a canary.
func (m *machine) unproven(target, current groupstate.LaunchSpec) []built.Template {
	if m.st.RollRequest.SpecID == target.ID() && m.st.RollRequest.SkipCanary {
		return nil
	}
	return slices.DeleteFunc(changes(target, current), func(t built.Template) bool { return slices.Contains(m.st.Proven, t.Hash) })
}

func (m *machine) proven(l groupstate.LaunchSpec) []built.Template {
	return slices.DeleteFunc(slices.Clone(l.Templates), func(t built.Template) bool { return !slices.Contains(m.st.Proven, t.Hash) })
}

// prove keeps one canary going for each template, and says why one failed.
func (m *machine) prove(templates []built.Template, current groupstate.LaunchSpec) (failure string) {
	run := m.st.Run
	for _, t := range templates {
		i := slices.IndexFunc(run.Canaries, func(c groupstate.Canary) bool { return c.Hash == t.Hash })
		if i < 0 {
			i, run.Canaries = len(run.Canaries), append(run.Canaries, groupstate.Canary{Hash: t.Hash, Attempt: 1, Due: m.Now})
		}
		canary := &run.Canaries[i]
		if canary.Attempt > 2 && canary.Healthy.Last.IsZero() {
			m.block("the canary of %s proves nothing so far: %s", t.ImageID, canary.RetryCause)
		}
		if canary.Instance == "" {
			m.launch(canary, t)
			continue
		}
		if symptom := m.watch(canary); symptom != "" {
			failure = fmt.Sprintf("canary %s of image %s %s", canary.Instance, t.ImageID, symptom)
			m.condemn(t, m.witnessed(current), failure, Actor, canary.Instance)
		}
	}
	run.Canaries = slices.DeleteFunc(run.Canaries, func(c groupstate.Canary) bool { return slices.Contains(m.st.Proven, c.Hash) })
	return failure
}

// witnessed returns the layout if a Ready node shows that it works. Without
// that, a canary may have failed on the group's subnets or role, and its image
// is not to blame.
func (m *machine) witnessed(current groupstate.LaunchSpec) groupstate.LaunchSpec {
	for _, member := range m.Group.Members {
		if version, _ := m.version(member.Template); m.serving(member, m.Nodes.Value[member.ID]) && runs(current, version) {
			return current
		}
	}
	return groupstate.LaunchSpec{}
}

func (m *machine) launch(c *groupstate.Canary, t built.Template) {
	if m.Now.Before(c.Due) {
		m.next("trying another canary at %s", c.Due.UTC().Format(time.RFC3339))
		return
	}
	if c.Token == "" {
		if !m.mayStart() {
			return
		}
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %d", m.Name, t.Ref(), m.st.Run.Started.UnixNano(), c.Attempt))
		c.Token = fmt.Sprintf("%s-%d", hex.EncodeToString(sum[:16]), c.Attempt)
		c.Expires = m.Now.Add(2*(m.Spec.Rollout.JoinTimeout+m.Spec.Rollout.Bake) + time.Hour).Truncate(time.Second)
		m.note("launching a canary of %s outside the group", t.ImageID)
	}
	m.st.LastCanary = m.Now
	launch := action.LaunchCanary{Token: c.Token, Template: t, InstanceTypes: t.InstanceTypes, Subnets: m.canarySubnets(t, c.Attempt), Tags: m.canaryTags(*c)}
	if len(launch.Subnets) == 0 {
		launch.Zones = m.Group.ASG.AvailabilityZones
	}
	if len(launch.InstanceTypes) == 0 {
		// The group picks types by their attributes, so borrow what it has picked.
		for _, member := range m.Group.Members {
			if v, _ := m.version(member.Template); v.SettingsHash == t.SettingsHash || len(m.st.Run.Target.Templates) == 1 {
				launch.InstanceTypes = []string{member.Type}
			}
		}
	}
	m.do(launch)
	m.again(5 * time.Second)
}

// canarySubnets are in different zones, or EC2 refuses the fleet. Each attempt tries
// others. The zones of an adopted group's subnets are not known.
func (m *machine) canarySubnets(t built.Template, attempt int) (ids []string) {
	if m.Spec.Adopted() {
		if ids = m.Group.Subnets(); len(ids) > len(m.Group.ASG.AvailabilityZones) {
			return []string{ids[attempt%len(ids)]}
		}
		return ids
	}
	usable, zones := m.subnets(groupstate.LaunchSpec{Templates: []built.Template{t}}), map[string][]string{}
	for _, subnet := range m.Build.Subnets {
		if slices.Contains(usable, subnet.ID) {
			zones[subnet.Zone] = append(zones[subnet.Zone], subnet.ID)
		}
	}
	for _, zone := range zones {
		ids = append(ids, zone[attempt%len(zone)])
	}
	slices.Sort(ids)
	return ids
}

// canaryTags are what the group would give an instance, and then drover's own.
func (m *machine) canaryTags(c groupstate.Canary) map[string]string {
	tags := map[string]string{}
	for _, tag := range m.Group.ASG.Tags {
		if key := aws.ToString(tag.Key); aws.ToBool(tag.PropagateAtLaunch) && !strings.HasPrefix(key, "aws:") {
			tags[key] = aws.ToString(tag.Value)
		}
	}
	tags[names.TagCluster], tags[names.TagCanary] = m.Config.Cluster.Name, m.Name
	tags[names.TagAttempt], tags[names.TagExpires] = c.Token, c.Expires.UTC().Format(time.RFC3339)
	return tags
}

// retry gives an attempt up as inconclusive.
func retry(c groupstate.Canary, setback string, now time.Time) groupstate.Canary {
	wait := min(time.Minute<<min(c.Attempt-1, 6), 30*time.Minute)
	return groupstate.Canary{Hash: c.Hash, Attempt: c.Attempt + 1, Due: now.Add(wait), RetryCause: setback}
}

// watch looks at a launched canary, and returns its symptom once it has failed.
func (m *machine) watch(c *groupstate.Canary) (symptom string) {
	instances, ok := fact(m, m.Canaries, facts.NeedCanaries)
	nodes, ok2 := m.nodes()
	if !ok || !ok2 || !m.running(c, instances) {
		c.Unhealthy, c.Healthy = c.Unhealthy.Stop(), c.Healthy.Stop()
		return ""
	}
	node := nodes[c.Instance]
	if node != nil && !action.Isolated(node) {
		m.do(action.IsolateCanary{Node: node})
	}
	symptom, ok = m.symptom(node)
	settings := m.Spec.Rollout
	switch {
	case !ok:
		c.Unhealthy, c.Healthy = c.Unhealthy.Stop(), c.Healthy.Stop()
	case symptom != "":
		c.Unhealthy, c.Healthy = c.Unhealthy.Observe(m.Now), groupstate.Stopwatch{}
		if c.Unhealthy.Seen >= settings.JoinTimeout {
			return symptom + " within " + settings.JoinTimeout.String()
		}
		m.next("waiting for canary %s, which %s yet", c.Instance, strings.Replace(symptom, "did not", "does not", 1))
		// The sooner its Node is cordoned, the less can land on it.
		m.again(5 * time.Second)
	default:
		m.bakeCanary(c)
	}
	return ""
}

func (m *machine) bakeCanary(c *groupstate.Canary) {
	// DaemonSet pods take a moment to appear at all.
	bake := max(m.Spec.Rollout.Bake, poll)
	c.Unhealthy, c.Healthy = c.Unhealthy.Stop(), c.Healthy.Observe(m.Now)
	if c.Healthy.Seen < bake {
		m.next("baking canary %s for %s", c.Instance, bake)
		m.again(bake - c.Healthy.Seen)
		return
	}
	const remembered = 40
	proven := append(m.st.Proven, c.Hash)
	m.st.Proven = proven[max(len(proven)-remembered, 0):]
	m.note("canary %s passed: Ready, with its DaemonSets, for %s", c.Instance, bake)
}

// running reports whether the canary runs, and starts over when it never will.
func (m *machine) running(c *groupstate.Canary, instances []facts.Instance) bool {
	const unseen = 5 * time.Minute
	i := slices.IndexFunc(instances, func(i facts.Instance) bool { return i.ID == c.Instance })
	switch {
	case i >= 0 && instances[i].Dead():
		*c = retry(*c, "EC2 ended instance "+c.Instance+": "+instances[i].Reason, m.Now)
	case i < 0 && m.since(c.Launched) > unseen:
		*c = retry(*c, "instance "+c.Instance+" cannot be found", m.Now)
	case m.Now.After(c.Expires):
		*c = retry(*c, "instance "+c.Instance+" expired before it could be judged", m.Now)
	case i >= 0 && instances[i].State == "running":
		return true
	default:
		m.next("waiting for canary %s to start", c.Instance)
	}
	m.again(5 * time.Second)
	return false
}
