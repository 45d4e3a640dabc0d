package untested

func isZero(n int) bool { return n == 0 }
