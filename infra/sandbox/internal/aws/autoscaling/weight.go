package autoscaling

// Weight returns how many units of the group's capacity the instance counts for.
func (m *Member) Weight() int { return m.weight }
