package ami

import "k8s.io/apimachinery/pkg/util/version"

// CompareKubelets orders two kubelet versions by major and minor. One that is
// unknown is equal to any.
func CompareKubelets(a, b string) int {
	if a == b || a == "" || b == "" {
		return 0
	}
	first, errA := version.ParseMajorMinor(a)
	second, errB := version.ParseMajorMinor(b)
	switch {
	case errA != nil || errB != nil:
		return 0
	case first.LessThan(second):
		return -1
	case second.LessThan(first):
		return 1
	}
	return 0
}

// Downgrade reports whether going from one image to another is a step back: to
// a lower kubelet or, with the same kubelet, to an earlier build. The dates of
// different series or variants say nothing, since each has its own releases.
func Downgrade(from, to Image) bool {
	if order := CompareKubelets(to.Kubelet, from.Kubelet); order != 0 {
		return order < 0
	}
	if to.Created.IsZero() || !to.Created.Before(from.Created) {
		return false
	}
	return !unrelated(ReadName(from.Name), ReadName(to.Name))
}

func unrelated(a, b Contents) bool {
	if a.Known() && b.Known() && a.Series != b.Series {
		return true
	}
	return len(a.Variants) > 0 && len(b.Variants) > 0 && a.Variants[0] != b.Variants[0]
}
