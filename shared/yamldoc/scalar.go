package yamldoc

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

var (
	durationType = reflect.TypeFor[time.Duration]()
	quantityType = reflect.TypeFor[resource.Quantity]()
	textType     = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// IsScalar reports whether a type is written as one YAML scalar.
func IsScalar(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		return t == quantityType || reflect.PointerTo(t).Implements(textType)
	case reflect.Slice, reflect.Map, reflect.Pointer:
		return false
	}
	return true
}

// decodeScalar goes by the Go type and the text alone. YAML's own typing plays
// no part, so quotes change nothing and an account id keeps its leading zero.
func decodeScalar(v *Value, into reflect.Value) {
	if !v.IsScalar() {
		v.Want("a single value")
		return
	}
	// !Ref, !Sub and !!binary would otherwise be read as the bare text.
	if tag := v.node.ShortTag(); !strings.HasPrefix(tag, "!!") || tag == "!!binary" {
		v.Rejectf("the YAML tag %s is not supported; quote the value if it starts with !", Quote(tag))
		return
	}
	if into.Kind() == reflect.String {
		into.SetString(v.Text())
	} else if err := parse(strings.TrimSpace(v.Text()), into); err != nil {
		if want, ok := strings.CutPrefix(err.Error(), "want "); ok {
			v.Want(want)
		} else {
			v.Rejectf("%s: %v", Quote(v.Text()), err)
		}
	}
}

func parse(text string, into reflect.Value) (err error) {
	switch target := into.Addr().Interface().(type) {
	case *time.Duration:
		*target, err = ParseDuration(text)
	case *time.Weekday:
		*target, err = parseWeekday(text)
	case *resource.Quantity:
		*target, err = ParseQuantity(text)
	case *bool:
		*target, err = parseBool(text)
	case encoding.TextUnmarshaler:
		err = target.UnmarshalText([]byte(text))
	default:
		err = parseNumber(text, into)
	}
	return err
}

func parseWeekday(text string) (time.Weekday, error) {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if strings.EqualFold(text, day.String()) || strings.EqualFold(text, day.String()[:3]) {
			return day, nil
		}
	}
	return 0, errors.New("want one of Mon, Tue, Wed, Thu, Fri, Sat, Sun")
}

// parseBool takes YAML 1.1's words too, as kubectl does.
func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, errors.New("want true or false")
}

// Comparing a quantity with a huge exponent would not finish.
var quantityShape = regexp.MustCompile(`^[+-]?(\d{1,20}(\.\d{0,20})?|\.\d{1,20})([eE][+-]?\d{1,2}|[A-Za-z]{0,2})$`)

// ParseQuantity reads a Kubernetes quantity of a sane size.
func ParseQuantity(text string) (resource.Quantity, error) {
	if quantityShape.MatchString(text) {
		if q, err := resource.ParseQuantity(text); err == nil {
			return q, nil
		}
	}
	return resource.Quantity{}, errors.New("want a quantity, such as 500m, 4 or 20Gi")
}

var (
	decimal     = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
	leadingZero = regexp.MustCompile(`^[+-]?0\d+$`)
)

func parseNumber(text string, into reflect.Value) error {
	// Whole numbers pass through a float64, which is exact up to here.
	const exact = 1 << 53
	n, err := strconv.ParseFloat(text, 64)
	valid := err == nil && decimal.MatchString(text)
	switch {
	case leadingZero.MatchString(text):
		return errors.New("some YAML readers take a leading zero for octal: remove it")
	case into.CanFloat() && !valid:
		return errors.New("want a number")
	case into.CanFloat():
		into.SetFloat(n)
	case !valid || n != math.Trunc(n):
		return errors.New("want a whole number")
	case into.CanInt() && math.Abs(n) < exact && !into.OverflowInt(int64(n)):
		into.SetInt(int64(n))
	case into.CanUint() && n >= 0 && n < exact && !into.OverflowUint(uint64(n)):
		into.SetUint(uint64(n))
	default:
		return fmt.Errorf("out of range for %s", into.Kind())
	}
	return nil
}
