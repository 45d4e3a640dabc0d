package autoscaling

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// A purchase says how much of a group runs on demand. The rest is spot.
type purchase struct {
	base, percentAboveBase int
}

func purchaseOf(settings *types.AutoScalingGroup) purchase {
	p := purchase{percentAboveBase: 100}
	mixed := settings.MixedInstancesPolicy
	if mixed == nil || mixed.InstancesDistribution == nil {
		return p
	}
	p.base = int(aws.ToInt32(mixed.InstancesDistribution.OnDemandBaseCapacity))
	if percent := mixed.InstancesDistribution.OnDemandPercentageAboveBaseCapacity; percent != nil {
		p.percentAboveBase = int(*percent)
	}
	return p
}

// onDemand returns how many of so many instances run on demand. Auto Scaling rounds up.
func (p purchase) onDemand(total int) int {
	if total <= p.base {
		return total
	}
	return p.base + ((total-p.base)*p.percentAboveBase+99)/100
}

// bought counts the instances that are staying or on their way.
func (g *Group) bought() (total, onDemand int) {
	for _, m := range g.members {
		if !m.staying() {
			continue
		}
		total++
		if !m.Spot {
			onDemand++
		}
	}
	return total, onDemand
}

// spot reports whether the next instance is a spot one.
func (g *Group) spot() bool {
	total, onDemand := g.bought()
	return onDemand >= purchaseOf(&g.Settings).onDemand(total+1)
}

// convert follows a change of the on-demand share. It replaces one instance at a
// time, launching first, until the group has the new share.
func (g *Group) convert() {
	if !g.converting {
		return
	}
	total, onDemand := g.bought()
	wanted := purchaseOf(&g.Settings).onDemand(total)
	if onDemand == wanted {
		g.converting = false
		return
	}
	g.wake(time.Minute)
	tooMuchSpot := onDemand < wanted
	at := slices.IndexFunc(g.members, func(m *Member) bool { return m.movable() && m.Spot == tooMuchSpot })
	if at >= 0 && !g.replacing() {
		g.replace(g.members[at], g.members[at].Zone)
	}
}
