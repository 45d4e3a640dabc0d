// Package awkward holds what is hard to instrument. Its tests kill every mutant.
package awkward

import "time"

type flag bool

const constant = 1 < 2 && true

// These names are also those of packages that the switches import.
var os, cmp = 1, 2

var initial = os != cmp

func named(n int) flag { return n > 0 }

func inferred(a, b flag) flag {
	either := a || b
	return either
}

func atMost[T ~int | ~string](a, b T) bool { return a <= b }

func long(d time.Duration, shift int) bool {
	return d >=
		1<<shift
}

func positive(p *int) bool {
	if !(p != nil && *p > 0) {
		return false
	}
	return constant
}

func sign(n float64) int {
	switch {
	case n < 0:
		return -1
	}
	switch n {
	case 0:
		return 0
	}
	return 1
}

func all(a, b, c bool) bool { return a && b && c }

// Its negated condition loops for ever.
func wait(done bool) {
	for !done {
	}
}
