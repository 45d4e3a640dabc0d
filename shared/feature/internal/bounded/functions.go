package bounded

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

// These make something as large as the product, or the sum, of their arguments,
// so they are refused before they allocate it.
var (
	multiplying = []string{"repeat", "indent", "nindent", "replace", "join", "wrapWith", "regexReplaceAll", "regexReplaceAllLiteral", "mustRegexReplaceAll", "mustRegexReplaceAllLiteral"}
	counting    = []string{"until", "untilStep", "seq", "randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randBytes"}
	// squaring take time or room by the square of their arguments' size.
	squaring = []string{"uniq", "mustUniq", "without", "mustWithout", "toPrettyJson", "mustToPrettyJson"}
	// wide finds a verb of printf's that may pad to more than 999 characters.
	wide = regexp.MustCompile(`%[^a-zA-Z%]*(\d{4}|\*)`)
)

// slow reports whether a function makes keys or hashes passwords, which takes
// longer for one node than all the rules should for a cluster.
func slow(name string) bool {
	return strings.HasPrefix(name, "gen") || name == "bcrypt" || name == "htpasswd" || name == "derivePassword"
}

// meteredFunctions returns Sprig's, less those that read the machine or the
// network, and the built-in ones that make text.
func (r *Runner) meteredFunctions() template.FuncMap {
	functions := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(functions, name)
	}
	maps.Copy(functions, template.FuncMap{
		"print": fmt.Sprint, "println": fmt.Sprintln, "printf": fmt.Sprintf,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	})
	for name, function := range functions {
		functions[name] = r.metered(name, reflect.ValueOf(function))
	}
	functions[stepFunction] = func() string { r.spend(1); return "" }
	return functions
}

func (r *Runner) metered(name string, function reflect.Value) any {
	call := function.Call
	if function.Type().IsVariadic() {
		call = function.CallSlice
	}
	return reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
		r.spend(price(name, args))
		results := call(args)
		size := weigh(results[0], false)
		if size > MaxSize {
			panic(errTooLarge)
		}
		r.spend(size / 64)
		return results
	}).Interface()
}

// price returns the steps that a call costs, and refuses one that could make too much.
func price(name string, args []reflect.Value) int {
	counts := slices.Contains(counting, name)
	multiplies := slices.Contains(multiplying, name)
	sum := 0
	product := 1.0
	for _, arg := range args {
		size := weigh(arg, counts || multiplies)
		sum = sum + size
		product = product * float64(size)
	}
	switch {
	case slow(name):
		panic(errTooLong)
	case (counts || multiplies) && sum > MaxSize, (multiplies || name == "printf") && product > 256*MaxSize,
		name == "printf" && wide.MatchString(args[0].String()):
		panic(errTooLarge)
	case slices.Contains(squaring, name):
		return 1 + sum*sum/1024
	}
	return 1 + sum/64
}

// weigh returns about the size of a value's text, and stops counting past
// MaxSize, so a value that contains itself is merely too large. With counts set,
// a number weighs what it counts.
func weigh(v reflect.Value, counts bool) int {
	size := 0
	var walk func(reflect.Value)
	walk = func(v reflect.Value) {
		size++
		if size > MaxSize {
			return
		}
		switch {
		case v.Kind() == reflect.Interface:
			walk(v.Elem())
		case v.Kind() == reflect.String:
			size += v.Len()
		case v.CanInt() && counts:
			size += int(min(max(v.Int(), -max(v.Int(), -2*MaxSize)), 2*MaxSize))
		case v.Kind() == reflect.Slice:
			for i := 0; i < v.Len() && size <= MaxSize; i++ {
				walk(v.Index(i))
			}
		case v.Kind() == reflect.Map:
			for entries := v.MapRange(); size <= MaxSize && entries.Next(); {
				walk(entries.Key())
				walk(entries.Value())
			}
		}
	}
	walk(v)
	return size
}
