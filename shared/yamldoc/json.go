package yamldoc

import (
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"
)

var unmarshalerType = reflect.TypeFor[json.Unmarshaler]()

// JSON checks the value against another program's type, and returns it with
// the JSON types that the program expects. Unlike decoding into that type and
// encoding it again, this keeps a false or a 0 and adds no field.
func (v *Value) JSON(t reflect.Type) json.RawMessage {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case reflect.PointerTo(t).Implements(unmarshalerType):
		return v.selfDecodingJSON(t)
	case IsScalar(t):
		into := reflect.New(t).Elem()
		decodeScalar(v, into)
		return marshal(into.Interface())
	case t.Kind() == reflect.Slice:
		if !v.IsList() {
			v.Want("a list")
		}
		items := []json.RawMessage{}
		for _, item := range v.Items() {
			items = append(items, item.JSON(t.Elem()))
		}
		return marshal(items)
	}
	return v.objectJSON(t)
}

func (v *Value) objectJSON(t reflect.Type) json.RawMessage {
	if !v.IsMapping() {
		v.Want("a mapping")
	}
	entries := map[string]json.RawMessage{}
	for key, entry := range v.Entries() {
		if t.Kind() == reflect.Map {
			entries[key] = entry.JSON(t.Elem())
		} else if field, known := Lookup(t, key); !known {
			entry.Unknown(Names(t))
		} else if entry.Present() {
			entries[key] = entry.JSON(field.Type)
		}
	}
	return marshal(entries)
}

// selfDecodingJSON covers durations and quantities, which read JSON strings.
func (v *Value) selfDecodingJSON(t reflect.Type) json.RawMessage {
	text := marshal(v.Text())
	switch {
	case !v.IsScalar():
		v.Want("a single value")
	case t == quantityType || t == reflect.TypeFor[resource.QuantityValue]():
		v.Decode(new(resource.Quantity))
	default:
		text = marshal(withoutDays(v.Text()))
		if err := json.Unmarshal(text, reflect.New(t).Interface()); err != nil {
			v.Rejectf("%s", clip(err.Error()))
		}
	}
	return text
}

func marshal(value any) json.RawMessage {
	// Only finite numbers, text, and lists and maps of those come here.
	data, _ := json.Marshal(value)
	return data
}
