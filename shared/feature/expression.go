package feature

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/nodedrover/drover/shared/feature/nfd"
)

// An expression tests one value.
type expression struct {
	nfd.Expression
	// element is the name of the one that it tests, unless it tests names.
	element string
	test    func(value string) (bool, error)
}

const (
	exists       = "Exists"
	doesNotExist = "DoesNotExist"
)

func (e expression) String() string {
	if len(e.Value) == 0 {
		return e.Op
	}
	return fmt.Sprintf("%s %q", e.Op, e.Value)
}

// holds tests an element, which may be missing.
func (e expression) holds(value string, present bool) (bool, error) {
	if !present {
		return e.Op == doesNotExist, nil
	}
	return e.test(value)
}

func compileExpression(element string, given nfd.Expression) (e expression, err error) {
	e = expression{Expression: given, element: element}
	if given.Type != "" && given.Type != "version" {
		return e, fmt.Errorf("the type %q is unknown: want version, or none", given.Type)
	}
	least := 1
	most := len(given.Value)
	switch given.Op {
	case exists, doesNotExist:
		least = 0
		most = 0
		e.test = func(string) (bool, error) { return given.Op == exists, nil }
	case "IsTrue", "IsFalse":
		want := strconv.FormatBool(given.Op == "IsTrue")
		least = 0
		most = 0
		e.test = func(value string) (bool, error) { return value == want, nil }
	case "In", "NotIn":
		e.test = func(value string) (bool, error) {
			return slices.Contains(given.Value, value) == (given.Op == "In"), nil
		}
	case "InRegexp":
		e.test, err = matching(given.Value)
	case "Gt", "Ge", "Lt", "Le":
		most = 1
		e.test, err = comparing(given)
	case "GtLt", "GeLe":
		least = 2
		most = 2
		e.test, err = comparing(given)
	default:
		return e, fmt.Errorf("the op %q is unknown", given.Op)
	}
	if n := len(given.Value); n < least || n > most {
		return e, fmt.Errorf("%s cannot take %d values", given.Op, n)
	}
	return e, err
}

func matching(patterns []string) (func(string) (bool, error), error) {
	compiled := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		var err error
		compiled[i], err = regexp.Compile(pattern)
		if err != nil {
			return nil, err
		}
	}
	return func(value string) (bool, error) {
		return slices.ContainsFunc(compiled, func(r *regexp.Regexp) bool { return r.MatchString(value) }), nil
	}, nil
}

// A number is an integer, or a version's major, minor and patch.
type number [3]int64

func (n number) compare(other number) int { return slices.Compare(n[:], other[:]) }

func parseInteger(text string) (n number, err error) {
	n[0], err = strconv.ParseInt(text, 10, 64)
	if err != nil {
		return n, fmt.Errorf("%q is not an integer", text)
	}
	return n, nil
}

// The suffix is free, since Amazon Linux's kernels end in x86_64.
var versionForm = regexp.MustCompile(`^v?(\d{1,18})(?:\.(\d{1,18})(?:\.(\d{1,18}))?)?(?:[-+].*)?$`)

func parseVersion(text string) (n number, err error) {
	parts := versionForm.FindStringSubmatch(text)
	if parts == nil {
		return n, fmt.Errorf("%q is not a version", text)
	}
	for i, part := range parts[1:] {
		n[i], _ = strconv.ParseInt(part, 10, 64) // A part that is missing is zero.
	}
	return n, nil
}

// comparing reads the op two letters at a time, with a bound for each.
func comparing(e nfd.Expression) (func(string) (bool, error), error) {
	parse := parseInteger
	if e.Type == "version" {
		parse = parseVersion
	}
	bounds := make([]number, len(e.Value))
	for i, text := range e.Value {
		var err error
		bounds[i], err = parse(text)
		if err != nil {
			return nil, err
		}
	}
	if len(bounds) == 2 && e.Type == "" && bounds[0].compare(bounds[1]) >= 0 {
		return nil, errors.New("the first value must be below the second")
	}
	return func(value string) (bool, error) {
		n, err := parse(value)
		if err != nil {
			return false, err
		}
		for i, bound := range bounds {
			order := n.compare(bound)
			op := e.Op[2*i : 2*i+2] // Lt, Le, Gt or Ge.
			onStrictBound := order == 0 && op[1] == 't'
			onWrongSide := (order > 0 && op[0] == 'L') || (order < 0 && op[0] == 'G')
			if onStrictBound || onWrongSide {
				return false, nil
			}
		}
		return true, nil
	}, nil
}
