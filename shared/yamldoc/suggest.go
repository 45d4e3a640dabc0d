package yamldoc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest words the valid name that name is a likely typo of, for the end of a
// message. Without one it returns "", since a guess would mislead.
func Suggest(name string, valid []string) string {
	if meant, ok := meantBy(name, valid); ok {
		return fmt.Sprintf("; did you mean %q?", meant)
	}
	return ""
}

// meantBy returns the nearest of the valid names that name is a likely typo of.
func meantBy(name string, valid []string) (string, bool) {
	name = strings.ToLower(clip(name))
	likely := slices.DeleteFunc(slices.Clone(valid), func(candidate string) bool { return !typo(name, strings.ToLower(candidate)) })
	meant, _ := Nearest(name, likely)
	return meant, meant != ""
}

// typo tells a slip from another word. Nearness alone cannot: two letters turn
// minimum into maximum, and encrypted into unencrypted.
func typo(typed, meant string) bool {
	const longEnoughForTwoSlips = 8
	distance := levenshtein.ComputeDistance(typed, meant)
	switch {
	case distance <= 1:
		return typed != ""
	case strings.HasPrefix(meant, typed):
		// The name was cut short, and two thirds of it are there.
		return 3*len(typed) >= 2*len(meant)
	case distance > 2:
		return false
	case len(typed) == len(meant):
		// Two letters changed places.
		return slices.Equal(slices.Sorted(slices.Values([]byte(typed))), slices.Sorted(slices.Values([]byte(meant))))
	}
	prefixed := strings.HasSuffix(typed, meant) || strings.HasSuffix(meant, typed)
	return len(meant) >= longEnoughForTwoSlips && !prefixed
}
