package kubelet

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cliflag "k8s.io/component-base/cli/flag"
)

// A parser stores a flag's value. It serves every use of that flag, since the
// first use of a list or a map replaces the documents' and later ones add to it.
type parser struct {
	set func(text string) error
	// form words what the flag takes.
	form string
}

// parserFor uses kubelet's own parsers wherever a library has them.
func parserFor(target any) parser {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	const name = "flag"
	defined := func(form string) parser { return parser{set.Lookup(name).Value.Set, form} }
	switch target := target.(type) {
	case *string:
		set.StringVar(target, name, *target, "")
		return defined("text")
	case *bool:
		set.BoolVar(target, name, *target, "")
		return defined("true or false")
	case *int32:
		set.Int32Var(target, name, *target, "")
		return defined("a whole number")
	case *int64:
		set.Int64Var(target, name, *target, "")
		return defined("a whole number")
	case *metav1.Duration:
		set.DurationVar(&target.Duration, name, target.Duration, "")
		return defined("a duration in h, m or s, such as 90s")
	case *flushPeriod:
		set.DurationVar((*time.Duration)(target), name, time.Duration(*target), "")
		return defined("a duration in h, m or s, such as 5s")
	case *[]string:
		set.StringSliceVar(target, name, *target, "")
		return defined("a list with commas")
	}
	return customParserFor(target)
}

// customParserFor is for the types that pflag does not have.
func customParserFor(target any) parser {
	switch target := target.(type) {
	case *labels:
		*target = labels{}
		return parser{(*cliflag.ConfigurationMap)(target).Set, "key=value,key=value"}
	case *map[string]string:
		return parser{cliflag.NewMapStringString(target).Set, "name=value,name=value"}
	case *map[string]bool:
		return parser{cliflag.NewMapStringBool(target).Set, "name=true,name=false"}
	case *map[string][]string:
		return parser{cliflag.NewColonSeparatedMultimapStringString(target).Set, "name:value,name:value"}
	case *singleOptions:
		return parser{cliflag.NewMapStringStringNoSplit((*map[string]string)(target)).Set, "name=value"}
	case *thresholds:
		return parser{cliflag.NewLangleSeparatedMapStringString((*map[string]string)(target)).Set, "signal<amount,signal<amount"}
	case *resource.QuantityValue:
		return parser{target.Set, "a quantity, such as 1Mi"}
	case *verbosity:
		return parser{target.set, "a whole number from 0"}
	case *vmodule:
		return parser{target.add, "pattern=level,pattern=level"}
	case *taints:
		return parser{target.set, "key=value:Effect,key:Effect"}
	case *reservedMemory:
		*target = nil
		return parser{target.add, "node:memory=quantity;node:memory=quantity"}
	}
	panic("no parser for a flag's type") // Only a new field of settings can cause it.
}

var errMalformed = errors.New("malformed")

func (v *verbosity) set(text string) error {
	level, err := strconv.ParseUint(text, 10, 31)
	*v = verbosity(level)
	return err
}

func (v *vmodule) add(text string) error {
	for _, item := range listItems(text) {
		pattern, level, _ := strings.Cut(item, "=")
		module := moduleLevel{FilePattern: pattern}
		if err := module.Verbosity.set(level); err != nil {
			return err
		}
		*v = append(*v, module)
	}
	return nil
}

func listItems(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

func (t *taints) set(text string) error {
	*t = nil
	if text == "" {
		return nil
	}
	for item := range strings.SplitSeq(text, ",") {
		// kubelet reads a trailing dash as a taint to remove, and passes over it.
		if strings.HasSuffix(item, "-") {
			continue
		}
		pair, effect, _ := strings.Cut(item, ":")
		if effect == "" {
			return errMalformed
		}
		key, value, _ := strings.Cut(pair, "=")
		*t = append(*t, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	return nil
}

func (r *reservedMemory) add(text string) error {
	if text == "" {
		return nil
	}
	for item := range strings.SplitSeq(text, ";") {
		node, limits, _ := strings.Cut(item, ":")
		number, err := strconv.ParseInt(node, 10, 32)
		if err != nil {
			return err
		}
		reservation := numaReservation{NUMANode: int32(number), Limits: map[string]resource.Quantity{}}
		for limit := range strings.SplitSeq(limits, ",") {
			name, amount, _ := strings.Cut(limit, "=")
			quantity, err := resource.ParseQuantity(amount)
			if err != nil {
				return err
			}
			reservation.Limits[name] = quantity
		}
		*r = append(*r, reservation)
	}
	return nil
}
