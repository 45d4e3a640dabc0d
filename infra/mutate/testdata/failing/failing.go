package failing

func isZero(n int) bool { return n == 1 }
