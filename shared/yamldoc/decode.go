package yamldoc

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Form is another way to write one type.
type Form struct {
	of     reflect.Type
	decode func(*Value, reflect.Value)
}

// FormOf has decode read every present value of type T.
func FormOf[T any](decode func(v *Value, into *T)) Form {
	return Form{reflect.TypeFor[T](), func(v *Value, into reflect.Value) { decode(v, into.Addr().Interface().(*T)) }}
}

// Decode fills what into points at, applies its defaults, and reports each
// value that does not fit. A list keeps its indices even then.
func (v *Value) Decode(into any, forms ...Form) {
	target := reflect.ValueOf(into).Elem()
	if v.Present() || target.Kind() == reflect.Struct {
		decoder(forms).value(v, target)
	}
}

type decoder []Form

func (d decoder) value(v *Value, into reflect.Value) {
	t := into.Type()
	if i := slices.IndexFunc(d, func(f Form) bool { return f.of == t }); i >= 0 && v.Present() {
		d[i].decode(v, into)
		return
	}
	switch {
	case t.Kind() == reflect.Pointer:
		into.Set(reflect.New(t.Elem()))
		d.value(v, into.Elem())
	case IsScalar(t):
		decodeScalar(v, into)
	case t.Kind() == reflect.Slice:
		d.list(v, into)
	case v.Present() && !v.IsMapping():
		v.Want("a mapping")
	case t.Kind() == reflect.Map:
		d.mapping(v, into)
	default:
		d.object(v, into)
	}
}

func (d decoder) list(v *Value, into reflect.Value) {
	if !v.IsList() {
		v.Want("a list")
		return
	}
	if v.Len() > 0 {
		into.Set(reflect.MakeSlice(into.Type(), v.Len(), v.Len()))
	}
	for i, item := range v.Items() {
		if item.Present() {
			d.value(item, into.Index(i))
		} else {
			item.Rejectf("the item is empty")
		}
	}
}

func (d decoder) mapping(v *Value, into reflect.Value) {
	t := into.Type()
	if v.Len() > 0 {
		into.Set(reflect.MakeMapWithSize(t, v.Len()))
	}
	for key, entry := range v.Entries() {
		element := reflect.New(t.Elem()).Elem()
		if entry.Present() || element.Kind() != reflect.String {
			d.value(entry, element)
		}
		into.SetMapIndex(reflect.ValueOf(key).Convert(t.Key()), element)
	}
}

func (d decoder) object(v *Value, into reflect.Value) {
	for key, entry := range v.Entries() {
		if _, known := Lookup(into.Type(), key); !known {
			entry.Unknown(Names(into.Type()))
		}
	}
	for _, field := range Fields(into.Type()) {
		entry := v.Field(field.Name)
		target := into.FieldByIndex(field.index)
		switch {
		case entry.Present():
			d.field(entry, field, target)
		case field.Required:
			entry.Rejectf("required")
		default:
			applyDefault(field, target)
		}
	}
}

func (d decoder) field(v *Value, field Field, into reflect.Value) {
	d.value(v, into)
	if field.keepEmpty && into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	into = reflect.Indirect(into)
	switch {
	case len(field.Enum) > 0 && !slices.Contains(field.Enum, into.String()):
		v.NotOneOf(field.Enum)
	case field.Required && into.Kind() == reflect.String && into.String() == "":
		v.Rejectf("must not be empty")
	case field.Min != "" && measure(into) < bound(field.Min, into):
		v.Errorf("%s", outOfRange("at least", field.Min, v))
	case field.Max != "" && measure(into) > bound(field.Max, into):
		v.Errorf("%s", outOfRange("at most", field.Max, v))
	}
}

// NotOneOf rejects a scalar that is not among the valid ones.
func (v *Value) NotOneOf(valid []string) {
	v.Rejectf("%s is not one of %s%s", Quote(v.Text()), strings.Join(valid, ", "), Suggest(v.Text(), valid))
}

func outOfRange(side, limit string, v *Value) string {
	switch {
	case v.IsScalar():
		return fmt.Sprintf("must be %s %s, got %s", side, limit, clip(strings.TrimSpace(v.Text())))
	case v.Len() == 0:
		return "must not be empty"
	}
	return fmt.Sprintf("must have %s %s entries, got %d", side, limit, v.Len())
}

func measure(v reflect.Value) float64 {
	switch {
	case v.CanInt():
		return float64(v.Int())
	case v.CanFloat():
		return v.Float()
	}
	return float64(v.Len())
}

// bound reads a min or max tag. A bad tag is a fault in the program.
func bound(tag string, of reflect.Value) float64 {
	if of.Type() == durationType {
		if d, err := ParseDuration(tag); err == nil {
			return float64(d)
		}
	} else if n, err := strconv.ParseFloat(tag, 64); err == nil {
		return n
	}
	panic(fmt.Sprintf("yamldoc: bad bound %q for %s", tag, of.Type()))
}

func applyDefault(field Field, into reflect.Value) {
	if field.Default == "" {
		if into.Kind() == reflect.Struct && !IsScalar(into.Type()) {
			for _, inner := range Fields(into.Type()) {
				applyDefault(inner, into.FieldByIndex(inner.index))
			}
		}
		return
	}
	var document yaml.Node
	var report Report
	if err := yaml.Unmarshal([]byte(field.Default), &document); err == nil {
		decoder(nil).value(&Value{node: document.Content[0], report: &report}, into)
		if report.Err() == nil {
			return
		}
	}
	panic(fmt.Sprintf("yamldoc: bad default %q for %s", field.Default, field.Name))
}
