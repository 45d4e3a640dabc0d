package weak

func mayDrain(ready, desired int, paused bool) bool {
	return ready >= desired && !paused
}
