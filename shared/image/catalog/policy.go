package catalog

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// A policy says which images one group accepts now.
type policy struct {
	config.Images
	group string
	// family is the class's, and empty for an adopted group.
	family     family.Name
	quarantine quarantine.Set
	recalled   map[string]time.Time
	kubernetes string
	now        time.Time

	// launched are the images that the group gives its new instances.
	launched []candidate
	requests []groupstate.ImageRequest
}

func (s snapshot) policy(q question) policy {
	return policy{
		Images: q.group.Images, group: q.group.Name, family: q.family, launched: s.launchedImages(q), requests: q.requests,
		quarantine: q.boundBy(s.quarantine), recalled: s.recalled(q), kubernetes: s.kubernetes, now: s.now,
	}
}

func holds(candidates []candidate, id string) bool {
	return slices.ContainsFunc(candidates, func(c candidate) bool { return c.ID == id })
}

// forbids returns what rules a candidate out, whoever asks for it, or "".
func (p policy) forbids(c candidate) Reason {
	_, quarantined := p.quarantine.Image(c.ID)
	_, recalled := p.recalled[c.ID]
	switch {
	case slices.Contains(p.Deny, c.ID):
		return Denied
	case quarantined:
		return Quarantined
	case recalled:
		return Recalled
	case !c.described:
		return Unavailable
	case errors.Is(ami.CheckSkew(c.Kubelet, p.kubernetes), ami.ErrKubeletTooNew):
		return Skewed
	case !c.series.Boots(p.family):
		return Unsuitable
	}
	return ""
}

// judge returns what keeps drover from choosing a candidate by itself, or "".
// Age comes last, so that TooYoung means that nothing else is wrong with it.
func (p policy) judge(c candidate) Reason {
	if reason := p.forbids(c); reason != "" {
		return reason
	}
	_, leavesSeries := p.leavesSeries(c)
	switch {
	case leavesSeries:
		return Unsuitable
	case !c.pinned && p.lowersKubelet(c):
		return LowerKubelet
	case p.MinimumAge > 0 && (c.Created.IsZero() || c.Created.Add(p.MinimumAge).After(p.now)):
		return TooYoung
	}
	return ""
}

// explain puts a candidate's reason into words that follow "it is".
func (p policy) explain(c candidate) string {
	switch c.reason {
	case Denied:
		return "denied: listed in images.deny"
	case Quarantined:
		entry, _ := p.quarantine.Image(c.ID)
		return entry.String()
	case Recalled:
		return "recalled: its parameter had gone back to an earlier image by " + date(p.recalled[c.ID])
	case Unavailable:
		return "not offered by EC2: deregistered, disabled, still pending, not shared, or not among the account's allowed AMIs"
	case Skewed:
		return "skewed: built for Kubernetes " + c.Kubelet + ", which is newer than the cluster's " + p.kubernetes
	case Unsuitable:
		if !c.series.Boots(p.family) {
			return fmt.Sprintf("unsuitable: its name says %s, and the class writes user data for %s", c.series, p.family)
		}
		kept, _ := p.leavesSeries(c)
		return fmt.Sprintf("unsuitable: its name says %s, and the group launches %s", c.series, kept)
	case LowerKubelet:
		return fmt.Sprintf("a downgrade of the kubelet, to %s; `drover roll %s --image %s` takes it", c.Kubelet, p.group, c.ID)
	case TooYoung:
		if c.Created.IsZero() {
			return "undated, so it cannot be shown to meet images.minimumAge"
		}
		return "younger than images.minimumAge until " + date(c.Created.Add(p.MinimumAge))
	}
	if c.Deprecated(p.now) {
		return "deprecated since " + date(c.DeprecatedAt)
	}
	return "outranked by the chosen image"
}

func date(t time.Time) string { return t.UTC().Format(time.RFC3339) }
