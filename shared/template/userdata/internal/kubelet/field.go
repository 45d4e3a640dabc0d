package kubelet

import (
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A field describes one field of settings.
type field struct {
	// path is the place in a document, such as logging.format. For a flag that
	// has no such place, it is the flag.
	path     string
	index    []int
	typ      reflect.Type
	flag, os string
	// since and until bound the minor versions that have the flag. Zero is no bound.
	since, until int
	min, max     string
	enum         []string
}

var fields = sync.OnceValue(func() []field { return fieldsOf(reflect.TypeFor[settings](), "", nil) })

var fieldsByFlag = sync.OnceValue(func() map[string]*field {
	byFlag := map[string]*field{}
	for i, f := range fields() {
		if f.flag != "" {
			byFlag[f.flag] = &fields()[i]
		}
	}
	return byFlag
})

func fieldsOf(t reflect.Type, prefix string, parent []int) []field {
	var found []field
	for i := range t.NumField() {
		member := t.Field(i)
		tag := member.Tag
		f := field{
			path: prefix + tag.Get("json"), index: append(parent[:len(parent):len(parent)], i), typ: member.Type,
			flag: tag.Get("flag"), os: tag.Get("os"), min: tag.Get("min"), max: tag.Get("max"),
		}
		if member.Anonymous {
			found = append(found, fieldsOf(member.Type, prefix, f.index)...)
			continue
		}
		if member.Type.Kind() == reflect.Struct && member.Type.Name() == "" {
			found = append(found, fieldsOf(member.Type, f.path+".", f.index)...)
			continue
		}
		if f.path == "-" {
			f.path = "--" + f.flag
		}
		if enum := tag.Get("enum"); enum != "" {
			f.enum = strings.Split(enum, ",")
		}
		f.since, _ = strconv.Atoi(tag.Get("since"))
		f.until, _ = strconv.Atoi(tag.Get("until"))
		found = append(found, f)
	}
	return found
}

// in returns the field's place in s.
func (f *field) in(s *settings) reflect.Value { return reflect.ValueOf(s).Elem().FieldByIndex(f.index) }

// inRange reports whether a number or a duration is within the field's bounds.
func (f *field) inRange(value reflect.Value) bool {
	if f.min != "" && magnitude(value) < bound(f.min) {
		return false
	}
	return f.max == "" || magnitude(value) <= bound(f.max)
}

func magnitude(value reflect.Value) int64 {
	if duration, ok := reflect.TypeAssert[metav1.Duration](value); ok {
		return int64(duration.Duration)
	}
	if value.CanUint() {
		return int64(value.Uint())
	}
	return value.Int()
}

func bound(text string) int64 {
	if duration, err := time.ParseDuration(text); err == nil {
		return int64(duration)
	}
	number, _ := strconv.ParseInt(text, 10, 64)
	return number
}

func (f *field) describeRange() string {
	switch {
	case f.max == "":
		return "at least " + f.min
	case f.min == "":
		return "at most " + f.max
	}
	return "from " + f.min + " to " + f.max
}
