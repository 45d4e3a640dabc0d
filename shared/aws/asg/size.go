package asg

import "fmt"

// CheckResize says why desired capacity may not be set to the figure. Lowering
// it may only cancel capacity that has not launched: otherwise the group would
// choose which nodes die.
func (g *Group) CheckResize(desired int32) error {
	switch {
	case desired > g.Desired && desired > g.Max:
		return fmt.Errorf("%s cannot grow to %d, past its maximum", g, desired)
	case desired < g.Desired && desired < g.Min:
		return fmt.Errorf("%s cannot shrink to %d, below its minimum", g, desired)
	case desired < g.Desired && desired < g.Launched():
		return fmt.Errorf("%s has launched %d: to shrink to %d, name the nodes to remove", g, g.Launched(), desired)
	}
	return nil
}

// CheckRemoval says why the instances may not be removed, each lowering
// desired capacity. It refuses them all or none.
func (g *Group) CheckRemoval(instanceIDs []string) error {
	left := g.Desired
	seen := map[string]bool{}
	for _, id := range instanceIDs {
		m, ok := g.Member(id)
		if !ok {
			return fmt.Errorf("instance %s is not in %s", id, g)
		}
		if m.InStandby() {
			return fmt.Errorf("instance %s is in Standby, so it is not part of the capacity of %s", id, g)
		}
		if !m.Leaving() && !seen[id] {
			left -= m.Weight
		}
		seen[id] = true
	}
	if g.Desired <= g.Min || left < g.Min {
		return fmt.Errorf("%s would shrink from %d to %d, and may not go below its minimum", g, g.Desired, left)
	}
	return nil
}
